"""Finds the name in "my name is Ann"."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import pairwise, takewhile

from byname.configs.language import Language, any_of, first_name, words
from byname.memchunks.records import LONGEST_NAME

NAME = re.compile(r"[^\W\d_]+(?:(?:['-]|\.? )[^\W\d_]+){0,4}")


@dataclass(frozen=True)
class Introduction:
    name: str
    rest: str  # of the sentence


def introduced_name(text: str, language: Language) -> str | None:
    for sentence, following in pairwise([*language.sentences(text), ""]):
        if found := introduction(sentence, language):
            # A recogniser writes a full stop for a pause: "My name is John. Doe."
            surname = following.rstrip(".")
            goes_on = surname.isalpha() and surname.istitle() and language.content_words(surname)
            half = " " not in found.name and sentence.endswith(f"{found.name}.")
            return f"{found.name} {surname}"[:LONGEST_NAME] if half and goes_on else found.name
    return None


def introduction(sentence: str, language: Language) -> Introduction | None:
    forms = language.introductions
    sentence = sentence.replace("’", "'")
    openings = (
        rf"(?i)\b(?:(?P<sure>{any_of(forms.sure)})|(?P<possible>{any_of(forms.possible)})),? "
    )
    for opening in re.finditer(openings, sentence):
        before, after = sentence[: opening.start()], sentence[opening.end() :]
        lead = words(before)
        # "It's Leeds" answers a question, where "Hello, it's Ann" names the speaker.
        needs_greeting = (opening["possible"] or "").lower() in forms.after_greeting
        ungreeted = needs_greeting and forms.greetings.isdisjoint(lead)
        if ungreeted or not forms.reporting.isdisjoint(lead[-1:]):
            continue
        if name := _name(after, language, sure=bool(opening["sure"])):
            cased = name.title() if name.islower() or name.isupper() else name
            # The word or two before a name is a greeting, however it was heard.
            rest = (before if len(lead) > 2 else "") + after[len(name) :].lstrip(" ,;.")
            return Introduction(cased, rest)
    return None


def same_name(one: str, other: str) -> bool:
    return first_name(one) == first_name(other)


def sound_alike(one: str, other: str) -> bool:
    """Whether two names may be one, as a recogniser spells it twice: Ann and Anne."""
    return SequenceMatcher(None, first_name(one), first_name(other)).ratio() >= 0.7


def _name(text: str, language: Language, *, sure: bool) -> str | None:
    """The name that the text opens with, if the clause holds nothing else."""
    forms = language.introductions
    clause = re.split(r"[,;:?!]", text)[0].rstrip(".").split()
    parts = list(takewhile(lambda part: part.lower() not in forms.after_name, clause))
    if sure and parts and parts[0][0].isupper():
        parts = list(takewhile(lambda part: part[0].isupper(), parts))
    name = " ".join(parts)
    if len(name) > LONGEST_NAME or not NAME.fullmatch(name) or name.endswith("'s") or "'s " in name:
        return None
    capitals = all(part[0].isupper() for part in parts) and not text.isupper()
    if sure and capitals:
        return name
    forbidden = forms.not_names | language.small_talk
    ordinary = not forbidden.isdisjoint(words(name)) or not (
        capitals or language.content_words(name)
    )
    return name if (sure or capitals) and not ordinary else None
