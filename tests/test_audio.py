"""Rates, channels, files and pacing."""

import random

import av
import numpy as np
import pytest

from byname.errors import BynameError
from byname.memchunks.formats.media import Resampler, read_audio
from byname.models.arrays import RATE
from byname.runtime.audio import BEAT
from byname.runtime.clock import RealClock


def tone(rate, channels, seconds=2):
    wave = 0.5 * np.sin(2 * np.pi * 440 * np.arange(rate * seconds) / rate)
    return np.tile(wave.astype(np.float32), (channels, 1))


def frame(samples, rate):
    layout = "mono" if len(samples) == 1 else "stereo"
    made = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples), "fltp", layout)
    made.sample_rate = rate
    return made


@pytest.mark.parametrize("channels", [1, 2])
@pytest.mark.parametrize("rate", [8000, 16_000, 22_050, 44_100, 48_000])
def test_pitch_length_and_level_survive_odd_chunks_at_any_rate(rate, channels):
    samples, resampler = tone(rate, channels), Resampler()
    cuts = [1, 2, 3, *sorted(random.Random(rate).sample(range(4, 2 * rate), 200))]
    pieces = [resampler.feed(frame(piece, rate)) for piece in np.split(samples, cuts, axis=1)]
    audio = np.concatenate([*pieces, resampler.feed(None)])
    assert len(audio) == pytest.approx(2 * RATE, abs=2)
    assert np.abs(audio[100:31_900] - tone(RATE, 1)[0, 100:31_900]).max() < 0.01


def test_samples_that_are_not_numbers_become_silence():
    assert (
        Resampler().feed(frame(np.full((1, 100), np.nan, np.float32), RATE)).tolist() == [0] * 100
    )


@pytest.mark.parametrize(
    ("name", "codec", "rate"),
    [("a.flac", "flac", 44_100), ("a.ogg", "libopus", 48_000), ("a.MP4", "aac", 48_000)],
)
def test_common_files_are_read(tmp_path, name, codec, rate):
    with av.open(tmp_path / name, "w") as file:
        stream = file.add_stream(codec, rate)
        file.mux([*stream.encode(frame(tone(rate, 2), rate)), *stream.encode(None)])
    audio = np.concatenate(list(read_audio(tmp_path / name)))
    assert len(audio) / RATE == pytest.approx(2, abs=0.05)
    assert np.abs(np.fft.rfft(audio[:RATE])).argmax() == 440


def test_a_playlist_is_not_followed(tmp_path):
    with av.open(tmp_path / "a.wav", "w") as file:
        file.mux(file.add_stream("pcm_s16le", RATE).encode(frame(tone(RATE, 2), RATE)))
    (tmp_path / "list.wav").write_text("ffconcat version 1.0\nfile a.wav\n")
    with pytest.raises(BynameError, match="Cannot read"):
        list(read_audio(tmp_path / "list.wav"))


class Jitter:
    """A clock whose every sleep runs late."""

    def __init__(self):
        self.now, self._rng = 1000.0, random.Random(1)

    async def sleep(self, seconds):
        self.now += seconds + self._rng.choices([0.001, 0.008, 0.06], [80, 19, 1])[0]


async def test_ten_minutes_of_beats_on_a_jittery_clock_do_not_drift():
    time = Jitter()
    clock, late = RealClock(lambda: time.now, time.sleep), []
    for beat in range(1, 30_001):
        await clock.beat()
        late.append(clock.now() - beat * BEAT)
    assert 0 < min(late) <= max(late) < 0.2
    assert np.median(late[-1000:]) < 0.002


async def test_after_a_stall_the_missed_beats_are_not_rushed_through():
    time = Jitter()
    clock = RealClock(lambda: time.now, time.sleep)
    time.now += 60
    for _ in range(50):
        await clock.beat()
    assert clock.now() == pytest.approx(61, abs=0.1)
