"""Makes up a household: what each member tells, and all that they might then ask."""

import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from byname.errors import BynameError
from byname.memchunks.wording import capital
from byname.trainer.talk import FEWEST_NAMES, Talk, Topic

T = TypeVar("T")

RELATIONS = {
    "she": [
        "sister",
        "mum",
        "mom",
        "daughter",
        "wife",
        "aunt",
        "niece",
        "grandma",
        "friend",
        "boss",
        "neighbour",
        "cousin",
    ],
    "he": [
        "brother",
        "dad",
        "father",
        "son",
        "husband",
        "uncle",
        "nephew",
        "grandad",
        "friend",
        "colleague",
        "flatmate",
    ],
}
INTRODUCTIONS = ("My {} is called {}.", "My {}'s name is {}.", "{1} is my {0}.", "I have a {}, {}.")
NOTED = ("Got it, thanks.", "Thanks for telling me.", "I'll remember that.", "Good to know.")


@dataclass(frozen=True)
class Cue:
    """Something that a person may say, and what the agent should then reply."""

    text: str
    reply: str  # if its prompt holds all that this needs; empty where code works it out
    needs: tuple["Cue", ...] = ()  # tellings, of which all but the last only lead to the answer
    otherwise: str = ""  # the reply if it does not
    query: str = ""  # to search with, once it knows where the tellings lead
    value: str = ""  # the words that matter most, in a telling
    tells: bool = False
    unasked: bool = False  # the reply makes use of a fact that the speaker did not ask for
    then: tuple["Cue", ...] = ()  # what may follow on from it


UNTOLD = Cue("", "", tells=True)


