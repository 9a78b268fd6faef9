"""A session's news on the terminal."""

import json
import sys

from byname.processes import messages as m
from byname.runtime.news import describe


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
            if not isinstance(news, m.Caption | m.Overheard | m.Saying):
                print(json.dumps(describe(news)), flush=True)
        elif line := self._line(news):
            print("".join(filter(str.isprintable, line)), flush=True)

    def heading(self, text: str) -> None:
        print(json.dumps({"type": "heading", "text": text}) if self._as_json else f"\n{text}")

    def _line(self, news: m.News) -> str | None:
        match news:
            case m.TurnEnded(speaker=speaker, text=text) if self._turns:
                return f"{speaker.person.name or 'Unknown'}{'' if speaker.sure else '?'}: {text}"
            case m.ReplyEnded(text=text, interrupted=interrupted) if text:
                return f"{self._agent}: {text}{' (interrupted)' * interrupted}"
        return None
