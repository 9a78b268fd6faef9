"""The stored facts: adding, reading and removing tellings, and keeping their versions right."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import fields
from functools import lru_cache
from typing import Any, NamedTuple

import sqlalchemy as sa

from byname.configs.language import Language, words
from byname.memchunks import graph, people, state
from byname.memchunks.access import OPERATOR, Scope
from byname.memchunks.records import Audience, Claim, Decision, Fact, StoredTurn, zoned
from byname.memchunks.schema import facts, turns
from byname.memchunks.turns import Condition, batches
from byname.memchunks.versions import EVENTS, SINGLE, decide, slot

# Who gets into Level 1 first. What could harm someone if the agent forgot it leads.
RANKS = {"allergy": 9, "diet": 8, "condition": 7, "home": 7, "job": 7, "nickname": 6, "kin": 6}
RANKS |= {"medicine": 6, "employer": 5, "school": 5, "age": 5, "plan": 5, "when": 5, "did": 1}
USUAL_RANK, NOTE_RANK = 3, 2
RETOLD_WITHIN = 14 * 86_400  # seconds, in which an event that is told again is the same fact


class Unsettled(NamedTuple):
    """A slot that has changed from this time on."""

    owner: str
    subject: str
    slot: str
    since: float
    first: int | None = None  # the fact that has lost a telling


_COLUMNS = (
    *(c for c in facts.c if c.name != "until"),
    *turns.c["number", "episode_id", "utc_offset", "audience"],
)
_CLAIM = [field.name for field in fields(Claim)]
_IN_ORDER = (facts.c.at, turns.c.number, facts.c.holds, facts.c.id)
_BY_ID = sa.update(facts).where(facts.c.id == sa.bindparam("which"))


@lru_cache(16)
def _select(scope: Scope) -> sa.Select[Any]:
    found = sa.select(*_COLUMNS, scope.until().label("until")).join_from(facts, turns)
    return found.where(scope.condition(facts.c.speaker_id, turns.c.audience))


def load(
    db: sa.Connection,
    *conditions: Condition,
    scope: Scope = OPERATOR,
    order: Sequence[Any] = _IN_ORDER,
    most: int | None = None,
) -> list[Fact]:
    found = _select(scope).where(*conditions).order_by(*order).limit(most)
    return list(map(_fact, db.execute(found)))


def spoken_as(mentions: graph.Mentions) -> Condition:
    """It also lets through one teller with another's subject, so check each with `is_about`."""
    owners, subjects = ({said[part] for said in mentions} for part in (0, 1))
    return facts.c.speaker_id.in_(owners) & facts.c.subject.in_(subjects)


def of_turns(
    db: sa.Connection, ids: Iterable[str], scope: Scope = OPERATOR
) -> dict[str, list[Fact]]:
    found = defaultdict(list)
    for some in batches(ids):
        for fact in load(db, facts.c.turn_id.in_(some), scope=scope, order=[facts.c.id]):
            found[fact.turn].append(fact)
    return found


def successors(db: sa.Connection, outdated: Fact, scope: Scope) -> list[Fact]:
    """The latest telling of what holds in its slot now, if the scope allows that one."""
    same = facts.alias()
    which = sa.select(same.c.slot).where(same.c.id == outdated.id).scalar_subquery()
    replacing = sa.select(same.c.subject).where(
        same.c.speaker_id == outdated.owner, same.c.slot == which, same.c.replaces == outdated.first
    )
    return load(
        db,
        facts.c.speaker_id == outdated.owner,
        facts.c.slot == which,
        (facts.c.subject == outdated.subject) | facts.c.subject.in_(replacing),
        facts.c.until.is_(None),
        facts.c.at >= outdated.until,
        scope=scope,
        order=(facts.c.at.desc(), facts.c.holds.desc()),
        most=1,
    )


def sources(db: sa.Connection, scope: Scope, firsts: Iterable[int]) -> dict[int, list[str]]:
    """The turns that tell each of these facts, by the ids that users see."""
    shown = sa.select(facts.c.first, sa.func.coalesce(turns.c.label, turns.c.id))
    shown = shown.join_from(facts, turns).order_by(facts.c.at, turns.c.number)
    allowed = shown.where(scope.condition(facts.c.speaker_id, turns.c.audience))
    found = defaultdict(list)
    for some in batches(firsts):
        for first, label in db.execute(allowed.where(facts.c.first.in_(some))):
            found[first].append(label)
    return found


