"""The reader's examples, in the format that `examples/README.md` defines."""

import re
from dataclasses import dataclass
from pathlib import Path

from byname.errors import BynameError, first_line
from byname.models.reader import LABELS, Act, Reading, Span

EXAMPLES = Path(__file__).parent / "examples"

_SPAN = re.compile(r"\[(?P<text>[^\]]+)\]\((?P<minus>-?)(?P<label>\w+)(?:>(?P<head>[^)]+))?\)")


@dataclass(frozen=True)
class Example:
    reading: Reading
    whole: bool = True  # or only its audience is labelled


def read_examples(*paths: Path) -> list[Example]:
    found = []
    for path in paths:
        for number, line in enumerate(path.read_text(encoding="utf-8-sig").splitlines(), 1):
            try:
                found += [parse(line.strip())] if line.strip() else []
            except ValueError as error:
                raise BynameError(f"{path}, line {number}: {first_line(error)}") from error
    return found


def parse(line: str) -> Example:
    act, audience, marked = line.split("|")
    if audience not in ("open", "private"):
        raise ValueError(f"{audience!r} is neither open nor private")
    marks = list(_SPAN.finditer(marked))
    spans = []
    for mark in marks:
        if mark["label"] not in LABELS:
            raise ValueError(f"{mark['label']!r} is not a label")
        start = len(_plain(marked[: mark.start()]))
        spans.append(
            Span(mark["text"], start, mark["label"], _head(mark, marks), not mark["minus"])
        )
    known = Act.TELL if act == "?" else Act(act)
    return Example(Reading(_plain(marked), known, audience == "private", tuple(spans)), act != "?")


def _plain(marked: str) -> str:
    return _SPAN.sub(r"\g<text>", marked)


def _head(mark: re.Match[str], marks: list[re.Match[str]]) -> int | None:
    if not mark["head"]:
        return None
    for index, other in enumerate(marks):
        if other is not mark and _words(mark["head"]) <= _words(other["text"]):
            return index
    raise ValueError(f"no span has the word {mark['head']!r}")


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))
