"""Holds each take's speech, and plays the one that has the floor."""

import numpy as np

from byname.models.arrays import SILENCE, Audio
from byname.processes.interaction.process import Speech
from byname.processes.messages import Drop, Hold, Play, Played
from byname.runtime.audio import OUTPUT_FRAME, OUTPUT_RATE, resample

FADE = np.linspace(1, 0, OUTPUT_FRAME, dtype=np.float32)  # a sound that is cut dead clicks


class Player:
    def __init__(self) -> None:
        self._speech: dict[int, Audio] = {}
        self._positions: dict[int, int] = {}
        self._playing: int | None = None
        self._fading = SILENCE

    def add(self, speech: Speech) -> None:
        audio = resample(speech.audio, speech.rate, OUTPUT_RATE)
        # The floor knows a reply to be over by its length, so resampling must not shorten it.
        length = -(-len(speech.audio) * OUTPUT_RATE // speech.rate)
        audio = np.pad(audio[:length], (0, max(length - len(audio), 0)))
        self._speech[speech.take] = np.concatenate([self._speech.get(speech.take, SILENCE), audio])

    def obey(self, action: Play | Hold | Drop) -> None:
        if isinstance(action, Play):
            self._playing = action.take
        elif self._playing == action.take:
            rest = self._next(action.take)
            self._playing, self._fading = None, rest * FADE[: len(rest)]
        if isinstance(action, Drop):
            self._speech.pop(action.take, None)
            self._positions.pop(action.take, None)

    def pull(self) -> tuple[Audio, Played | None]:
        """The next frame, and how far it takes the reply."""
        take, played = self._playing, None
        audio, self._fading = self._fading, SILENCE
        if take is not None and len(speech := self._next(take)):
            self._positions[take] = self._positions.get(take, 0) + len(speech)
            audio, played = speech, Played(take, self._positions[take] / OUTPUT_RATE)
        return np.pad(audio, (0, OUTPUT_FRAME - len(audio))), played

    def _next(self, take: int) -> Audio:
        position = self._positions.get(take, 0)
        return self._speech.get(take, SILENCE)[position : position + OUTPUT_FRAME]
