"""Whisper's log-mel spectrogram, which the end-of-turn model shares."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from byname.models.arrays import RATE, Audio

WINDOW, HOP = 400, 160
_HANN = np.hanning(WINDOW + 1)[:-1].astype(np.float32)


def log_mel(audio: Audio, frames: int, bands: int = 80) -> NDArray[np.float32]:
    """`[1, bands, frames]`, padded with silence, on which no transform is spent."""
    padded = np.pad(audio, (WINDOW // 2, WINDOW))
    windows = sliding_window_view(padded, WINDOW)[::HOP][:frames]
    power = np.abs(np.fft.rfft(windows * _HANN)) ** 2
    mel = np.full((bands, frames), -10, np.float32)
    mel[:, : len(windows)] = np.log10(np.maximum(_filters(bands) @ power.T, 1e-10))
    return np.asarray((np.maximum(mel, mel.max() - 8) + 4) / 4, np.float32)[None]


@cache
def _filters(bands: int) -> NDArray[np.float32]:
    from faster_whisper.feature_extractor import FeatureExtractor

    return np.asarray(FeatureExtractor.get_mel_filters(RATE, WINDOW, bands), np.float32)
