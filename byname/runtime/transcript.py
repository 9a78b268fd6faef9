"""Transcripts: one JSON object a line."""

import json
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path

from pydantic import BaseModel

from byname.errors import BynameError, first_line
from byname.memchunks.records import clean_name, clean_text
from byname.runtime.dates import parse_time

SUFFIXES = (".jsonl", ".ndjson", ".json", ".txt")
LONGEST_LINE = 65_536  # characters


@dataclass(frozen=True)
class Line:
    speaker: str | None
    text: str
    at: datetime


class _Fields(BaseModel):
    speaker: str | None
    text: str
    at: str | None = None


def read_transcript(path: Path, start: datetime | None = None) -> list[Line]:
    """In order of time, and moved to begin at `start`. A line with no time follows the last."""
    lines: list[Line] = []
    first = start or datetime.now().astimezone()
    try:
        with path.open(encoding="utf-8-sig") as file:
            for number, raw in enumerate(iter(partial(file.readline, LONGEST_LINE + 1), ""), 1):
                try:
                    if raw.strip() and (line := _parse(raw, lines[-1].at if lines else first)):
                        lines.append(line)
                except (ValueError, RecursionError, BynameError) as error:
                    raise BynameError(f"{path}, line {number}: {first_line(error)}") from error
    except UnicodeError as error:
        raise BynameError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    if not lines:
        raise BynameError(f"{path} has no turns in it.")
    lines.sort(key=lambda line: line.at)
    if start is None:
        return lines
    return [Line(line.speaker, line.text, start + (line.at - lines[0].at)) for line in lines]


def _parse(raw: str, previous: datetime) -> Line | None:
    if len(raw) > LONGEST_LINE:
        raise ValueError(f"a line can have at most {LONGEST_LINE} characters")
    try:
        found = json.loads(raw)
    except json.JSONDecodeError:
        found = None
    if not isinstance(found, dict):
        raise ValueError('expected one JSON object, such as {"speaker": "Ann", "text": "Hello"}')
    fields = _Fields.model_validate({key.strip().lower(): value for key, value in found.items()})
    if not fields.text.strip():
        return None
    speaker = clean_name(fields.speaker) if fields.speaker and fields.speaker.strip() else None
    return Line(speaker, clean_text(fields.text), parse_time(fields.at) if fields.at else previous)
