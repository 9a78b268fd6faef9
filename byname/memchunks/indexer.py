"""Embeds turns for the index, and embeds them all again when the embedder has changed."""

import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import sqlalchemy as sa
from tqdm import tqdm

from byname.configs.language import Language
from byname.memchunks import blocks, schema, state
from byname.memchunks.blocks import COMPLETE, Entry
from byname.memchunks.database import Database
from byname.memchunks.schema import turns
from byname.models.embedder import Embedder

STRIDE = 8 * blocks.SIZE  # turns to a transaction


class Indexer:
    def __init__(
        self, database: Database, embedder: Embedder, language: Language, threads: int
    ) -> None:
        self.embedder = embedder
        self._database = database
        self._language = language
        self._threads = threads
        self._lock = threading.Lock()

    def entries(self, texts: Sequence[str]) -> list[Entry]:
        if len(texts) < 2 * self._threads:
            return list(map(self._entry, texts))
        with ThreadPoolExecutor(self._threads) as pool:
            return list(pool.map(self._entry, texts))

    def is_current(self, counters: sa.Row[tuple[object, ...]]) -> bool:
        return bool(counters.embedder == self.embedder.name and counters.embedded_to == COMPLETE)

    def admit(self, db: sa.Connection) -> None:
        """Call this before storing entries. If the store's are another model's, all start again."""
        if state.read(db).embedder != self.embedder.name:
            db.execute(sa.delete(schema.blocks))
            db.execute(sa.update(schema.state).values(embedder=self.embedder.name, embedded_to=0))
            state.changed(db, retraction=True)

    def catch_up(self) -> None:
        """It keeps its place on disk, so an interrupted run loses one stride."""
        with self._lock, tqdm(desc="Embedding", unit=" turns", delay=2, disable=None) as progress:
            while True:
                with self._database.read() as db:
                    if self.is_current(counters := state.read(db)):
                        return
                progress.total = counters.last_turn
                self._advance()
                progress.update(STRIDE)

    def _advance(self) -> None:
        with self._database.write() as db:
            self.admit(db)
            before = state.read(db)
            first = before.embedded_to
            within = turns.c.number.between(first, first + STRIDE - 1)
            found = db.execute(sa.select(turns.c.number, turns.c.text).where(within)).all()
        entries = self.entries([row.text for row in found])
        with self._database.write() as db:
            now = state.read(db)
            if first == COMPLETE or (now.embedder, now.embedded_to) != (before.embedder, first):
                return  # another process has been at it
            if found:
                db.execute(
                    sa.update(turns).where(turns.c.number == sa.bindparam("which")),
                    [{"which": r.number, **asdict(e)} for r, e in zip(found, entries, strict=True)],
                )
            reached = COMPLETE if first + STRIDE > now.last_turn else first + STRIDE
            db.execute(sa.update(schema.state).values(embedded_to=reached))
            blocks.rebuild(db, range(first, first + STRIDE, blocks.SIZE))

    def _entry(self, text: str) -> Entry:
        return blocks.entry(text, self.embedder.embed([text])[0], self._language)
