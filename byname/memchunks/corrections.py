"""Changes to whose a turn is and who may hear it. All that was derived from it follows."""

import time
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import product

import sqlalchemy as sa

from byname.configs.language import Language
from byname.errors import BynameError
from byname.memchunks import changes, facts, insights, jobs, people, schema, state, turns
from byname.memchunks.prints import SENSES
from byname.memchunks.records import Audience, Basis, Person, Role, StoredTurn, Substance
from byname.memchunks.schema import prints, reminders, replies


def make_private(db: sa.Connection, which: Sequence[StoredTurn]) -> None:
    """Also the turns whose "he" or "she" only these explain."""
    while which := [turn for turn in which if turn.audience is not Audience.PRIVATE]:
        ids = [turn.id for turn in which]
        turns.change(db, which, audience=Audience.PRIVATE)
        for some in turns.batches(ids):
            answers = sa.update(replies).where(replies.c.turn_id.in_(some))
            db.execute(answers.values(audience=Audience.PRIVATE))
        insights.withdraw(db, [turn for turn in which if turn.audience])
        state.changed(db, links=True)
        which = dependants(db, ids)


def with_retellings(db: sa.Connection, said: Sequence[StoredTurn]) -> list[StoredTurn]:
    """These turns, and their speakers' other tellings of the same facts."""

    def points(ids: Iterable[str]) -> dict[str, set[int]]:
        # "My sister Jo" comes up in sentences that have nothing else in common.
        return {
            turn: {f.first for f in own if f.predicate != "kin"} or {f.first for f in own}
            for turn, own in facts.of_turns(db, ids).items()
        }

    ids = {turn.id for turn in said}
    same: set[int] = set().union(*points(ids).values())
    again = points({fact.turn for fact in facts.load(db, schema.facts.c.first.in_(same))} - ids)
    return [*said, *turns.by_id(db, (turn for turn, own in again.items() if own & same))]


def dependants(db: sa.Connection, ids: Collection[str]) -> list[StoredTurn]:
    """The turns whose "he" or "she" leads back to one of these, in any number of steps."""
    citing, found = sa.select(schema.facts.c.turn_id), set[str]()
    while ids:
        steps = (citing.where(schema.facts.c.antecedent.in_(some)) for some in turns.batches(ids))
        ids = {one for step in steps for one in db.scalars(step)} - found
        found |= ids
    return turns.by_id(db, found)


def reassign(db: sa.Connection, which: Sequence[StoredTurn], to: str, language: Language) -> None:
    """These turns were another's, and so is whatever they taught of the first one."""
    for turn, sense in product((turn for turn in which if turn.speaker_id != to), SENSES.values()):
        theirs = (prints.c.person_id == turn.speaker_id) & (prints.c.sense == sense)
        learned = theirs & (sa.func.abs(prints.c.at - turn.at.timestamp()) < 1e-3)
        # Their only voiceprint stays, unless it is theirs on a face's word alone.
        if (
            sense == "face"
            or turn.basis is Basis.FACE
            or db.scalar(sa.select(sa.exists().where(theirs, ~learned)))
        ):
            db.execute(sa.delete(prints).where(learned))
    turns.change(db, which, origin=None, doubt=None)
    _move(db, which, to, language)
    if any(person.id == to for person in people.everyone(db)):  # so there is no doubt any more
        doubted = [turn for turn in which if turn.basis is Basis.DOUBTFUL]
        turns.change(db, doubted, basis=Basis.OPERATOR, substance=Substance.TELLS, digested=False)
        jobs.add(db, jobs.Kind.DIGEST, {turn.episode for turn in doubted})


def merge(db: sa.Connection, gone: Person, kept: Person, language: Language) -> Person:
    """`unmerge` undoes it."""
    if gone.id == kept.id:
        raise BynameError(f"Both names mean {kept.name}.")
    if gone.role is Role.MEMBER and kept.role is not Role.MEMBER:
        raise BynameError(f"{kept.name} is a guest. Merge them into {gone.name} instead.")
    for table, owner in ((schema.turns, "speaker_id"), (prints, "person_id")):
        theirs = sa.update(table).where(table.c[owner] == gone.id)
        db.execute(theirs.values(origin=sa.func.coalesce(table.c.origin, gone.id)))
    _set(db, gone.id, merged_into=kept.id, merged_at=time.time())
    theirs = sa.update(prints).where(prints.c.person_id == gone.id)
    db.execute(theirs.values(person_id=kept.id))
    _move(db, turns.load(db, schema.turns.c.speaker_id == gone.id), kept.id, language)
    return kept


def unmerge(db: sa.Connection, kept: Person, language: Language) -> Person:
    """Give the person who was last merged into this one their own turns and voice back."""
    table = schema.people
    merged = sa.select(table).where(table.c.merged_into == kept.id)
    if (row := db.execute(merged.order_by(table.c.merged_at.desc())).first()) is None:
        raise BynameError(
            f"Nobody was merged into {kept.name}. Name the turns to move, and to whom."
        )
    _set(db, row.id, merged_into=None, merged_at=None)
    origins = people.with_merged(db, row.id)
    theirs = sa.update(prints).where(prints.c.origin.in_(origins))
    db.execute(theirs.values(person_id=row.id))
    _move(db, turns.load(db, schema.turns.c.origin.in_(origins)), row.id, language)
    return Person(row.id, row.name, Role(row.role))


def _set(db: sa.Connection, person_id: str, **values: object) -> None:
    db.execute(sa.update(schema.people).where(schema.people.c.id == person_id).values(values))


def _move(db: sa.Connection, which: Sequence[StoredTurn], to: str, language: Language) -> None:
    """A claim is relative to its teller, so it moves as it is."""
    ids = [turn.id for turn in which]
    told = facts.of_turns(db, ids)
    changed = facts.remove(db, ids)
    turns.change(db, which, speaker_id=to)
    claims = ((replace(turn, speaker_id=to), fact) for turn in which for fact in told[turn.id])
    facts.settle(db, changed + facts.add(db, claims, language), language)
    for some in turns.batches(ids):
        asked = sa.update(reminders).where(reminders.c.turn_id.in_(some))
        to_self = sa.case((reminders.c.whom == "", to), else_=reminders.c.recipient_id)
        db.execute(asked.values(sender_id=to, recipient_id=to_self))
    insights.withdraw(db, which)
    changes.record(db, [replace(turn, speaker_id=to) for turn in which])
    jobs.add(db, jobs.Kind.RECONSOLIDATE, [to])
    jobs.void(db)
    state.changed(db, retraction=True)
