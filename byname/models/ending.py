"""Whether words make a whole sentence: a small head on the text embedder's last states."""

from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from byname.configs.language import words
from byname.models.arrays import Vector
from byname.models.embedder import Encoder

ENDING = Path(__file__).with_name("ending.safetensors")
LAST = 14  # words


class Ending:
    def __init__(self, encoder: Encoder, head: Path) -> None:
        self._encoder, self._head = encoder, load_file(head)

    def whole(self, text: str) -> float:
        """The probability, where as many are cut short as are whole."""
        head = self._head
        hidden = np.maximum(head["0.weight"] @ features(self._encoder, text) + head["0.bias"], 0)
        return float(1 / (1 + np.exp(-(head["3.weight"] @ hidden + head["3.bias"]).item())))


def features(encoder: Encoder, text: str) -> Vector:
    """Without the marks, since a recogniser closes half a sentence as readily as a whole one."""
    _, states = encoder.encode(" ".join(words(text)[-LAST:]))
    return np.concatenate([states[0], states[-2], states[-1]])
