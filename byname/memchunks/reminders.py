"""The stored reminders and messages. One that is being said is held, so two rooms never both do."""

import time
from collections.abc import Iterable
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.dialects.sqlite import insert

from byname.memchunks.records import Audience, Reminder, utc_offset, zoned
from byname.memchunks.schema import reminders, turns

HOLD = 120  # seconds, after which whoever was saying it is taken to have crashed


def add(db: sa.Connection, reminder: Reminder) -> None:
    row = vars(reminder) | {"due": reminder.due.timestamp(), "utc_offset": utc_offset(reminder.due)}
    row |= {"turn_id": reminder.turn, "held_until": 0}
    db.execute(insert(reminders).on_conflict_do_nothing(), row)


def load(db: sa.Connection, *conditions: sa.ColumnElement[bool]) -> list[Reminder]:
    """Soonest first. One is private if the turn that asked for it has since been made so."""
    found = sa.select(reminders, turns.c.audience.label("now")).outerjoin(turns)
    return [
        Reminder(
            row.id,
            row.turn_id,
            row.sender_id,
            row.recipient_id,
            row.whom,
            row.text,
            Audience(row.now if row.now == Audience.PRIVATE else row.audience),
            zoned(row.due, row.utc_offset),
            row.delivered,
        )
        for row in db.execute(found.where(*conditions).order_by(reminders.c.due, reminders.c.id))
    ]


def pending(db: sa.Connection) -> list[Reminder]:
    return load(db, ~reminders.c.delivered)


def due(db: sa.Connection, at: datetime) -> list[Reminder]:
    free = reminders.c.held_until <= time.time()
    return load(db, ~reminders.c.delivered, reminders.c.due <= at.timestamp(), free)


def hold(db: sa.Connection, reminder: Reminder) -> bool:
    now = time.time()
    free = (reminders.c.id == reminder.id, ~reminders.c.delivered, reminders.c.held_until <= now)
    return bool(
        db.execute(sa.update(reminders).where(*free).values(held_until=now + HOLD)).rowcount
    )


def release(db: sa.Connection, reminder_id: str, *, delivered: bool) -> None:
    which = sa.update(reminders).where(reminders.c.id == reminder_id, ~reminders.c.delivered)
    db.execute(which.values(held_until=0, delivered=delivered))


def cancel(db: sa.Connection, ids: Iterable[str]) -> int:
    return db.execute(sa.delete(reminders).where(reminders.c.id.in_(ids))).rowcount
