"""Holds each take's speech, plays the one that has the floor, and tells how much has been heard."""

from collections import deque
from collections.abc import Iterator

import numpy as np

from byname.models.arrays import SILENCE, Audio
from byname.processes.interaction.process import Speech
from byname.processes.messages import Drop, Hold, Lower, Play, Played
from byname.runtime.audio import OUTPUT_FRAME, OUTPUT_RATE, resample

LOWERED = 0.2  # -14 dB


class Player:
    def __init__(self) -> None:
        self._speech: dict[int, Audio] = {}
        self._positions: dict[int, int] = {}
        self._playing: int | None = None
        self._fading = SILENCE
        self._gain = self._wanted = 1.0
        self._under_way: deque[tuple[float, Played]] = deque()

    def add(self, speech: Speech) -> None:
        audio = resample(speech.audio, speech.rate, OUTPUT_RATE)
        # The floor knows a reply to be over by its length, so resampling must not shorten it.
        length = -(-len(speech.audio) * OUTPUT_RATE // speech.rate)
        audio = np.pad(audio[:length], (0, max(length - len(audio), 0)))
        self._speech[speech.take] = np.concatenate([self._speech.get(speech.take, SILENCE), audio])

    def obey(self, action: Play | Lower | Hold | Drop) -> None:
        if isinstance(action, Play):
            self._playing, self._wanted = action.take, 1
            self._gain = self._gain if action.take in self._positions else 1
        elif isinstance(action, Lower):
            self._wanted = LOWERED
        elif self._playing == action.take:
            self._playing, self._wanted = None, 0
            self._fading = self._eased(self._next(action.take))
        if isinstance(action, Drop):
            self._speech.pop(action.take, None)
            self._positions.pop(action.take, None)

    def pull(self, now: float) -> Audio:
        """The next frame."""
        take = self._playing
        audio, self._fading = self._fading, SILENCE
        if take is not None and len(speech := self._next(take)):
            self._positions[take] = self._positions.get(take, 0) + len(speech)
            self._under_way.append((now, Played(take, self._positions[take] / OUTPUT_RATE)))
            audio = self._eased(speech)
        return np.pad(audio, (0, OUTPUT_FRAME - len(audio)))

    def played(self, pulled_by: float) -> Iterator[Played]:
        """How far each frame that was pulled by then takes its reply. Each is told once."""
        while self._under_way and self._under_way[0][0] <= pulled_by:
            yield self._under_way.popleft()[1]

    def _next(self, take: int) -> Audio:
        position = self._positions.get(take, 0)
        return self._speech.get(take, SILENCE)[position : position + OUTPUT_FRAME]

    def _eased(self, audio: Audio) -> Audio:
        """A sudden change of level would click."""
        gains = np.linspace(self._gain, self._wanted, len(audio), dtype=np.float32)
        self._gain = self._wanted
        return audio * gains
