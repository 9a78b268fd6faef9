"""The arrays that pass between models."""

import numpy as np
from numpy.typing import NDArray

RATE = 16_000  # every model that listens expects it

Audio = NDArray[np.float32]  # mono, from -1 to 1
Vector = NDArray[np.float32]  # of unit length, so that a dot product is a cosine
Image = NDArray[np.uint8]  # rows, columns, and blue, green and red

SILENCE = np.zeros(0, np.float32)


def unit(vectors: NDArray[np.floating]) -> Vector:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-9), np.float32)
