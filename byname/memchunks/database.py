"""The SQLite file: opening it safely, bringing it up to date, and its transactions."""

import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path

import sqlalchemy as sa

from byname.errors import BynameError, first_line

FILE = "memory.db"
HEAD = "0004"  # the newest migration
BUSY_TIMEOUT = 5  # seconds that a writer waits for another
PRAGMAS = ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON")


class BusyError(BynameError):
    """Another program keeps the file from being scrubbed."""


class Database:
    def __init__(self, folder: Path) -> None:
        self.path = folder / FILE
        with self._explained():
            folder.mkdir(parents=True, exist_ok=True)
            folder.chmod(0o700)
            if not self.path.exists():
                self.path.touch(0o600)
        self._engine = sa.create_engine(
            sa.URL.create("sqlite", database=str(self.path)),
            connect_args={"timeout": BUSY_TIMEOUT, "isolation_level": None},
            hide_parameters=True,
        )
        sa.event.listen(self._engine, "connect", _configure)
        self._migrate()

    def read(self) -> AbstractContextManager[sa.Connection]:
        return self._transaction("BEGIN")

    def write(self) -> AbstractContextManager[sa.Connection]:
        """On disk when the block ends. No model may run inside one."""
        return self._transaction("BEGIN IMMEDIATE")

    def copy_from(self, folder: Path) -> None:
        """Become a copy of the memory in that folder, which is only read."""
        source = folder / FILE
        if source.exists():
            with (
                self._explained(source),
                closing(sqlite3.connect(source)) as original,
                closing(sqlite3.connect(self.path)) as copy,
            ):
                original.backup(copy)
            self._migrate()

    def scrub(self) -> None:
        """Leave no deleted byte behind. `secure_delete` misses copies that page splits made."""
        with self._explained(), self._engine.connect() as connection:
            connection.exec_driver_sql("VACUUM")
            busy, *_ = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()
        if busy:
            raise BusyError(
                f"Another program is reading {self.path}, so what was erased is still in its log. "
                "Run `byname digest` when that has finished."
            )

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sa.Connection]:
        with self._explained(), self._engine.begin() as connection:
            connection.exec_driver_sql(begin)
            yield connection

    @contextmanager
    def _explained(self, path: Path | None = None) -> Iterator[None]:
        try:
            yield
        except (sa.exc.DBAPIError, sqlite3.Error, OSError) as error:
            reason = first_line(getattr(error, "orig", error))
            raise BynameError(f"Cannot use the memory in {path or self.path}: {reason}.") from error

    def _migrate(self) -> None:
        with self.read() as db:
            versioned = sa.inspect(db).has_table("alembic_version")
            if versioned and db.scalar(sa.text("SELECT version_num FROM alembic_version")) == HEAD:
                return  # without Alembic's import, and without waiting for another writer
        from alembic import command, config, util

        alembic = config.Config()
        alembic.set_main_option("script_location", "byname.memchunks:migrations")
        try:
            with self.write() as connection:
                alembic.attributes["connection"] = connection
                command.upgrade(alembic, "head")
        except util.CommandError as error:
            raise BynameError(f"{self.path} is from a newer Byname. Upgrade to open it.") from error


def _configure(connection: sqlite3.Connection, _: object) -> None:
    for pragma in PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
