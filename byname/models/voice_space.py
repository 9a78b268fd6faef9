"""Normalises voiceprints for scoring. `byname train voices` fits a space to a cohort of speakers.

It takes out what all voices share, and damps the directions in which rooms and noise move a
voiceprint. Stored voiceprints stay as the model gave them, so a better space needs no enrolling.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from byname.models.arrays import Vector, unit


@dataclass(frozen=True)
class VoiceSpace:
    mean: NDArray[np.float32]
    whitening: NDArray[np.float32]
    blurring: NDArray[np.float32]  # predicts clarity from a voiceprint and a closing 1

    def normalised(self, vectors: ArrayLike) -> Vector:
        return unit(np.subtract(vectors, self.mean) @ self.whitening)

    def clarity(self, vector: ArrayLike) -> float:
        """How like its own clean self a voiceprint is likely to be."""
        return float(np.clip(np.append(vector, 1) @ self.blurring, 0, 1))

    def with_clarity(self, vector: Vector, clarity: float) -> Vector:
        """The nearest voiceprint that has it."""
        way = self.blurring[:-1]
        return unit(vector + way * (clarity - self.clarity(vector)) / (way @ way))

    def write(self, path: Path) -> None:
        from safetensors.numpy import save_file

        save_file(
            {name: np.array(one, np.float16, order="C") for name, one in vars(self).items()}, path
        )


@cache
def shipped_space(name: str) -> VoiceSpace:
    from safetensors.numpy import load_file

    arrays = load_file(Path(__file__).with_name(f"{name}.safetensors"))
    return VoiceSpace(**{key: one.astype(np.float32) for key, one in arrays.items()})
