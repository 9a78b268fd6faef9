"""Finds the session recordings that hold something, without knowing what their messages mean."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

import msgpack

from byname.configs.language import Language
from byname.memchunks.terms import terms

FOLDER = "recordings"
LARGEST_ENTRY = 16 * 2**20  # bytes


def holding(
    folder: Path, ids: Collection[str], sayings: Iterable[frozenset[str]], language: Language
) -> list[Path]:
    """Those with one of these ids, or with all the terms of one of these sayings in one text."""
    by_term = defaultdict(list)
    for saying in sayings:
        by_term[max(saying, key=len)].append(saying)

    def gives_away(text: str) -> bool:
        found = set(terms(text, language))
        return text in ids or any(one <= found for t in found for one in by_term.get(t, ()))

    paths = sorted(path for path in (folder / FOLDER).glob("*") if path.is_file())
    return [path for path in paths if any(map(gives_away, _texts(path)))]


def _texts(path: Path) -> set[str]:
    found: set[str] = set()
    with path.open("rb") as file:
        try:
            for entry in msgpack.Unpacker(file, max_buffer_size=LARGEST_ENTRY):
                if isinstance(entry, list) and entry[:1] == ["event"] and len(entry) == 5:
                    event, actions = entry[3:]
                    found.update(_strings([fields for _, fields in (event, *actions)]))
        except (ValueError, TypeError, msgpack.UnpackException):
            found.add(path.read_bytes().decode(errors="ignore"))  # damaged, so take it as text
    return found


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _strings(part)
