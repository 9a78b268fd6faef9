"""The plain reading of text: its words and sentences, by a language's word lists."""

import re
import tomllib
from functools import cache
from pathlib import Path

from byname.configs.phrasebook import Phrasebook

WORD = re.compile(r"\w+(?:['’-]\w+)*")


def words(text: str) -> list[str]:
    return WORD.findall(text.casefold().replace("’", "'"))


def first_name(name: str | None) -> str:
    """As `words` would give it, or empty where there is none."""
    return "".join(words(name or "")[:1])


@cache
def any_of(phrases: tuple[str, ...] | frozenset[str]) -> str:
    """A pattern for the longest of these phrases, as whole words."""
    return rf"(?:{'|'.join(map(re.escape, sorted(phrases, key=len, reverse=True)))})(?![\w'’-])"


class Language(Phrasebook):
    def __hash__(self) -> int:
        return id(self)  # each is loaded once, and keys the tables that are built from it

    def content_words(self, text: str) -> list[str]:
        bare = (word.removesuffix("'s") for word in words(text))
        return [w for w in bare if w not in self.function_words and w not in self.small_talk]

    def is_about_speaker(self, text: str) -> bool:
        return not self.first_person.isdisjoint(
            words(re.sub(f"(?i){any_of(self.not_about_me)}", "", text))
        )

    def abbreviates(self, text: str) -> bool:
        """Whether a full stop after this text would leave the sentence open, as in "Dr."."""
        last = text.rpartition(" ")[2]
        return last.lower() in self.abbreviations

    def stops_short(self, text: str) -> bool:
        """Whether it ends on a word that wants another, whatever mark a recogniser put there."""
        last = words(text)[-1:]
        unasked = not text.endswith("?") and not self.linking.isdisjoint(last)
        return unasked or not self.dangling.isdisjoint(last)

    def sentences(self, text: str) -> list[str]:
        """Also cuts before a question that follows a comma, as recognisers often write it."""
        question = rf",\s+(?=(?:and |so |but )?{any_of(self.askings)}[^,.?]*\?)"
        found: list[str] = []
        for piece in re.split(rf"(?i)(?<=[.?!])\s+|(?<=[。？！])|{question}", text):
            if found and found[-1].endswith(".") and self.abbreviates(found[-1][:-1]):
                found[-1] += f" {piece}"
            elif found and self._continues(found[-1], piece):
                found[-1] = f"{found[-1].rstrip('.')} {piece}"
            elif piece.strip():
                found.append(piece.strip())
        return found

    def told(self, sentence: str) -> str | None:
        """What the sentence states, without its lead-in. None for a question or a request."""
        sentence = re.sub(rf"(?i)^(?:{any_of(self.lead_ins)}\W*)+", "", sentence)
        sentence = sentence.replace("’", "'")
        if telling := re.match(rf"(?i){any_of(self.tellings)}\W*", sentence):
            rest = sentence[telling.end() :].rstrip("?")
            return None if sentence.endswith("?") and self._opens_by_asking(rest) else rest
        asking = sentence.endswith(("?", "？")) or self._opens_by_asking(sentence)
        return None if asking else sentence

    def asks_secrecy(self, text: str) -> bool:
        return bool(re.search(rf"\b{any_of(self.privacy.secrecy)}", " ".join(words(text))))

    def _continues(self, sentence: str, piece: str) -> bool:
        """A recogniser writes a full stop for a pause: "I live. in Boston.", "Her name is. Jo."."""
        if not sentence.endswith(".") or self.told(piece) is None:
            return False
        return self.stops_short(sentence) or piece.partition(" ")[0] in self.linking

    def _opens_by_asking(self, sentence: str) -> bool:
        return bool(re.match(f"(?i){any_of(self.askings)}", sentence))


@cache
def load_language(code: str) -> Language:
    talk, memory, senses = (
        tomllib.loads((Path(__file__).parent / "languages" / name).read_text(encoding="utf-8"))
        for name in (f"{code}.toml", f"{code}.memory.toml", f"{code}.senses.toml")
    )
    return Language.model_validate(talk | memory | senses)
