"""Token budgets, kept without knowing the dialog model's tokenizer.

The estimate errs high: a token for each digit, each mark, each run of up to six letters, and each
byte of any other script.
"""

import re
from collections.abc import Iterable, Iterator

_PIECE = re.compile(r"[A-Z]?[a-z]{1,6}|\S")


def count_tokens(text: str) -> int:
    return sum(cost for _, cost in _costs(text))


def clip(text: str, budget: int) -> str:
    """The text, or as much of its start as fits."""
    for start, cost in _costs(text):
        if (budget := budget - cost) < 0:
            return text[:start].rstrip()
    return text


def fitting(lines: Iterable[str], budget: int) -> list[str]:
    """The first lines that fit. If not even one does, as much of it as does."""
    kept: list[str] = []
    for line in lines:
        if (cost := count_tokens(line)) > budget:
            return kept or [clip(line, budget)]
        budget -= cost
        kept.append(line)
    return kept


def _costs(text: str) -> Iterator[tuple[int, int]]:
    for piece in _PIECE.finditer(text):
        yield piece.start(), 1 if piece[0].isascii() else len(piece[0].encode())
