"""Puts a browser's audio back in order and in time, and holds none of it back for longer than that.

aiortc's own buffer waits for a packet's successor even when nothing is missing.
"""

import av
import numpy as np
from aiortc.jitterbuffer import MAX_MISORDER, JitterFrame
from aiortc.rtp import RtpPacket

from byname.memchunks.formats.media import Resampler
from byname.models.arrays import RATE, Audio

PATIENCE = 3  # packets that may overtake one before it counts as lost
LONGEST_GAP = 1  # seconds
WRAP = 1 << 16  # of sequence numbers


class Reorderer:
    """In the place of aiortc's `JitterBuffer`. Each Opus packet is a whole frame."""

    def __init__(self) -> None:
        self._next: int | None = None
        self._held: dict[int, RtpPacket] = {}

    def add(self, packet: RtpPacket, retransmitted: bool = False) -> tuple[bool, list[JitterFrame]]:
        """Whether a picture is needed, which it never is, and the frames that are due."""
        number, due = packet.sequence_number, []
        awaited = number if self._next is None else self._next
        if 0 < (awaited - number) % WRAP < MAX_MISORDER:
            return False, []
        self._held[number] = packet
        while awaited in self._held or len(self._held) > PATIENCE:
            awaited += min((held - awaited) % WRAP for held in self._held)
            due.append(self._held.pop(awaited % WRAP))
            awaited = (awaited + 1) % WRAP
        self._next = awaited
        return False, [JitterFrame(one.payload, one.timestamp) for one in due if one.payload]


class Unbroken:
    """Decoded frames as the session's audio. Silence takes the place of what was lost, or an echo
    would come sooner and sooner after its sound."""

    def __init__(self) -> None:
        self._resampler = Resampler()
        self._due: int | None = None

    def feed(self, frame: av.AudioFrame) -> Audio:
        gap = 0 if frame.pts is None or self._due is None else (frame.pts - self._due) / frame.rate
        self._due = None if frame.pts is None else frame.pts + frame.samples
        lost = np.zeros(round(gap * RATE) if 0 < gap <= LONGEST_GAP else 0, np.float32)
        return np.concatenate([lost, self._resampler.feed(frame)])
