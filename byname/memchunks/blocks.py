"""The search index on disk: what ranking needs of each turn, packed by the block.

A million turns load in a fraction of a second this way, where their rows would take several. A
block is only ever derived from the rows of `turns`, in the transaction that changes them. It holds
no words: a term is its CRC, and a vector is its signs.
"""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntFlag

import numpy as np
import sqlalchemy as sa

from byname.configs.language import Language
from byname.memchunks import state
from byname.memchunks.records import Audience
from byname.memchunks.schema import blocks, turns
from byname.memchunks.terms import terms
from byname.memchunks.times import is_dated
from byname.models.arrays import Vector

SIZE = 128  # turn numbers to a block
COMPLETE = -1  # as `embedded_to`, once every turn has the named embedder's vector

# `speaker` counts from 1 in the block's own list, so a row of zeros is a turn that is not there.
ROW = np.dtype(
    [
        ("at", "<f8"),
        ("episode", "<u4"),
        ("speaker", "<u4"),
        ("terms", "<u2"),
        ("place", "u1"),
        ("shared", "u1"),
        ("substance", "u1"),
        ("traits", "u1"),
    ]
)


class Trait(IntFlag):
    ASKS = 1
    DATED = 2


@dataclass(frozen=True)
class Entry:
    """The columns of a turn that come from its words alone."""

    traits: int
    terms: bytes  # little-endian uint32
    vector: bytes  # int8


def entry(text: str, vector: Vector, language: Language) -> Entry:
    asks, dated = "?" in text or "？" in text, is_dated(text, language)
    return Entry(
        Trait.ASKS * asks + Trait.DATED * dated,
        np.array(sorted(set(map(term_code, terms(text, language)))), "<u4").tobytes(),
        np.round(vector * (127 / max(np.abs(vector).max(), 1e-9))).astype(np.int8).tobytes(),
    )


def term_code(term: str) -> int:
    return zlib.crc32(term.encode())


def signs(vectors: np.typing.NDArray[np.number]) -> np.typing.NDArray[np.uint64]:
    bits = np.packbits(vectors > 0, axis=1)
    return np.pad(bits, ((0, 0), (0, -bits.shape[1] % 8))).view("<u8")


def rebuild(db: sa.Connection, numbers: Iterable[int]) -> None:
    """Call this with every turn that was added, changed or deleted."""
    revision, embedded_to = state.changed(db), state.read(db).embedded_to
    for block in sorted({number // SIZE for number in numbers}):
        if embedded_to == COMPLETE or block * SIZE < embedded_to:
            db.execute(sa.delete(blocks).where(blocks.c.id == block))
            if packed := _pack(db, block):
                db.execute(sa.insert(blocks), {"id": block, "revision": revision, **packed})


_TURNS = sa.select(
    *turns.c["number", "at", "episode_id", "speaker_id", "place", "audience", "substance"],
    *turns.c["traits", "terms", "vector"],
).where(turns.c.number.between(sa.bindparam("first"), sa.bindparam("last")))


def _pack(db: sa.Connection, block: int) -> dict[str, object]:
    bounds = {"first": block * SIZE, "last": (block + 1) * SIZE - 1}
    found = db.execute(_TURNS.order_by(turns.c.number), bounds).all()
    if not found:
        return {}
    number, at, episode, speaker, place, audience, substance, traits, words, vector = zip(
        *found, strict=True
    )
    speakers = {one: n for n, one in enumerate(dict.fromkeys(speaker), 1)}
    columns = {
        "at": at,
        "episode": [term_code(one) for one in episode],
        "speaker": [speakers[one] for one in speaker],
        "terms": [len(one) // 4 for one in words],
        "place": np.minimum(place, 255),
        "shared": [one == Audience.HOUSEHOLD for one in audience],
        "substance": substance,
        "traits": traits,
    }
    rows, there = np.zeros(SIZE, ROW), np.array(number) % SIZE
    for name, values in columns.items():
        rows[name][there] = values
    found_codes = signs(np.frombuffer(b"".join(vector), np.int8).reshape(len(found), -1))
    codes = np.zeros((SIZE, found_codes.shape[1]), "<u8")
    codes[there] = found_codes
    packed = {"rows": rows.tobytes(), "codes": codes.tobytes(), "terms": b"".join(words)}
    return {"speakers": list(speakers), **packed}
