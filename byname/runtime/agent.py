"""The agent: the loaded models and the memory, which all of its sessions share."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass, field

import numpy as np

from byname.configs.settings import Settings
from byname.memory import Memory
from byname.models.arrays import RATE
from byname.models.loading import Models, Voiceprints, load_models
from byname.processes.interaction.prompt import persona
from byname.processes.scheduler import Scheduler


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
        """Each model's first run is slow, so spend it before anyone is waiting."""
        self.memory.embedder.embed(["Hello."])
        if hearing := self.models.hearing:
            await asyncio.to_thread(hearing.recogniser.transcribe, np.zeros(RATE, np.float32))
        if voice := self.models.voice:
            await asyncio.to_thread(voice.speak, "Hello.")
        for slot in range(self.settings.models.cache_slots if hearing else 0):
            await self.models.dialog.prefill(persona(self.settings.agent), f"persona {slot}")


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
        await agent.warm_up()
        yield agent
