"""The two MemChunks: who is speaking, and what was found for this turn."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from byname.configs.language import load_language
from byname.configs.settings import Rules
from byname.memchunks.records import Audience, Person, narrowest
from byname.memchunks.tokens import count_tokens, fitting
from byname.memchunks.wording import Line


@dataclass(frozen=True)
class Chunk:
    text: str
    audience: Audience = Audience.HOUSEHOLD
    sources: tuple[str, ...] = ()  # turns

    def leaning_on(self, other: "Chunk") -> "Chunk":
        sources = tuple(dict.fromkeys((*self.sources, *other.sources)))
        return Chunk(self.text, narrowest(self.audience, other.audience), sources)


def level1(rules: Rules, speaker: Person, best_first: Sequence[Line]) -> Chunk:
    """What matters most comes first and changes least, which leaves the cache's start alone."""
    prompts = load_language(rules.language).prompts
    greeting = prompts.known if speaker.name else prompts.stranger
    head = greeting.format(agent=rules.name, name=speaker.name)
    kept = fitting((line.text for line in best_first), rules.budgets.level1 - count_tokens(head))
    return chunk_of(" ".join([head, *kept]), best_first[: len(kept)])


def level2(rules: Rules, at: datetime, best_first: Sequence[Line]) -> Chunk:
    prompts = load_language(rules.language).prompts
    clock = prompts.clock.format(at=at)
    room = rules.budgets.level2 - count_tokens(f"{clock} {prompts.remembered}")
    kept = fitting((line.text for line in best_first), room)
    text = f"{clock}\n{prompts.remembered} {' '.join(kept)}" if kept else clock
    return chunk_of(text, best_first[: len(kept)])


def chunk_of(text: str, lines: Sequence[Line]) -> Chunk:
    sources = dict.fromkeys(source for line in lines for source in line.sources)
    return Chunk(text, narrowest(*(line.audience for line in lines)), tuple(sources))
