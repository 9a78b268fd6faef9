"""Echo cancellation for devices that have none: WebRTC's audio processing module."""

from collections.abc import Callable
from typing import Any

import numpy as np

from byname.models.arrays import RATE, SILENCE, Audio
from byname.runtime.audio import OUTPUT_RATE, Framer, from_pcm, to_pcm


class EchoCanceller:
    """Tell it what the speaker plays, and it takes that out of what the microphone hears."""

    def __init__(self) -> None:
        from livekit import rtc

        self._frame = rtc.AudioFrame
        self._module = rtc.AudioProcessingModule(echo_cancellation=True, high_pass_filter=True)
        self._played, self._heard = Framer(OUTPUT_RATE // 100), Framer(RATE // 100)  # 10 ms

    def played(self, audio: Audio) -> None:
        for frame in self._played.feed(audio):
            self._run(self._module.process_reverse_stream, frame)

    def clean(self, audio: Audio) -> Audio:
        frames = (self._run(self._module.process_stream, f) for f in self._heard.feed(audio))
        return np.concatenate([SILENCE, *frames])

    def _run(self, process: Callable[[Any], None], audio: Audio) -> Audio:
        frame = self._frame(bytearray(to_pcm(audio)), 100 * len(audio), 1, len(audio))
        process(frame)
        return from_pcm(frame.data.tobytes())
