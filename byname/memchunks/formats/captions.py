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
_NAMED = re.compile(r"([^\W\d_][\w.'’-]*(?: [\w.'’-]+){0,2})(?::\s+|：)(?=\S)")
_MARKUP = re.compile(r"</?[a-zA-Z\d][^<>]*>|\{\\[^{}]*\}")
_SOUND = re.compile(r"\[[^\[\]]*\]|♪")
_ANOTHER = re.compile(r"\s*(?:-|>>)\s*")  # someone else speaks


def read_captions(path: Path, person: str | None) -> list[Line]:
    """Cues that a sentence runs across are one turn. The last cue is taken to be now."""
    zero, lines = datetime.now().astimezone(), list[Line]()
    last = zero
    for offset, rows in _cues(path):
        at = zero + offset
        within = False  # a cue, whose later rows are the same speaker's
        for number, raw in rows:
            with located(path, f"line {number}"):
                for speaker, text, new in _parts(raw):
                    before = lines[-1] if lines else None
                    same = before and not new and speaker in (None, before.speaker)
                    joins, within = within or _runs_on(before, at - last), True
                    if same and before and joins:
                        speaker = before.speaker
                        if len(before.text) + len(text) < LONGEST_TURN:
                            lines[-1] = replace(before, text=f"{before.text} {clean_text(text)}")
                            continue
                    name = speaker or (person and clean_name(person))
                    lines.append(Line(name, clean_text(text), at, timed=False))
        last = at
    return [replace(line, at=line.at - (last - zero)) for line in lines]


def _cues(path: Path) -> Iterator[tuple[timedelta, list[tuple[int, str]]]]:
    stripped = ((number, raw.strip()) for number, raw in numbered(path))
    for filled, group in groupby(stripped, lambda row: bool(row[1])):
        rows = list(group)
        timings = [n for n, (_, raw) in enumerate(rows) if "-->" in raw]
        if not filled or (_NOT_A_CUE.match(rows[0][1]) and not timings):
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
        named = None if voice else _NAMED.match(text)
        if named and not any(word[0].islower() for word in named[1].split()):
            speaker, text = named[1], text[named.end() :]
        if text:
            cased = speaker and clean_name(speaker.title() if speaker.isupper() else speaker)
            yield cased, text, bool(dash)


def _runs_on(line: Line | None, gap: timedelta) -> bool:
    ends = (".", "?", "!", "。", "？", "！")
    return line is not None and gap < PAUSE and not line.text.rstrip("\"'”’").endswith(ends)
