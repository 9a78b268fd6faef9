"""Tables of labelled clips, as spreadsheets save them."""

import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from byname.errors import BynameError, first_line
from byname.memchunks.formats.lines import located, numbered
from byname.memchunks.formats.media import read_audio
from byname.models.arrays import RATE, SILENCE, Audio
from byname.models.tone import Tone

LONGEST = 30 * RATE


@dataclass(frozen=True)
class Clip:
    path: Path
    speaker: str
    tone: Tone | None

    def audio(self) -> Audio:
        """Its first half minute."""
        parts, samples = [SILENCE], 0
        for part in read_audio(self.path):
            parts.append(part)
            if (samples := samples + len(part)) >= LONGEST:
                break
        return np.concatenate(parts)


def read_clips(table: Path, *, labelled: bool) -> list[Clip]:
    """The columns are `path`, from the table's folder, `speaker` and, if labelled, `emotion`."""
    lines = [(number, raw) for number, raw in numbered(table) if raw.strip(" \t\r\n,;")]
    delimiter = max(",\t;", key=lines[0][1].count) if lines else ","
    try:
        header, *rows = [*csv.reader((raw for _, raw in lines), delimiter=delimiter)] or [[]]
    except csv.Error as error:
        raise BynameError(f"Cannot read {table}: {first_line(error)}.") from error
    names, needed = [name.strip().lower() for name in header], ["path", "speaker", "emotion"]
    needed = needed[: 2 + labelled]
    if not rows or not set(needed) <= set(names):
        raise BynameError(f"{table} needs rows under the columns {', '.join(needed)}.")
    found = []
    for (number, _), row in zip(lines[1:], rows, strict=False):
        cells = dict(zip(names, map(str.strip, row), strict=False))
        with located(table, f"line {number}"):
            if empty := next((name for name in needed if not cells.get(name)), None):
                raise ValueError(f"it has no {empty}")
            if labelled and cells["emotion"].lower() not in list(Tone):
                raise ValueError(f"{cells['emotion']!r} is none of {', '.join(Tone)}")
            if not (path := table.parent / cells["path"]).is_file():
                raise ValueError(f"there is no file {path}")
        tone = Tone(cells["emotion"].lower()) if labelled else None
        found.append(Clip(path, cells["speaker"].casefold(), tone))
    return found
