"""Where one stretch of speech lies in its source's audio, and which part to recognise next."""

from dataclasses import dataclass

from byname.models.activity import FRAME
from byname.models.arrays import RATE
from byname.processes.messages import Listen

PRE_ROLL = int(0.4 * RATE)  # a soft first word starts well before the detector is sure of it
PREVIEW = int(0.5 * RATE)  # new speech between two recognitions while the person talks
COMPARABLE = 0.8  # seconds of speech on each side of a pause, to tell two voices apart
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
    latest: "Utterance | None" = None  # the part since the last pause, which may be another's

    @classmethod
    def opening(cls, source: str, frame_end: int, earliest: int) -> "Utterance":
        first = frame_end - FRAME
        start, onset = (max(first - lead, earliest) for lead in (PRE_ROLL, 2 * FRAME))
        return cls(source, start, onset, first, listened_to=first)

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
        if self.latest:
            self.latest.extend(frame_end)

    def listen(self, take: int, until: int, *, paused: bool) -> Listen:
        self.listened_to, latest = until, self.latest
        comparable = latest and min(latest.voiced, self.voiced - latest.voiced) >= COMPARABLE
        resumed = latest.onset if latest and comparable else None
        return Listen(
            take, self.source, self.start, self.onset, until, self.voiced, paused, resumed
        )

    def resume(self, text: str, frame_end: int) -> None:
        """Speech goes on after a pause. Keep a long part's words, and go on from there."""
        self.latest = self.opening(self.source, frame_end, self.listened_to)
        if self.listened_to - self.start >= SETTLES and text.endswith((".", "?", "!")):
            self.settled, self.start = text, self.listened_to
