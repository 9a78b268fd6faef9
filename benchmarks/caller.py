"""A WebRTC client that talks to `byname serve` as a browser does, and the server for it to call."""

import asyncio
import json
import secrets
import subprocess
import sys
import time
from contextlib import asynccontextmanager, contextmanager, suppress
from fractions import Fraction
from itertools import cycle

import av
import httpx2
import numpy as np
from aiortc import MediaStreamTrack, RTCSessionDescription
from aiortc.mediastreams import MediaStreamError

from benchmarks.material import AUDIBLE, silence
from byname.memchunks.formats.media import Resampler
from byname.models.arrays import RATE
from byname.runtime.audio import BEAT, to_frame
from byname.runtime.clock import RealClock
from byname.runtime.server import ice

FRAME = int(BEAT * RATE)
FPS = 10  # the most that the page asks of a camera


@contextmanager
def serving(*options, port=0):
    """Runs `byname serve`, and gives the process, the page's address and the operator's link."""
    command = [sys.executable, "-m", "byname", "serve", "--port", str(port), *map(str, options)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server, *(server.stdout.readline().split()[-1] for _ in range(2))
        finally:
            server.terminate()


class Microphone(MediaStreamTrack):
    """Hands over each frame once its last sample has been spoken, as a device does."""

    kind = "audio"

    def __init__(self):
        super().__init__()
        self._clock = None
        self._unsaid = silence(0)
        self._sent = 0
        self._ended = None
        self.floor = cycle([silence(BEAT)])

    async def say(self, audio):
        """Returns when the last sample was spoken."""
        self._unsaid, self._ended = audio, asyncio.get_running_loop().create_future()
        return await self._ended

    async def recv(self):
        self._clock = self._clock or RealClock()
        await self._clock.beat()
        audio, self._unsaid = self._unsaid[:FRAME], self._unsaid[FRAME:]
        if len(audio) and not len(self._unsaid):
            self._ended.set_result(time.monotonic() - (FRAME - len(audio)) / RATE)
        frame = to_frame(np.pad(audio, (0, FRAME - len(audio))) + next(self.floor), RATE)
        frame.pts, frame.time_base = self._sent, Fraction(1, RATE)
        self._sent += FRAME
        return frame


class Webcam(MediaStreamTrack):
    """Loops frames that were encoded beforehand, as a browser's own machine would have."""

    kind = "video"

    def __init__(self, frames):
        super().__init__()
        codec = av.CodecContext.create("libvpx", "w")
        codec.width, codec.height, codec.pix_fmt = frames[0].width, frames[0].height, "yuv420p"
        codec.bit_rate, codec.time_base = 600_000, Fraction(1, FPS)
        for number, frame in enumerate(frames):
            frame.pts, frame.time_base, frame.pict_type = number, codec.time_base, 0
        self._packets = cycle([bytes(p) for frame in [*frames, None] for p in codec.encode(frame)])
        self._sent = 0

    async def recv(self):
        await asyncio.sleep(1 / FPS)
        packet, self._sent = av.Packet(next(self._packets)), self._sent + 1
        packet.pts, packet.time_base = self._sent, Fraction(1, FPS)
        return packet


class Caller:
    def __init__(self):
        self.connection = ice.new_connection([])
        self.microphone = Microphone()
        self.sounds = []  # when each audible frame arrived
        self._news = asyncio.Queue()
        self._channel = self.connection.createDataChannel("byname")
        self._channel.on("message", lambda raw: self._news.put_nowait(json.loads(raw)))
        self.connection.addTrack(self.microphone)

    def send(self, text, kind="say"):
        self._channel.send(json.dumps({"type": kind, "text": text}))

    def forget(self):
        while not self._news.empty():
            self._news.get_nowait()

    async def until(self, kind, within=30):
        """The news up to and including the next of this kind."""
        news = []
        async with asyncio.timeout(within):
            while not news or news[-1]["type"] != kind:
                news.append(await self._news.get())
        return news

    async def listen(self):
        track, resampler = self.connection.getReceivers()[0].track, Resampler()
        with suppress(MediaStreamError):
            while True:
                loud = np.flatnonzero(np.abs(resampler.feed(await track.recv())) > AUDIBLE)
                if loud.size:
                    self.sounds.append(time.monotonic() + loud[0] / RATE)


@asynccontextmanager
async def calling(url, *, room="home", token="none", client=None, tracks=(), **options):
    caller = Caller()
    connection = caller.connection
    for track in tracks:
        connection.addTrack(track)
    ice.tune(connection, "127.0.0.1")
    await connection.setLocalDescription(await connection.createOffer())
    offer = {
        "sdp": connection.localDescription.sdp,
        "room": room,
        "client": client or secrets.token_hex(8),
    }
    offer |= options
    listening = None
    try:
        async with httpx2.AsyncClient(verify=False, trust_env=False) as http:
            answer = await http.post(
                f"{url}api/offer", json=offer, headers={"Authorization": f"Bearer {token}"}
            )
        sdp = answer.raise_for_status().json()["sdp"]
        await connection.setRemoteDescription(RTCSessionDescription(sdp, "answer"))
        listening = asyncio.create_task(caller.listen())
        await caller.until("room")
        yield caller
    finally:
        await connection.close()
        if listening:
            listening.cancel()
