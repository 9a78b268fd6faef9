"""Who speaks when, within ten seconds: pyannote's segmentation network, on ONNX Runtime."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from byname.models.activity import FRAME
from byname.models.arrays import RATE, Audio
from byname.models.onnx import open_session

WINDOW = 10 * RATE // FRAME  # frames; what it was trained on
STEP, REACH = 270, 990  # samples between two of its outputs, and behind each
# Which of three voices each of its classes stands for.
VOICES = np.array(
    [[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]], bool
)
LIKELY = 0.3  # from which a voice is active; it misses far more speech than it invents

Activity = NDArray[np.bool_]  # a row for each frame, and a column for each voice


class Segmenter:
    def __init__(self, path: Path, threads: int) -> None:
        self._session = open_session(path, threads)

    def voices(self, audio: Audio) -> Activity:
        """The columns mean nothing beyond this call."""
        padded = np.pad(audio, (0, max(RATE - len(audio), 0)))[None, None]
        (scores,) = self._session.run(None, {self._session.get_inputs()[0].name: padded})[0]
        middles = (np.arange(len(audio) // FRAME) + 0.5) * FRAME
        nearest = ((middles - REACH / 2) / STEP).round().astype(int).clip(0, len(scores) - 1)
        chances = np.exp(scores[nearest] - np.logaddexp.reduce(scores[nearest], 1, keepdims=True))
        return np.asarray(chances @ VOICES >= LIKELY)
