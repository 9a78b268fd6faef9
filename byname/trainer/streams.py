"""The stream: a household's talk over some days, on three tracks that share one clock.

*Listen* is who speaks when, *speak* is when the agent does, and *text* is the words of both. Every
model that is trained on talk reads these same streams, and a mask of `Task`s picks what it learns.
"""

import random
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from enum import Flag, auto
from functools import reduce
from operator import or_

from byname.errors import BynameError
from byname.models.trigger import SILENCE
from byname.trainer.households import UNTOLD, Cue, Household, chats, filled
from byname.trainer.talk import Talk

WORD = 0.33  # seconds
LONGEST_PAUSE = 16  # within a dialog
ALTERNATIVES = 9  # things that might be said at one moment, which share all that goes before them
STRANGER = ""
SMALL_WORDS = ("a", "the", "in", "and", "to", "is", "it", "at")


class Task(Flag):
    PERSONAL = auto()  # a reply from Level 1, or from the history
    RECALLED = auto()  # from Level 2
    MINDFUL = auto()  # a reply that heeds a fact unasked
    QUERY = auto()
    DECLINE = auto()
    REPORT = auto()  # of a count, a change or a summary that code has worked out
    NOTE = auto()  # the reply to a telling
    CHAT = auto()


def mask_of(names: Iterable[str]) -> Task:
    """With no names, every task."""
    try:
        return reduce(or_, (Task[name.upper()] for name in names), Task(0)) or ~Task(0)
    except KeyError as error:
        known = ", ".join(Task.__members__).lower()
        raise BynameError(f"There is no task {str(error).lower()}. Use {known}.") from error


@dataclass(frozen=True)
class Moment:
    """One turn and its reply."""

    speaker: str
    listen: tuple[float, float]  # from when to when, in seconds
    speak: tuple[float, float]
    cues: tuple[Cue, ...]  # the first is said, and any of the others might have been
    opens: bool  # a dialog
    closes: bool  # in so many words
    interrupted: bool = False


@dataclass(frozen=True)
class Stream:
    began: datetime
    members: tuple[str, ...]
    moments: tuple[Moment, ...]


def synthesise(talk: Talk, chance: random.Random) -> Stream:
    """The members tell their facts in a few dialogs each, and then ask."""
    home, chatter = Household(talk, chance), chats(talk, chance)
    writer = _Writer(talk, chance, home.members)
    for name, tells in home.tells.items():
        asked = (filled(text, name=chance.choice(home.members)) for text in talk.inquiries)
        home.asks[name] += [Cue(text, "") for text in asked if chance.random() < 0.03]
        chance.shuffle(tells)
        chance.shuffle(home.asks[name])
    while waiting := [name for name in home.members if home.tells[name]]:
        tells = home.tells[name := chance.choice(waiting)]
        told = [tells.pop() for _ in range(min(len(tells), chance.randint(1, 6)))]
        writer.dialog(name, [[cue] for cue in told], chatter)
    while waiting := [name for name in home.members if home.asks[name]]:
        asks, rounds, then = (
            home.asks[name := chance.choice(waiting)],
            list[list[Cue]](),
            list[Cue](),
        )
        while asks and len(rounds) < 3:
            cues = [asks.pop() for _ in range(min(len(asks), ALTERNATIVES - 1))]
            cues.append(next(chatter))
            cues.sort(key=lambda cue: chance.random() - bool(cue.then and cue.needs))
            rounds.append([*cues, *then])
            then = [*cues[0].then]
        writer.dialog(name, [*rounds, *[[*then, next(chatter)]] * bool(then)], chatter)
    if talk.strangers and chance.random() < 0.4:
        prying = (Cue(topic.ask[0], "", (UNTOLD,), topic.unknown) for topic in home.topics[:4])
        writer.dialog(STRANGER, [[Cue(*chance.choice(talk.strangers)), *prying]], chatter)
    began = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=chance.randrange(2_500_000))
    return Stream(began, tuple(home.members), tuple(writer.moments))


