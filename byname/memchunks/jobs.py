"""Management's durable queue. A job is added with the change that calls for it, and removed with
its result, each in one transaction.

Claiming a job starts a new attempt, and only the newest attempt can finish. So a worker that was
thought dead, or whose input has since been forgotten, commits nothing.
"""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Any, Literal

import sqlalchemy as sa
from sqlalchemy.dialects.sqlite import insert

from byname.memchunks.schema import jobs

HOLD = 120  # seconds after which a worker is taken for dead
MOST_FAILURES = 3
BACK_OFF = 20  # seconds, for each failure so far


class Kind(StrEnum):
    SCRUB = auto()  # the file, after forgetting
    DIGEST = auto()  # an episode
    RECONSOLIDATE = auto()  # a person's facts


class StaleError(Exception):
    """A newer attempt has the job."""


@dataclass(frozen=True)
class Job:
    id: int
    kind: Kind
    subject: str
    attempt: int
    state: Literal["waiting", "running", "failed"]
    error: str | None


def add(db: sa.Connection, kind: Kind, subjects: Iterable[str], *, after: float = 0) -> None:
    """A job that is queued already stays one job. One that is put off starts afresh then."""
    blank = {"kind": kind, "attempt": 0, "failures": 0, "held_until": 0}
    not_before = time.time() + after if after else 0
    if rows := [{"subject": subject, "not_before": not_before, **blank} for subject in subjects]:
        new = insert(jobs)
        later = {"not_before": not_before, "attempt": jobs.c.attempt + 1, "held_until": 0}
        once = new.on_conflict_do_update(set_=later) if after else new.on_conflict_do_nothing()
        db.execute(once, rows)


def listed(db: sa.Connection) -> list[Job]:
    return list(map(_job, db.execute(sa.select(jobs).order_by(jobs.c.id))))


def find(db: sa.Connection, kind: Kind, subject: str) -> Job | None:
    chosen = sa.select(jobs).where(jobs.c.kind == kind, jobs.c.subject == subject)
    return next(map(_job, db.execute(chosen)), None)


def next_due(db: sa.Connection) -> Job | None:
    """The oldest that nobody holds and whose time has come."""
    now = time.time()
    free = (jobs.c.failures < MOST_FAILURES, jobs.c.not_before <= now, jobs.c.held_until <= now)
    chosen = sa.select(jobs).where(*free).order_by(jobs.c.id).limit(1)
    return next(map(_job, db.execute(chosen)), None)


def claim(db: sa.Connection, job: Job) -> Job | None:
    """Take it, even from a worker that holds it. None if it has moved on since it was read."""
    taken = sa.update(jobs).where(_attempt(job))
    taken = taken.values(attempt=job.attempt + 1, held_until=time.time() + HOLD)
    return next(map(_job, db.execute(taken.returning(jobs))), None)


def finish(db: sa.Connection, job: Job) -> None:
    """Call this first in the transaction that writes the result."""
    if not db.execute(sa.delete(jobs).where(_attempt(job))).rowcount:
        raise StaleError


def release(db: sa.Connection, job: Job, error: str | None = None) -> None:
    released = sa.update(jobs).where(_attempt(job)).values(held_until=0)
    if error:
        failures = jobs.c.failures + int(job.kind is not Kind.SCRUB)  # which is never given up
        later = time.time() + BACK_OFF * (jobs.c.failures + 1)
        released = released.values(failures=failures, error=error, not_before=later)
    db.execute(released)


def void(db: sa.Connection) -> None:
    """Make every running attempt stale, since what it read may be gone."""
    running = sa.update(jobs).where(jobs.c.held_until > 0)
    db.execute(running.values(attempt=jobs.c.attempt + 1, held_until=0))


def retry(db: sa.Connection) -> int:
    failed = sa.update(jobs).where(jobs.c.failures > 0)
    return db.execute(failed.values(failures=0, error=None, not_before=0)).rowcount


def _attempt(job: Job) -> sa.ColumnElement[bool]:
    return (jobs.c.id == job.id) & (jobs.c.attempt == job.attempt)


def _job(row: Any) -> Job:
    failed, held = row.failures >= MOST_FAILURES, row.held_until > time.time()
    state: Any = "failed" if failed else "running" if held else "waiting"
    return Job(row.id, Kind(row.kind), row.subject, row.attempt, state, row.error)
