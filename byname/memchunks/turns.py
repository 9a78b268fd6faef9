"""The stored turns, their episodes and their replies."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass
from datetime import datetime
from itertools import islice
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.sqlite import insert

from byname.errors import BynameError
from byname.memchunks import blocks, jobs, schema, state
from byname.memchunks.blocks import Entry
from byname.memchunks.records import (
    Audience,
    Basis,
    Doubt,
    Observation,
    Reply,
    StoredTurn,
    Substance,
    Turn,
    utc_offset,
    zoned,
)
from byname.memchunks.schema import episodes, replies, turns
from byname.models.tone import Manner, Tone

LARGEST_EPISODE = 100  # turns, which bounds a job and its transaction
LOOK_BACK = 4  # turns, for what "that" or "she" means
AT_ONCE = 5000  # values in one query
BASELINE = 100  # turns, by which a person's tone is judged
UNOBSERVED = Observation()

Condition = sa.ColumnElement[bool]


@dataclass(frozen=True)
class Thread:
    """Turns of one thread share an episode until they are this many seconds apart."""

    name: str
    gap: float
    episode: str | None = None  # its id, where that is not to be the first turn's

    def anew(self) -> "Thread":
        """For a turn that begins an episode, however soon it comes."""
        return Thread(self.name, 0)


@dataclass(frozen=True)
class NewTurn:
    turn: Turn
    thread: Thread
    entry: Entry
    substance: Substance
    label: str | None = None
    audience: Audience | None = None
    origin: str | None = None
    observation: Observation = UNOBSERVED
    doubt: Doubt | None = None


def add_turns(db: sa.Connection, new: Sequence[NewTurn]) -> list[str]:
    """Store those that are not stored yet, and queue them. Returns their episodes."""
    there = stored(db, [one.turn.id for one in new])
    fresh = [one for one in {one.turn.id: one for one in new}.values() if one.turn.id not in there]
    if not fresh:
        return []
    first, placed = state.read(db).last_turn + 1, _Episodes(db)
    rows = [_row(one, number, *placed.place(one)) for number, one in enumerate(fresh, first)]
    db.execute(sa.insert(turns), rows)
    db.execute(sa.update(schema.state).values(last_turn=first + len(rows) - 1))
    blocks.rebuild(db, range(first, first + len(rows)))
    touched = placed.save()
    jobs.add(db, jobs.Kind.DIGEST, touched)
    return touched


def stored(db: sa.Connection, ids: Iterable[str]) -> set[str]:
    found = (db.scalars(sa.select(turns.c.id).where(turns.c.id.in_(some))) for some in batches(ids))
    return {one for some in found for one in some}


_SELECT = sa.select(
    *turns.c["id", "label", "number", "episode_id", "speaker_id", "basis", "text", "at"],
    *turns.c["utc_offset", "audience", "substance", "digested", "hushes"],
    *turns.c["tone", "confidence", "sounds", "doubt"],
)


def load(db: sa.Connection, *conditions: Condition, newest: int | None = None) -> list[StoredTurn]:
    """In order of arrival, or the newest few, newest first."""
    order = turns.c.number.desc() if newest else turns.c.number
    return list(map(_turn, db.execute(_SELECT.where(*conditions).order_by(order).limit(newest))))


def latest(db: sa.Connection, *conditions: Condition, most: int) -> list[StoredTurn]:
    """The last few to be said, oldest first."""
    chosen = _SELECT.where(*conditions).order_by(turns.c.at.desc()).limit(most)
    return list(map(_turn, db.execute(chosen)))[::-1]


def by_id(db: sa.Connection, ids: Iterable[str]) -> list[StoredTurn]:
    return [turn for some in batches(ids) for turn in load(db, turns.c.id.in_(some))]


_BY_NUMBER = _SELECT.where(turns.c.number.in_(sa.bindparam("numbers", expanding=True)))


def by_number(db: sa.Connection, numbers: Sequence[int]) -> list[StoredTurn]:
    """In the order given."""
    rows = (db.execute(_BY_NUMBER, {"numbers": some}) for some in batches(numbers))
    found = {row.number: _turn(row) for some in rows for row in some}
    return [found[number] for number in numbers if number in found]


def by_label(db: sa.Connection, label: str) -> list[StoredTurn]:
    if found := load(db, (turns.c.label == label) | (turns.c.id == label)):
        return found
    raise BynameError(f"There is no turn {label}. `byname recall` prints turns' ids.")


def _turn(row: Any) -> StoredTurn:
    key, label, number, episode, speaker, basis, text, at, offset, audience, substance, *rest = row
    digested, hushes, tone, confidence, sounds, doubt = rest
    return StoredTurn(
        key,
        label or key,
        number,
        episode,
        speaker,
        Basis(basis),
        text,
        zoned(at, offset),
        audience and Audience(audience),
        Substance(substance),
        digested,
        hushes,
        tone and Tone(tone),
        confidence,
        None if sounds is None else tuple(filter(None, sounds.split(","))),
        doubt and Doubt(doubt),
    )


def change(db: sa.Connection, which: Sequence[StoredTurn], **values: object) -> None:
    for some in batches(turn.id for turn in which):
        db.execute(sa.update(turns).where(turns.c.id.in_(some)).values(values))
    blocks.rebuild(db, (turn.number for turn in which))


_CLASSIFY = (
    sa.update(turns)
    .where(turns.c.id == sa.bindparam("which"))
    .values(
        digested=True,
        audience=sa.func.coalesce(
            sa.func.nullif(turns.c.audience, "household"), sa.bindparam("to")
        ),
    )
)


def classify(db: sa.Connection, digested: Sequence[StoredTurn]) -> None:
    """Store what digesting has found. A turn that is private already stays so."""
    if digested:
        rows = [
            {"which": t.id, "to": t.audience, "substance": t.substance, "hushes": t.hushes}
            for t in digested
        ]
        db.execute(_CLASSIFY, rows)
        blocks.rebuild(db, (turn.number for turn in digested))


def latest_of(db: sa.Connection, speaker_id: str, at: datetime, within: float) -> list[StoredTurn]:
    """What they said just before, newest first."""
    recent = turns.c.at.between(at.timestamp() - within, at.timestamp() + 1)
    return load(db, turns.c.speaker_id == speaker_id, recent, newest=LOOK_BACK)


def observe(db: sa.Connection, turn_id: str, observation: Observation) -> None:
    db.execute(sa.update(turns).where(turns.c.id == turn_id).values(_observed(observation)))


def manners(db: sa.Connection, speaker_id: str) -> list[Manner]:
    """A sample from far enough back that a bad week does not become the norm. Newest first."""
    theirs = (turns.c.speaker_id == speaker_id, turns.c.basis != Basis.DOUBTFUL)
    latest = sa.select(turns.c.manner).where(*theirs).order_by(turns.c.at.desc())
    stored = list(filter(None, db.scalars(latest.limit(15 * BASELINE))))
    return list(map(manner_of, stored[:: len(stored) // BASELINE + 1]))


def manner_of(stored: str) -> Manner:
    head, place, *rest = json.loads(stored)
    return Manner(head, tuple(place), *rest)


def _observed(observation: Observation) -> dict[str, object]:
    sounds, manner = observation.sounds, observation.manner
    return vars(observation) | {
        "sounds": None if sounds is None else ",".join(sounds),
        "manner": manner and json.dumps(astuple(manner)),
    }


def drop_empty_episodes(db: sa.Connection) -> None:
    db.execute(sa.delete(episodes).where(~sa.exists().where(turns.c.episode_id == episodes.c.id)))


def undigested(db: sa.Connection, episode: str) -> list[StoredTurn]:
    return load(db, turns.c.episode_id == episode, ~turns.c.digested)


def add_replies(db: sa.Connection, said: Sequence[Reply]) -> None:
    """Not one whose turn, or anything that it drew on, has been forgotten meanwhile."""
    there = stored(db, {one for reply in said for one in (reply.turn, *reply.sources)})
    kept = (reply for reply in said if there.issuperset((reply.turn, *reply.sources)))
    if rows := [vars(reply) | {"turn_id": reply.turn} for reply in kept]:
        db.execute(insert(replies).on_conflict_do_nothing(), rows)


def replies_to(db: sa.Connection, said: Sequence[StoredTurn]) -> dict[str, Reply]:
    rows = db.execute(sa.select(replies).where(replies.c.turn_id.in_([turn.id for turn in said])))
    return {
        r.turn_id: Reply(
            r.turn_id, r.text, r.interrupted, Audience(r.audience), (*(r.sources or ()),)
        )
        for r in rows
    }


def batches(values: Iterable[Any], size: int = AT_ONCE) -> Iterable[list[Any]]:
    remaining = iter(values)
    return iter(lambda: list(islice(remaining, size)), [])


def _row(new: NewTurn, number: int, episode: str, place: int) -> dict[str, object]:
    turn = new.turn
    return {
        "id": turn.id,
        "label": new.label,
        "origin": new.origin,
        "number": number,
        "episode_id": episode,
        "place": place,
        "speaker_id": turn.speaker.person.id,
        "basis": turn.speaker.basis,
        "text": turn.text,
        "at": turn.at.timestamp(),
        "utc_offset": utc_offset(turn.at),
        "audience": new.audience,
        "substance": new.substance,
        "digested": False,
        "hushes": False,
        "doubt": new.doubt,
        **_observed(new.observation),
        **vars(new.entry),
    }


_LATEST = (
    sa.select(episodes)
    .where(episodes.c.thread == sa.bindparam("thread"), episodes.c.ended <= sa.bindparam("at"))
    .order_by(episodes.c.ended.desc(), episodes.c.size)
    .limit(1)
)


class _Episodes:
    def __init__(self, db: sa.Connection) -> None:
        self._db = db
        self._open: dict[str, dict[str, Any]] = {}  # by thread
        self._touched: dict[str, dict[str, Any]] = {}

    def place(self, new: NewTurn) -> tuple[str, int]:
        """The turn's episode, and how many turns come before it there."""
        thread, at = new.thread, new.turn.at.timestamp()
        episode = self._open.get(thread.name) or self._stored(thread, at)
        full = episode and episode["size"] >= LARGEST_EPISODE and not thread.episode
        if not episode or full or abs(at - episode["ended"]) >= thread.gap:
            key = thread.episode or new.turn.id
            episode = {"id": key, "thread": thread.name, "began": at, "ended": at, "size": 0}
        episode |= {"ended": max(at, episode["ended"]), "size": episode["size"] + 1}
        self._open[thread.name] = self._touched[episode["id"]] = episode
        return episode["id"], episode["size"] - 1

    def save(self) -> list[str]:
        new = insert(episodes)
        grown = {"ended": new.excluded.ended, "size": new.excluded.size}
        self._db.execute(new.on_conflict_do_update(set_=grown), list(self._touched.values()))
        return list(self._touched)

    def _stored(self, thread: Thread, at: float) -> dict[str, Any] | None:
        named = sa.select(episodes).where(episodes.c.id == thread.episode)
        found = self._db.execute(
            named if thread.episode else _LATEST, {"thread": thread.name, "at": at}
        ).first()
        return {k: v for k, v in found._mapping.items() if k != "household"} if found else None
