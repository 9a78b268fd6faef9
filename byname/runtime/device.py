"""The local microphone and speaker. The sound card's clock sets the session's beat."""

import asyncio
from collections import deque
from typing import Any

import numpy as np

from byname.errors import BynameError, first_line
from byname.memchunks.formats.media import Resampler
from byname.models.arrays import Audio
from byname.runtime.audio import BEAT, OUTPUT_FRAME, OUTPUT_RATE, to_frame
from byname.runtime.echo import EchoCanceller
from byname.runtime.session import Session

SOURCE = "device"
AHEAD = 2  # frames that wait for the speaker, to ride out a busy moment
LATENCY = 0.06  # seconds of buffer asked of the card; with less, it drops frames under load
STALLED = 5  # seconds without a frame


def portaudio() -> Any:
    try:
        import sounddevice
    except OSError as error:
        hint = "On Debian or Ubuntu, run `apt install libportaudio2`."
        raise BynameError(f"A local microphone needs PortAudio. {hint}") from error
    return sounddevice


class Device:
    """Opens at once, so that a missing device is reported before any model loads."""

    def __init__(self, microphone: str | None, speaker: str | None, *, cancel_echo: bool) -> None:
        sounddevice = portaudio()
        self._canceller = EchoCanceller() if cancel_echo else None
        self._loop = asyncio.get_running_loop()
        self._to_play: deque[Audio] = deque()
        self._exchanged: asyncio.Queue[tuple[Audio, Audio]] = asyncio.Queue()
        chosen = [int(name) if name and name.isdigit() else name for name in (microphone, speaker)]
        try:
            self._stream = sounddevice.Stream(
                OUTPUT_RATE, OUTPUT_FRAME, chosen, 1, "float32", LATENCY, callback=self._exchange
            )
        except (sounddevice.PortAudioError, ValueError) as error:
            hint = "`byname doctor` lists the devices."
            raise BynameError(
                f"Cannot open the sound device: {first_line(error)}. {hint}"
            ) from error

    async def run(self, session: Session) -> None:
        resampler = Resampler()
        session.lag(SOURCE, AHEAD * BEAT + self._stream.latency[1])
        with self._stream:
            while True:
                try:
                    async with asyncio.timeout(STALLED):
                        heard, played = await self._exchanged.get()
                except TimeoutError:
                    raise BynameError("The sound device has stopped. Is it plugged in?") from None
                heard = resampler.feed(to_frame(heard, OUTPUT_RATE))
                if self._canceller:
                    self._canceller.played(played)
                    heard = self._canceller.clean(heard)
                session.hear(SOURCE, heard)
                while len(self._to_play) < AHEAD:
                    self._to_play.append(session.play())

    def _exchange(self, heard: Any, out: Any, *_: object) -> None:
        """On PortAudio's thread. What really played goes back, so the canceller stays in step."""
        played = self._to_play.popleft() if self._to_play else np.zeros(OUTPUT_FRAME, np.float32)
        out[:, 0] = played
        self._loop.call_soon_threadsafe(self._exchanged.put_nowait, (heard[:, 0].copy(), played))