def claim_of(fact: Claim) -> Claim:
    return Claim(*(getattr(fact, name) for name in _CLAIM))


def add(
    db: sa.Connection, told: Iterable[tuple[StoredTurn, Claim]], language: Language
) -> list[Unsettled]:
    """Follow it with `settle`, as also `remove`."""
    rows: list[dict[str, Any]] = [
        vars(claim_of(claim))
        | {"turn_id": turn.id, "speaker_id": turn.speaker_id, "at": turn.at.timestamp()}
        | {"slot": slot(claim, language), "rank": 0}
        for turn, claim in told
    ]
    seen = set()
    for row in rows:
        kind = (row["speaker_id"], row["subject"], row["predicate"])
        # A second allergy has a slot of its own, so only here can it be seen to be a second.
        several = row["predicate"] not in ("", "kin", *EVENTS, *SINGLE)
        besides = several and (kind in seen or _holds(db, *kind))
        row["decision"] = Decision.ADDITION if besides else Decision.NEW
        seen.add(kind)
    if rows:
        db.execute(sa.insert(facts), rows)
    return _noted(db, rows)


def remove(db: sa.Connection, turn_ids: Iterable[str]) -> list[Unsettled]:
    gone = (sa.delete(facts).where(facts.c.turn_id.in_(some)) for some in batches(turn_ids))
    return _noted(db, [row for one in gone for row in db.execute(one.returning(facts)).mappings()])


def settle(db: sa.Connection, changed: Iterable[Unsettled], language: Language) -> None:
    """Decide each changed slot again, taking all of a teller's ways to mean someone as one."""
    by_owner = defaultdict(list)
    for one in changed:
        by_owner[one.owner].append(one)
    for owner, own in by_owner.items():
        # Relations first, since they say who the other subjects are.
        for linking in (True, False):
            some = [one for one in own if one.slot.startswith("kin:") == linking]
            for (subjects, _), group in _grouped(db, owner, some, language).items():
                _settle(db, subjects, group, language)


def base_rank(fact: Claim, language: Language) -> int:
    """Level 1 holds only what is so of the speaker."""
    if fact.subject or not fact.holds:
        return 0
    if not fact.predicate:
        return NOTE_RANK if language.is_about_speaker(fact.text) else 0
    return RANKS.get(fact.predicate, USUAL_RANK)


def update(db: sa.Connection, changes: Sequence[dict[str, Any]]) -> None:
    """Each names its fact as `which`."""
    if changes:
        db.execute(_BY_ID, changes)


def _grouped(
    db: sa.Connection, owner: str, changed: Sequence[Unsettled], language: Language
) -> dict[tuple[frozenset[str], str], list[Unsettled]]:
    """The owner's graph is built only if a slot has two subjects that could be one person."""
    known, groups = None, defaultdict(list)
    same: dict[tuple[str, str], frozenset[str]] = {}
    for one in changed:
        if (key := (one.subject, one.slot)) not in same:
            same[key] = frozenset([one.subject])
            if one.subject and _has_rival(db, one, language):
                own = OPERATOR.only(owner)
                known = known or graph.Graph(
                    people.everyone(db), people.aliases(db), graph.links(db, own), language
                )
                same[key] = frozenset(known.same_as(owner, one.subject))
        groups[same[key], one.slot].append(one)
    return groups


_OWNERS = facts.c.speaker_id == sa.bindparam("owner")
_SUBJECTS = (
    sa.select(facts.c.subject).where(_OWNERS, facts.c.slot == sa.bindparam("slot")).distinct()
)
_NICKNAMES = sa.select(facts.c.value).where(_OWNERS, facts.c.slot.between("nickname:", "nickname;"))


