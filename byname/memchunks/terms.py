"""Text as search compares it: stems without accents, and Chinese by characters and their pairs."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache
from itertools import pairwise
from typing import Any

from Stemmer import Stemmer

from byname.configs.language import Language, words

_UNSPACED = re.compile(r"[\u3040-\u30ff\u3400-\u9fff\U00020000-\U0002ffff]+")
_ACCENTS = re.compile(r"[\u0300-\u036f]")


def terms(text: str, language: Language) -> list[str]:
    """In order, and without function words."""
    text = fold(text)
    spaced = (word.removesuffix("'s") for word in words(_UNSPACED.sub(" ", text).replace("-", " ")))
    found = stems((word for word in spaced if word not in language.function_words), language)
    for run in _UNSPACED.findall(text):
        found += [*run, *map("".join, pairwise(run))]
    return found


def topic_terms(text: str, language: Language) -> frozenset[str]:
    """Those that say what it is about: the "swim" of "the last time I went swimming"."""
    return frozenset(terms(text, language)) - _light(language)


def stems(said: Iterable[str], language: Language) -> list[str]:
    regular = _regular(language)
    stemmer = Stemmer(language.search.stemmer, 0)  # one is not safe to share between threads
    return list(stemmer.stemWords([regular.get(word, word) for word in said]))


def fold(text: str) -> str:
    if text.isascii():
        return text
    plain = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text)))
    return str(_simplifier().convert(plain)) if _UNSPACED.search(plain) else plain


@cache
def _regular(language: Language) -> dict[str, str]:
    groups = (group.split() for group in language.search.irregular)
    return {form: base for base, *forms in groups for form in forms}


@cache
def _light(language: Language) -> frozenset[str]:
    return frozenset(stems(language.search.light, language))


@cache
def _simplifier() -> Any:
    from opencc import OpenCC

    return OpenCC("t2s")
