"""The stored people."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import datetime

import sqlalchemy as sa

from byname.errors import BynameError
from byname.memchunks import state
from byname.memchunks.records import Person, Role, clean_name, new_id
from byname.memchunks.schema import people, prints, turns

RECENT = 200  # turns
ORDER = (people.c.at, people.c.id)


def everyone(db: sa.Connection) -> list[Person]:
    rows = db.execute(sa.select(people).where(people.c.merged_into.is_(None)).order_by(*ORDER))
    return [Person(row.id, row.name, Role(row.role)) for row in rows]


def aliases(db: sa.Connection) -> dict[str, list[str]]:
    """By person: their earlier names, and those of everyone who was merged into them."""
    rows = {row.id: row for row in db.execute(sa.select(people).order_by(*ORDER))}
    found: dict[str, list[str]] = defaultdict(list)
    for row in rows.values():
        found[successor(db, row.id) if row.merged_into else row.id] += [
            *([row.name] if row.merged_into else []),
            *(row.aliases or []),
        ]
    return found


def successor(db: sa.Connection, person_id: str) -> str:
    """Who that person is now, after any merges."""
    while merged := db.scalar(sa.select(people.c.merged_into).where(people.c.id == person_id)):
        person_id = merged
    return person_id


def with_merged(db: sa.Connection, person_id: str) -> list[str]:
    """Their id, and that of everyone who was merged into them."""
    merged = db.scalars(sa.select(people.c.id).where(people.c.merged_into == person_id)).all()
    return [person_id, *(one for other in merged for one in with_merged(db, other))]


def by_last_heard(db: sa.Connection) -> list[Person]:
    latest = sa.select(turns.c.speaker_id).order_by(turns.c.number.desc()).limit(RECENT)
    speakers = [*db.scalars(latest)]
    return sorted(everyone(db), key=lambda p: speakers.index(p.id) if p.id in speakers else RECENT)


def placeholder(person_id: str) -> str:
    """The name of someone who was enrolled without giving one."""
    return f"Guest {zlib.crc32(person_id.encode()) % 10_000:04}"


def is_unnamed(person: Person) -> bool:
    return person.name in (None, placeholder(person.id))


def admit(db: sa.Connection, newcomer: Person, at: datetime) -> Person:
    """Store someone who was met in talk. The first to give a name is a member, the rest guests."""
    known = everyone(db)
    first = all(map(is_unnamed, known)) and not is_unnamed(newcomer)
    already = next((person for person in known if person.id == newcomer.id), None)
    if already is None:
        return _insert(db, replace(newcomer, role=Role.MEMBER if first else Role.GUEST), at)
    if is_unnamed(already) and not is_unnamed(newcomer):
        already = rename(db, already, str(newcomer.name))
        return promote(db, already) if first else already
    return already


def called(known: Iterable[Person], name: str) -> Person | None:
    """The person whom the operator means by this name or id."""
    name = clean_name(name)
    found = [p for p in known if name.casefold() in (p.id, str(p.name).casefold())]
    # A guest who has taken a member's name does not make that name ambiguous.
    meant = [person for person in found if person.role is Role.MEMBER] or found
    if len(meant) > 1:
        raise BynameError(f"{len(meant)} people are called {name}. Use an id from `people list`.")
    return meant[0] if meant else None


def existing(known: Iterable[Person], name: str) -> Person:
    if (person := called(known, name)) is None:
        raise BynameError(
            f"Nobody is called {clean_name(name)}. `byname people list` has the names."
        )
    return person


def vouch(db: sa.Connection, name: str, at: datetime, *, member: bool = False) -> Person:
    """The person called that, or once called that. A new one is a member.

    With `member`, a guest is passed over, who has only their own word for their name.
    """
    known = [p for p in everyone(db) if p.role is Role.MEMBER or not member or p.id == name]
    if person := called(known, name):
        return person
    former, wanted = aliases(db), clean_name(name).casefold()
    renamed = (person for person in known if wanted in map(str.casefold, former[person.id]))
    return next(renamed, None) or create(db, name, Role.MEMBER, at)


def promote(db: sa.Connection, person: Person) -> Person:
    db.execute(sa.update(people).where(people.c.id == person.id).values(role=Role.MEMBER))
    state.changed(db, links=True)
    return Person(person.id, person.name, Role.MEMBER)


def create(db: sa.Connection, name: str, role: Role, at: datetime) -> Person:
    return _insert(db, Person(new_id(), clean_name(name), role), at)


def rename(db: sa.Connection, person: Person, name: str, *also: str) -> Person:
    """Their other names still lead to them, in what people have said."""
    row = people.c.id == person.id
    former = [*(db.scalar(sa.select(people.c.aliases).where(row)) or []), person.name, *also]
    others = [one for one in dict.fromkeys(former) if one != name]
    db.execute(sa.update(people).where(row).values(name=name, aliases=others))
    state.changed(db, links=True)
    return Person(person.id, name, person.role)


def patience(db: sa.Connection, person: Person) -> float:
    return db.scalar(sa.select(people.c.patience).where(people.c.id == person.id)) or 0


def set_patience(db: sa.Connection, person: Person, seconds: float) -> None:
    db.execute(sa.update(people).where(people.c.id == person.id).values(patience=seconds))


def drop_aliases(db: sa.Connection, unwanted: Callable[[str], bool]) -> None:
    for row in db.execute(sa.select(people).where(people.c.aliases.is_not(None))).all():
        kept = [name for name in row.aliases or () if not unwanted(name)]
        db.execute(sa.update(people).where(people.c.id == row.id).values(aliases=kept))


def delete(db: sa.Connection, person: Person) -> None:
    db.execute(sa.delete(prints).where(prints.c.person_id == person.id))
    db.execute(sa.delete(people).where(people.c.id.in_(with_merged(db, person.id))))


def _insert(db: sa.Connection, person: Person, at: datetime) -> Person:
    row = {"id": person.id, "name": person.name, "role": person.role, "at": at.timestamp()}
    db.execute(sa.insert(people).values(row))
    state.changed(db, links=True)
    return person
