"""The agent: the loaded models and the memory, which all of its sessions share."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from byname.configs.settings import Settings
from byname.memory import Memory
from byname.models.arrays import RATE
from byname.models.loading import Models, Voiceprints, load_models
from byname.processes.interaction.prompt import persona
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
        runs: list[Callable[[], object]] = [lambda: self.memory.digester.classifier.fitted]
        if hearing := self.models.hearing:
            runs.append(partial(hearing.recogniser.transcribe, np.zeros(RATE, np.float32)))
        if voice := self.models.voice:
            runs.append(partial(voice.speak, "Hello."))
        for run in reversed(runs):
            await self.scheduler.run(Priority.MANAGEMENT, run)
        if hearing:
            async with self.scheduler.cores(Priority.MANAGEMENT):
                await self.models.dialog.prime(persona(self.settings.agent))


@asynccontextmanager
async def open_agent(
    settings: Settings, memory: Memory | None = None, *, hears: bool = True, speaks: bool = True
) -> AsyncIterator[Agent]:
    """On the data folder's memory, unless given another."""
    with (
        closing(memory or Memory(settings)) as opened,
        load_models(settings, hears=hears, speaks=speaks) as models,
    ):
        agent = Agent(settings, models, opened)
        opened.embedder.embed(["Hello."])  # so that a missing embedder is reported now
        warming = asyncio.create_task(agent.warm_up())
        try:
            yield agent
        finally:
            warming.cancel()
            await asyncio.gather(warming, return_exceptions=True)
