"""Echo cancellation, for devices that have none.

WebRTC's canceller models 50 ms of a room and mutes whatever may be the rest, which in a real room
is often a person. So a long linear filter first takes out most of the echo, and while it can
tell that someone is talking, its output is used as it is.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.fft import irfft, rfft

from byname.memchunks.formats.media import Resampler
from byname.models.acoustics import level
from byname.models.arrays import RATE, SILENCE, Audio
from byname.runtime.audio import OUTPUT_RATE, Framer, from_pcm, to_frame, to_pcm
from byname.runtime.ear import FAINT

BLOCK = RATE // 50
BLOCKS = 32  # 0.64 s of delay and reverberation
STEADY = 0.995  # how much of the echo's path is taken to stay as it was, from block to block
UNSURE = 0.1  # of each weight, at first
LEARNED, RIVALS = 5, 0.7  # ratios of energy
HANGS = 15  # blocks


class EchoCanceller:
    """Tell it what the speaker plays, and it takes that out of what the microphone hears."""

    def __init__(self) -> None:
        from livekit import rtc

        self._frame = rtc.AudioFrame
        self._module = rtc.AudioProcessingModule(echo_cancellation=True, high_pass_filter=True)
        self._path, self._resampler, self._blocks = _EchoPath(), Resampler(), Framer(BLOCK)
        self._played: Audio | None = None  # not yet matched with anything heard

    def played(self, audio: Audio) -> None:
        played = self._resampler.feed(to_frame(audio, OUTPUT_RATE))
        if self._played is not None:  # or it would run behind its own echo for good
            self._played = np.concatenate([self._played[-RATE:], played])

    def clean(self, audio: Audio) -> Audio:
        cleaned, waiting = [SILENCE], SILENCE if self._played is None else self._played
        for heard in self._blocks.feed(audio):
            played, waiting = (
                np.pad(waiting[:BLOCK], (max(BLOCK - len(waiting), 0), 0)),
                waiting[BLOCK:],
            )
            rest = self._path.subtract(played, heard)
            for half in (slice(BLOCK // 2), slice(BLOCK // 2, None)):  # it takes 10 ms at a time
                self._run(self._module.process_reverse_stream, played[half])
                muted = self._run(self._module.process_stream, rest[half])
                cleaned.append(rest[half] if self._path.talked_over else muted)
        self._played = waiting
        return np.concatenate(cleaned)

    def _run(self, process: Callable[[Any], None], audio: Audio) -> Audio:
        frame = self._frame(bytearray(to_pcm(audio)), RATE, 1, len(audio))
        process(frame)
        return from_pcm(frame.data.tobytes())


class _EchoPath:
    """A Kalman filter for each frequency and delay. Talk at this end makes it learn more slowly."""

    def __init__(self) -> None:
        self._last = np.zeros(BLOCK, np.float32)
        self._spectra = np.zeros((BLOCKS, BLOCK + 1), np.complex64)  # as played, the newest first
        self._weights = np.zeros_like(self._spectra)
        self._doubt = np.full(self._spectra.shape, UNSURE, np.float32)
        self._noise = np.zeros(BLOCK + 1, np.float32)
        self._silent = BLOCKS
        self._echo = self._heard = self._left = 0.0  # energies: a recent peak, and two averages
        self.talked_over = 0  # for this many more blocks

    def subtract(self, played: Audio, heard: Audio) -> Audio:
        self._silent = 0 if played.any() else self._silent + 1
        if self._silent > BLOCKS + 1:
            self.talked_over = 0
            return heard
        self._spectra = spectra = np.roll(self._spectra, 1, axis=0)
        spectra[0], self._last = rfft(np.concatenate([self._last, played])), played
        echo = irfft((self._weights * spectra).sum(axis=0))[BLOCK:].astype(np.float32)
        rest: Audio = heard - echo
        error, power = rfft(np.pad(rest, (BLOCK, 0))), np.abs(spectra) ** 2
        self._noise = (self._noise + np.abs(error) ** 2) / 2
        gain = self._doubt / ((self._doubt * power).sum(axis=0) / 2 + 2 * self._noise + 1e-6)
        self._weights += rfft(irfft(gain * spectra.conj() * error)[:, :BLOCK], 2 * BLOCK)
        self._doubt *= STEADY * (1 - gain * power / 4)
        # A path is likeliest to change at the delays where it is strong. It may also appear anew.
        strength = np.abs(self._weights) ** 2
        self._doubt += (1 - STEADY) * (strength + 3 * strength.mean(axis=1, keepdims=True) + 1e-4)
        self._compare(*(level(sound) ** 2 for sound in (heard, echo, rest)))
        return min(rest, heard, key=level)

    def _compare(self, heard: float, echo: float, left: float) -> None:
        """Once it removes most of the echo, whatever is left and rivals it is someone's talk."""
        self._echo = max(echo, 0.9 * self._echo)
        rivals = self._heard > LEARNED * self._left and left > RIVALS * self._echo
        self.talked_over = HANGS if rivals and left > FAINT**2 else max(self.talked_over - 1, 0)
        if not self.talked_over:
            self._heard, self._left = 0.98 * self._heard + heard, 0.98 * self._left + left
