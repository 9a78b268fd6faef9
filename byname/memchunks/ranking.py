"""Ranks turns, by a weighted sum of what is known of each, of its neighbours and of its episode.

Only turns that the scope allows take part, in any role: as candidates, as neighbours, or in a
term's frequency.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import numpy as np
import sqlalchemy as sa

from byname.memchunks.blocks import Trait
from byname.memchunks.index import Index, Mask, Numbers
from byname.memchunks.records import Substance
from byname.memchunks.times import When
from byname.models.arrays import Vector

# Fitted by `python -m benchmarks.locomo --fit`, on its first two conversations.
WEIGHTS = {
    "bm25": 1.42,
    "cosine": 3.88,
    "speaker": 2.62,
    "period": 5.84,
    "dated": 2.19,  # the turn names a day, and the query asks when
    "nearby terms": 3.41,
    "previous bm25": 0.84,
    "answers": 1.91,  # the cosine of the question before it
    "episode cosine": 6.07,
    "episode terms": 0.77,
    "early": 1.15,  # news comes first in a dialog
    "length": 0.21,
    "asks": -0.49,
}
CHAT = -1.0
FAR_BEHIND = 9.0  # the best score, past which a turn is no hit
NEWER = 1e-10  # for each second, which only settles ties

ALL_UP_TO = 1000  # turns; past this, a rough score picks the candidates
CANDIDATES = 120
AROUND = (-1, 0, 1, 2)
MOST_TERMS = 12  # the rarest
K1, B, USUAL_LENGTH = 1.2, 0.4, 12  # BM25's, with each term counted once in a turn
LEADS, TRAILS = 2 * 86_400, 7 * 86_400  # seconds before and after a time that people speak of it


@dataclass(frozen=True)
class Probe:
    vector: Vector
    terms: Collection[str]
    speakers: Collection[str] = ()  # whom it is about
    names: Collection[str] = ()  # the terms by which others would speak of them
    period: When | None = None
    asks_when: bool = False
    favoured: Mapping[int, float] = field(default_factory=dict)  # by turn, for its facts


@dataclass(frozen=True)
class Candidates:
    numbers: Numbers
    features: dict[str, Vector]


@dataclass(frozen=True)
class Ranked:
    number: int
    cosine: float
    bm25: float  # as a share of the best


def rank(db: sa.Connection, index: Index, probe: Probe, visible: Mask, most: int) -> list[Ranked]:
    found = candidates(db, index, probe, visible, most)
    numbers, cosine, bm25 = found.numbers, found.features["cosine"], found.features["bm25"]
    if not len(numbers):
        return []
    scores = np.array([WEIGHTS[name] for name in found.features]) @ [*found.features.values()]
    substance = index.columns["substance"][numbers]
    scores += NEWER * index.columns["at"][numbers] + CHAT * (substance == Substance.CHAT)
    for number, bonus in probe.favoured.items():
        if number < index.size and visible[number]:
            scores[numbers.searchsorted(number)] += bonus
    order = np.argsort(-scores)
    order = order[substance[order] > Substance.NONE]
    order = order[scores[order] >= scores[order[:1]] - FAR_BEHIND]
    # The same words from the same person have the same cosine, and count once unless dated.
    dated = (index.columns["traits"][numbers] & Trait.DATED.value) > 0
    sameness = (cosine.round(6) + 4.0 * index.columns["speaker"][numbers]) + 1j * numbers * dated
    best = order[np.sort(np.unique(sameness[order], return_index=True)[1])[:most]]
    return list(map(Ranked, numbers[best].tolist(), cosine[best].tolist(), bm25[best].tolist()))


def candidates(
    db: sa.Connection, index: Index, probe: Probe, visible: Mask, most: int
) -> Candidates:
    held, worth = _terms(index, probe.terms, visible)
    spoken, named = index.spoken_by(probe.speakers), np.zeros(index.size, bool)
    for name in probe.names:
        named[index.having(name, visible)] = True
    if np.count_nonzero(visible) <= ALL_UP_TO:
        numbers = np.flatnonzero(visible)
    else:
        numbers = _likeliest(index, probe, visible, worth.take(held), spoken | named, most)
    if not len(numbers):
        return Candidates(numbers, dict.fromkeys(WEIGHTS, np.zeros(0, np.float32)))
    at, episode, length, place, traits = (
        index.columns[name][numbers] for name in ("at", "episode", "terms", "place", "traits")
    )
    run = _Runs(numbers, episode)
    held, spoken, asks = held[numbers], spoken[numbers], (traits & Trait.ASKS.value) > 0
    cosine = index.cosines(db, numbers, probe.vector)
    bm25 = worth[held] / (1 + K1 * (1 - B + B * length / USUAL_LENGTH))
    bm25 /= bm25.max() or 1
    previous = run.before(held)
    features = {
        "bm25": bm25,
        "cosine": cosine,
        # Where they are there to hear it, their name is mostly a way of addressing them.
        "speaker": spoken | (named[numbers] & ~run.whole(np.logical_or, spoken)),
        "period": _nearness(at, probe.period),
        "dated": ((traits & Trait.DATED.value) > 0) & probe.asks_when,
        "nearby terms": worth[held | previous | run.before(previous) | run.after(held)],
        "previous bm25": run.before(bm25),
        "answers": run.before(cosine * asks),
        "episode cosine": run.whole(np.maximum, cosine),
        "episode terms": worth[run.whole(np.bitwise_or, held)],
        "early": 3 / (3.0 + place),
        "length": np.log1p(np.minimum(length, 3 * USUAL_LENGTH)),
        "asks": asks,
    }
    return Candidates(numbers, features)


def _terms(
    index: Index, terms: Collection[str], visible: Mask
) -> tuple[np.typing.NDArray[np.uint16], Vector]:
    """The terms that each turn holds, as bits, and each set's share of the query's rarity."""
    total = np.count_nonzero(visible)
    postings = (index.having(term, visible) for term in sorted(terms))
    rarest = sorted((some for some in postings if len(some)), key=len)[:MOST_TERMS]
    held, worth = np.zeros(index.size, np.uint16), np.zeros(1, np.float32)
    for bit, numbers in enumerate(rarest):
        held[numbers] |= 1 << bit
        rarity = np.log(1 + (total - len(numbers) + 0.5) / (len(numbers) + 0.5))
        worth = np.concatenate([worth, worth + np.float32(rarity)])
    return held, worth / (worth[-1] or 1)


def _likeliest(
    index: Index, probe: Probe, visible: Mask, lexical: Vector, whose: Mask, most: int
) -> Numbers:
    rough = index.rough_cosines(probe.vector)
    rough *= WEIGHTS["cosine"] + WEIGHTS["episode cosine"] / 2
    rough += (WEIGHTS["bm25"] + WEIGHTS["nearby terms"]) * lexical
    rough += np.float32(WEIGHTS["speaker"]) * whose
    if probe.period:
        at = index.columns["at"][: index.size]
        start, end = probe.period.start.timestamp(), probe.period.end.timestamp()
        near = np.flatnonzero((at > start - 2 * LEADS) & (at < end + 2 * TRAILS))
        rough[near] += WEIGHTS["period"] * _nearness(at[near], probe.period)
    among = np.flatnonzero(visible & (index.columns["substance"][: index.size] > Substance.NONE))
    count = max(CANDIDATES, 2 * most)
    if len(among) > count:
        among = among[np.argpartition(-rough[among], count)[:count]]
    picked = np.concatenate([*(among + step for step in AROUND), np.array([*probe.favoured], int)])
    picked = np.unique(picked[picked < index.size])
    return np.asarray(picked[visible[picked]])


def _nearness(at: np.typing.NDArray[np.float64], period: When | None) -> Vector:
    if period is None:
        return np.zeros(len(at), np.float32)
    early, late = period.start.timestamp() - at, at - period.end.timestamp()
    return np.asarray(np.exp(-np.maximum(np.maximum(early / LEADS, late / TRAILS), 0)))


class _Runs:
    """Which of the candidates follow each other, and which share an episode."""

    def __init__(self, numbers: Numbers, episode: np.typing.NDArray[np.uint32]) -> None:
        same = episode[1:] == episode[:-1]
        self._adjacent = same & (numbers[1:] == numbers[:-1] + 1)
        opens = np.concatenate([[True], ~same])
        self._starts, self._run = np.flatnonzero(opens), opens.cumsum() - 1

    def before(self, values: np.ndarray) -> np.ndarray:
        moved = np.zeros_like(values)
        moved[1:] = values[:-1] * self._adjacent
        return moved

    def after(self, values: np.ndarray) -> np.ndarray:
        moved = np.zeros_like(values)
        moved[:-1] = values[1:] * self._adjacent
        return moved

    def whole(self, combine: np.ufunc, values: np.ndarray) -> np.ndarray:
        return np.asarray(combine.reduceat(values, self._starts)[self._run])
