"""Where one stretch of speech lies in its source's audio, and which part to recognise next."""

from dataclasses import dataclass

from byname.models.activity import FRAME
from byname.models.arrays import RATE
from byname.processes.messages import Listen

PRE_ROLL = int(0.4 * RATE)  # a soft first word starts well before the detector is sure of it
PREVIEW = int(0.5 * RATE)  # new speech between two recognitions while the person talks
SETTLES = 4 * RATE  # speech before a pause that is long enough to stand without what follows


@dataclass
class Utterance:
    source: str
    start: int  # of what is still to be recognised
    onset: int
    end: int
    frames: int = 0  # of speech
    listened_to: int = 0
    settled: str = ""  # the words before `start`

    @classmethod
    def opening(cls, source: str, frame_end: int, earliest: int) -> "Utterance":
        onset = frame_end - FRAME
        return cls(
            source,
            max(onset - PRE_ROLL, earliest),
            max(onset - 2 * FRAME, earliest),
            onset,
            0,
            onset,
        )

    @property
    def voiced(self) -> float:
        return self.frames * FRAME / RATE

    @property
    def seconds(self) -> float:
        return (self.end - self.onset) / RATE

    @property
    def wants_preview(self) -> bool:
        """Longer speech takes longer to recognise, so it is previewed less often."""
        return self.end - self.listened_to >= max(PREVIEW, (self.end - self.start) // 5)

    def extend(self, frame_end: int) -> None:
        self.end = frame_end
        self.frames += 1

    def listen(self, take: int, until: int, *, paused: bool) -> Listen:
        self.listened_to = until
        return Listen(take, self.source, self.start, self.onset, until, self.voiced, paused)

    def settle(self, text: str) -> None:
        """Speech has resumed after a pause. Keep a long part's words, and go on from there."""
        if self.listened_to - self.start >= SETTLES and text.endswith((".", "?", "!")):
            self.settled, self.start = text, self.listened_to
