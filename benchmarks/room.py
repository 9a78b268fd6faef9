"""A room with the agent in it: a noise floor, an echo if asked for, and replies that are given."""

import tempfile
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import numpy as np

from benchmarks.material import equipped, silence
from benchmarks.talkers import HUM, SPEECH, at_level
from byname.memchunks.formats.media import Resampler
from byname.memory import Memory
from byname.models.arrays import RATE
from byname.processes import messages as m
from byname.runtime.agent import Agent
from byname.runtime.audio import BEAT, OUTPUT_RATE, to_frame
from byname.runtime.clock import VirtualClock
from byname.runtime.echo import EchoCanceller
from byname.runtime.session import Session
from byname.runtime.stage import INPUT_FRAME, SOURCE, Stage

DELAY = 0.12  # seconds from the speaker to the microphone


class Script:
    """In the dialog model's place, so that a reply is as long as a trial needs."""

    embedded, reply = False, "Okay."

    async def prefill(self, *_):
        pass

    async def stream(self, *_):
        yield self.reply


class Echo:
    """A small speaker, which distorts, in a measured room."""

    def __init__(self, response, decibels):
        response = response[max(np.abs(response).argmax() - 16, 0) :][: RATE // 2]
        self._response = response / np.linalg.norm(response) * 10 ** (decibels / 20)
        self._resampler, self._written = Resampler(), int(DELAY * RATE)
        self._air = silence(1)

    def add(self, frame):
        if len(sound := np.tanh(2 * self._resampler.feed(to_frame(frame, OUTPUT_RATE))) / 2):
            if sound.any():
                heard = np.convolve(sound, self._response)
                self._air[self._written :][: len(heard)] += heard
            self._written += len(sound)

    def take(self):
        heard, self._air = (
            self._air[:INPUT_FRAME],
            np.pad(self._air[INPUT_FRAME:], (0, INPUT_FRAME)),
        )
        self._written -= INPUT_FRAME
        return heard


class Room:
    def __init__(self, session, agent, news, echo):
        self.session, self.memory, self.script = session, agent.memory, agent.models.dialog
        self._news, self._echo, self._canceller = news, echo, EchoCanceller() if echo else None
        self._stage, self._beats = Stage(session, self._play), 0

    def _play(self, frame):
        if self._echo:
            self._echo.add(frame)
            self._canceller.played(frame)

    @property
    def now(self):
        return self.session.clock.now()

    def all(self, kind, since=0):
        return [(at, one) for at, one in self._news if isinstance(one, kind) and at >= since]

    async def hear(self, audio):
        for frame in np.pad(audio, (0, -len(audio) % INPUT_FRAME)).reshape(-1, INPUT_FRAME):
            self._beats += 1
            heard = frame + HUM.reshape(-1, INPUT_FRAME)[self._beats % (len(HUM) // INPUT_FRAME)]
            if self._echo:
                heard = self._canceller.clean(heard + self._echo.take())
            await self._stage.beat(heard)

    async def settle(self, longest=30):
        """Until a second has gone by in which nobody talked or waited."""
        quiet, end = self.now, self.now + longest
        while self.now < min(quiet + 1, end):
            await self.hear(silence(BEAT))
            quiet = self.now if self.session.busy else quiet

    async def provoke(self, reply):
        """Returns as the reply begins. Any later one is short."""
        since, self.script.reply = self.now, reply
        self.session.type(SOURCE, "Tell me more.")
        while not self.all(m.Latency, since):
            await self.hear(silence(BEAT))
        self.script.reply = "Okay."


@cache
def _levelled(voice):
    """As loud as the people are, so that an echo's level is against theirs too."""
    return SimpleNamespace(
        rate=voice.rate, speak=cache(lambda text: at_level(voice.speak(text), SPEECH))
    )


@asynccontextmanager
async def opened(settings, models, echo=None):
    """On virtual time, where the models take none. The news also has what the player was told."""
    news, models = [], replace(models, dialog=Script(), voice=_levelled(models.voice))
    with tempfile.TemporaryDirectory() as folder, Memory(folder, settings) as memory:
        agent, clock = Agent(settings, models, equipped(memory)), VirtualClock()
        async with Session(agent, clock, lambda one: news.append((clock.now(), one))) as session:
            obey = session._player.obey
            session._player.obey = lambda one: (news.append((clock.now(), one)), obey(one))
            session.join(SOURCE)
            room = Room(session, agent, news, echo)
            await room.hear(silence(0.5))
            yield room
