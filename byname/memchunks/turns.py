"""The stored turns, their replies and the facts that come from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa

from byname.memchunks.records import Audience, Basis, Reply, Turn
from byname.memchunks.schema import facts, people, replies, turns, voiceprints
from byname.models.arrays import Vector

NEIGHBOURS = 10  # turns on either side
UNSURE = (Basis.NEW, Basis.DOUBTFUL)  # which may be a known person, whose voice was missed


@dataclass(frozen=True)
class StoredTurn:
    id: str
    speaker_id: str
    basis: Basis
    text: str
    at: float


@dataclass(frozen=True)
class NewFact:
    text: str
    about_speaker: bool
    embedder: str
    vector: Vector


def add_turn(db: sa.Connection, turn: Turn) -> None:
    db.execute(
        sa.insert(turns).values(
            id=turn.id,
            speaker_id=turn.speaker.person.id,
            basis=turn.speaker.basis,
            text=turn.text,
            at=turn.at.timestamp(),
            utc_offset=(turn.at.utcoffset() or timedelta()).total_seconds(),
        )
    )


def add_reply(db: sa.Connection, reply: Reply) -> None:
    row = {"text": reply.text, "interrupted": reply.interrupted, "audience": reply.audience}
    db.execute(sa.insert(replies).values(turn_id=reply.turn, **row))


def undigested(db: sa.Connection) -> list[str]:
    pending = sa.select(turns.c.id).where(turns.c.audience.is_(None))
    return list(db.scalars(pending.order_by(turns.c.at)))


def with_neighbours(db: sa.Connection, turn_id: str, within: float) -> list[StoredTurn]:
    """The turn, then those just before and after it that may be the same speaker's."""
    order = sa.literal_column("turns.rowid", sa.Integer)  # a transcript's may share one time
    turn = db.execute(sa.select(turns, order.label("place")).where(turns.c.id == turn_id)).one()
    near = sa.select(turns).where(
        order.between(turn.place - NEIGHBOURS, turn.place + NEIGHBOURS),
        turns.c.at.between(turn.at - within, turn.at + within),
        turns.c.id != turn_id,
    )
    if turn.basis not in UNSURE:
        near = near.where((turns.c.speaker_id == turn.speaker_id) | turns.c.basis.in_(UNSURE))
    rows = (turn, *db.execute(near))
    return [StoredTurn(r.id, r.speaker_id, Basis(r.basis), r.text, r.at) for r in rows]


def add_digest(
    db: sa.Connection, turn: StoredTurn, audience: Audience, found: Sequence[NewFact]
) -> None:
    """Classify the turn and add its facts, unless that has been done."""
    pending = sa.update(turns).where(turns.c.id == turn.id, turns.c.audience.is_(None))
    if not db.execute(pending.values(audience=audience)).rowcount:
        return
    for fact in found:
        # Said again, a fact is as new as its last telling, and private if any telling was.
        again = {"at": turn.at} | ({"audience": audience} if audience is Audience.PRIVATE else {})
        if db.execute(sa.update(facts).where(_says(turn, [fact.text])).values(again)).rowcount:
            continue
        db.execute(
            sa.insert(facts).values(
                turn_id=turn.id,
                speaker_id=turn.speaker_id,
                text=fact.text,
                about_speaker=fact.about_speaker,
                at=turn.at,
                audience=audience,
                embedder=fact.embedder,
                vector=fact.vector.astype("<f4").tobytes(),
            )
        )


def make_private(db: sa.Connection, turn: StoredTurn, statements: Sequence[str]) -> None:
    """A turn that is still to be digested is left for that, which will see why it is private."""
    classified = (turns.c.id == turn.id) & turns.c.audience.is_not(None)
    for table, rows in (
        (turns, classified),
        (replies, replies.c.turn_id == turn.id),
        (facts, _says(turn, statements)),
    ):
        db.execute(sa.update(table).where(rows).values(audience=Audience.PRIVATE))


def _says(turn: StoredTurn, statements: Sequence[str]) -> sa.ColumnElement[bool]:
    return (facts.c.speaker_id == turn.speaker_id) & facts.c.text.in_(statements)


def rewind(db: sa.Connection, to: datetime) -> None:
    """Take out of a scratch copy all that was learned from this time on."""
    for table in (turns, voiceprints):
        db.execute(sa.delete(table).where(table.c.at >= to.timestamp()))
    voiced = sa.select(voiceprints.c.person_id)
    db.execute(sa.delete(people).where(people.c.at >= to.timestamp(), people.c.id.not_in(voiced)))
