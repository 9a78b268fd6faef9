"""The acoustic grid's histories: what is said in a week, what is then asked, and what must follow.

Each story is told twice. Its twin has the same words without the cue, or with another, so that the
answer must change or be declined.
"""

import random
from dataclasses import dataclass, field

from benchmarks.material import ESC10
from byname.configs.language import load_language

LANGUAGE = load_language("en")
DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday")
ME, OTHERS = "john", ("cori", "lj")


@dataclass(frozen=True, eq=False)
class Line:
    who: str  # a synthetic voice, or an actor
    text: str  # for an actor, the emotion
    day: int
    sound: str | None = None


@dataclass(frozen=True)
class Question:
    """With nothing that it must have or cite, it must be declined."""

    cell: tuple[str, str]
    text: str
    has: tuple[str, ...] = ()  # in this order
    lacks: tuple[str, ...] = ()
    cites: tuple[Line, ...] = ()  # exactly


@dataclass
class Week:
    phrasings: dict
    names: dict[str, str]
    actors: list[str]
    seed: int
    twin: bool
    lines: list[Line] = field(default_factory=list)

    def __post_init__(self):
        rng = self.rng = random.Random(self.seed)
        self.topics = rng.sample(self.phrasings["topic"], 8)
        self.sounds = rng.sample(sorted(self.phrasings["sounds"]), 6)
        self.questions = [*self.words(), *self.speakers(), *self.tones(), *self.backgrounds()]

    def say(self, *line):
        self.lines.append(Line(*line))
        return self.lines[-1]

    def ask(self, evidence, operation, blanks, **expected):
        forms = self.phrasings["questions"][f"{evidence}_{operation}"]
        return Question(
            (evidence, operation), forms[self.seed % len(forms)].format(**blanks), **expected
        )

    def pick(self, kind):
        """A story, and one of its ways of asking."""
        story = self.phrasings[kind][self.seed % len(self.phrasings[kind])]
        return story, story["ask"] if kind == "unknown" else story["ask"][self.seed // 4 % 2]

    def words(self):
        story, ask = self.pick("activity")
        for day in range(2 if self.twin else 3):
            self.say(ME, story["did"][day], day)
        self.say(ME, story["other"][0], 3)
        self.say(OTHERS[0], story["did"][3], 4)
        yield Question(("words", "combine"), ask, ("2 times" if self.twin else "3 times",))

        story, ask = self.pick("change")
        self.say(ME, story["first"], 0)
        self.say(OTHERS[1], story["decoy"], 4)
        if not self.twin:
            self.say(ME, story["then"], 3)
        told = (story["before"], *[story["after"]] * (not self.twin))
        yield Question(("words", "change"), ask, told, (self.names[OTHERS[1]],))

        story, ask = self.pick("unknown")
        self.say(OTHERS[0], story["decoy"], 1)
        own = [self.say(ME, story["decoy"], 2)] if self.twin else []
        yield Question(("words", "decline"), ask, cites=tuple(own))

    def speakers(self):
        one, other = self.rng.sample(OTHERS, 2)
        first, second = (other, one) if self.twin else (one, other)
        name = self.names
        topic, lines = self.topic()
        self.say(first, lines[0], 1)
        yield self.ask("speaker", "find", topic, has=(name[first],), lacks=(name[second],))

        topic, lines = self.topic()
        who = (one, one if self.twin else other, one)
        for day, voice in enumerate(who):
            self.say(voice, lines[day], day + 1)
        named = tuple(dict.fromkeys(map(name.get, who)))
        yield self.ask("speaker", "combine", topic, has=named, lacks=(name[other],) * self.twin)

        topic, lines = self.topic()
        self.say(first, lines[0], 0)
        self.say(second, lines[1], 3)
        yield self.ask("speaker", "change", topic, has=(name[first], name[second]))

        topic, lines = self.topic()
        self.say(other, lines[0], 2)
        theirs = self.say(one if self.twin else other, lines[1], 4)
        yield self.ask(
            "speaker", "decline", topic | {"name": name[one]}, cites=(theirs,) * self.twin
        )

    def tones(self):
        """Each actor is the others' decoy, since all of them say the same two sentences."""
        rng, spoken = self.rng, {tone: names[0] for tone, names in LANGUAGE.tones.items()}
        for actor, operation in zip(
            self.actors, ("find", "combine", "change", "decline"), strict=True
        ):
            tone, day = rng.choice(("happy", "sad", "angry")), rng.choice((1, 2, 3))
            blanks = {"name": self.names[actor], "tone": rng.choice(self.phrasings["tones"][tone])}
            blanks["day"] = DAYS[day if operation == "find" else 0]
            self.say(actor, "neutral", 0)
            cued = self.twin == (operation == "decline")
            line = self.say(actor, tone if cued else "neutral", day)
            felt = spoken[line.text]
            if operation == "find":
                yield self.ask("tone", operation, blanks, has=(felt,), cites=(line,))
            elif operation == "combine":
                both = (*[line] * cued, self.say(actor, tone, 4))
                yield self.ask(
                    "tone", operation, blanks, has=("2 times" if cued else "once",), cites=both
                )
            elif operation == "change":
                course = (spoken["neutral"], felt) if cued else ("No change", felt)
                yield self.ask("tone", operation, blanks, has=course)
            else:
                yield self.ask("tone", operation, blanks, cites=(line,) * cued)

    def backgrounds(self):
        sounds, filler = self.sounds, self.rng.sample(self.phrasings["filler"], 3)
        asked = [
            {k: self.rng.choice(v) for k, v in self.phrasings["sounds"][s].items()} for s in sounds
        ]
        heard = [LANGUAGE.sounds[ESC10[sound]][0] for sound in sounds]
        _, lines = self.topic()
        line = self.say(ME, lines[0], 2, None if self.twin else sounds[0])
        self.say(OTHERS[0], lines[1], 3, sounds[0])
        yield self.ask("sounds", "find", asked[0], cites=(line,) * (not self.twin))

        self.say(ME, filler[0], 1, sounds[1])
        self.say(ME, filler[1], 4, None if self.twin else sounds[1])
        yield self.ask("sounds", "combine", asked[1], has=("once" if self.twin else "2 times",))

        topic, lines = self.topic()
        self.say(ME, lines[0], 0, sounds[2])
        self.say(ME, lines[1], 3, None if self.twin else sounds[3])
        self.say(OTHERS[1], lines[2], 4, sounds[4])
        later = LANGUAGE.observed.quiet if self.twin else heard[3]
        yield self.ask("sounds", "change", topic, has=(heard[2], later))

        topic, lines = self.topic()
        self.say(ME, lines[0], 1, sounds[5] if self.twin else None)
        self.say(OTHERS[0], lines[1], 2, sounds[4])
        yield self.ask("sounds", "decline", topic, has=(heard[5],) * self.twin)

    def topic(self):
        topic = self.topics.pop()
        return {"topic": topic["name"]}, topic["lines"]
