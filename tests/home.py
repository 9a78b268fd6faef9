"""A home with the agent in it, for tests that read as stories: who says what, and what follows."""

from contextlib import AsyncExitStack, closing
from datetime import UTC, datetime, timedelta

from benchmarks.material import silence
from byname.configs.settings import load_settings
from byname.memchunks.records import Faceprint, Voiceprint
from byname.memory import Memory
from byname.processes import messages as m
from byname.runtime.agent import Agent
from byname.runtime.clock import VirtualClock
from byname.runtime.session import Session
from byname.runtime.stage import SOURCE, Stage
from tests.scripted import Embedder, Reader, direction, marked, scripted_models, weigh, wholeness


def scripted_memory(folder, settings=None):
    memory = Memory(folder, settings or load_settings())
    memory.store.embedder, memory.store.reader = Embedder(), Reader()
    memory.store.weigh, memory.store.wholeness = weigh, wholeness
    return memory


def scripted_agent(folder, settings=None, **options):
    memory = scripted_memory(folder, settings)
    return Agent(memory.store.settings, scripted_models(**options), memory)


def tell(memory, speaker, *lines, day=1):
    """One turn a day, from that day of March 2026. Returns their ids."""
    first = datetime(2026, 3, 1, 9, tzinfo=UTC) + timedelta(days=day - 1)
    times = (first + timedelta(days=n) for n in range(len(lines)))
    return [memory.add(marked(line), speaker, at=at) for line, at in zip(lines, times, strict=True)]


def configured(**rules):
    settings = load_settings()
    return settings.model_copy(update={"agent": settings.agent.model_copy(update=rules)})


def rows(memory, query):
    with memory.store.database.read() as db:
        return [tuple(row) for row in db.exec_driver_sql(query)]


def holding(folder, word):
    """The files with this word anywhere in their bytes."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return [path.name for path in files if word.encode() in path.read_bytes().lower()]


def flat(prompt):
    return "\n".join(message.content for message in prompt)


class Home:
    def __init__(self, folder):
        self.folder = folder
        self._talking = False
        self._running = AsyncExitStack()

    async def start(self, *, agent=None, clock=VirtualClock, record=None, **options):
        """Start afresh on the same data folder."""
        await self.stop()
        self.agent = agent or scripted_agent(self.folder, **options)
        self.memory = self._running.enter_context(closing(self.agent.memory))
        self.dialog, self.senses = self.agent.models.dialog, self.agent.models.hearing.recogniser
        self.news, self.played = [], []
        self.session = Session(self.agent, clock(), self.news.append, record=record)
        await self._running.enter_async_context(self.session)
        self.stage = Stage(self.session, self.played.append)
        self.session.join(SOURCE)
        return self

    async def stop(self):
        await self._running.aclose()

    def enrol(self, *names):
        for name in names:
            self.memory.enrol(name, "scripted", [Voiceprint(tuple(direction(name).tolist()), 10)])

    def enrol_faces(self, *names):
        for name in names:
            face = Faceprint(tuple(direction(f"{name}'s face").tolist()))
            self.memory.enrol(name, "scripted", [face])

    def show(self, *faces, speaking=None, seconds=60):
        """In view from now on. The one at `speaking` moves their lips while anyone talks."""
        eyes = self.agent.models.faces.detector

        def frame():
            return eyes.frame(*faces, speaking=speaking if self._talking else None)

        self.stage.show((n / 10, frame) for n in range(int(10 * seconds)))

    async def utter(self, voice, text, seconds=None, source=SOURCE, **manner):
        self._talking = True
        await self.stage.speak([self.senses.utter(voice, marked(text), seconds, **manner)], source)
        self._talking = False

    async def pause(self, seconds, source=SOURCE):
        await self.stage.speak([silence(seconds)], source)

    async def say(self, voice, text, seconds=None, source=SOURCE, **manner):
        """Say it and hear the reply out. Returns the prompt that the reply was made from."""
        await self.utter(voice, text, seconds, source, **manner)
        await self.stage.finish(source)
        await self.pause(0.5, source)
        return self.prompt

    async def type(self, text, source=SOURCE):
        self.session.type(source, marked(text))
        await self.stage.finish()
        return self.prompt

    @property
    def prompt(self):
        prompts = getattr(self.dialog, "prompts", None)  # the real model keeps none
        return flat(prompts[-1]) if prompts else ""

    def all(self, kind):
        return [news for news in self.news if isinstance(news, kind)]

    @property
    def turns(self):
        return [(turn.speaker.person.name, turn.text) for turn in self.all(m.TurnEnded)]

    @property
    def replies(self):
        return self.all(m.ReplyEnded)

    def rows(self, query):
        return rows(self.memory, query)

    def all_chunks(self, level):
        return [chunk.text for chunk in self.all(m.ChunkChanged) if chunk.level == level]

    @property
    def said(self):
        return self.replies[-1].text

    async def be(self, name):
        """The operator says who is there."""
        self.session.vouch(SOURCE, name and self.memory.vouch(name))
        await self.stage.finish()

    async def at(self, time):
        self.session.post(m.Dated(datetime.fromisoformat(time)))
