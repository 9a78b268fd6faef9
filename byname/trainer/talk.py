"""What households say, in the format that `talk/README.md` defines."""

import re
import tomllib
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, ValidationError

from byname.configs.settings import Section
from byname.errors import BynameError, first_line

TALK = Path(__file__).parent / "talk"
HELD_BACK = 12  # one entry in this many
FEWEST_NAMES = 16

_BLANK = r"\{(?:value|detail|who|agent|name|topic|tone|sound|at\.day|at:[%\w :]+)\}"
_STRAY = re.compile(r"\{[^}]*\}?|\}")

Some = Annotated[tuple[str, ...], Field(min_length=1)]
Values = Annotated[tuple[str, ...], Field(min_length=2)]


class Topic(Section):
    values: Values
    tell: Some
    noted: str
    ask: Some
    answer: str
    unknown: str
    near: tuple[str, str]
    tell_of: Some
    ask_of: Some
    answer_of: str
    unknown_of: str


class Fact(Section):
    tell: Some
    ask: str
    answer: str
    answer_of: str | None = None
    unknown: str


class Link(Section):
    tell: str
    phrase: str
    ask: str
    answer: str


class Thing(Section):
    values: Some
    details: Some
    tell: str
    ask: str
    answer: str
    tell_more: str
    ask_it: str
    ask_through: str
    query: str
    answer_more: str
    unknown_more: str


class Advice(Section):
    values: Some
    tell: Some
    ask: Some
    mindful: str
    plain: str


class Habit(Section):
    did: Some
    ask: Some


class Talk(Section):
    names: tuple[str, ...] = ()
    openings: tuple[tuple[str, str], ...] = ()
    closings: tuple[tuple[str, str], ...] = ()
    strangers: tuple[tuple[str, str], ...] = ()
    chats: tuple[Values, ...] = ()
    inquiries: tuple[str, ...] = ()
    topic: tuple[Topic, ...] = ()
    fact: tuple[Fact, ...] = ()
    link: tuple[Link, ...] = ()
    thing: tuple[Thing, ...] = ()
    advice: tuple[Advice, ...] = ()
    habit: tuple[Habit, ...] = ()

    @property
    def is_enough(self) -> bool:
        return len(set(self.names)) >= FEWEST_NAMES and bool(self.topic and self.chats)

    def split(self) -> tuple["Talk", "Talk"]:
        """To train on, and to hold back. An entry stays on its side when others are added."""
        sides: list[dict[str, list[Any]]] = [{}, {}]
        for table, entries in self:
            for entry in entries:
                held = not zlib.crc32(repr(entry).encode()) % HELD_BACK
                sides[held].setdefault(table, []).append(entry)
        return Talk.model_validate(sides[0]), Talk.model_validate(sides[1])


def _texts(found: Any) -> Iterator[str]:
    """Each string within it, less its blanks."""
    if isinstance(found, str):
        yield re.sub(_BLANK, "", found)
    else:
        for part in found.values() if isinstance(found, dict) else found:
            yield from _texts(part)


def read_talk(*paths: Path) -> Talk:
    tables: dict[str, list[Any]] = {}
    for path in paths:
        try:
            found = tomllib.loads(path.read_text(encoding="utf-8-sig"))
            one = Talk.model_validate(found)
        except (OSError, UnicodeError, tomllib.TOMLDecodeError, ValidationError) as error:
            raise BynameError(f"Cannot read {path} as talk: {first_line(error)}") from error
        if stray := next(filter(None, map(_STRAY.search, _texts(found))), None):
            raise BynameError(f"Cannot read {path} as talk: {stray[0]} is not one of its blanks.")
        for table, entries in one:
            tables.setdefault(table, []).extend(entries)
    return Talk.model_validate(tables)
