"""The search index in RAM, as arrays by turn number. It follows the blocks on disk."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from byname.memchunks.access import Scope
from byname.memchunks.blocks import ROW, SIZE, signs, term_code
from byname.memchunks.records import Audience
from byname.memchunks.schema import blocks, turns
from byname.models.arrays import Vector, unit

Numbers = NDArray[np.intp]
Mask = NDArray[np.bool_]

RECENT_POSTINGS = 100_000  # are kept apart, so that a new turn does not sort the rest again
CACHED_VECTORS = 8192
LOAD = 512  # blocks at a time
NUMBER = np.uint64(2**32 - 1)  # a posting is a term's code, then a turn's number

_CHANGED = sa.select(blocks).where(blocks.c.revision > sa.bindparam("seen"))
_VECTORS = sa.select(turns.c.number, turns.c.vector).where(
    turns.c.number.in_(sa.bindparam("numbers", expanding=True))
)


class Index:
    """It only grows. After a retraction, make a new one."""

    def __init__(self) -> None:
        self.size = 0
        self.columns: dict[str, NDArray[Any]] = {n: np.zeros(0, ROW[n]) for n in ROW.names or ()}
        self._codes = np.zeros((0, 0), np.uint64)  # a row for each 64 dimensions
        self._speakers = {"": 0}
        self._postings = [np.zeros(0, np.uint64)] * 2  # the old and the recent, each sorted
        self._newest = 0  # the last turn that has postings
        self._revision = 0
        self._cached = np.zeros(CACHED_VECTORS, np.intp)  # the turn in each row of `_vectors`
        self._vectors: Vector | None = None

    def follow(self, db: sa.Connection, revision: int) -> None:
        if revision <= self._revision:
            return
        found = db.execute(_CHANGED, {"seen": self._revision})
        added = [self._load(some) for some in found.partitions(LOAD)]
        self._revision = revision
        self._newest = int(np.flatnonzero(self.columns["speaker"]).max(initial=0))
        old, recent = self._postings
        if len(recent) + sum(map(len, added)) > RECENT_POSTINGS:
            self._postings = [_sorted(old, recent, *added), np.zeros(0, np.uint64)]
        else:
            self._postings = [old, _sorted(recent, *added)]

    def visible(self, scope: Scope) -> Mask:
        speaker = self.columns["speaker"][: self.size]
        if scope.allowed is None:
            return np.asarray(speaker > 0)
        allowed = np.zeros((len(self._speakers), 2), bool)
        for owner, audience in scope.allowed:
            if owner in self._speakers:
                allowed[self._speakers[owner], int(audience is Audience.HOUSEHOLD)] = True
        return np.asarray(allowed.take(2 * speaker + self.columns["shared"][: self.size]))

    def spoken_by(self, owners: Iterable[str]) -> Mask:
        found = np.zeros(self.size, bool)
        for owner in self._speakers.keys() & owners:
            found |= self.columns["speaker"][: self.size] == self._speakers[owner]
        return found

    def having(self, term: str, among: Mask) -> Numbers:
        first = np.uint64(term_code(term) << 32)
        bounds = np.array([first, first | NUMBER])
        parts = [some[slice(*some.searchsorted(bounds))] for some in self._postings]
        numbers = (np.concatenate(parts) & NUMBER).astype(np.intp)
        return np.asarray(numbers[among[numbers]])

    def rough_cosines(self, query: Vector) -> Vector:
        """Every turn's, from how many signs it shares with the query."""
        differing = np.zeros(self.size, np.uint16)
        for row, code in zip(self._codes, signs(query[None])[0], strict=True):
            differing += np.bitwise_count(row[: self.size] ^ code)
        angles = np.linspace(0, np.pi, len(query) + 1, dtype=np.float32)
        return np.asarray(np.cos(angles).take(differing))

    def cosines(self, db: sa.Connection, numbers: Numbers, query: Vector) -> Vector:
        if self._vectors is None:
            self._vectors = np.zeros((CACHED_VECTORS, len(query)), np.float32)
        places = numbers % CACHED_VECTORS
        found: Vector = self._vectors[places] @ query
        if (missing := self._cached[places] != numbers).any():
            found[missing] = 0
            if rows := db.execute(_VECTORS, {"numbers": numbers[missing].tolist()}).all():
                read = np.array([row.number for row in rows])
                packed = np.frombuffer(b"".join(row.vector for row in rows), np.int8)
                vectors = unit(packed.reshape(len(rows), -1).astype(np.float32))
                found[numbers.searchsorted(read)] = vectors @ query
                places, first = np.unique(read % CACHED_VECTORS, return_index=True)
                self._cached[places], self._vectors[places] = read[first], vectors[first]
        return found

    def _load(self, found: Sequence[Any]) -> NDArray[np.uint64]:
        """Take these blocks in, and return the postings that are new."""
        numbers = (np.array([one.id for one in found])[:, None] * SIZE + np.arange(SIZE)).ravel()
        rows = np.frombuffer(b"".join(one.rows for one in found), ROW)
        codes = np.frombuffer(b"".join(one.codes for one in found), "<u8").reshape(len(rows), -1)
        self._grow(int(numbers.max()) + 1, codes.shape[1])
        self._codes[:, numbers] = codes.T
        for name, column in self.columns.items():
            column[numbers] = rows[name]
        known = self._speakers
        listed = [[known.setdefault(s, len(known)) for s in ("", *one.speakers)] for one in found]
        starts = np.cumsum([0, *map(len, listed)])[:-1].repeat(SIZE)
        self.columns["speaker"][numbers] = np.concatenate(listed)[starts + rows["speaker"]]
        holders = numbers.astype(np.uint64).repeat(rows["terms"])
        terms = np.frombuffer(b"".join(one.terms for one in found), "<u4").astype(np.uint64)
        return np.asarray((terms << np.uint64(32) | holders)[holders > self._newest])

    def _grow(self, size: int, width: int) -> None:
        self.size = max(self.size, size)
        if (lacking := self.size - self._codes.shape[1]) > 0:
            lacking += self.size // 2
            self.columns = {name: np.pad(one, (0, lacking)) for name, one in self.columns.items()}
            self._codes = np.pad(self._codes, ((0, width - len(self._codes)), (0, lacking)))


def _sorted(*parts: NDArray[np.uint64]) -> NDArray[np.uint64]:
    joined = np.concatenate(parts)
    joined.sort()
    return joined
