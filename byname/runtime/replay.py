"""Replays a recording's log, and compares one run with another."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

import numpy as np

from byname.errors import BynameError
from byname.models.arrays import Audio
from byname.processes import messages as m
from byname.processes.conversation import Conversation
from byname.runtime.audio import OUTPUT_RATE
from byname.runtime.recording import Decision, Media, Recording


def reproduce(recording: Recording) -> Iterator[m.News]:
    """Decide every event again, with no model and no store, and insist on the same actions."""
    conversation = Conversation(recording.setup)
    for entry in recording:
        if isinstance(entry, Decision):
            actions = conversation.handle(entry.event, entry.at)
            if actions != entry.actions:
                raise BynameError(
                    f"Event {entry.number} of {recording.path}, at {entry.at:.2f} s, is decided "
                    "otherwise by this release. Use --rerun, or the release that recorded it."
                )
            yield from (action for action in actions if isinstance(action, m.News))


def recorded_news(recording: Recording) -> Iterator[m.News]:
    for entry in recording:
        if isinstance(entry, Decision):
            yield from (action for action in entry.actions if isinstance(action, m.News))


def write_played(recording: Recording, out: Callable[[Audio], None]) -> None:
    written = 0
    for entry in recording:
        if isinstance(entry, Media) and entry.source is None:
            gap = int(entry.at * OUTPUT_RATE) - written
            # Frames of one reply follow each other, however late each was stamped.
            while gap > 2 * len(entry.audio):
                silence = np.zeros(min(gap, OUTPUT_RATE), np.float32)
                out(silence)
                gap, written = gap - len(silence), written + len(silence)
            out(entry.audio)
            written += len(entry.audio)


@dataclass(frozen=True)
class Difference:
    at: float
    recorded: list[str]
    rerun: list[str]


def differences(recorded: Sequence[m.News], rerun: Sequence[m.News]) -> Iterator[Difference]:
    """Where two runs heard other words or speakers, or replied otherwise."""
    (old_times, old), (new_times, new) = _script(recorded), _script(rerun)
    for change, a, b, c, d in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if change != "equal":
            yield Difference(min(old_times[a:b] + new_times[c:d]), old[a:b], new[c:d])


def _script(news: Sequence[m.News]) -> tuple[list[float], list[str]]:
    times, lines = [], []
    for item in news:
        if isinstance(item, m.TurnEnded | m.ReplyEnded):
            who = (
                item.speaker.person.name or "unknown" if isinstance(item, m.TurnEnded) else "reply"
            )
            times.append(item.start)
            lines.append(f"{who}: {item.text}")
    return times, lines
