"""Where one stretch of speech lies in its source's audio, and which part to recognise next."""

from bisect import bisect
from dataclasses import dataclass, field

from byname.models.activity import FRAME
from byname.models.arrays import RATE
from byname.processes.messages import Listen
from byname.processes.retrieval.voices import COMPARABLE

PRE_ROLL = int(0.4 * RATE)  # a soft first word starts well before the detector is sure of it
PREVIEW = int(0.5 * RATE)  # new speech between two recognitions while the person talks
SETTLES = 4 * RATE  # speech before a pause that is long enough to stand without what follows


@dataclass
class Utterance:
    source: str
    start: int  # of what is still to be recognised
    onset: int
    frames: list[int] = field(default_factory=list)  # where each one of speech ends
    listened_to: int = 0
    settled: str = ""  # the words before `start`
    resumed: int | None = None  # after the last pause, from where the voice may be another's

    @classmethod
    def opening(cls, source: str, frame_end: int, earliest: int) -> "Utterance":
        first = frame_end - FRAME
        start, onset = (max(first - lead, earliest) for lead in (PRE_ROLL, 2 * FRAME))
        return cls(source, start, onset, listened_to=first)

    @property
    def end(self) -> int:
        return self.frames[-1] if self.frames else self.onset

    @property
    def voiced(self) -> float:
        return len(self.frames) * FRAME / RATE

    @property
    def seconds(self) -> float:
        return (self.end - self.onset) / RATE

    @property
    def wants_preview(self) -> bool:
        """Longer speech takes longer to recognise, so it is previewed less often."""
        return self.end - self.listened_to >= max(PREVIEW, (self.end - self.start) // 5)

    def listen(self, take: int, until: int, *, paused: bool, over: bool) -> Listen:
        self.listened_to, before = until, bisect(self.frames, self.resumed or 0)
        comparable = min(before, len(self.frames) - before) * FRAME >= COMPARABLE * RATE
        resumed = self.resumed if comparable else None
        return Listen(
            take, self.source, self.start, self.onset, until, self.voiced, paused, resumed, over
        )

    def resume(self, text: str, frame_end: int) -> None:
        """Speech goes on after a pause. Keep a long part's words, and go on from there."""
        self.resumed = max(frame_end - 3 * FRAME, self.listened_to)
        if self.listened_to - self.start >= SETTLES and text.endswith((".", "?", "!")):
            self.settled, self.start = text, self.listened_to

    def keep_last(self, seconds: float) -> None:
        self.start = self.onset = max(self.onset, self.end - int(seconds * RATE))
        self.frames, self.settled = self.frames[bisect(self.frames, self.start) :], ""

    def split(self, at: int) -> "Utterance":
        """End here, and return the rest."""
        count = bisect(self.frames, at)
        self.frames, rest = self.frames[:count], self.frames[count:]
        if at < self.start:  # the settled words are partly the other's
            self.start, self.settled = self.onset, ""
        self.resumed = None
        return Utterance(
            self.source, max(at - PRE_ROLL, min(self.end + 2 * FRAME, at)), at, rest, at
        )
