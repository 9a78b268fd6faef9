"""Gives the names that the agent knows their own spelling in a transcript."""

import re
from collections.abc import Callable, Sequence
from difflib import SequenceMatcher

OFFERED = 8  # names in one prompt
NEAR = 0.6  # the likeness at which even a common word may be a name: "John" for Jon
SPLIT = 3  # words that a recogniser may make of one name

_WORD = re.compile(r"[^\W\d_]+")


def likely_names(text: str, names: Sequence[str], is_common: Callable[[str], bool]) -> list[str]:
    """Those that an unfamiliar word of the text may stand for, the likeliest first."""
    likeness: dict[str, float] = {}
    said = dict.fromkeys(_WORD.findall(text))
    for word in (word for word in said if word[0].isupper() and word[1:] and word not in names):
        least = NEAR if is_common(word) else 0
        for name in (name for name in names if name not in said):
            matcher = SequenceMatcher(None, word.casefold(), name.casefold())
            if matcher.quick_ratio() >= least <= (ratio := matcher.ratio()):
                likeness[name] = max(ratio, likeness.get(name, 0))
    return sorted(likeness, key=lambda name: -likeness[name])[:OFFERED]


def respelt(text: str, prompted: str, names: Sequence[str]) -> str:
    """The text, with a name wherever the prompted one has just that in the place of other words."""
    heard, again = list(_WORD.finditer(text)), _WORD.findall(prompted)
    matcher = SequenceMatcher(None, [w[0].casefold() for w in heard], [w.casefold() for w in again])
    for kind, first, last, start, end in reversed(matcher.get_opcodes()):
        if (
            kind == "replace"
            and last - first <= SPLIT
            and end - start == 1
            and again[start] in names
        ):
            text = text[: heard[first].start()] + again[start] + text[heard[last - 1].end() :]
    return text
