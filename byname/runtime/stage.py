"""Plays prepared input to a session, as a microphone and a speaker would."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from byname.memchunks.formats.lines import Line
from byname.memchunks.formats.media import MediaFile, as_image, read_audio, read_frames
from byname.memchunks.records import Person
from byname.memory import Memory
from byname.models.arrays import RATE, Audio
from byname.processes import messages as m
from byname.processes.retrieval.sight import Frame
from byname.runtime.audio import BEAT, OUTPUT_FRAME, Framer
from byname.runtime.clock import VirtualClock
from byname.runtime.recording import Decision, Entry, Media, Picture
from byname.runtime.session import Session

SOURCE = "microphone"
LINGERS = 60  # seconds for which a transcript's speaker is still there
INPUT_FRAME = int(BEAT * RATE)


class Stage:
    """On a virtual clock, time waits for the models, so their speed changes nothing."""

    def __init__(self, session: Session, out: Callable[[Audio], None] | None = None) -> None:
        self.session = session
        self._out = out
        self._film: Iterator[tuple[float, Frame]] = iter(())
        self._still: tuple[float, Frame] | None = None  # the film's next
        if out:
            out(np.zeros(OUTPUT_FRAME, np.float32))  # the first frame plays at the first beat

    async def beat(self, heard: Audio | None = None, source: str = SOURCE) -> None:
        await self.session.clock.beat()
        if heard is not None:
            self.session.hear(source, heard)
        while self._still and self._still[0] <= self.session.clock.now():
            self.session.see(source, self._still[1])
            self._still = next(self._film, None)
        await self._settle()
        frame = self.session.play()
        await self._settle()
        if self._out:
            self._out(frame)

    def show(self, film: Iterable[tuple[float, Frame]]) -> None:
        """Each frame reaches the camera at its time, counted from now."""
        now = self.session.clock.now()
        self._film = ((now + at, frame) for at, frame in film)
        self._still = next(self._film, None)

    async def speak(self, audio: Iterable[Audio], source: str = SOURCE) -> None:
        framer = Framer(INPUT_FRAME)
        for piece in audio:
            for frame in framer.feed(piece):
                await self.beat(frame, source)
        if len(framer.rest):
            await self.beat(np.pad(framer.rest, (0, INPUT_FRAME - len(framer.rest))), source)

    async def finish(self, source: str | None = None) -> None:
        """Let every reply end, with silence at the source if one is named."""
        await self._settle()
        silence = np.zeros(INPUT_FRAME, np.float32) if source else None
        while self.session.busy:
            await self.beat(silence, source or SOURCE)

    async def wait_until(self, seconds: float) -> None:
        clock = self.session.clock
        while clock.now() < seconds - BEAT / 2:
            if isinstance(clock, VirtualClock) and not (self._out or self.session.busy):
                clock.skip_to(seconds)
            else:
                await self.beat()

    async def play_media(self, media: MediaFile, person: Person | None = None) -> None:
        """A photo, or a film with no sound, is shown in silence."""
        self.session.join(SOURCE)
        self.session.vouch(SOURCE, person)
        if self.session.sees:
            self.show((at, partial(as_image, frame)) for at, frame in read_frames(media.path))
        if media.sound:
            await self.speak(read_audio(media.path))
        while self._still:
            await self.beat(np.zeros(INPUT_FRAME, np.float32))
        await self.finish(SOURCE)

    async def play_transcript(self, lines: Sequence[Line], memory: Memory) -> None:
        """Its speakers are members. A line waits for the reply to the one before it."""
        names = dict.fromkeys(line.speaker for line in lines)
        people = {name: memory.vouch(name, member=True) if name else None for name in names}
        self.session.join(SOURCE)
        for line, following in pairwise([*lines, None]):
            assert line is not None
            await self.wait_until((line.at - lines[0].at).total_seconds())
            self.session.post(m.Dated(line.at))
            self.session.vouch(SOURCE, people[line.speaker])
            await self.finish()  # the agent speaks first, if it has a reminder for them
            self.session.type(SOURCE, line.text)
            await self.finish()
            if following and (following.at - line.at).total_seconds() > LINGERS:
                self.session.vouch(SOURCE, None)

    async def play_recorded(self, entries: Iterable[Entry]) -> None:
        """A recording's input alone, at its own times, for the models to hear afresh."""
        for entry in entries:
            await self.wait_until(entry.at)
            match entry:
                case Media(source=str(source)):
                    self.session.hear(source, entry.audio)
                case Picture(source=source):
                    self.session.see(source, entry.image)
                case Decision(event=m.Joined(source)):
                    self.session.join(source)
                case Decision(event=m.Left(source)):
                    self.session.leave(source)
                case Decision(event=m.Vouched() | m.Typed() | m.Dated() as event):
                    self.session.post(event)
        await self.finish()

    async def _settle(self) -> None:
        if isinstance(self.session.clock, VirtualClock):
            await self.session.settled()