def misheard(cue: Cue, chance: random.Random) -> str:
    """Its words as a recogniser or a hasty typist gives them, with its value left whole."""
    words, slip = cue.text.split(), chance.random()
    free = [n for n, word in enumerate(words) if word.strip(".,?!'s") not in cue.value]
    if slip > 0.25 or len(free) < 3:
        return cue.text
    if slip < 0.06 and not cue.tells:
        return re.sub(r"[?.,!]", "", cue.text.lower())
    if slip < 0.12:
        return cue.text.rstrip("?.!") + "."
    place = chance.choice(free)
    if len(word := words[place]) <= 3 and word.islower():
        words[place] = chance.choice((*SMALL_WORDS, ""))
    elif vowels := [found.start() for found in re.finditer("(?<=.)[aeiou]", word)]:
        at = chance.choice(vowels)
        words[place] = word[:at] + chance.choice(("a", "e", "i", "o", "u", "er ")) + word[at + 1 :]
    return " ".join(" ".join(words).split())


class _Writer:
    """Lays dialogs out in time. Something always tells one from the next: a long silence, a
    goodbye, or a greeting in a new voice. A new voice alone joins the dialog that is under way."""

    def __init__(self, talk: Talk, chance: random.Random, members: list[str]) -> None:
        self._talk, self._chance, self._members = talk, chance, members
        self.moments: list[Moment] = []
        self._taking_part: set[str] = set()

    def dialog(self, name: str, rounds: list[list[Cue]], chatter: Iterator[Cue]) -> None:
        chance, talk = self._chance, self._talk
        greets = bool(talk.openings) and chance.random() < 0.55
        closed = bool(self.moments) and self.moments[-1].closes
        marked = closed or (greets and name not in self._taking_part)
        gaps = [chance.uniform(SILENCE + 1.5, 45), chance.expovariate(1 / 40_000) + 60]
        gaps += [chance.uniform(0.2, 2), chance.uniform(0.2, 2), chance.uniform(2, 15)] * marked
        script = [(name, cues) for cues in rounds]
        if chance.random() < 0.3:
            script.insert(chance.randint(1, len(script)), (name, [next(chatter)]))
        if chance.random() < 0.25:
            other = chance.choice([one for one in self._members if one != name])
            script.insert(chance.randint(1, len(script)), (other, [next(chatter)]))
        if talk.openings and chance.random() < 0.1:  # to be sure of the agent's attention
            script.insert(
                chance.randint(1, len(script)), (name, [Cue(*chance.choice(talk.openings))])
            )
        if greets:
            script.insert(0, (name, [Cue(*chance.choice(talk.openings))]))
        self._taking_part = {speaker for speaker, _ in script}
        for number, (speaker, cues) in enumerate(script):
            self._add(speaker, cues, self._pause() if number else chance.choice(gaps), not number)
        if talk.closings and chance.random() < 0.55:
            self._add(name, [Cue(*chance.choice(talk.closings))], self._pause(), opens=False)
            self.moments[-1] = replace(self.moments[-1], closes=True)

    def _pause(self) -> float:
        """Less than nothing is an interruption."""
        ranges = ((-1.5, 0), (0.2, 2), (2, 12), (12, LONGEST_PAUSE))
        return self._chance.uniform(*self._chance.choices(ranges, (1, 12, 3, 2))[0])

    def _add(self, speaker: str, cues: list[Cue], gap: float, opens: bool) -> None:
        chance, start = self._chance, gap
        if self.moments:
            last = self.moments[-1]
            start = max(last.speak[1] + gap, last.speak[0] + 0.3)
            if start < last.speak[1]:
                self.moments[-1] = replace(last, speak=(last.speak[0], start), interrupted=True)
        pace = chance.uniform(0.7, 1.3) if chance.random() < 0.93 else chance.uniform(2, 6)
        end = start + min(0.2 + WORD * len(cues[0].text.split()) * pace, 28)
        reply = end + chance.uniform(0.3, 1.5)
        speak = reply, reply + 0.3 + WORD * (len(cues[0].reply.split()) or 8)
        self.moments.append(Moment(speaker, (start, end), speak, tuple(cues), opens, False))
