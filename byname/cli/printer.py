"""What the commands print: a session's news, turns and JSON."""

import json
import sys
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from byname.memchunks.records import Observation
from byname.models.tone import Tone
from byname.processes import messages as m
from byname.runtime.news import describe


def print_line(line: str) -> None:
    """People's words cannot steer the terminal."""
    print("".join(filter(str.isprintable, line)), flush=True)


def print_turn(at: datetime, speaker: str | None, text: str, key: str) -> None:
    print_line(f"{at:%Y-%m-%d %H:%M}  {speaker or 'Unknown'}: {text}  [{key}]")


def print_json(record: object) -> None:
    print(json.dumps(record, default=_plain), flush=True)


def aside(tone: str | None, sounds: Sequence[str] | None) -> str:
    """What a transcript would lose, if there is anything to remark."""
    notes = [*([tone] if tone and tone != Tone.NEUTRAL else []), *(sounds or ())]
    return f" ({', '.join(notes)})" if notes else ""


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def _plain(value: object) -> Any:
    return value.isoformat() if isinstance(value, datetime) else vars(value)


class Printer:
    def __init__(self, agent: str, *, as_json: bool = False, turns: bool = True) -> None:
        self._agent = agent
        self._as_json = as_json
        self._turns = turns
        self.troubled = False

    def __call__(self, news: m.News) -> None:
        if isinstance(news, m.Notice):
            self.troubled = True
            print(f"byname: {news.text}", file=sys.stderr)
        if self._as_json:
            if not isinstance(news, m.Caption | m.InView | m.Overheard | m.Saying):
                print(json.dumps(describe(news)), flush=True)
        elif line := self._line(news):
            print_line(line)

    def heading(self, text: str) -> None:
        print(json.dumps({"type": "heading", "text": text}) if self._as_json else f"\n{text}")

    def _line(self, news: m.News) -> str | None:
        match news:
            case m.TurnEnded(speaker=speaker, text=text) if self._turns:
                heard = news.observation or Observation()
                who = f"{speaker.person.name or 'Unknown'}{'' if speaker.sure else '?'}"
                return f"{who}: {text}{aside(heard.tone, heard.sounds)}"
            case m.ReplyEnded(text=text, interrupted=interrupted) if text:
                return f"{self._agent}: {text}{' (interrupted)' * interrupted}"
        return None
