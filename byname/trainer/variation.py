"""Varies the reader's examples, so that it learns sentences' shapes and not their names."""

import random
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from byname.models.reader import OF_THE_TALK, Act, Reading, Span
from byname.trainer.markup import Example, parse

NAMES = ("name", "person", "nickname")
# Any value of one of these fits in another's place, and leaves the audience as it was.
VALUES = ("home", "origin", "job", "employer", "school", "vehicle", "allergy", "medicine", "speaks")
LOOSE_VALUES = ("likes", "dislikes", "hobby", "owns", "colour", "place", "message", "topic")
ALIKE = {"likes": ["likes", "dislikes", "allergy"], "dislikes": ["likes", "dislikes", "allergy"]}
ALIKE |= {"allergy": ["allergy", "allergy", "likes"], "home": ["home", "origin"]}
FIXED = re.compile(r"(?i)i|me|he|she|him|her|his|they|their|we|job|work|car|.*(ed|ing)")
OPENERS = ("Oh, ", "Well, ", "So ", "Okay, ", "By the way, ", "Um, ", "Actually, ", "Robin, ")
# The words in these are swapped for others, like any.
ONE_STEP_MORE = ("[boss](kin)'s [sister](kin>boss)",)
UNNAMED = ("my [boss](kin)'s [sister](kin>boss)", "[Bo](person)'s [sister](kin>Bo)")
INTRODUCED = (
    "my [sister](kin) [Jo](name>sister)",
    "[Bo](person)'s [sister](kin>Bo) [Jo](name>sister)",
)
IN_PASSING = (
    *(
        f"[Jo](name>sister), {aside} {whose},"
        for aside in ("who's", "who is", "that's", "you know,")
        for whose in ("my [sister](kin)", "[Bo](person)'s [sister](kin>Bo)")
    ),
    "[Jo](name>sister), my [sister](kin),",
    "my [sister](kin), [Jo](name>sister),",
    "[Jo](name>sister), [Bo](person)'s [sister](kin>Bo),",
    "[Bo](person)'s [sister](kin>Bo), [Jo](name>sister),",
)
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
        if reading.spans and roll() < 0.3:
            reading = self._elaborated(reading, self._chance.randrange(len(reading.spans)))
        for index, span in enumerate(reading.spans):
            if (pool := _pool(reading, span)) and roll() < (
                0.85 if pool in ("name", "kin") else 0.4
            ):
                # It is the sentence that makes peanuts an allergy or Leeds a home, not the word.
                pool = self._chance.choice(ALIKE.get(pool, [pool]))
                reading = _swapped(reading, index, self._another(pool))
        if _is_of_the_talk(reading) and roll() < 0.25:
            reading = _misheard(reading, self._chance)
        if roll() < 0.08:
            reading = _prefixed(self._chance.choice(OPENERS), reading)
        bare = reading.sentence.rstrip(".?!")
        if (ending := roll()) < 0.3:  # a recogniser's marks cannot be relied on
            reading = replace(reading, sentence=bare if ending < 0.22 else f"{bare}.")
        elif bare == reading.sentence and ending < 0.6:
            reading = replace(reading, sentence=bare + ("?" if reading.act is Act.ASK else "."))
        return replace(example, reading=reading)

    def _elaborated(self, reading: Reading, index: int) -> Reading:
        """A name becomes "Jo, my sister," or "my sister's boss", and a relation gains a step."""
        span = reading.spans[index]
        after = reading.sentence[span.start + len(span.text) :]
        forms: tuple[str, ...]
        if _pool(reading, span) == "kin":
            forms = ONE_STEP_MORE if reading.sentence[: span.start].lower().endswith("my ") else ()
        elif span.label == "person" and _pool(reading, span):
            named = 3 * INTRODUCED + IN_PASSING * (after[:1] in " .")
            forms = named if reading.act is Act.TELL else UNNAMED
        else:
            forms = ()
        if not forms:
            return reading
        form = self._chance.choice(forms)
        marked = form.removesuffix(",") if after[:1] == "." else form
        return _spliced(reading, index, parse(f"tell|open|{marked}").reading)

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
        plural = span.text.endswith("s") and not span.text.endswith("ss")
        verb = span.text.startswith(("work", "report", "marr"))
        return None if plural or verb or span.text.istitle() or reading.private else "kin"
    if span.label in ("topic", "sound") and _is_of_the_talk(reading):
        return None if reading.private else f"{span.label} of the talk"
    if reading.act not in (Act.TELL, Act.REMIND, Act.FORGET):
        return None
    if span.label in LOOSE_VALUES:
        return None if reading.private else span.label
    return span.label if span.label in VALUES else None


def _is_of_the_talk(reading: Reading) -> bool:
    return any(span.label in OF_THE_TALK for span in reading.spans)


def _misheard(reading: Reading, chance: random.Random) -> Reading:
    """With a stray comma, or without one of its small words."""
    small = list(re.finditer(r"(?<= )[a-z]{1,4}(?= )", reading.sentence))
    free = [
        w for w in small if not any(0 <= w.start() - s.start < len(s.text) for s in reading.spans)
    ]
    if not free:
        return reading
    word = chance.choice(free)
    new = chance.choice([f"{word[0]}, ", f"{word[0]} a ", "" if len(word[0]) < 4 else "the "])
    growth = len(new) - len(word[0]) - 1
    spans = (replace(s, start=s.start + growth * (s.start > word.start())) for s in reading.spans)
    sentence = reading.sentence[: word.start()] + new + reading.sentence[word.end() + 1 :]
    return replace(reading, sentence=sentence, spans=tuple(spans))


def _swapped(reading: Reading, index: int, text: str) -> Reading:
    old = reading.spans[index]
    return _rewritten(reading, index, text, [replace(old, text=text)], reading.spans)


def _spliced(reading: Reading, index: int, phrase: Reading) -> Reading:
    """What belonged to the span now belongs to the phrase's "sister"."""
    old = reading.spans[index]
    main = index + next(n for n, span in enumerate(phrase.spans) if span.text == "sister")
    added = len(phrase.spans) - 1

    def moved(head: int | None) -> int | None:
        return head if head is None or head < index else main if head == index else head + added

    new = [
        replace(s, start=old.start + s.start, head=None if s.head is None else index + s.head)
        for s in phrase.spans
    ]
    rest = [replace(span, head=moved(span.head)) for span in reading.spans]
    return _rewritten(reading, index, phrase.sentence, new, rest)


def _rewritten(
    reading: Reading, index: int, text: str, new: Sequence[Span], rest: Sequence[Span]
) -> Reading:
    old, sentence = reading.spans[index], reading.sentence
    growth = len(text) - len(old.text)
    later = (replace(span, start=span.start + growth) for span in rest[index + 1 :])
    return replace(
        reading,
        sentence=sentence[: old.start] + text + sentence[old.start + len(old.text) :],
        spans=(*rest[:index], *new, *later),
    )


def _prefixed(prefix: str, reading: Reading) -> Reading:
    spans = tuple(replace(span, start=span.start + len(prefix)) for span in reading.spans)
    return replace(reading, sentence=prefix + reading.sentence, spans=spans)