def _has_rival(db: sa.Connection, one: Unsettled, language: Language) -> bool:
    asked = {"owner": one.owner, "slot": one.slot}
    if not (others := set(db.scalars(_SUBJECTS, asked)) - {one.subject, ""}):
        return False
    # These, and no name at all, say nothing of who someone is not.
    loose = {*language.claims.titles, *words(" ".join(db.scalars(_NICKNAMES, asked)))}
    own, *names = (set(words(s.rpartition("=")[2])) for s in (one.subject, *others))
    return not own or bool(own & loose) or any(not n or n & own or n & loose for n in names)


_SLOT = (
    _select(OPERATOR)
    .where(
        facts.c.speaker_id == sa.bindparam("owner"),
        facts.c.slot == sa.bindparam("slot"),
        facts.c.subject.in_(sa.bindparam("subjects", expanding=True)),
        facts.c.at >= sa.bindparam("horizon"),
        (facts.c.at >= sa.bindparam("since"))
        | (
            (facts.c.first == facts.c.id)
            & (facts.c.until.is_(None) | (facts.c.until >= sa.bindparam("since")))
        ),
    )
    .order_by(*_IN_ORDER)
)
_BY_FIRST = sa.update(facts).where(facts.c.first == sa.bindparam("which"))
_END = _BY_FIRST.where(facts.c.until.is_distinct_from(sa.bindparam("end"))).values(
    until=sa.bindparam("end")
)
_UNRANK = _BY_FIRST.where(facts.c.rank > 0).values(rank=0)
_LAST_TELLING = (
    sa.select(facts.c.id)
    .where(facts.c.first == sa.bindparam("which"))
    .order_by(facts.c.at.desc(), facts.c.id.desc())
    .limit(1)
    .scalar_subquery()
)


def _settle(
    db: sa.Connection, subjects: Collection[str], changed: Sequence[Unsettled], language: Language
) -> None:
    owner, which, since = changed[0].owner, changed[0].slot, min(one.since for one in changed)
    horizon = since - RETOLD_WITHIN if which.startswith("did:") else float("-inf")
    asked = {"owner": owner, "slot": which, "subjects": list(subjects)}
    rows = db.execute(_SLOT, asked | {"since": since, "horizon": horizon}).all()
    earlier, later = ([_fact(r) for r in rows if (r.at >= since) == new] for new in (False, True))
    outcome = decide(earlier, later, language)
    update(db, [{"which": key, **vars(verdict)} for key, verdict in outcome.verdicts.items()])
    touched = {verdict.first for verdict in outcome.verdicts.values()}
    touched |= {one.first for one in changed if one.first} | {fact.first for fact in later}
    touched |= {fact.id for fact in earlier if fact.until != outcome.until[fact.id]}
    ends = {first: until for first, until in outcome.until.items() if first in touched}
    if not ends:
        return
    db.execute(_END, [{"which": first, "end": until} for first, until in ends.items()])
    db.execute(_UNRANK, [{"which": first} for first in ends])
    ranks = [
        {"which": fact.id, "rank": rank}
        for fact in (*earlier, *later)
        if ends.get(fact.id, 0) is None and (rank := base_rank(fact, language))
    ]
    if ranks:
        db.execute(sa.update(facts).where(facts.c.id == _LAST_TELLING), ranks)


def _holds(db: sa.Connection, owner: str, subject: str, predicate: str) -> bool:
    kind = (facts.c.speaker_id == owner, facts.c.subject == subject, facts.c.predicate == predicate)
    return bool(db.scalar(sa.select(sa.exists().where(*kind, facts.c.until.is_(None)))))


def _noted(db: sa.Connection, rows: Sequence[Any]) -> list[Unsettled]:
    if any(row["subject"] or row["predicate"] in graph.LINKING for row in rows):
        state.changed(db, links=True)
    return [
        Unsettled(row["speaker_id"], row["subject"], row["slot"], row["at"], row.get("first"))
        for row in rows
    ]


def _fact(row: Any) -> Fact:
    return Fact(
        *(getattr(row, name) for name in _CLAIM),
        id=row.id,
        turn=row.turn_id,
        number=row.number,
        episode=row.episode_id,
        owner=row.speaker_id,
        at=zoned(row.at, row.utc_offset),
        audience=Audience(row.audience or Audience.PRIVATE),
        decision=Decision(row.decision),
        first=row.first,
        replaces=row.replaces,
        until=row.until,
    )
