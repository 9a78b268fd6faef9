"""The store's counters, by which each process that has it open learns what has changed."""

from typing import Any

import sqlalchemy as sa

from byname.memchunks.schema import state

_READ = sa.select(state)


def read(db: sa.Connection) -> Any:
    return db.execute(_READ).one()


def changed(db: sa.Connection, *, links: bool = False, retraction: bool = False) -> int:
    """Count a change, and return the new revision."""
    counted = sa.update(state).values(
        revision=state.c.revision + 1,
        links=state.c.links + int(links or retraction),
        retractions=state.c.retractions + int(retraction),
    )
    return int(db.execute(counted.returning(state.c.revision)).scalar_one())
