"""Puts records into words for one listener at one time."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from byname.configs.language import Language, any_of
from byname.memchunks.graph import Node
from byname.memchunks.mentions import Mention
from byname.memchunks.records import Audience, Fact, Insight, Person, narrowest
from byname.memchunks.times import DAY, When, find_time


@dataclass(frozen=True)
class Line:
    """A sentence for a prompt, with where it came from."""

    text: str
    audience: Audience = Audience.HOUSEHOLD
    sources: tuple[str, ...] = ()


def resting_on(text: str, facts: Sequence[Fact]) -> Line:
    audience = narrowest(*(fact.audience for fact in facts))
    return Line(text, audience, tuple(dict.fromkeys(fact.turn for fact in facts)))


@dataclass(frozen=True)
class Wording:
    language: Language
    listener: str | None  # None for the operator
    people: Mapping[str, Person]
    now: datetime

    def name(self, person_id: str) -> str:
        if person_id == self.listener:
            return self.language.wording.you
        person = self.people.get(person_id)
        return (person and person.name) or self.language.wording.someone

    def said(self, owner: str, text: str, at: datetime, facts: Sequence[Fact] = ()) -> str:
        """The listener's own words turned to address them, and anyone else's quoted."""
        text = self._dated(text, at, facts)
        if owner == self.listener:
            return self.addressed(text)
        return self.language.prompts.quoted.format(name=self.name(owner), text=text)

    def addressed(self, text: str) -> str:
        """ "I live in Leeds" as "You live in Leeds", which a small model has only to repeat."""
        swaps = self.language.second_person
        pronoun = rf"(?a)(?<![\w'’-]){any_of(tuple(swaps))}"
        turned = re.sub(pronoun, lambda it: swaps[it[0].lower()], text, flags=re.IGNORECASE)
        return " ".join(map(capital, self.language.sentences(turned)))

    def brief(self, fact: Fact) -> str | None:
        """One of the listener's own facts, without the rest of its sentence."""
        known = self.language.wording.predicates.get(fact.predicate)
        own = fact.owner == self.listener and not fact.subject and fact.holds
        return known[1].format(value=fact.value) if known and own else None

    def noun(self, fact: Fact) -> str:
        return fact.thing or self.language.wording.predicates[fact.predicate][0]

    def pattern(self, insight: Insight) -> Line:
        text = self.language.wording.often.format(name=self.name(insight.owner), text=insight.text)
        return Line(capital(text), insight.audience, insight.sources)

    def whose(self, node: Node) -> str | None:
        if node.person and node.person.id == self.listener:
            return self.language.wording.your
        return self.language.wording.whose.format(name=node.names[0]) if node.names else None

    def mention(self, whom: Mention) -> str:
        """As the agent would say it back: "your sister's husband"."""
        table = self.language.wording
        said = ""
        for relation, name in whom:
            owner = table.whose.format(name=said) if said else table.your
            said = name if not relation else f"{owner} {relation}"
        return said or table.you

    def day(self, at: datetime) -> str:
        table = self.language.wording
        days = (at.date() - self.now.date()).days
        if days in table.near:
            return table.near[days]
        return (table.day if abs(days) < 300 else table.day_and_year).format(at=at)

    def recent_day(self, at: datetime) -> str:
        """Within a week, the weekday says it all."""
        recent = 1 < (self.now.date() - at.date()).days < 7
        return self.language.wording.weekday.format(at=at) if recent else self.day(at)

    def moment(self, at: datetime) -> str:
        return self.language.wording.clock.format(day=self.day(at), hour=at.hour % 12 or 12, at=at)

    def listed(self, items: Iterable[str], *, either: bool = False) -> str:
        *first, last = items
        joint = self.language.wording.either if either else self.language.wording.both
        return joint.format(first=", ".join(first), last=last) if first else last

    def _dated(self, text: str, at: datetime, facts: Sequence[Fact]) -> str:
        """What was "tomorrow" when it was said is some other day now."""
        if at.date() == self.now.date():
            return text
        predicates = {fact.predicate for fact in facts}
        when = find_time(text, at, self.language, future="did" not in predicates)
        if when is None or when.words is None or not when.floats:
            return text
        if when.recurs and when.end > self.now:
            return text
        if when.recurs and predicates.isdisjoint(("did", "plan")):
            return self.language.wording.said_on.format(text=text, day=self.day(at))
        start, end = when.words
        if when.end - when.start > timedelta(days=400):  # "since Monday"
            return self.language.wording.said_on.format(text=text, day=self.day(at))
        then = self.moment(when.start) if when.counted else self.period(when)
        return capital(text[:start] + then + text[end:])

    def period(self, when: When) -> str:
        table, length = self.language.wording, when.end - when.start
        if length < 3 * DAY:
            return self.day(when.start)
        form = table.week if length < 27 * DAY else table.month if length < 99 * DAY else table.year
        return form.format(at=when.start)


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]
