"""The stored people and their voiceprints."""

import uuid
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime

import numpy as np
import sqlalchemy as sa

from byname.errors import BynameError
from byname.memchunks.records import Person, Role, Voiceprint, clean_name
from byname.memchunks.schema import people, turns, voiceprints
from byname.models.arrays import unit

RECENT = 200  # turns


def everyone(db: sa.Connection) -> list[Person]:
    rows = db.execute(sa.select(people).order_by(people.c.at, people.c.id))
    return [Person(row.id, row.name, Role(row.role)) for row in rows]


def by_last_heard(db: sa.Connection) -> list[Person]:
    latest = sa.select(turns.c.speaker_id).order_by(sa.literal_column("rowid").desc()).limit(RECENT)
    speakers = [*db.scalars(latest)]
    return sorted(everyone(db), key=lambda p: speakers.index(p.id) if p.id in speakers else RECENT)


def admit(db: sa.Connection, newcomer: Person, at: datetime) -> Person:
    """Store someone who introduced themselves: the first is a member, the rest are guests."""
    known = everyone(db)
    if already := next((person for person in known if person.id == newcomer.id), None):
        return already
    return _insert(db, Person(newcomer.id, newcomer.name, Role.GUEST if known else Role.MEMBER), at)


def vouch(db: sa.Connection, name: str, at: datetime, *, promote: bool) -> Person:
    """The person whom the operator means by this name or id. A new one is a member."""
    name = clean_name(name)
    called = [p for p in everyone(db) if name.casefold() in (p.id, str(p.name).casefold())]
    # A guest who has taken a member's name does not make that name ambiguous.
    meant = [person for person in called if person.role is Role.MEMBER] or called
    if len(meant) > 1:
        raise BynameError(f"{len(meant)} people are called {name}. Use an id from `people list`.")
    if not meant:
        return _insert(db, Person(uuid.uuid4().hex[:12], name, Role.MEMBER), at)
    if not promote or meant[0].role is Role.MEMBER:
        return meant[0]
    db.execute(sa.update(people).where(people.c.id == meant[0].id).values(role=Role.MEMBER))
    return Person(meant[0].id, meant[0].name, Role.MEMBER)


def add_voiceprints(
    db: sa.Connection, person: Person, model: str, prints: Iterable[Voiceprint], at: datetime
) -> None:
    for voiceprint in prints:
        db.execute(
            sa.insert(voiceprints).values(
                person_id=person.id,
                model=model,
                vector=np.asarray(voiceprint.vector, "<f4").tobytes(),
                seconds=voiceprint.seconds,
                at=at.timestamp(),
            )
        )


def templates(db: sa.Connection, model: str) -> dict[Person, Voiceprint]:
    """Each person's voice, as that model heard it."""
    prints = defaultdict(list)
    for row in db.execute(sa.select(voiceprints).where(voiceprints.c.model == model)):
        vector = tuple(np.frombuffer(row.vector, "<f4").tolist())
        prints[row.person_id].append(Voiceprint(vector, row.seconds))
    return {person: blend(prints[person.id]) for person in everyone(db) if person.id in prints}


def blend(prints: list[Voiceprint]) -> Voiceprint:
    """One template from several voiceprints, in which every second of speech counts alike."""
    seconds = np.array([voiceprint.seconds for voiceprint in prints])
    mean = seconds @ np.array([voiceprint.vector for voiceprint in prints])
    return Voiceprint(tuple(unit(mean).tolist()), float(seconds.sum()))


def _insert(db: sa.Connection, person: Person, at: datetime) -> Person:
    row = {"id": person.id, "name": person.name, "role": person.role, "at": at.timestamp()}
    db.execute(sa.insert(people).values(row))
    return person
