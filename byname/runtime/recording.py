"""Session recordings: a msgpack stream of the media, and of each event with what was decided.

`docs/replay.md` gives the format.
"""

import logging
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path
from queue import SimpleQueue
from typing import Any, get_args

import msgpack
import numpy as np
from pydantic import TypeAdapter

from byname.errors import BynameError, first_line
from byname.memchunks.recordings import FOLDER, LARGEST_ENTRY
from byname.models.arrays import Audio, Image
from byname.processes.messages import Action, Event, Played, Setup, Sound
from byname.processes.retrieval.sight import Frame
from byname.runtime.audio import from_pcm, to_pcm

log = logging.getLogger(__name__)

MAGIC = msgpack.packb("byname-session")
VERSION = 2
RELEASE = version("byname")
FLUSH_EVERY = 0.5  # seconds; the most that a crash loses

_EVENTS = {kind.__name__: kind for kind in get_args(Event)}
_ACTIONS = {kind.__name__: kind for kind in get_args(Action)}


@dataclass(frozen=True)
class Media:
    at: float
    source: str | None  # None for what the agent played
    audio: Audio


@dataclass(frozen=True)
class Picture:
    at: float
    source: str
    jpeg: bytes

    def image(self) -> Image:
        import cv2

        if (pixels := cv2.imdecode(np.frombuffer(self.jpeg, np.uint8), cv2.IMREAD_COLOR)) is None:
            raise BynameError(f"The recording's picture at {self.at:.1f} s is damaged.")
        return np.asarray(pixels, np.uint8)


@dataclass(frozen=True)
class Decision:
    at: float
    number: int
    event: Event
    actions: list[Action]


Entry = Media | Picture | Decision


def new_recording(folder: Path) -> Path:
    (folder / FOLDER).mkdir(0o700, exist_ok=True)
    return folder / FOLDER / f"{datetime.now().astimezone():%Y-%m-%d_%H-%M-%S_%f}.byname"


class Recorder:
    """Packs on the caller's thread and writes on its own, so a slow disk cannot stall the audio."""

    def __init__(self, path: Path, setup: Setup) -> None:
        self._file = os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb", 0)
        self._path = path
        self._writer = ThreadPoolExecutor(1)
        self._unwritten = bytearray(
            MAGIC + msgpack.packb({"version": VERSION, "release": RELEASE, "setup": _dump(setup)})
        )
        self._flushed = 0.0
        self._count = 0
        self._pictures: SimpleQueue[list[Any]] = SimpleQueue()

    def heard(self, now: float, source: str, audio: Audio) -> None:
        self._add(now, ["heard", now, source, to_pcm(audio)])

    def seeing(self, now: float, source: str, frame: Frame) -> Frame:
        """The same frame, which is recorded if it is looked at. That happens in another thread."""
        import cv2

        def recorded() -> Image:
            image = frame()
            self._pictures.put(["seen", now, source, cv2.imencode(".jpg", image)[1].tobytes()])
            return image

        return recorded

    def played(self, now: float, audio: Audio) -> None:
        self._add(now, ["played", now, to_pcm(audio)])

    def decided(self, now: float, event: Event, actions: Sequence[Action]) -> None:
        self._count += 1
        self._add(now, ["event", now, self._count, _tagged(event), list(map(_tagged, actions))])
        if not isinstance(event, Sound | Played):  # so that forgetting finds these words on disk
            self._flush(now)

    def discard(self) -> None:
        """It holds something that has been forgotten."""
        self._path.unlink(missing_ok=True)

    def close(self) -> None:
        self._add(float("inf"), ["end"])
        self._writer.submit(self._file.close)
        self._writer.shutdown()

    def _add(self, now: float, entry: list[Any]) -> None:
        while not self._pictures.empty():
            self._unwritten += msgpack.packb(self._pictures.get())
        self._unwritten += msgpack.packb(entry)
        if now - self._flushed >= FLUSH_EVERY:
            self._flush(now)

    def _flush(self, now: float) -> None:
        self._writer.submit(self._write, self._unwritten)
        self._unwritten, self._flushed = bytearray(), now

    def _write(self, data: bytearray) -> None:
        try:
            if not self._file.closed:
                if not os.fstat(self._file.fileno()).st_nlink:
                    raise OSError("its file has been erased")
                self._file.write(data)
        except OSError as error:
            log.warning("Recording has stopped: %s.", first_line(error))
            self._file.close()


class Recording:
    def __init__(self, path: Path) -> None:
        self.path = path
        header = next(self._unpack(), None)
        if not isinstance(header, dict):
            raise BynameError(f"{path} is damaged: it has no header.")
        if header.get("version") not in range(1, VERSION + 1):
            raise BynameError(f"{path} is from a newer Byname. Upgrade to replay it.")
        self.release = str(header.get("release", "0.1.0"))[:20]
        try:
            self.setup: Setup = _adapter(Setup).validate_python(header.get("setup"))
        except ValueError as error:
            raise BynameError(f"{path} is damaged: {first_line(error)}") from error

    @staticmethod
    def is_at(path: Path) -> bool:
        with path.open("rb") as file:
            return bool(file.read(len(MAGIC)) == MAGIC)

    def __iter__(self) -> Iterator[Entry]:
        entries = self._unpack()
        next(entries)
        for entry in entries:
            if entry == ["end"]:
                return
            try:
                yield _entry(entry)
            except (ValueError, KeyError, TypeError) as error:
                raise BynameError(f"{self.path} is damaged: {first_line(error)}") from error
        log.warning("%s stops short: its session is still open, or was killed.", self.path)

    def _unpack(self) -> Iterator[Any]:
        with self.path.open("rb") as file:
            file.seek(len(MAGIC))
            try:
                yield from msgpack.Unpacker(file, max_buffer_size=LARGEST_ENTRY)
            except (ValueError, msgpack.UnpackException) as error:
                raise BynameError(f"{self.path} is damaged: {first_line(error)}") from error


def _entry(entry: Any) -> Entry:
    match entry:
        case ["heard", float(at), str(source), bytes(pcm)]:
            return Media(at, source, from_pcm(pcm))
        case ["seen", float(at), str(source), bytes(jpeg)]:
            return Picture(at, source, jpeg)
        case ["played", float(at), bytes(pcm)]:
            return Media(at, None, from_pcm(pcm))
        case ["event", float(at), int(number), event, list(actions)]:
            return Decision(
                at, number, _load(_EVENTS, event), [_load(_ACTIONS, a) for a in actions]
            )
    raise ValueError("an entry is of no known kind")


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def _dump(message: object) -> Any:
    kind: type = type(message)
    return _adapter(kind).dump_python(message, mode="json")


def _tagged(message: object) -> list[Any]:
    return [type(message).__name__, _dump(message)]


def _load(kinds: dict[str, type], tagged: Any) -> Any:
    name, fields = tagged
    return _adapter(kinds[name]).validate_python(fields)
