"""Decides who may hear a turn again. In doubt it is private: that costs only convenience."""

import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from byname.configs.language import Language, any_of, words
from byname.memchunks.records import Audience
from byname.models.arrays import Vector
from byname.models.embedder import Embedder

NEIGHBOURS = 3
LEAD = 0.03  # by which a sentence must be nearer to the household examples to be shared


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
        vectors = self._embedder.embed(sentences)
        private, household = (_nearness(vectors, examples) for examples in self._examples)
        return Audience.HOUSEHOLD if np.all(household - private >= LEAD) else Audience.PRIVATE

    @cached_property
    def _examples(self) -> tuple[Vector, Vector]:
        embed = self._embedder.embed
        return embed(self._privacy.private), embed(self._privacy.household)


def _nearness(vectors: Vector, examples: Vector) -> Vector:
    return np.asarray(np.sort(vectors @ examples.T)[:, -NEIGHBOURS:].mean(axis=1))
