"""One browser: its microphone and camera in, the agent's voice out, and a data channel."""

import asyncio
import json
from collections.abc import Callable, Coroutine
from contextlib import suppress
from fractions import Fraction
from functools import partial
from typing import Annotated, Any, Literal

import av
from aiortc import MediaStreamTrack, RTCDataChannel, RTCPeerConnection
from aiortc.mediastreams import MediaStreamError
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from byname.errors import BynameError, first_line
from byname.memchunks.formats.media import as_image
from byname.memory import Memory
from byname.models.arrays import Audio
from byname.runtime.audio import OUTPUT_RATE, to_frame
from byname.runtime.echo import EchoCanceller
from byname.runtime.server.jitter import Unbroken
from byname.runtime.session import Session

CONNECT_WITHIN = 15  # seconds
BACKLOG = 10  # frames for a browser that is not keeping up, after which the oldest are dropped
LONGEST_LAG = 5  # seconds
INBOX = 16  # messages from the page


class Words(BaseModel):
    type: Literal["say", "speaker"]
    text: str


class Lag(BaseModel):
    """How long the agent's voice takes to be heard there."""

    type: Literal["lag"]
    seconds: Annotated[float, Field(ge=0, le=LONGEST_LAG)]


_MESSAGE: TypeAdapter[Words | Lag] = TypeAdapter(
    Annotated[Words | Lag, Field(discriminator="type")]
)


class Voice(MediaStreamTrack):
    """The room's clock paces this track, so it has no timer of its own."""

    kind = "audio"

    def __init__(self) -> None:
        super().__init__()
        self._frames: asyncio.Queue[av.AudioFrame] = asyncio.Queue(BACKLOG)
        self._samples = 0

    def play(self, audio: Audio) -> None:
        frame = to_frame(audio, OUTPUT_RATE)
        frame.pts, frame.time_base = self._samples, Fraction(1, OUTPUT_RATE)
        self._samples += len(audio)
        if self._frames.full():
            self._frames.get_nowait()
        self._frames.put_nowait(frame)

    async def recv(self) -> av.AudioFrame:
        return await self._frames.get()


class Peer:
    def __init__(
        self, source: str, connection: RTCPeerConnection, *, operator: bool, cancel_echo: bool
    ) -> None:
        self.source = source
        self._connection = connection
        self._operator = operator
        self._canceller = EchoCanceller() if cancel_echo else None
        self._voice = Voice()
        self._channel: RTCDataChannel | None = None
        self._inbox: asyncio.Queue[str | bytes] = asyncio.Queue(INBOX)
        self._open, self._gone = asyncio.Event(), asyncio.Event()
        connection.addTrack(self._voice)
        connection.on("datachannel", self._adopt)
        connection.on("connectionstatechange", self._watch)

    def play(self, frame: Audio) -> None:
        if self._connection.connectionState == "connected":
            self._voice.play(frame)
            if self._canceller:
                self._canceller.played(frame)

    def tell(self, message: dict[str, Any]) -> None:
        if self._channel and self._channel.readyState == "open":
            self._channel.send(json.dumps(message))

    def hang_up(self) -> None:
        self._gone.set()
        self._open.set()

    async def run(self, session: Session, memory: Memory, joined: Callable[[], None]) -> None:
        """Take part in the session until the browser goes."""
        tracks = [receiver.track for receiver in self._connection.getReceivers() if receiver.track]
        work: list[Coroutine[Any, Any, None]] = [self._obey(session, memory)]
        senses = {"audio": self._listen, "video": self._look}  # the first track of each
        work += (senses.pop(track.kind, _drain)(track, session) for track in tracks)
        session.join(self.source)
        tasks = [asyncio.create_task(one) for one in work]
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._open.wait(), CONNECT_WITHIN)
                joined()
                await self._gone.wait()
        finally:
            for task in tasks:
                task.cancel()
            session.leave(self.source)
            await asyncio.wait(tasks)
            await self._connection.close()

    def _adopt(self, channel: RTCDataChannel) -> None:
        self._channel = channel
        channel.on("message", self._receive)
        channel.on("close", self.hang_up)
        self._open.set()

    def _watch(self) -> None:
        if self._connection.connectionState in ("failed", "closed"):
            self.hang_up()

    def _receive(self, raw: str | bytes) -> None:
        if self._inbox.full():
            self.tell(
                {"type": "notice", "text": "Too many messages at once, so one was not taken."}
            )
        else:
            self._inbox.put_nowait(raw)

    async def _obey(self, session: Session, memory: Memory) -> None:
        while True:
            try:
                message = _MESSAGE.validate_json(await self._inbox.get())
                if isinstance(message, Lag):
                    session.lag(self.source, message.seconds)
                elif message.type == "say":
                    session.type(self.source, message.text)
                elif not self._operator:
                    raise BynameError("Only the operator's page may say who is speaking.")
                else:
                    name = message.text.strip()
                    person = await asyncio.to_thread(memory.vouch, name) if name else None
                    session.vouch(self.source, person)
            except (BynameError, ValidationError) as error:
                self.tell({"type": "notice", "text": first_line(error)})

    async def _listen(self, track: MediaStreamTrack, session: Session) -> None:
        unbroken = Unbroken()
        with suppress(MediaStreamError):
            while isinstance(frame := await track.recv(), av.AudioFrame):
                audio = unbroken.feed(frame)
                session.hear(
                    self.source, self._canceller.clean(audio) if self._canceller else audio
                )

    async def _look(self, track: MediaStreamTrack, session: Session) -> None:
        with suppress(MediaStreamError):
            while isinstance(frame := await track.recv(), av.VideoFrame):
                session.see(self.source, partial(as_image, frame))


async def _drain(track: MediaStreamTrack, _: Session) -> None:
    """aiortc queues a track's frames for ever unless someone reads them."""
    with suppress(MediaStreamError):
        while True:
            await track.recv()
