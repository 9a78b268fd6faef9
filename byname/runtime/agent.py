"""The agent: the loaded models and the memory, which all of its sessions share."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property, partial

import numpy as np

from byname.configs.settings import Settings
from byname.memchunks import people
from byname.memchunks.access import Company
from byname.memchunks.records import Basis, Person, Speaker, Voiceprint
from byname.memory import Memory
from byname.models.arrays import RATE
from byname.models.loading import Models, Voiceprints, load_models
from byname.processes.interaction.prompt import build_prompt, persona
from byname.processes.management.housekeeping import Housekeeping
from byname.processes.messages import Recall, Recalled
from byname.processes.retrieval.recall import recall
from byname.processes.retrieval.voices import take_voiceprint
from byname.processes.scheduler import Priority, Scheduler
from byname.runtime.audio import resample


@dataclass(frozen=True)
class Agent:
    settings: Settings
    models: Models
    memory: Memory
    scheduler: Scheduler = field(default_factory=Scheduler)

    @property
    def voiceprints(self) -> Voiceprints | None:
        return self.models.hearing.voiceprints if self.models.hearing else None

    @cached_property
    def own_voice(self) -> Voiceprint | None:
        """By which it knows its echo."""
        if not ((voice := self.models.voice) and self.voiceprints):
            return None
        sayings = self.memory.store.language.sayings
        speech = resample(voice.speak(f"{sayings.no_answer} {sayings.not_saved}"), voice.rate, RATE)
        return take_voiceprint(self.voiceprints, speech, len(speech) / RATE)

    async def warm_up(self) -> None:
        """Each model's first run is slow, so spend it while nobody is waiting."""
        run = partial(self.scheduler.run, Priority.MANAGEMENT)
        if voice := self.models.voice:
            await run(partial(voice.speak, "Hello."))
        if hearing := self.models.hearing:
            await run(lambda: (self.own_voice, self.memory.store.wholeness("Hello.")))
            await run(partial(hearing.recogniser.transcribe, np.zeros(RATE, np.float32)))
            async with self.scheduler.cores(Priority.MANAGEMENT):
                await self.models.dialog.prime(persona(self.settings.agent))
            for person in await run(self._regulars):
                await self._expect(person)

    async def purge(self) -> None:
        async with self.scheduler.cores(Priority.PERCEPTION):
            await self.models.dialog.purge(persona(self.settings.agent))

    def _regulars(self) -> list[Person]:
        """Those most likely to speak next. One cache is left for strangers."""
        with self.memory.store.database.read() as db:
            return people.by_last_heard(db)[: self.settings.models.cache_slots - 1]

    def recall_alone(self, person: Person, text: str = "") -> Recalled:
        alone = Recall(0, text, Company(Speaker(person, Basis.VOICE)), datetime.now().astimezone())
        return recall(alone, self.memory.store, self.settings.agent)

    async def _expect(self, person: Person) -> None:
        """Prefill their profile, which would otherwise delay their first reply by half a second."""
        rules = self.settings.agent
        async with self.scheduler.cores(Priority.MANAGEMENT):
            chunks = await asyncio.to_thread(self.recall_alone, person)
            await self.models.dialog.prefill(
                build_prompt(rules, chunks, [], person.name, ""), person.id
            )


@asynccontextmanager
async def open_agent(
    settings: Settings,
    memory: Memory | None = None,
    *,
    hears: bool = True,
    speaks: bool = True,
    sees: bool = False,
    warm: bool = False,
) -> AsyncIterator[Agent]:
    """On the data folder's memory, unless given another. Unless `warm`, it warms up meanwhile."""
    with (
        closing(memory or Memory(config=settings)) as opened,
        load_models(settings, hears=hears, speaks=speaks, sees=sees) as models,
    ):
        agent = Agent(settings, models, opened)
        # The index and its models load now, so that a missing one is reported at once.
        await asyncio.to_thread(agent.recall_alone, Person("nobody"), "Where is the key?")
        await asyncio.to_thread(opened.store.mirror.gather_names)
        warming = asyncio.create_task(agent.warm_up())
        keeping = asyncio.create_task(
            Housekeeping(opened.store, agent.scheduler, agent.purge).run()
        )
        try:
            if warm:
                await warming
            yield agent
        finally:
            for task in (warming, keeping):
                task.cancel()
            await asyncio.gather(warming, keeping, return_exceptions=True)
