"""One source's recent audio, and whether each frame of it is speech."""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np

from byname.models.acoustics import level
from byname.models.activity import FRAME, OFFSET, Excerpt
from byname.models.arrays import RATE, SILENCE, Audio
from byname.runtime.audio import Framer

KEPT = 32 * RATE // FRAME  # frames; the longest turn, with room to spare
SUDDEN, FAINT = 2.5, 0.005  # 8 dB, and -46 dBFS


class Ear:
    def __init__(self, detect: Callable[[Audio], float]) -> None:
        self._detect = detect
        self._framer = Framer(FRAME)
        self._frames: deque[Audio] = deque(maxlen=KEPT)
        self._speaking: deque[bool] = deque(maxlen=KEPT)
        self._levels: deque[float] = deque(maxlen=RATE // FRAME)
        self._count = 0

    def hear(self, audio: Audio) -> Iterator[tuple[int, float, bool]]:
        """For each frame that this completes, what `Sound` tells of it."""
        for frame in self._framer.feed(audio):
            speech, loudness = round(self._detect(frame), 3), level(frame)
            sudden = loudness > max(FAINT, SUDDEN * max(self._levels, default=1))
            self._frames.append(frame)
            self._speaking.append(speech >= OFFSET)
            self._levels.append(loudness)
            self._count += 1
            yield self._count * FRAME, speech, sudden

    def between(self, start: int, end: int) -> Excerpt:
        """To the nearest frames, and as far back as is kept."""
        oldest = self._count - len(self._frames)
        first, last = (max(position // FRAME - oldest, 0) for position in (start, end))
        audio = np.concatenate([SILENCE, *islice(self._frames, first, last)])
        return Excerpt(audio, np.fromiter(islice(self._speaking, first, last), bool))
