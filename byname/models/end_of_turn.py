"""End of turn: Smart Turn judges from the sound whether a person has finished."""

from pathlib import Path

import numpy as np

from byname.models.arrays import RATE, Audio
from byname.models.mel import HOP, log_mel
from byname.models.onnx import open_session

SAMPLES = 8 * RATE


class SmartTurn:
    def __init__(self, path: Path, threads: int) -> None:
        self._session = open_session(path, threads)

    def finished(self, audio: Audio) -> float:
        """The probability that the turn is complete."""
        tail = np.pad(audio[-SAMPLES:], (max(SAMPLES - len(audio), 0), 0))
        features = log_mel((tail - tail.mean()) / np.sqrt(tail.var() + 1e-7), SAMPLES // HOP)
        (probability,) = self._session.run(None, {self._session.get_inputs()[0].name: features})
        return float(probability.item())
