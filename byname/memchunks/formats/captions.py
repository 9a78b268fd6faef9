"""WebVTT and SRT. A speaker is a voice tag, `<v Ann>`, or a name and a colon that opens a line."""

import html
import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import groupby
from pathlib import Path

from byname.memchunks.formats.lines import Line, located, numbered
from byname.memchunks.records import LONGEST_TURN, clean_name, clean_text

SUFFIXES = (".vtt", ".srt")
PAUSE = timedelta(seconds=10)  # between two cues' starts, past which a sentence is not continued

_STAMP = r"(?:(\d{1,4}):)?([0-5]?\d):([0-5]\d)(?:[.,](\d{1,3}))?"
_TIMING = re.compile(rf"{_STAMP}\s*-->\s*{_STAMP}(?:\s.*)?")
_NOT_A_CUE = re.compile(r"(?i)(?:WEBVTT|NOTE|STYLE|REGION)\b")
_VOICE = re.compile(r"(?i)<v(?:\.[^\s<>]*)?\s+([^<>]+)>")
_LABEL = re.compile(r"\[?([^\W\d_][\w.,'’ -]{0,50}?)\]?(?: \([^()]{1,30}\))?(?::\s+|：)(?=\S)")
_NOT_A_NAME = re.compile(r"(?i)(?:note|warning|tip|important|update|edit|ps|chapter|step)\b.*")
_NUMBERED = re.compile(r"(?i)(?:speaker|spk|unknown)[ _]?\w{0,2}")  # another in every file
_MARKUP = re.compile(r"</?[a-zA-Z\d][^<>]*>|\{\\[^{}]*\}")
_SOUND = re.compile(r"\[[^\[\]]*\](?!:)|♪")
_ANOTHER = re.compile(r"\s*(?:-|>>)\s*")  # someone else speaks


def read_captions(path: Path, person: str | None) -> list[Line]:
    """Cues that a sentence runs across are one turn. The last cue is taken to be now."""
    zero, lines = datetime.now().astimezone(), list[Line]()
    last, label, shown = zero, None, ""
    for offset, rows in _cues(path):
        at, within = zero + offset, False  # a cue, whose later rows are the same speaker's
        for number, raw in rows:
            with located(path, f"line {number}"):
                for named, text, dashed in _parts(raw):
                    if text == shown and not (within or named) and _runs_on(lines, at - last):
                        continue  # rolling captions show each row again
                    joins = (within or _runs_on(lines, at - last)) and not dashed
                    joins, within, shown = joins and named in (None, label), True, text
                    label = label if joins else named
                    if joins and len(lines[-1].text) + len(text) < LONGEST_TURN:
                        lines[-1] = replace(lines[-1], text=clean_text(f"{lines[-1].text} {text}"))
                    else:
                        lines.append(
                            Line(_speaker(label, person), clean_text(text), at, timed=False)
                        )
        last = at
    return [replace(line, at=line.at - (last - zero)) for line in lines]


def _speaker(label: str | None, person: str | None) -> str | None:
    name = label or person
    if not name or _NUMBERED.fullmatch(name):
        return None
    return clean_name(name.title() if label and label.isupper() else name)


def _cues(path: Path) -> Iterator[tuple[timedelta, list[tuple[int, str]]]]:
    for _, group in groupby(numbered(path), lambda row: row[1] == "\n"):
        rows = [(number, raw.strip()) for number, raw in group if raw.strip()]
        timings = [n for n, (_, raw) in enumerate(rows) if "-->" in raw]
        if not rows or (_NOT_A_CUE.match(rows[0][1]) and not timings):
            continue
        for this, following in zip(
            timings or [min(len(rows) - 1, 1)], [*timings[1:], None], strict=True
        ):
            with located(path, f"line {rows[this][0]}"):
                if not (timing := _TIMING.fullmatch(rows[this][1])):
                    raise ValueError(
                        "expected a cue's times, such as 00:00:01.000 --> 00:00:04.000"
                    )
            hours, minutes, seconds, fraction = (part or "0" for part in timing.groups()[:4])
            offset = 3600 * int(hours) + 60 * int(minutes) + float(f"{seconds}.{fraction}")
            said = rows[this + 1 : following]
            if following and said and said[-1][1].isdigit():  # the next cue's number
                said.pop()
            yield timedelta(seconds=offset), said


def _parts(raw: str) -> Iterator[tuple[str | None, str, bool]]:
    """Each stretch of a row: its speaker if named, its words, and whether a dash opens it."""
    pieces = [None, *_VOICE.split(raw)]
    for voice, marked in zip(pieces[::2], pieces[1::2], strict=True):
        text = _SOUND.sub("", html.unescape(_MARKUP.sub("", marked or "")))
        dash = _ANOTHER.match(text)
        text = text[dash.end() if dash else 0 :].strip()
        speaker = voice and html.unescape(voice)
        if (label := _LABEL.match(text)) and not voice and _is_name(label[1]):
            speaker, text = label[1], text[label.end() :]
        if text:
            yield speaker, text, bool(dash)


def _is_name(label: str) -> bool:
    """ "Anna van der Berg" and "john.smith", and not "Here is the thing" or "Note"."""
    parts = label.split()
    capitals = len(parts) <= 5 and not (parts[0][0].islower() or parts[-1][0].islower())
    handle = len(parts) == 1 and any(mark in label for mark in "._")
    return (capitals or handle) and not _NOT_A_NAME.fullmatch(label)


def _runs_on(lines: list[Line], gap: timedelta) -> bool:
    ends = (".", "?", "!", "。", "？", "！")
    return bool(lines) and gap < PAUSE and not lines[-1].text.rstrip("\"'”’").endswith(ends)
