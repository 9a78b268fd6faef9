"""Byname as a local model for VoxMem's own runner (github.com/swagshaw/voxmem), beside its data:

    python run_voxmembench.py --config 8k --model byname --native-system --allow-abstention \
        --adapter /path/to/benchmarks/voxmem.py [--model-dir settings.toml] --out predictions.jsonl

Each item gets an empty memory. Its sessions are imported, and its question is played to the agent.
"""

import asyncio
import wave
from contextlib import ExitStack
from datetime import datetime
from functools import cache
from pathlib import Path

import numpy as np

from byname.configs.language import load_language
from byname.configs.settings import load_settings
from byname.errors import BynameError
from byname.memchunks import people
from byname.memchunks.formats.dates import parse_time
from byname.memchunks.formats.media import probe, read_audio
from byname.memory import scratch_memory
from byname.models.arrays import RATE
from byname.models.loading import load_models
from byname.processes import messages as m
from byname.runtime.agent import Agent
from byname.runtime.audio import to_pcm
from byname.runtime.clock import VirtualClock
from byname.runtime.session import Session
from byname.runtime.stage import Stage

STAMP = "Session timestamp:"
DECLINED = "insufficient evidence"

_loaded = ExitStack()


def run(messages, model_dir=None, max_new_tokens=None):
    """`model_dir` is a settings file. A reply's length is set there too."""
    settings, models = _agent_parts(model_dir or "edge")
    *history, (asked, clips) = _sessions(messages)
    try:
        with scratch_memory(settings) as memory:
            memory.store.hearing = models.hearing
            for at, said in [*history, (asked, clips[:-1])]:
                if said:
                    memory.import_files(_joined(said, memory.folder / "session.wav"), at=at)
            with memory.store.database.write() as db:  # its speakers are one household
                for person in people.everyone(db):
                    people.promote(db, person)
            reply = asyncio.run(_ask(Agent(settings, models, memory), clips[-1], asked))
    except BynameError as error:
        return {"ok": False, "error": str(error)}
    return {"ok": True, "response_text": reply}


@cache
def _agent_parts(config):
    """Nobody in VoxMem gives a name, and its questions have long pauses in them."""
    settings = load_settings(config)
    timing = settings.agent.timing.model_copy(
        update={"after_question": 2, "after_statement": 2, "patience": 2}
    )
    rules = settings.agent.model_copy(update={"enrolment": "automatic", "timing": timing})
    settings = settings.model_copy(update={"agent": rules})
    return settings, _loaded.enter_context(load_models(settings, speaks=False))


def _sessions(messages):
    """Each one's time and clips. The assistant's turns are never evidence."""
    sessions = []
    for part in (part for one in messages if one["role"] == "user" for part in one["content"]):
        if STAMP in part.get("text", ""):
            sessions.append((parse_time(part["text"].rpartition(STAMP)[2].strip()), []))
        elif part["type"] == "audio":
            sessions = sessions or [(datetime.now().astimezone(), [])]
            sessions[-1][1].append(Path(part["audio"]))
    return sessions


def _joined(clips, path):
    with wave.open(str(path), "wb") as wav:
        wav.setparams((1, 2, RATE, 0, "NONE", ""))
        for clip in clips:
            wav.writeframes(to_pcm(np.concatenate([*read_audio(clip), np.zeros(3 * RATE)])))
    return path


async def _ask(agent, clip, at):
    news = []
    async with Session(agent, VirtualClock(), news.append, started=at) as session:
        await Stage(session).play_media(probe(clip))
    found = [one.text for one in news if isinstance(one, m.ChunkChanged) and one.level == 2]
    remembered = load_language(agent.settings.agent.language).prompts.remembered
    if not (found and remembered in found[-1]):
        return DECLINED
    return [one.text for one in news if isinstance(one, m.ReplyEnded)][-1]
