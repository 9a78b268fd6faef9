"""Makes out the turns of a recording, a stretch at a time: their words, voices and faces."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from byname.memchunks.formats.media import MediaFile, as_image, read_frames
from byname.memchunks.records import Doubt, Faceprint, Voiceprint
from byname.models.activity import FRAME, Excerpt
from byname.models.arrays import RATE, Audio
from byname.models.loading import Faces, Hearing
from byname.processes.management.learning import AROUND, Sounding
from byname.processes.retrieval.diarization import PER_SECOND, Diarizer, Segment, segments
from byname.processes.retrieval.faces import EVERY, Tracker
from byname.processes.retrieval.view import NOBODY, Alone, View
from byname.processes.retrieval.voices import SHORTEST_TO_NAME, likeness
from byname.processes.store import Store

STRETCH, SLACK = 150 * RATE, 20 * RATE  # it ends at the quietest moment of its last part
LEAD = 6  # frames on either side of a turn, for its soft edges
OVERLAP = 1.0  # seconds, or a third of a turn, in which another's words could be taken for its own
WATCHED = 2  # seconds before a turn, to see the lips at rest


@dataclass(frozen=True)
class Stretch:
    start: float  # seconds into the recording
    audio: Audio

    @property
    def end(self) -> float:
        return self.start + len(self.audio) / RATE


@dataclass(frozen=True)
class Said:
    voice: int
    start: float
    end: float
    text: str
    sounding: Sounding
    print: Voiceprint | None
    doubt: Doubt | None
    alone: Alone


def stretches(sound: Iterable[Audio]) -> Iterator[Stretch]:
    """They depend on the sound alone, so an import that resumes finds the same ones."""
    parts, held, done = [], 0, 0
    for part in sound:
        parts.append(part)
        held += len(part)
        while held >= STRETCH + SLACK:
            audio = np.concatenate(parts)
            energy = np.square(audio[STRETCH - SLACK : STRETCH]).reshape(-1, FRAME).sum(axis=1)
            quietest = int(np.convolve(energy, np.ones(15), "valid").argmin()) + 7
            cut = STRETCH - SLACK + quietest * FRAME
            yield Stretch(done / RATE, audio[:cut])
            parts, held, done = [audio[cut:].copy()], held - cut, done + cut
    if held >= FRAME:
        yield Stretch(done / RATE, np.concatenate(parts))


def make_out(
    stretch: Stretch, hearing: Hearing, diarizer: Diarizer, watcher: "Watcher | None"
) -> Iterator[Said]:
    activity, voices = diarizer.activity(stretch.audio)
    frames = stretch.audio[: len(activity) * FRAME].reshape(-1, FRAME)
    speaking, crowded = activity.sum(axis=1) > 0, activity.sum(axis=1) > 1
    several = (activity.sum(axis=0) >= PER_SECOND).sum() > 1
    for segment in segments(activity):
        span, own = slice(segment.start, segment.end), activity[:, segment.voice]
        heard = frames[_widened(segment, LEAD, speaking)].ravel()
        if not (text := hearing.recogniser.transcribe(heard)):
            continue
        voice = diarizer.print_of(frames[span], (own & ~crowded)[span])
        overlap = (own & crowded)[span].sum() / PER_SECOND
        seconds, usual = own[span].sum() / PER_SECOND, voices[segment.voice]
        doubt = Doubt.OVERLAP if overlap >= min(OVERLAP, seconds / 3) else None
        if hearing.voiceprints and not doubt:
            thresholds = hearing.voiceprints.thresholds
            like = voice and usual and likeness(voice, usual, thresholds) >= thresholds.different
            doubt = None if like and seconds >= SHORTEST_TO_NAME else Doubt.UNSURE
        elif not doubt and several:  # with no voiceprints, nothing says who is which
            doubt = Doubt.UNSURE
        # This detector, as in live talk, is what tone and sounds were set for.
        wide = _widened(segment, int(AROUND * PER_SECOND), speaking)
        around = hearing.activity.excerpt(frames[wide].ravel())
        inner = slice(segment.start - wide.start, segment.end - wide.start)
        voiced = around.speaking[inner] if around.speaking[inner].mean() > 0.4 else own[span]
        start, end = (
            round(stretch.start + frame / PER_SECOND, 2) for frame in (span.start, span.stop)
        )
        sounding = Sounding(Excerpt(frames[span].ravel(), voiced), around)
        alone = watcher.alone(start, end) if watcher else NOBODY
        yield Said(segment.voice, start, end, text, sounding, voice, doubt, alone)


class Watcher:
    """Goes through a video once, and looks only around its speech."""

    def __init__(self, media: MediaFile, faces: Faces, store: Store) -> None:
        self._frames = read_frames(media.path)
        self._tracker = Tracker(faces, partial(store.templates, Faceprint, faces.name))
        self._view = View(str(media.path), faces.thresholds)
        self._looked = float("-inf")

    def alone(self, start: float, end: float) -> Alone:
        """Ask for each turn in order."""
        for at, frame in self._frames:
            if at >= max(start - WATCHED, self._looked + EVERY - 0.01):
                self._looked, faces = at, self._tracker.look(as_image(frame), at)
                self._view.see(faces, at, speech=at >= start)
            if at >= end:
                break
        return self._view.alone(start, end)


def _widened(segment: Segment, frames: int, speaking: np.typing.NDArray[np.bool_]) -> slice:
    """By this much on either side, but not into other speech."""
    before = speaking[max(segment.start - frames, 0) : segment.start][::-1]
    after = speaking[segment.end : segment.end + frames]
    earlier, later = (int(np.append(side, True).argmax()) for side in (before, after))
    return slice(segment.start - earlier, segment.end + later)
