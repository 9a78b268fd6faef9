"""The stored voiceprints and faceprints. A person's template is the blend of theirs."""

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, TypeVar

import numpy as np
import sqlalchemy as sa

from byname.memchunks import jobs, people
from byname.memchunks.records import Faceprint, Person, Voiceprint
from byname.memchunks.schema import prints
from byname.models.arrays import unit

Print = Voiceprint | Faceprint
P = TypeVar("P", Voiceprint, Faceprint)

SENSES = {Voiceprint: "voice", Faceprint: "face"}
FULL = {Voiceprint: 60, Faceprint: 5}  # seconds and views, past which a print a day is enough
FIRST, NEWEST = 20, 40  # prints that are kept: those of the enrolment, and the voice of today
DAY = 86_400
LIFE = 3 * 365.25 * DAY  # unused


def templates(db: sa.Connection, kind: type[P], model: str) -> dict[Person, P]:
    """Each person's voice or face, as that model took it."""
    found = defaultdict(list)
    alive = prints.c.used > time.time() - LIFE
    for one in db.execute(sa.select(prints).where(_of(kind, model), alive)):
        vector = tuple(np.frombuffer(one.vector, "<f4").tolist())
        found[one.person_id].append(kind(vector, one.weight))
    return {one: blend(found[one.id]) for one in people.everyone(db) if one.id in found}


def blend(some: Sequence[P]) -> P:
    """One template, in which every second of speech, or every view, counts alike."""
    weights = np.array([weight(one) for one in some])
    mean = weights @ np.array([one.vector for one in some])
    return type(some[0])(tuple(unit(mean).tolist()), float(weights.sum()))


def weight(one: Print) -> float:
    return one.seconds if isinstance(one, Voiceprint) else one.views


def add(db: sa.Connection, person: Person, model: str, some: Iterable[Print], at: datetime) -> None:
    for one in some:
        db.execute(sa.insert(prints), row(person.id, model, one, at))
        note_use(db, person, type(one), model)


def adapt(db: sa.Connection, person: Person, model: str, one: Print, at: datetime) -> None:
    """Learn from talk. A full template follows its person slowly, as they grow or age."""
    theirs = (prints.c.person_id == person.id, _of(type(one), model))
    kept = db.execute(sa.select(prints).where(*theirs).order_by(prints.c.id)).all()
    full = sum(old.weight for old in kept) >= FULL[type(one)]
    if not (full and any(abs(old.at - at.timestamp()) < DAY for old in kept)):
        add(db, person, model, [one], at)
        oldest = [old.id for old in kept[FIRST:-NEWEST] if old.origin is None][:1]
        db.execute(sa.delete(prints).where(prints.c.id.in_(oldest)))


def revise(db: sa.Connection, person: Person, model: str, one: Print, at: datetime) -> None:
    """Put this in the place of what was learned at that time."""
    theirs = (prints.c.person_id == person.id, _of(type(one), model), prints.c.at == at.timestamp())
    db.execute(sa.update(prints).where(*theirs).values(vector=_packed(one)))


def note_use(db: sa.Connection, person: Person, kind: type[Print], model: str) -> None:
    now = time.time()
    stale = prints.c.used.between(now - LIFE, now - DAY)
    theirs = (prints.c.person_id == person.id, _of(kind, model))
    db.execute(sa.update(prints).where(*theirs, stale).values(used=now))


def any_expired(db: sa.Connection) -> bool:
    return bool(db.scalar(sa.select(sa.exists().where(prints.c.used <= time.time() - LIFE))))


def expire(db: sa.Connection) -> None:
    """The person and what they said stay."""
    if db.execute(sa.delete(prints).where(prints.c.used <= time.time() - LIFE)).rowcount:
        jobs.add(db, jobs.Kind.SCRUB, [""])


def row(person_id: str, model: str, one: Print, at: datetime) -> dict[str, Any]:
    return {
        "person_id": person_id,
        "sense": SENSES[type(one)],
        "model": model,
        "vector": _packed(one),
        "weight": weight(one),
        "at": at.timestamp(),
        "used": time.time(),
    }


def _packed(one: Print) -> bytes:
    return np.asarray(one.vector, "<f4").tobytes()


def _of(kind: type[Print], model: str) -> sa.ColumnElement[bool]:
    return (prints.c.sense == SENSES[kind]) & (prints.c.model == model)