class Household:
    def __init__(self, talk: Talk, chance: random.Random) -> None:
        if not talk.is_enough:
            raise BynameError(f"The talk needs {FEWEST_NAMES} names, a topic and a chat at least.")
        self._chance = chance
        self._names = chance.sample(sorted(set(talk.names)), FEWEST_NAMES)
        self.members = [self._names.pop() for _ in range(chance.choice((2, 2, 3)))]
        self.tells: dict[str, list[Cue]] = {name: [] for name in self.members}
        self.asks: dict[str, list[Cue]] = {name: [] for name in self.members}
        self.topics = topics = self._some(talk.topic, chance.choice((8, 14, 20, 26)))
        spare = [topics.pop() for _ in range(len(topics) // 3)]
        for topic in topics:
            self._share(topic)
        self._kin(topics)
        self._links(talk, spare)
        self._things(talk)
        self._facts(talk)
        self._advice(talk)
        self._habits(talk)

    def _share(self, topic: Topic) -> None:
        """Some have a fact of their own on it. Anyone may ask for theirs, or for another's."""
        pick, values = self._chance.choice, self._some(topic.values, len(self.members))
        told = {
            name: self._tell(name, pick(topic.tell), value, reply=topic.noted)
            for name, value in zip(self._some(self.members, 3), values, strict=False)
            if self._chance.random() < 0.62
        }
        for name in self.members:
            own = told.get(name, UNTOLD)
            answer = filled(topic.answer, value=own.value)
            self.asks[name] += [Cue(pick(topic.ask), answer, (own,), topic.unknown)]
            if own.value and self._chance.random() < 0.4:
                self.asks[name] += [Cue(topic.near[0], "", (UNTOLD,), topic.near[1])]
            if self._chance.random() < 0.3:
                other = pick([one for one in self.members if one != name])
                self.asks[name] += [self._ask_of(topic, other, other, told.get(other, UNTOLD))]

    def _kin(self, topics: Sequence[Topic]) -> None:
        """Their facts are on the members' own topics, which is where a model mixes people up."""
        pick = self._chance.choice
        for member in self.members:
            name, relation = self._names.pop(), pick(RELATIONS[pronoun := pick(("she", "he"))])
            mine, yours = f"my {relation}", f"your {relation}"
            known = self._tell(member, pick(INTRODUCTIONS).format(relation, name), name)
            facts = [
                (topic, self._tell_of(member, topic, pick((mine, name, f"{mine} {name}"))))
                for topic in self._some(topics, 3)
            ]
            for topic, told in [*facts, (pick(topics), UNTOLD)][: 3 + (len(topics) > 9)]:
                if told is UNTOLD and topic in dict(facts):
                    continue
                who = pick((mine, name))
                ask = self._ask_of(topic, who, yours if who == mine else name, told)
                led = told is UNTOLD or who.casefold() in told.text.casefold()
                self.asks[member] += [ask if led else replace(ask, needs=(known, told))]
            then = (self._ask_of(topic, pronoun, pronoun, told, name) for topic, told in facts)
            text = pick((f"What's {mine}'s name?", f"Who is {mine}?", f"What's {mine} called?"))
            unknown = f"I don't know {yours}'s name."
            answer = capital(f"{yours} is {name}.")
            self.asks[member] += [Cue(text, answer, (known,), unknown, then=tuple(then))]

    def _links(self, talk: Talk, spare: Sequence[Topic]) -> None:
        pick = self._chance.choice
        for link in self._some(talk.link, 3):
            member, name, pronoun = pick(self.members), self._names.pop(), pick(("she", "he"))
            known, then = self._tell(member, filled(link.tell, who=name), name), []
            for topic in self._some(spare, 2):
                there = self._chance.random() < 0.8
                told = self._tell_of(pick(self.members), topic, name) if there else UNTOLD
                then += [self._ask_of(topic, pronoun, pronoun, told, name)]
                hop = self._ask_of(topic, link.phrase, name, told, name)
                unknown = filled(topic.unknown_of, who="that person")
                self.asks[member] += [replace(hop, needs=(known, told), otherwise=unknown)]
            answer, unknown = filled(link.answer, who=name), "I don't know who that was."
            self.asks[member] += [Cue(link.ask, answer, (known,), unknown, then=tuple(then))]

    def _things(self, talk: Talk) -> None:
        pick = self._chance.choice
        for thing in self._some(talk.thing, 2):
            member, value, detail = pick(self.members), pick(thing.values), pick(thing.details)
            known, more = self._tell(member, thing.tell, value), UNTOLD
            if self._chance.random() < 0.8:
                text = filled(thing.tell_more, value=value, detail=detail)
                more = self._tell(pick(self.members), text, detail)
            answer, query = (
                filled(form, value=value, detail=detail)
                for form in (thing.answer_more, thing.query)
            )
            it = Cue(thing.ask_it, answer, (more,), filled(thing.unknown_more, value="it"), query)
            first = Cue(
                thing.ask, filled(thing.answer, value=value), (known,), "I don't know that."
            )
            hop = replace(it, text=thing.ask_through, needs=(known, more))
            self.asks[member] += [replace(first, then=(it,)), hop]

    def _facts(self, talk: Talk) -> None:
        for fact in self._some(talk.fact, 7):
            teller = self._chance.choice(self.members)
            told = tuple(self._tell(teller, text, "") for text in fact.tell)
            for name in self.members:
                if name == teller or fact.answer_of:
                    answer = fact.answer if name == teller else str(fact.answer_of)
                    self.asks[name] += [
                        Cue(fact.ask, filled(answer, who=teller), told, fact.unknown)
                    ]
                elif self._chance.random() < 0.5:
                    self.asks[name] += [Cue(fact.ask, "", (UNTOLD,), fact.unknown)]

    def _advice(self, talk: Talk) -> None:
        pick = self._chance.choice
        for advice in self._some(talk.advice, 3):
            teller, value = pick(self.members), pick(advice.values)
            told, mindful = self._tell(teller, pick(advice.tell), value), advice.mindful
            for text in self._some(advice.ask, 2):
                reply = filled(mindful, value=value)
                self.asks[teller] += [Cue(text, reply, (told,), advice.plain, unasked=True)]
            other = pick([name for name in self.members if name != teller])
            self.asks[other] += [Cue(pick(advice.ask), advice.plain)]

    def _habits(self, talk: Talk) -> None:
        for habit in self._some(talk.habit, 1):
            member = self._chance.choice(self.members)
            for text in self._some(habit.did, self._chance.randint(1, 3)):
                self._tell(member, text, "")
            self.asks[member] += [Cue(text, "") for text in self._some(habit.ask, 2)]

    def _tell(self, member: str, form: str, value: str, reply: str = "") -> Cue:
        reply = reply or self._chance.choice(NOTED)
        self.tells[member] += [Cue(filled(form, value=value), reply, value=value, tells=True)]
        return self.tells[member][-1]

    def _tell_of(self, member: str, topic: Topic, who: str) -> Cue:
        told = {cue.value for cues in self.tells.values() for cue in cues}
        value = self._chance.choice(
            [one for one in topic.values if one not in told] or topic.values
        )
        return self._tell(member, filled(self._chance.choice(topic.tell_of), who=who), value)

    def _ask_of(self, topic: Topic, who: str, whom: str, told: Cue, name: str = "") -> Cue:
        """The asker says `who`, and the agent `whom`. It may search for `name`."""
        form = self._chance.choice(topic.ask_of)
        answer = filled(topic.answer_of, who=whom, value=told.value)
        query = name and filled(min(topic.ask_of, key=len), who=name)
        return Cue(
            filled(form, who=who), answer, (told,), filled(topic.unknown_of, who=whom), query
        )

    def _some(self, entries: Sequence[T], most: int) -> list[T]:
        return self._chance.sample(entries, min(most, len(entries)))


def chats(talk: Talk, chance: random.Random) -> Iterator[Cue]:
    """Without end."""
    while True:
        lines, then = chance.choice(talk.chats), tuple[Cue, ...]()
        for text, reply in reversed([*zip(lines[::2], lines[1::2], strict=False)]):
            then = (Cue(text, reply, then=then),)
        yield then[0]


def utterances(talk: Talk, seed: int) -> list[str]:
    """What people say in the talk, with its blanks filled."""
    pick, names = random.Random(seed).choice, (*talk.names, "my sister", "my dad")
    said = [line for chat in talk.chats for line in chat[::2]]
    said += [text for fact in talk.fact for text in (*fact.tell, fact.ask)]
    for one in talk.topic:
        forms = (*one.tell, *one.ask, *one.tell_of, *one.ask_of, one.near[0])
        said += [filled(form, value=pick(one.values), who=pick(names)) for form in forms]
    return said


def filled(form: str, **blanks: str) -> str:
    """Any other blank is left for later."""
    owning = {"she": "her", "he": "his"}
    if (who := blanks.get("who")) in owning:
        form = form.replace("{who}'s", owning[who])
    return capital(re.sub(r"\{(\w+)\}", lambda blank: blanks.get(blank[1], blank[0]), form))
