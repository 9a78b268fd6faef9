"""The two MemChunks: who is speaking, and what was found for this turn."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from byname.configs.language import Language, any_of, load_language
from byname.configs.settings import Rules
from byname.memchunks.records import Audience, Fact, Person, narrowest
from byname.memchunks.tokens import count_tokens, fitting


@dataclass(frozen=True)
class Chunk:
    text: str
    audience: Audience = Audience.HOUSEHOLD


def level1(rules: Rules, speaker: Person, newest_first: Sequence[Fact]) -> Chunk:
    """The speaker's profile, oldest fact first, so a new one leaves the cache's start alone."""
    language = load_language(rules.language)
    greeting = language.prompts.known if speaker.name else language.prompts.stranger
    head = greeting.format(agent=rules.name, name=speaker.name)
    lines = (_addressed(fact.text, language) for fact in newest_first)
    kept = fitting(lines, rules.budgets.level1 - count_tokens(head))
    audience = narrowest(*(fact.audience for fact in newest_first[: len(kept)]))
    return Chunk(" ".join([head, *reversed(kept)]), audience)


def level2(
    rules: Rules,
    speaker: Person,
    at: datetime,
    best_first: Sequence[Fact],
    known: Mapping[str, Person],
) -> Chunk:
    """The clock and the facts found: the speaker's own addressed to them, others' quoted."""
    language = load_language(rules.language)
    prompts = language.prompts
    clock = prompts.clock.format(at=at)
    lines = (
        _addressed(fact.text, language)
        if fact.owner == speaker.id
        else prompts.quoted.format(name=known[fact.owner].name, text=fact.text)
        for fact in best_first
    )
    kept = fitting(lines, rules.budgets.level2 - count_tokens(f"{clock} {prompts.remembered}"))
    text = f"{clock}\n{prompts.remembered} {' '.join(kept)}" if kept else clock
    return Chunk(text, narrowest(*(fact.audience for fact in best_first[: len(kept)])))


def _addressed(text: str, language: Language) -> str:
    """ "I live in Leeds" as "You live in Leeds", which a small model has only to repeat."""
    swaps = language.second_person
    pronoun = rf"(?a)(?<![\w'’-]){any_of(tuple(swaps))}"
    turned = re.sub(pronoun, lambda found: swaps[found[0].lower()], text, flags=re.IGNORECASE)
    return turned[:1].upper() + turned[1:]
