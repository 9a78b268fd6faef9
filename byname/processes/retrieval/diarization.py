"""Who speaks when, in a few minutes of sound.

A model says which voices are active within each window. Their voiceprints then say which of those
are one person, and each frame goes to whomever most of its windows give it.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise, starmap

import numpy as np
from numpy.typing import NDArray

from byname.memchunks.prints import blend
from byname.memchunks.records import Voiceprint
from byname.models.activity import FRAME, Silero
from byname.models.arrays import RATE, Audio
from byname.models.loading import Voiceprints
from byname.models.segmentation import WINDOW, Activity
from byname.processes.retrieval.voices import COMPARABLE, SHORT, likeness, take_voiceprint

PER_SECOND = RATE / FRAME
SAME = 0.55  # of the expected score, from which two voiceprints are one person's
LEAD = 0.15  # by which a phrase must be more like another voice to be given to it
PAUSE = 1.4  # seconds, up to which one voice's speech is one turn
LONGEST = 24  # seconds; Whisper hears 30 at most
SHORTEST = 0.25
ASIDE = 1.5  # less than this, said under another's turn, is no turn of its own

Frames = NDArray[np.bool_]


@dataclass(frozen=True)
class Segment:
    voice: int
    start: int  # in frames
    end: int


@dataclass(frozen=True)
class Diarizer:
    voices: Callable[[Audio], Activity]
    voiceprints: Voiceprints | None
    window: int | None = WINDOW  # frames; None for a model that takes all of the sound at once

    def activity(self, audio: Audio) -> tuple[Activity, list[Voiceprint | None]]:
        """With each voice's print."""
        frames = audio[: len(audio) // FRAME * FRAME].reshape(-1, FRAME)
        size = min(self.window or len(frames), len(frames))
        starts = sorted({*range(0, len(frames) - size, max(size // 2, 1)), len(frames) - size})
        parts, speaking, covered = [], np.zeros(len(frames)), np.zeros(len(frames))
        for start in starts if size else ():
            found, span = (
                self.voices(frames[start : start + size].ravel()),
                slice(start, start + size),
            )
            weights = np.hamming(size)  # a window knows least about its edges
            speaking[span] += weights * found.sum(axis=1)
            covered[span] += weights
            for own in (column for column in found.T if column.any()):
                alone = own & (found.sum(axis=1) == 1)
                parts.append(_Part(span, weights * own, self.print_of(frames[span], alone)))
        groups = self._grouped(parts)
        votes = np.zeros((len(frames), len(groups)))
        for voice, group in enumerate(groups):
            for part in group:
                votes[part.span, voice] += part.votes
        places = (-votes).argsort(axis=1, kind="stable").argsort(axis=1)
        count = np.round(speaking / np.maximum(covered, 1e-9))
        known = (places < count[:, None]) & (votes > 0)
        # The last column is whoever was heard only under another, and so cannot be told.
        activity = np.column_stack([known, known.sum(axis=1) < count])
        voices = [*map(_print_of_group, groups), None]
        return self._checked(activity, frames, voices), voices

    def print_of(self, frames: Audio, speaking: Frames) -> Voiceprint | None:
        """Short pauses stay in, since a voiceprint is better for them."""
        if self.voiceprints is None:
            return None
        speech = frames[_bridged(speaking, 0.3)].ravel()
        return take_voiceprint(self.voiceprints, speech, float(speaking.sum() / PER_SECOND))

    def _checked(
        self, activity: Activity, frames: Audio, voices: list[Voiceprint | None]
    ) -> Activity:
        """A window can take two like voices for one, so each phrase is also heard on its own."""
        if self.voiceprints is None or self.window is None:
            return activity
        thresholds, checked = self.voiceprints.thresholds, activity.copy()
        alone = activity.sum(axis=1) == 1
        for voice, own in enumerate(activity.T[:-1]):
            for span in starmap(slice, _runs(own)):
                speaking = (own & alone)[span]
                enough = speaking.sum() >= COMPARABLE * PER_SECOND
                if enough and (phrase := self.print_of(frames[span], speaking)):
                    alike = [likeness(phrase, one, thresholds) if one else 0 for one in voices]
                    if max(alike) >= max(SAME, alike[voice] + LEAD):
                        checked[span, voice] = False
                        checked[span, np.argmax(alike)] = True
        return checked

    def _grouped(self, parts: list["_Part"]) -> list[list["_Part"]]:
        """The closest two are joined until none is close. Scraps then go to the nearest."""
        if self.window is None:
            return [[part] for part in parts]
        if self.voiceprints is None:  # so all that can be told is each window's main voice
            mains = {part.span.start: part for part in sorted(parts, key=lambda p: p.votes.sum())}
            return [[*mains.values()], [part for part in parts if part not in mains.values()]]
        thresholds = self.voiceprints.thresholds
        clear = [part for part in parts if part.voice and part.voice.seconds >= SHORT]
        groups = [[part] for part in clear]
        scores = np.array([[likeness(a.print, b.print, thresholds) for b in clear] for a in clear])
        while len(groups) > 1:
            np.fill_diagonal(scores, -np.inf)
            one, other = sorted(np.unravel_index(scores.argmax(), scores.shape))
            if scores[one, other] < SAME:
                break
            sizes = [sum(part.print.seconds for part in groups[n]) for n in (one, other)]
            scores[one] = scores[:, one] = np.average(scores[[one, other]], axis=0, weights=sizes)
            groups[one] += groups.pop(other)
            scores = np.delete(np.delete(scores, other, axis=0), other, axis=1)
        centres = [blend([part.print for part in group]) for group in groups]
        for part in (part for part in parts if part not in clear):
            alike = [likeness(part.voice, one, thresholds) for one in centres if part.voice]
            if alike:
                groups[int(np.argmax(alike))].append(part)
            elif groups:
                max(groups, key=partial(_shared, part)).append(part)
            else:
                groups.append([part])
        return groups


@dataclass(frozen=True, eq=False)
class _Part:
    """One voice within one window."""

    span: slice
    votes: NDArray[np.float64]
    voice: Voiceprint | None

    @property
    def print(self) -> Voiceprint:
        assert self.voice is not None
        return self.voice


def by_pauses(activity: Silero) -> Callable[[Audio], Activity]:
    """With no model of voices, each run of speech may be another's."""

    def voices(audio: Audio) -> Activity:
        speaking = activity.excerpt(audio).speaking
        runs, frames = _runs(_bridged(speaking, 0.3)), np.arange(len(speaking))[:, None]
        return np.asarray((runs[:, 0] <= frames) & (frames < runs[:, 1]) & speaking[:, None])

    return voices


def segments(activity: Activity) -> list[Segment]:
    """Turns, in order. One ends at a long pause, or at any pause in which another speaks."""
    found = []
    for voice, own in enumerate(activity.T):
        others = activity.any(axis=1) & ~own
        for start, end in _runs(_bridged(own, PAUSE, unless=others)):
            under = activity[start:end].sum(axis=1) > 1
            seconds = own[start:end].sum() / PER_SECOND
            if seconds >= (ASIDE if under.mean() > 0.7 else SHORTEST) and not under.all():
                found += [Segment(voice, *piece) for piece in _pieces(own, int(start), int(end))]
    return sorted(found, key=lambda segment: (segment.start, segment.voice))


def _pieces(speaking: Frames, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Cut at the longest pauses until each is short enough."""
    if end - start <= LONGEST * PER_SECOND:
        yield start, end
        return
    quarter = (end - start) // 4
    pauses = _runs(~speaking[start + quarter : end - quarter]) + start + quarter
    before, after = max(pauses.tolist(), key=np.ptp, default=[(start + end) // 2] * 2)
    yield from _pieces(speaking, start, before)
    yield from _pieces(speaking, after, end)


def _runs(frames: Frames) -> NDArray[np.intp]:
    """A row for each: its start and its end."""
    return np.flatnonzero(np.diff(frames, prepend=False, append=False)).reshape(-1, 2)


def _bridged(speaking: Frames, seconds: float, unless: Frames | None = None) -> Frames:
    filled = speaking.copy()
    for (_, start), (end, _) in pairwise(_runs(speaking)):
        taken = unless is not None and unless[start:end].sum() >= SHORTEST * PER_SECOND
        filled[start:end] = end - start <= seconds * PER_SECOND and not taken
    return filled


def _shared(scrap: _Part, group: Sequence[_Part]) -> float:
    """How much of it other windows give to this voice."""
    total = np.zeros(max(part.span.stop for part in (scrap, *group)))
    for part in group:
        total[part.span] += part.votes * (1 if part.span != scrap.span else -1)
    return float(total[scrap.span] @ scrap.votes)


def _print_of_group(group: Sequence[_Part]) -> Voiceprint | None:
    voices = [part.voice for part in group if part.voice]
    return blend(voices) if voices else None
