"""Scores whatever finds boundaries, by playing streams to it as a live session would."""

import random
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from byname.memchunks.records import Voiceprint
from byname.processes.management.boundaries import Dialogs
from byname.processes.messages import Boundary
from byname.trainer.cast import Cast
from byname.trainer.streams import Moment, Stream
from byname.trainer.tagging import condensed, glimpse, said

NEAR = 0.4  # seconds
TO_START, TO_END = 2, 20  # seconds in which a boundary must be decided
LULL = 2  # seconds between two looks at a silence

Span = tuple[float, float]


@dataclass(frozen=True)
class Take:
    """How one turn came through the microphone."""

    detected: Span
    voice: Callable[[float], Voiceprint | None]  # of its speech until that time


@dataclass(frozen=True)
class Decided:
    boundary: Boundary
    at: float


def takes_of(stream: Stream, cast: Cast, chance: random.Random) -> list[Take]:
    """With each turn detected exactly."""
    moments = [*condensed(stream)]
    voices = cast.assign((one.speaker for one in moments), chance)

    def take(moment: Moment) -> Take:
        return Take(moment.listen, lambda at: voices(moment.speaker, at - moment.listen[0]))

    return [*map(take, moments)]


def play(
    stream: Stream, takes: Sequence[Take], dialogs: Dialogs, chance: random.Random
) -> Iterator[Decided]:
    quiet = 0.0
    for number, (moment, take) in enumerate(zip(condensed(stream), takes, strict=True)):
        (start, end), text = take.detected, said(moment, stream, "Robin", chance)
        yield from _waited(dialogs, quiet, start)
        early = glimpse(text, take.detected, chance)
        for at, words in (*([early] if early else []), (end, text)):
            found = dialogs.hear(number, start, at, words, take.voice(at))
            yield from (Decided(boundary, at) for boundary in found)
        dialogs.speak(*moment.speak)
        quiet = moment.speak[1]
    yield from _waited(dialogs, quiet, quiet + 2 * TO_END)


def score(stream: Stream, decided: Sequence[Decided]) -> Counter[str]:
    """An end may also be decided as the next dialog starts, if that is sooner."""
    moments, tally = [*condensed(stream)], Counter[str]()
    truths = [*_boundaries(moments)]
    for truth in truths:
        near = [one for one in decided if _same(one.boundary, truth)]
        limit = truth.at + (TO_START if truth.starts else TO_END)
        timely = any(one.at <= limit for one in near)
        tally.update(boundaries=1, placed=bool(near), timely=timely)
    tally["false"] = sum(not any(_same(one.boundary, t) for t in truths) for one in decided)
    return tally


def report(tally: Counter[str]) -> str:
    placed, timely, false = (tally[n] / tally["boundaries"] for n in ("placed", "timely", "false"))
    return (
        f"Of {tally['boundaries']} boundaries, {placed:.1%} are placed within {NEAR} s, "
        f"and {timely:.1%} in time too. False or misplaced ones number {false:.1%}."
    )


def _waited(dialogs: Dialogs, start: float, end: float) -> Iterator[Decided]:
    for now in np.arange(start + LULL, end, LULL).tolist():
        yield from (Decided(boundary, now) for boundary in dialogs.wait(now))


def _boundaries(moments: Sequence[Moment]) -> Iterator[Boundary]:
    for moment, following in pairwise([*moments, None]):
        assert moment is not None
        if moment.opens:
            yield Boundary(True, moment.listen[0])
        if following is None or following.opens:
            yield Boundary(False, moment.speak[1])


def _same(one: Boundary, other: Boundary) -> bool:
    return one.starts == other.starts and abs(one.at - other.at) <= NEAR
