"""Reads a file of talk: a transcript, OpenAI-style messages or captions."""

import json
import textwrap
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, Field

from byname.errors import BynameError, first_line
from byname.memchunks.formats import captions
from byname.memchunks.formats.dates import parse_time
from byname.memchunks.formats.lines import Line, fingerprinted, located, numbered
from byname.memchunks.records import LONGEST_TURN, clean_name, clean_text

SUFFIXES = (".jsonl", ".ndjson", ".json", ".txt", *captions.SUFFIXES)
LONGEST_LINE = 65_536  # characters, for one turn
LARGEST_DOCUMENT = 64 * 2**20  # bytes, for JSON that is not one object a line
LONGEST_ID = 200
NEXT = timedelta(milliseconds=1)  # keeps lines with no time in their order


Time = Annotated[
    str | float | None,
    Field(validation_alias=AliasChoices("at", "timestamp", "time", "date", "created_at")),
]


class _Turn(BaseModel):
    speaker: str | None
    text: str
    at: Time = None
    id: str | int | None = None
    episode: str | int | None = None


class _Part(BaseModel):
    text: str = ""


class _Message(BaseModel):
    role: str
    content: str | list[_Part] | None = None
    name: str | None = None
    at: Time = None
    id: str | int | None = None


def read_transcript(
    path: Path, start: datetime | None = None, person: str | None = None
) -> list[Line]:
    """In order of time, and moved to begin at `start`. `person` says what names no speaker."""
    if path.suffix.lower() in captions.SUFFIXES:
        lines = captions.read_captions(path, person)
    else:
        collected = _Collected(person)
        for place, found in _objects(path):
            with located(path, place):
                collected.add(found, place)
        lines = collected.lines
    if not lines:
        raise BynameError(f"{path} has no turns in it.")
    lines = sorted(fingerprinted(lines, start), key=lambda line: line.at)
    if start is None:
        return lines
    return [replace(line, at=start + (line.at - lines[0].at)) for line in lines]


def _objects(path: Path) -> Iterator[tuple[str, Any]]:
    """Each JSON object, with where it is."""
    first = True
    for number, raw in numbered(path):
        if not raw.strip():
            continue
        try:
            found = json.loads(raw)
        except (ValueError, RecursionError):
            found = None
        opens = raw.strip() == "{" or (raw.lstrip()[0] == "[" and not isinstance(found, dict))
        if first and (opens or (found is None and raw.rstrip().endswith("["))):
            yield from _document(path)
            return
        with located(path, f"line {number}"):
            if len(raw) > LONGEST_LINE and not (isinstance(found, dict) and "messages" in found):
                raise ValueError(f"a line can have at most {LONGEST_LINE} characters")
        first = False
        yield f"line {number}", found


def _document(path: Path) -> Iterator[tuple[str, Any]]:
    if path.stat().st_size > LARGEST_DOCUMENT:
        raise BynameError(f"{path} is over {LARGEST_DOCUMENT >> 20} MB. Write one object a line.")
    try:
        found = json.loads("".join(raw for _, raw in numbered(path)))
    except (ValueError, RecursionError) as error:
        reason = getattr(error, "msg", None) or first_line(error)
        raise BynameError(f"{path}, line {getattr(error, 'lineno', 1)}: {reason}") from error
    for number, one in enumerate(found if isinstance(found, list) else [found], 1):
        yield f"item {number}", one


class _Collected:
    def __init__(self, person: str | None) -> None:
        self.lines: list[Line] = []
        self._person = person and clean_name(person)
        self._now = datetime.now().astimezone()
        self._answerable = False

    def add(self, found: Any, place: str) -> None:
        fields = _fields(found)
        if isinstance(messages := fields.get("messages"), list):
            self._answerable = False
            for message in messages:
                self._add_message(_Message.model_validate(_fields(message)), place)
        elif "role" in fields and "speaker" not in fields:
            self._add_message(_Message.model_validate(fields), None)
        elif (turn := _Turn.model_validate(fields)).text.strip():
            self._append(turn.speaker, turn.text, turn.at, turn.id, turn.episode)

    def _add_message(self, message: _Message, dialog: str | None) -> None:
        """The assistant's words are replies, and never evidence. Other roles are left out."""
        parts = message.content or ""
        text = parts if isinstance(parts, str) else " ".join(part.text for part in parts)
        role, at = message.role.strip().lower(), message.at
        if role == "assistant" and self._answerable and text.strip():
            reply = clean_text(f"{self.lines[-1].reply} {text}", longest=LARGEST_DOCUMENT)
            self.lines[-1] = replace(self.lines[-1], reply=reply)
        elif role == "user":
            for piece in textwrap.wrap(text, LONGEST_TURN):
                self._append(message.name or self._person, piece, at, message.id, dialog)
                self._answerable = True

    def _append(self, speaker: str | None, text: str, at: Time, *ids: str | int | None) -> None:
        name = clean_name(speaker) if speaker and speaker.strip() else None
        if isinstance(at, float):  # since 1970, in seconds or in milliseconds
            at = (
                datetime.fromtimestamp(at / 1000 if at > 1e11 else at, UTC).astimezone().isoformat()
            )
        given = parse_time(at) if at and at.strip() else None
        time = given or (self.lines[-1].at + NEXT if self.lines else self._now)
        label, episode = (
            None if one in (None, "") else clean_text(str(one), "An id", LONGEST_ID) for one in ids
        )
        self.lines.append(Line(name, clean_text(text), time, label, episode, timed=bool(given)))


def _fields(found: Any) -> dict[str, Any]:
    if not isinstance(found, dict):
        raise ValueError('expected one JSON object, such as {"speaker": "Ann", "text": "Hello"}')
    return {key.strip().lower(): value for key, value in found.items()}
