"""Decides who may hear a turn again. In doubt it is private: that costs only convenience."""

import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from byname.configs.language import Language, any_of, words
from byname.memchunks.records import Audience
from byname.models.arrays import Vector
from byname.models.embedder import Embedder

# Chosen by leaving each example out in turn: 98% of the private ones score above the threshold,
# and two thirds of the everyday ones below it.
RIDGE, THRESHOLD = 0.3, -0.37


class Classifier:
    def __init__(self, embedder: Embedder, language: Language) -> None:
        self._embedder = embedder
        self._privacy = language.privacy

    def asks_secrecy(self, text: str) -> bool:
        return bool(re.search(rf"\b{any_of(self._privacy.secrecy)}", " ".join(words(text))))

    def audience(self, text: str, sentences: Sequence[str]) -> Audience:
        """Private if any of the turn's sentences is."""
        if self.asks_secrecy(text) or not self._privacy.sensitive.isdisjoint(words(text)):
            return Audience.PRIVATE
        return self.by_meaning(sentences)

    def by_meaning(self, sentences: Sequence[str]) -> Audience:
        examples, weights = self.fitted
        scores = _likeness(self._embedder.embed(sentences), examples) @ weights
        return Audience.HOUSEHOLD if scores.max() < THRESHOLD else Audience.PRIVATE

    @cached_property
    def fitted(self) -> tuple[Vector, Vector]:
        """Kernel ridge regression on the language's examples: 1 is private, and -1 is not."""
        private, household = self._privacy.private, self._privacy.household
        examples = self._embedder.embed(private + household)
        labels = np.repeat([1.0, -1.0], [len(private), len(household)])
        kernel = _likeness(examples, examples) + RIDGE * np.eye(len(labels))
        return examples, np.linalg.solve(kernel, labels).astype(np.float32)


def _likeness(vectors: Vector, examples: Vector) -> Vector:
    return np.asarray(np.exp(vectors @ examples.T - 1))
