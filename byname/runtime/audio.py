"""Audio in and out of the session's own form: mono floats, at one rate in and another out."""

import wave
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import av
import numpy as np

from byname.memchunks.formats.media import resampled
from byname.models.arrays import SILENCE, Audio

OUTPUT_RATE = 48_000  # what Opus and nearly every sound card run at
BEAT = 0.02  # seconds in one frame of output
OUTPUT_FRAME = int(BEAT * OUTPUT_RATE)


class Framer:
    """Cuts a stream into frames of one size."""

    def __init__(self, size: int) -> None:
        self._size = size
        self.rest = SILENCE

    def feed(self, audio: Audio) -> list[Audio]:
        joined = np.concatenate([self.rest, audio])
        whole = len(joined) - len(joined) % self._size
        self.rest = joined[whole:]
        return list(joined[:whole].reshape(-1, self._size))


def to_pcm(audio: Audio) -> bytes:
    return (audio * 32768).round().clip(-32768, 32767).astype("<i2").tobytes()


def from_pcm(pcm: bytes) -> Audio:
    return np.frombuffer(pcm, "<i2").astype(np.float32) / np.float32(32768)


def to_frame(audio: Audio, rate: int) -> av.AudioFrame:
    samples = np.frombuffer(to_pcm(audio), "<i2")[None]
    frame = av.AudioFrame.from_ndarray(samples, format="s16", layout="mono")
    frame.sample_rate = rate
    return frame


def resample(audio: Audio, source_rate: int, rate: int) -> Audio:
    if not len(audio):
        return audio
    return np.concatenate(list(resampled([to_frame(audio, source_rate)], rate)))


@contextmanager
def wav_writer(path: Path) -> Iterator[Callable[[Audio], None]]:
    with path.open("wb") as file, wave.open(file, "wb") as wav:
        wav.setparams((1, 2, OUTPUT_RATE, 0, "NONE", ""))
        yield lambda audio: wav.writeframesraw(to_pcm(audio))
