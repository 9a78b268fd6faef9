"""`demo`: a story in two synthetic voices, through the real pipeline."""

import asyncio
import tomllib
from collections.abc import Callable
from contextlib import nullcontext
from datetime import datetime, timedelta
from pathlib import Path
from typing import Annotated

import numpy as np
from typer import Exit, Option

from byname.cli.options import AsJson, Config
from byname.cli.printer import Printer
from byname.configs.settings import DEFAULT_PROFILE, Settings, load_settings
from byname.memory import Memory, scratch_memory
from byname.models.arrays import RATE, Audio
from byname.models.loading import Loader
from byname.runtime.agent import open_agent
from byname.runtime.audio import OUTPUT_FRAME, OUTPUT_RATE, resample, wav_writer
from byname.runtime.clock import VirtualClock
from byname.runtime.session import Session
from byname.runtime.stage import SOURCE, Stage

BREATH = np.zeros(RATE // 2, np.float32)


def demo(
    out: Annotated[
        Path | None, Option(metavar="WAV", help="Write the story, to listen to.")
    ] = None,
    as_json: AsJson = False,
    config: Config = DEFAULT_PROFILE,
) -> None:
    """Play a two-person story over several days, on a memory of its own."""
    settings = load_settings(config)
    printer = Printer(settings.agent.name, as_json=as_json)
    with scratch_memory(settings) as memory, wav_writer(out) if out else nullcontext() as write:
        asyncio.run(_play(settings, memory, printer, _Mixer(write) if write else None))
    raise Exit(int(printer.troubled))


class _Mixer:
    """Lays the people's lines over what the agent plays."""

    def __init__(self, write: Callable[[Audio], None]) -> None:
        self._write = write
        self.line = np.zeros(0, np.float32)

    def __call__(self, played: Audio) -> None:
        said, self.line = self.line[:OUTPUT_FRAME], self.line[OUTPUT_FRAME:]
        self._write(played + np.pad(said, (0, OUTPUT_FRAME - len(said))))


async def _play(settings: Settings, memory: Memory, printer: Printer, mixer: _Mixer | None) -> None:
    story = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    voices = {who: Loader(settings).voice(voice) for who, voice in story["voices"].items()}
    today = datetime.now().astimezone().replace(hour=9, minute=0)
    monday = today - timedelta(days=today.weekday())
    async with open_agent(settings, memory) as agent:
        for day in story["days"]:
            printer.heading(day["title"])
            started = monday + timedelta(days=day["after"])
            async with Session(agent, VirtualClock(), printer, started=started) as session:
                stage = Stage(session, mixer)
                session.join(SOURCE)
                for who, text in day["lines"]:
                    if agent.voiceprints is None:  # so the operator has to say who is speaking
                        session.vouch(SOURCE, memory.vouch(who))
                    spoken = resample(voices[who].speak(text, steady=True), voices[who].rate, RATE)
                    line = np.concatenate([BREATH, spoken, BREATH])
                    if mixer:
                        mixer.line = resample(line, RATE, OUTPUT_RATE)
                    await stage.speak([line])
                    await stage.finish(SOURCE)
