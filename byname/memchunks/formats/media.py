"""Audio, video and photos, in whatever format FFmpeg reads, a little at a time."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import groupby
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer

from byname.errors import BynameError, first_line
from byname.models.arrays import RATE, SILENCE, Audio, Image

log = logging.getLogger(__name__)

WIDEST = 1280  # pixels; a larger picture is shrunk to this
MOST_PIXELS = 120_000_000


@dataclass(frozen=True)
class MediaFile:
    path: Path
    sound: bool
    pictures: bool
    seconds: float | None
    began: datetime  # by the file's own tag, or else by when it was last written


class Resampler:
    """One for each stream: its filter's state carries over, so chunks of any size join cleanly."""

    def __init__(self, rate: int = RATE) -> None:
        self._resampler = av.AudioResampler(format="fltp", rate=rate)

    def feed(self, frame: av.AudioFrame | None) -> Audio:
        """What is ready, which may be nothing. None ends the stream."""
        parts = [out.to_ndarray().mean(axis=0) for out in self._resampler.resample(frame)]
        return np.asarray(np.nan_to_num(np.concatenate([SILENCE, *parts])).clip(-1, 1))


def resampled(frames: Iterable[av.AudioFrame], rate: int) -> Iterator[Audio]:
    """Files that have been joined can change their rate midway."""
    for _, alike in groupby(frames, lambda one: (one.rate, one.layout.name, one.format.name)):
        resampler = Resampler(rate)
        yield from map(resampler.feed, alike)
        yield resampler.feed(None)


def probe(path: Path) -> MediaFile:
    with _opened(path) as media:
        seconds = media.duration and media.duration / av.time_base
        began = datetime.fromtimestamp(path.stat().st_mtime, UTC) - timedelta(seconds=seconds or 0)
        with suppress(ValueError):
            tagged = datetime.fromisoformat(media.metadata.get("creation_time", ""))
            began = tagged if tagged.year > 1980 else began  # a camera with no clock writes zero
        sound, pictures = bool(media.streams.audio), _pictures(media) is not None
        return MediaFile(path, sound, pictures, seconds, began.astimezone())


def read_audio(path: Path) -> Iterator[Audio]:
    with _opened(path) as media:
        if not media.streams.audio:
            raise BynameError(f"{path} has no sound in it.")
        yield from resampled(_decoded(media, media.streams.audio[0], path), RATE)


def read_frames(path: Path) -> Iterator[tuple[float, av.VideoFrame]]:
    """With their times on the sound's clock. A photo is one frame, and a song's cover is none."""
    with _opened(path) as media:
        if stream := _pictures(media):
            stream.codec_context.options = {"max_pixels": str(MOST_PIXELS)}
            first = next(iter(media.streams.audio), stream)
            zero = float((first.start_time or 0) * (first.time_base or 0))
            yield from (
                ((frame.time or 0) - zero, frame) for frame in _decoded(media, stream, path)
            )


def as_image(frame: av.VideoFrame) -> Image:
    """Upright, however the camera was held."""
    shrink = max(frame.width, frame.height, WIDEST) / WIDEST
    width, height = (max(round(side / shrink), 1) for side in (frame.width, frame.height))
    pixels = frame.to_ndarray(width=width, height=height, format="bgr24", interpolation="AREA")
    return np.ascontiguousarray(np.rot90(pixels, round(frame.rotation / 90)), np.uint8)


def _decoded(media: InputContainer, stream: Any, path: Path) -> Iterator[Any]:
    """Damage costs only the packets that have it, unless there is nothing else."""
    damage, decoded = list[av.FFmpegError](), 0
    try:
        for packet in media.demux(stream):
            try:
                frames = packet.decode()
            except av.InvalidDataError as error:
                damage, frames = [error], []
            decoded += len(frames)
            yield from frames
    except (av.InvalidDataError, av.EOFError) as error:
        damage = [error]
    if damage and not decoded:
        raise damage[0]
    if damage:
        log.warning("%s is damaged in places, which were skipped.", path)


def _pictures(media: InputContainer) -> av.VideoStream | None:
    cover = av.stream.Disposition.attached_pic
    return next((one for one in media.streams.video if not one.disposition & cover), None)


@contextmanager
def _opened(path: Path) -> Iterator[InputContainer]:
    try:
        # A playlist in the file could otherwise send FFmpeg to the network.
        options = {"protocol_whitelist": "none", "max_pixels": str(MOST_PIXELS)}
        with path.open("rb") as file, av.open(file, "r", options=options) as media:
            yield media
    except (av.FFmpegError, OSError, ValueError) as error:
        reason = first_line(error)
        raise BynameError(f"Cannot read {path} as audio, video or a photo: {reason}.") from error
