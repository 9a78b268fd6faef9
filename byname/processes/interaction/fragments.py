"""Cuts a model's stream into fragments to speak: the first as early as it can, then sentences."""

import re

from byname.configs.language import Language, any_of, words
from byname.processes.interaction.markup import spoken

FIRST_WORDS = 3  # enough to sound like a phrase, and to last while the rest is made
LONG = 60  # characters; a longer sentence is cut as the first is, so it never keeps people waiting
LONGEST = 100  # past this it is cut at any space

# A mark counts only once a space has followed it, which keeps 0.5, 8:00 and 1,000 whole.
_SENTENCE = r"(?P<stop>[.?!…]+)[\"'”’)]*(?=\s)|[。？！\n]"
_CLAUSE = r"[,;:—](?=\s)|[，；：、]"


class Fragmenter:
    def __init__(self, language: Language) -> None:
        self._language = language
        space = rf"(?P<space>\s)(?P<phrase>(?={any_of(language.phrase_openers)}))?"
        self._breaks = re.compile(rf"(?P<sentence>{_SENTENCE})|{_CLAUSE}|{space}")
        self._stream = ""
        self._taken = 0
        self._first = True

    def feed(self, piece: str) -> list[str]:
        self._stream += piece
        return self._cut(spoken(self._stream, complete=False))

    def finish(self) -> list[str]:
        return self._cut(spoken(self._stream, complete=True) + "\n")

    def _cut(self, text: str) -> list[str]:
        fragments = []
        for mark in self._breaks.finditer(text, self._taken):
            if self._ends_fragment(text[self._taken : mark.start()], mark):
                fragment = " ".join(text[self._taken : mark.end()].split())
                self._taken = mark.end()
                if words(fragment):
                    fragments.append(fragment)
                    self._first = False
        return fragments

    def _ends_fragment(self, before: str, mark: re.Match[str]) -> bool:
        if mark["sentence"]:
            return not (mark["stop"] == "." and self._language.abbreviates(before))
        if mark["space"] and mark["phrase"] is None:
            if self._first and len(said := before.split()) > FIRST_WORDS and said[-1].islower():
                return bool(self._language.content_words(said[-1])) and said[-1].isalpha()
            return len(before) > LONGEST and not before[-1].isdigit()
        if not self._first:
            return len(before) > LONG
        return not mark["space"] or len(words(before)) >= FIRST_WORDS
