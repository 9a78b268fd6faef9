"""Reads a turn, sentence by sentence, and works out whom each sentence speaks of."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from byname.configs.language import Language, words
from byname.memchunks.mentions import Mention, Step, step
from byname.memchunks.terms import stems, terms, topic_terms
from byname.models.reader import OF_THE_TALK, Act, Reader, Reading, Span

PEOPLE = ("kin", "person")
LATIN = 0x250  # the first code point that is not a Latin letter


def read_turn(text: str, reader: Reader, language: Language) -> list[Reading]:
    """A question is cut from the clause before it, unless that says which talk it asks about."""
    readings: list[Reading] = []
    for sentence in language.sentences(text):
        reading = _read(sentence, reader, language)
        if readings and readings[-1].sentence[-1].isalnum() and sentence.endswith("?"):
            whole = _read(f"{readings[-1].sentence}, {sentence}", reader, language)
            if whole.act not in (Act.TELL, Act.CHAT) and People(whole, language, None).inquires():
                private = any(one.private for one in (readings.pop(), reading, whole))
                reading = replace(whole, private=private)
        readings.append(reading)
    return readings


def is_private(text: str, readings: list[Reading], language: Language) -> bool:
    listed = language.asks_secrecy(text) or not language.privacy.sensitive.isdisjoint(words(text))
    return listed or any(reading.private or reading.act is Act.HUSH for reading in readings)


def _read(sentence: str, reader: Reader, language: Language) -> Reading:
    told = language.told(sentence)
    tells = told is not None
    if any(letter.isalpha() and ord(letter) >= LATIN for letter in sentence):
        foreign = sum(len(word) for word in words(sentence) if ord(word[0]) >= LATIN)
        if foreign >= len(words(sentence)):  # the reader cannot read it, and so cannot clear it
            return Reading(sentence, Act.TELL if tells else Act.ASK, private=True)
    reading = reader.read(sentence)
    if told and sentence.endswith("?") and reading.act is Act.ASK:  # "Did I mention that…?"
        reading = replace(reader.read(f"{told}."), private=reading.private)
    # Nothing is erased, moved or promised on the model's word alone.
    claims = language.claims
    needed = {Act.FORGET: claims.erasing, Act.ERASE: claims.erasing, Act.REMIND: claims.reminding}
    needed[Act.DISOWN], act = claims.disowning, reading.act
    if act is Act.TELL or (act in needed and needed[act].isdisjoint(words(sentence))):
        act = Act.TELL if tells else Act.ASK
    for index in range(len(reading.spans)):
        spans = list(reading.spans)
        spans[index] = _checked(spans[index], reading, language)
        reading = replace(reading, spans=tuple(spans))
    return replace(reading, act=act)


def _checked(span: Span, reading: Reading, language: Language) -> Span:
    """What follows "Jo's" is Jo's, and nothing is the speaker's where they go unmentioned."""
    if span.label in ("person", "message", "topic", "name"):
        return span
    earlier = [n for n, one in enumerate(reading.spans) if one.start < span.start]
    people = [n for n in earlier if reading.spans[n].label in PEOPLE]
    people = [n for n in people if not _belongs_to(reading, n, span)]
    if not people:
        return span
    owner = reading.spans[people[-1]]
    between = reading.sentence[owner.start + len(owner.text) : span.start].replace("’", "'")
    speaks = language.first_person | language.claims.speaker | language.claims.possessives
    impersonal = speaks.isdisjoint(words(reading.sentence)) and span.label != "kin"
    owned = between == "'s " and span.label in ("kin", "thing")
    return replace(span, head=people[-1]) if owned or (impersonal and span.head is None) else span


def _belongs_to(reading: Reading, index: int | None, span: Span) -> bool:
    while index is not None and reading.spans[index] is not span:
        index = reading.spans[index].head
    return index is not None


@dataclass(frozen=True)
class People:
    """Whom the spans of one sentence mean. None is a "she" that nothing explains."""

    reading: Reading
    language: Language
    antecedent: Mention | None  # whom the speaker last spoke of

    def mention(self, index: int | None) -> Mention | None:
        if index is None:
            return ()
        span = self.reading.spans[index]
        if span.label == "person":
            return self.named(span)
        if span.label != "kin":
            return self.mention(span.head)
        names = self.names(index)
        if len(names) == 1 and self.named(names[0]) == ():
            return ()
        if self.is_title(index):
            return (step(name=span.text),)
        head = self.mention(span.head)
        name = self.proper_name(names[0]) if len(names) == 1 else ""
        return None if head is None else (*head, step(span.text, name))

    def named(self, span: Span) -> Mention | None:
        said, claims = span.text.casefold(), self.language.claims
        pronouns = claims.pronouns | claims.pointing
        if said in claims.speaker or said in claims.possessives:
            return ()
        if said not in pronouns:
            return (step(name=span.text),) if words(said) else None
        for index, other in enumerate(self.reading.spans):
            named = other.label == "person" and other.text.casefold() not in pronouns
            related = (span.label, other.label, other.head) == ("person", "kin", None)
            if (named or related) and other.start < span.start:
                return self.mention(index)
        return self.antecedent

    def proper_name(self, span: Span) -> str:
        return (self.named(span) or (Step(),))[-1].name

    def names(self, index: int) -> list[Span]:
        asking = self.language.claims.naming  # "What is my sister called?"
        spans = self.reading.spans
        names = [s for s in spans if (s.label, s.head) == ("name", index) and s.text not in asking]
        return names or self._pointing(index)

    def _pointing(self, index: int) -> list[Span]:
        """The "that" of "Do you know Jo? That's my aunt.", which stands for a name."""
        first = "".join(words(self.reading.sentence)[:1]).removesuffix("'s")
        points = first in self.language.claims.pointing and index == self.principal()
        known = self.antecedent and self.antecedent[-1] == Step("", self.antecedent[-1].name)
        plain = points and known and not self.says_more(self.reading.sentence)
        return [Span(first, 0, "name", index)] if plain else []

    def is_title(self, index: int) -> bool:
        """ "Dad" as a name, and not "my dad"."""
        span, claims = self.reading.spans[index], self.language.claims
        before = words(self.reading.sentence[: span.start])[-2:]
        bare = span.head is None and claims.possessives.isdisjoint(before)
        return bare and span.text.casefold() in claims.titles and not self.names(index)

    def principal(self) -> int | None:
        """The person whom it is about: the husband, in "my sister's husband"."""
        spans = self.reading.spans
        owners = {span.head for span in spans if span.label == "kin"}
        ends = (n for n, span in enumerate(spans) if span.label in PEOPLE and n not in owners)
        return next(ends, None)

    def says_more(self, text: str) -> bool:
        """Whether this part of the sentence has more in it than its spans: who is whose sister."""
        language = self.language
        marked = {term for span in self.reading.spans for term in terms(span.text, language)}
        filler = stems(language.claims.naming | language.small_talk, language)
        return bool(topic_terms(text, language) - marked - set(filler))

    def inquires(self) -> bool:
        """Whether it speaks of who said something, how, or amid what."""
        labels = {span.label for span in self.reading.spans}
        mine = not self.language.claims.doers.isdisjoint(words(self.reading.sentence))
        of_another = "topic" in labels and self.principal() is not None and not mine
        return of_another or not labels.isdisjoint(OF_THE_TALK)

    def has_pronoun(self) -> bool:
        spans = (*self.reading.spans, *self._pointing(self.principal() or 0))
        claims = self.language.claims
        return any(span.text.casefold() in claims.pronouns | claims.pointing for span in spans)

    def chain(self, index: int | None) -> Iterator[Span]:
        """The spans that make up a mention."""
        while index is not None:
            span = self.reading.spans[index]
            if span.label in PEOPLE:
                yield from (span, *self.names(index))
            index = span.head
