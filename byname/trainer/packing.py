"""Packs lessons into trees of tokens, in which the start that prompts share is computed once.

A token sees only its ancestors, and its position is its depth, so each lesson is read exactly as
it would be alone. That makes a lesson about a quarter as dear.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

ROOT = -1


@dataclass
class Pack:
    tokens: list[int] = field(default_factory=list)
    parents: list[int] = field(default_factory=list)
    # A place, the token that is to follow it, and how far into its target that is.
    supervised: list[tuple[int, int, int]] = field(default_factory=list)

    def ancestry(self) -> NDArray[np.bool_]:
        """A row for each token: itself, and what it follows."""
        sees = np.eye(len(self.tokens), dtype=bool)
        for place, parent in enumerate(self.parents):
            if parent != ROOT:
                sees[place] |= sees[parent]
        return sees


def packed(lessons: Iterable[tuple[Sequence[int], Sequence[int]]], size: int) -> Iterator[Pack]:
    """Each lesson is a prompt and a target. A pack closes once it has `size` tokens."""
    pack, places = Pack(), dict[tuple[int, int], int]()
    for prompt, target in lessons:
        place = ROOT
        for depth, token in enumerate((*prompt, *target), 1):
            if depth > len(prompt):
                pack.supervised.append((place, token, depth - len(prompt) - 1))
            if depth < len(prompt) + len(target):  # nothing follows the last
                if (place, token) not in places:
                    places[place, token] = len(pack.tokens)
                    pack.tokens.append(token)
                    pack.parents.append(place)
                place = places[place, token]
        if len(pack.tokens) >= size:
            yield pack
            pack, places = Pack(), {}
    if pack.tokens:
        yield pack
