"""The agent: the loaded models and the memory, which all of its sessions share."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial

import numpy as np

from byname.configs.settings import Settings
from byname.memchunks.access import Company
from byname.memchunks.records import Basis, Person, Speaker
from byname.memory import Memory
from byname.models.arrays import RATE
from byname.models.loading import Models, Voiceprints, load_models
from byname.processes.interaction.prompt import build_prompt, persona
from byname.processes.messages import Recall
from byname.processes.retrieval.recall import recall
from byname.processes.scheduler import Priority, Scheduler


@dataclass(frozen=True)
class Agent:
    settings: Settings
    models: Models
    memory: Memory
    scheduler: Scheduler = field(default_factory=Scheduler)

    @property
    def voiceprints(self) -> Voiceprints | None:
        return self.models.hearing.voiceprints if self.models.hearing else None

    async def warm_up(self) -> None:
        """Each model's first run is slow, so spend it while nobody is waiting."""
        run = partial(self.scheduler.run, Priority.MANAGEMENT)
        if voice := self.models.voice:
            await run(partial(voice.speak, "Hello."))
        if hearing := self.models.hearing:
            await run(partial(hearing.recogniser.transcribe, np.zeros(RATE, np.float32)))
            async with self.scheduler.cores(Priority.MANAGEMENT):
                await self.models.dialog.prime(persona(self.settings.agent))
            # One cache is left for strangers.
            for person in await run(
                partial(self.memory.regulars, self.settings.models.cache_slots - 1)
            ):
                await self._expect(person)
        await run(lambda: self.memory.digester.classifier.fitted)

    async def _expect(self, person: Person) -> None:
        """Prefill their profile, which would otherwise delay their first reply by half a second."""
        rules, memory = self.settings.agent, self.memory
        alone = Recall(0, "", Company(Speaker(person, Basis.VOICE)), datetime.now().astimezone())
        async with self.scheduler.cores(Priority.MANAGEMENT):
            chunks = await asyncio.to_thread(recall, alone, memory.database, memory.search, rules)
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
    warm: bool = False,
) -> AsyncIterator[Agent]:
    """On the data folder's memory, unless given another. Unless `warm`, it warms up meanwhile."""
    with (
        closing(memory or Memory(settings)) as opened,
        load_models(settings, hears=hears, speaks=speaks) as models,
    ):
        agent = Agent(settings, models, opened)
        opened.embedder.embed(["Hello."])  # so that a missing embedder is reported now
        warming = asyncio.create_task(agent.warm_up())
        try:
            if warm:
                await warming
            yield agent
        finally:
            warming.cancel()
            await asyncio.gather(warming, return_exceptions=True)
