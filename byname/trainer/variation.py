"""Varies the reader's examples, so that it learns sentences' shapes and not their names."""

import random
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from byname.models.reader import Act, Reading, Span
from byname.trainer.markup import Example

NAMES = ("name", "person", "nickname")
# Any value of one of these fits in another's place, and leaves the audience as it was.
VALUES = ("home", "origin", "job", "employer", "school", "vehicle", "allergy", "medicine", "speaks")
LOOSE_VALUES = ("likes", "dislikes", "hobby", "owns", "colour", "place", "message", "topic")
ALIKE = {"likes": ["likes", "dislikes", "allergy"], "dislikes": ["likes", "dislikes", "allergy"]}
ALIKE |= {"allergy": ["allergy", "allergy", "likes"], "home": ["home", "origin"]}
FIXED = re.compile(r"(?i)i|me|he|she|him|her|his|they|their|we|job|work|car|.*(ed|ing)")
OPENERS = ("Oh, ", "Well, ", "So ", "Okay, ", "By the way, ", "Um, ", "Actually, ", "Robin, ")
JOINS = (" and ", ", and ", ", but ", ", ")


class Variations:
    def __init__(self, examples: Sequence[Example], chance: random.Random) -> None:
        self._chance = chance
        readings = [example.reading for example in examples if example.whole]
        self._tellings = [r for r in readings if r.act is Act.TELL and len(r.sentence) < 60]
        self._pools = defaultdict(list)
        for reading in readings:
            for span in reading.spans:
                if pool := _pool(reading, span):
                    self._pools[pool].append(span.text)

    def of(self, example: Example) -> Example:
        reading, roll = example.reading, self._chance.random
        if example.whole and reading.act is Act.TELL and roll() < 0.12:
            reading = self._joined(reading, self._chance.choice(self._tellings))
        for index, span in enumerate(reading.spans):
            if (pool := _pool(reading, span)) and roll() < (0.8 if pool == "name" else 0.4):
                # It is the sentence that makes peanuts an allergy or Leeds a home, not the word.
                pool = self._chance.choice(ALIKE.get(pool, [pool]))
                reading = _swapped(reading, index, self._another(pool))
        if roll() < 0.08:
            reading = _prefixed(self._chance.choice(OPENERS), reading)
        bare = reading.sentence.rstrip(".?!")
        if (ending := roll()) < 0.3:  # a recogniser's marks cannot be relied on
            reading = replace(reading, sentence=bare if ending < 0.22 else f"{bare}.")
        elif bare == reading.sentence and ending < 0.6:
            reading = replace(reading, sentence=bare + ("?" if reading.act is Act.ASK else "."))
        return replace(example, reading=reading)

    def _another(self, pool: str) -> str:
        one, other = self._chance.choices(self._pools[pool], k=2)
        roll = self._chance.random()
        if pool in ("name", "home", "origin", "employer") and roll < 0.25:  # one that nobody has
            return one[: 1 + len(one) // 2] + other[len(other) // 2 :]
        return f"{one} {other.split()[-1]}" if pool == "name" and roll < 0.4 else one

    def _joined(self, first: Reading, second: Reading) -> Reading:
        # In one sentence, a "she" would seem to be someone in the other half.
        if any(FIXED.fullmatch(span.text) for span in second.spans if span.label in NAMES):
            return first
        both = _prefixed(first.sentence.rstrip(".!") + self._chance.choice(JOINS), second)
        moved = (
            replace(span, head=None if span.head is None else span.head + len(first.spans))
            for span in both.spans
        )
        return replace(both, spans=(*first.spans, *moved), private=first.private or second.private)


def _pool(reading: Reading, span: Span) -> str | None:
    if FIXED.fullmatch(span.text):
        return None
    if span.label in NAMES:
        return "name"
    if span.label == "kin":
        return None if span.text.endswith("s") or span.text.istitle() else "kin"
    if reading.act not in (Act.TELL, Act.REMIND, Act.FORGET):
        return None
    if span.label in LOOSE_VALUES:
        return None if reading.private else span.label
    return span.label if span.label in VALUES else None


def _swapped(reading: Reading, index: int, text: str) -> Reading:
    old, sentence = reading.spans[index], reading.sentence
    growth = len(text) - len(old.text)
    later = (replace(span, start=span.start + growth) for span in reading.spans[index + 1 :])
    return replace(
        reading,
        sentence=sentence[: old.start] + text + sentence[old.start + len(old.text) :],
        spans=(*reading.spans[:index], replace(old, text=text), *later),
    )


def _prefixed(prefix: str, reading: Reading) -> Reading:
    spans = tuple(replace(span, start=span.start + len(prefix)) for span in reading.spans)
    return replace(reading, sentence=prefix + reading.sentence, spans=spans)
