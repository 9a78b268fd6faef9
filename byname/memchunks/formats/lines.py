"""What every format is read into, and how its faults are reported."""

import hashlib
from collections import Counter
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from pathlib import Path

from byname.errors import BynameError, first_line

LONGEST_RAW_LINE = 64 * 2**20  # characters


@dataclass(frozen=True, slots=True)
class Line:
    speaker: str | None
    text: str
    at: datetime
    label: str | None = field(default=None, compare=False)
    episode: str | None = field(default=None, compare=False)
    reply: str = ""
    timed: bool = field(default=True, compare=False)  # or `at` is only when the file was read
    key: str = field(default="", compare=False)  # the same whenever this line is read


def numbered(path: Path) -> Generator[tuple[int, str]]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            for number, raw in enumerate(iter(partial(file.readline, LONGEST_RAW_LINE + 1), ""), 1):
                if len(raw) > LONGEST_RAW_LINE:
                    raise BynameError(f"{path}, line {number}: over {LONGEST_RAW_LINE >> 20} MB.")
                yield number, raw
    except UnicodeError as error:
        raise BynameError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except OSError as error:
        raise BynameError(f"Cannot read {path}: {first_line(error)}.") from error


@contextmanager
def located(path: Path, place: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, OverflowError, OSError, BynameError) as error:
        raise BynameError(f"{path}, {place}: {first_line(error)}") from error


def fingerprinted(lines: Iterable[Line], start: datetime | None) -> Iterator[Line]:
    """A line is known by its time or, having none, by all that comes before it in its file."""
    key, seen = "", Counter[str]()
    for line in lines:
        when = line.at.timestamp() if line.timed else key
        same = repr(((line.speaker or "").casefold(), line.text, line.label, when))
        same = hashlib.sha256(f"{same}{start and start.timestamp()}".encode()).hexdigest()[:20]
        key = f"{same}-{seen[same]}" if seen[same] else same
        seen[same] += 1
        yield replace(line, key=key)
