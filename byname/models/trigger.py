"""The boundary trigger: reads three tracks, step by step, and tags where dialogs begin and end."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from byname.models.arrays import Vector
from byname.models.onnx import open_session

TRIGGER = Path(__file__).with_name("trigger.onnx")
TRIGGER_EMBEDDER = "all-MiniLM-L6-v2"
STEP = 0.4  # seconds. A boundary is put at the edge of a turn, so it is finer than this
REACH, LAYERS = 50, 2  # steps that each layer looks back over
WINDOW = LAYERS * REACH
SILENCE = 17.2  # seconds, after which the streams that it learned from have no dialog going on
GLIMPSE = 1.2  # seconds into a turn, from which its first words go on the text track
LISTEN, SPEAK, TEXT = 7, 1, 384  # the widths of the tracks


class Tag(IntEnum):
    OUTSIDE = 0
    START = 1
    INSIDE = 2
    END = 3


@dataclass(frozen=True)
class Words:
    """A turn, as far as it has been heard."""

    start: float
    end: float
    meaning: Vector
    like: tuple[float, float] | None  # its voice, to the last turn's and to the dialog's likest
    again: bool = False  # its first words are on the track already


Tracks = dict[str, NDArray[np.float32]]


def tracks(
    heard: Sequence[Words], spoken: Sequence[tuple[float, float]], until: float, steps: int
) -> Tracks:
    """The steps up to the one that holds this time. Words arrive in the step where they end."""
    first = step_of(until) + 1 - steps
    listen, speak, text = (np.zeros((steps, n), np.float32) for n in (LISTEN, SPEAK, TEXT))

    def span(start: float, end: float) -> slice:
        return slice(*(max(step - first, 0) for step in (step_of(start), step_of(end) + 1)))

    for one in heard:
        listen[span(one.start, one.end), 0] = 1
        if 0 <= (step := step_of(one.end) - first) < steps:
            length, like = np.log1p(one.end - one.start), one.like or (0, 0)
            listen[step, 1:] = 1, one.again, length, one.like is not None, *like
            text[step] = one.meaning
    for start, end in spoken:
        speak[span(start, end)] = 1
    return {"listen": listen, "speak": speak, "text": text}


def step_of(seconds: float) -> int:
    return int(seconds // STEP)


class Trigger:
    def __init__(self, path: Path) -> None:
        self._session = open_session(path, threads=1)

    def tag(self, window: Tracks) -> Tag:
        """Of its last step."""
        (scores,) = self._session.run(None, {name: one[None] for name, one in window.items()})
        return Tag(scores[0, -1].argmax())
