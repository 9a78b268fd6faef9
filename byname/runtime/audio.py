"""Audio in and out of the session's own form: mono floats, at one rate in and another out."""

import wave
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import av
import numpy as np

from byname.errors import BynameError, first_line
from byname.models.arrays import RATE, Audio

OUTPUT_RATE = 48_000  # what Opus and nearly every sound card run at
BEAT = 0.02  # seconds in one frame of output
OUTPUT_FRAME = int(BEAT * OUTPUT_RATE)
SILENCE = np.zeros(0, np.float32)


class Resampler:
    """One for each stream: its filter's state carries over, so chunks of any size join cleanly."""

    def __init__(self, rate: int = RATE) -> None:
        self._resampler = av.AudioResampler(format="fltp", rate=rate)

    def feed(self, frame: av.AudioFrame | None) -> Audio:
        """What is ready, which may be nothing. None ends the stream."""
        parts = [out.to_ndarray().mean(axis=0) for out in self._resampler.resample(frame)]
        return np.asarray(np.nan_to_num(np.concatenate([SILENCE, *parts])).clip(-1, 1))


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
    return np.concatenate(list(_resampled([to_frame(audio, source_rate)], rate)))


def read_audio(path: Path) -> Iterator[Audio]:
    """The sound of any audio or video file, a little at a time."""
    try:
        # A playlist in the file could otherwise send FFmpeg to the network.
        with (
            path.open("rb") as file,
            av.open(file, "r", options={"protocol_whitelist": "none"}) as media,
        ):
            if not media.streams.audio:
                raise BynameError(f"{path} has no sound in it.")
            yield from _resampled(media.decode(audio=0), RATE)
    except (av.FFmpegError, OSError, ValueError) as error:
        raise BynameError(f"Cannot read {path} as audio: {first_line(error)}.") from error


@contextmanager
def wav_writer(path: Path) -> Iterator[Callable[[Audio], None]]:
    with path.open("wb") as file, wave.open(file, "wb") as wav:
        wav.setparams((1, 2, OUTPUT_RATE, 0, "NONE", ""))
        yield lambda audio: wav.writeframesraw(to_pcm(audio))


def _resampled(frames: Iterable[av.AudioFrame], rate: int) -> Iterator[Audio]:
    resampler = Resampler(rate)
    yield from map(resampler.feed, frames)
    yield resampler.feed(None)
