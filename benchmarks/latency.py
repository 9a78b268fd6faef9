"""From the end of speech to the first audible sample of the answer: Byname beside both peers.

python -m benchmarks.latency [--only byname camera backlog webrtc webrtc-camera pipecat livekit]
"""

import argparse
import asyncio
import os
import shutil
import tempfile
import time
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import cycle
from pathlib import Path

import numpy as np

from benchmarks import peers
from benchmarks.caller import FPS, Webcam, calling, serving
from benchmarks.material import (
    AUDIBLE,
    STORIES,
    WORK,
    index,
    load,
    say,
    silence,
    write_lines,
    write_wav,
)
from byname.configs.settings import load_settings
from byname.memchunks.formats.media import as_image, read_frames
from byname.memory import Memory
from byname.models.arrays import RATE
from byname.models.loading import Loader
from byname.processes import messages as m
from byname.processes.retrieval.voices import for_any_room, take_voiceprint
from byname.runtime.agent import open_agent
from byname.runtime.audio import OUTPUT_RATE
from byname.runtime.clock import RealClock
from byname.runtime.samples import faceprint_of
from byname.runtime.session import Session
from byname.runtime.stage import SOURCE, Stage

TOPICS = STORIES["topic"][:12]
GROUPS = {
    "questions": slice(24),
    "the rig's": slice(12),
    "new ones": slice(12, 24),
    "statements": slice(24, None),
}
BETWEEN = 1.5  # seconds from the end of a reply to the next question, as in the peers' rig
BACKLOG = 30_000  # turns
NOTES = [  # what the peers' prompt holds
    "I am a nurse.",
    "I am allergic to peanuts.",
    "My dentist appointment is on Friday at 3 pm.",
    "I live in Leeds.",
    "My brother Tom likes jazz.",
]


def main():
    systems = ["byname", "camera", "backlog", "webrtc", "webrtc-camera", *peers.PEERS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=systems, default=systems)
    parser.add_argument("--facts", type=int, default=1000, help="others' facts in the memory")
    options = parser.parse_args()
    if not peers.RIGS.is_dir():
        parser.error(f"the peers' rigs are not in {peers.RIGS}; set BYNAME_SHARED")
    settings = load_settings()
    pythons = {peer: peers.install(peer, WORK) for peer in peers.PEERS}
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        clips = make_clips(pythons["pipecat"], settings, scratch)
        fill_memory(settings, scratch / "memory", options.facts)
        results = {}
        for system in options.only:
            os.environ["BYNAME_HOME"] = str(shutil.copytree(scratch / "memory", scratch / system))
            if system in pythons:
                results[system] = peers.measure(system, pythons[system], settings, clips[0].parent)
            else:
                queued = queue_backlog(settings, scratch) if system == "backlog" else 0
                frames = film(settings) if system.endswith("camera") else []
                run = (over_webrtc if "webrtc" in system else in_process)(settings, clips, frames)
                results[system] = asyncio.run(run)[1:]
                if queued:
                    print(f"Of {queued} queued episodes, {waiting(settings)} were left at the end.")
    report(results)


def make_clips(python, settings, scratch):
    """A warm-up, then the groups in order."""
    audio = [load(path) for path in peers.rig_clips(python, settings, scratch / "rig")]
    audio += [say("john", topic["ask"], steady=False) for topic in TOPICS]
    audio += [
        say("john", t["tell"].format(t["values"][0]), steady=False) for t in STORIES["topic"][-6:]
    ]
    (scratch / "clips").mkdir()
    return [write_wav(scratch / f"clips/question-{n:02}.wav", one) for n, one in enumerate(audio)]


def fill_memory(settings, folder, others):
    voiceprints = Loader(settings).voiceprints()
    with Memory(folder, settings) as memory:
        for name, voice in (("Anna", "john"), ("Ben", "cori"), ("Cy", "lj")):
            speech = say(voice, f"Good morning, my name is {name}, and this is what I sound like.")
            voiceprint = take_voiceprint(voiceprints, speech, len(speech) / RATE)
            memory.enrol(name, voiceprints.name, [for_any_room(voiceprints, voiceprint, speech)])
        own = (*(topic["tell"].format(topic["values"][0]) for topic in TOPICS), *NOTES)
        said = [*(("Anna", text) for text in own), *others_facts(others)]
        memory.import_files(transcript(folder.parent, said, timedelta(hours=1)))
        memory.digest()


def others_facts(count):
    for n in range(count):
        topic = STORIES["topic"][n % len(STORIES["topic"])]
        yield ("Ben", "Cy")[n % 2], topic["tell"].format(f"{topic['values'][1 + n % 3]} {n}")


def transcript(folder, said, apart):
    began = datetime.now(UTC) - apart * len(said) - timedelta(hours=1)
    lines = [
        {"speaker": speaker, "text": text, "at": (began + apart * n).isoformat()}
        for n, (speaker, text) in enumerate(said)
    ]
    return write_lines(folder / "said.jsonl", lines)


def queue_backlog(settings, scratch):
    """More than management can get through during the run."""
    with Memory(config=settings) as memory:
        said = list(others_facts(BACKLOG))
        memory.import_files(transcript(scratch, said, timedelta(minutes=1)), raw=True)
    return waiting(settings)


def waiting(settings):
    with Memory(config=settings) as memory:
        return sum(job.kind == "digest" for job in memory.jobs())


def film(settings):
    """A talking face, at the size that the page asks for. It is enrolled as the speaker's."""
    path, faces = index("video_grid")[0]["path"], Loader(settings).faces()
    with Memory(config=settings) as memory:
        memory.enrol("Anna", faces.name, [faceprint_of(path, faces)])
    return [frame.reformat(640, 480) for _, frame in read_frames(path)][::3]


async def in_process(settings, clips, frames):
    """As the peers are timed: no transport, and the clock read when a frame is handed over."""
    sounds, news, totals = [], [], []

    def speaker(frame):
        if (loud := np.flatnonzero(np.abs(frame) > AUDIBLE)).size:
            sounds.append(clock.now() + loud[0] / OUTPUT_RATE)

    async with (
        open_agent(settings, sees=True, warm=True) as agent,
        Session(agent, clock := RealClock(), news.append) as session,
    ):
        stage = Stage(session, speaker)
        session.join(SOURCE)
        stage.show((n / FPS, partial(as_image, frame)) for n, frame in enumerate(cycle(frames)))
        for clip in map(load, clips):
            await stage.speak([silence(BETWEEN)])
            sounds.clear()
            end = clock.now() + len(clip) / RATE
            await stage.speak([clip])
            await stage.finish(SOURCE)
            totals.append(1000 * (sounds[0] - end))
    named = [n.speaker.person.name for n in news if isinstance(n, m.TurnEnded) and n.speaker.sure]
    stages = defaultdict(list)
    for latency in (n for n in news if isinstance(n, m.Latency)):
        for stage, ms in latency.stages.items():
            stages[stage].append(ms)
    print(f"Byname named the speaker in {named.count('Anna')} of {len(clips)} turns.")
    print("Its median stages:", ", ".join(f"{s} {np.median(ms):.0f}" for s, ms in stages.items()))
    return totals


async def over_webrtc(_, clips, frames):
    """Through `byname serve`, with Opus both ways and the client on the same two cores."""
    began, totals = time.monotonic(), []
    with serving() as (server, url, _):
        print(f"`byname serve` was ready in {time.monotonic() - began:.1f} s.")
        async with calling(url, tracks=[Webcam(frames)] if frames else []) as caller:
            if frames:
                await caller.until("reply")  # the greeting
            for clip in map(load, clips):
                await asyncio.sleep(BETWEEN)
                caller.sounds.clear()
                end = await caller.microphone.say(clip)
                await caller.until("reply")
                totals.append(1000 * (caller.sounds[0] - end))
        print(f"Its peak resident memory was {peak_megabytes(server.pid)} MB.")
    return totals


def peak_megabytes(pid):
    status = dict(line.split(":") for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) * 1024 // 10**6


def report(results):
    print(f"\n{'p50 / p90':<14}", *(f"{group:>14}" for group in GROUPS))
    for system, totals in results.items():
        cells = (
            "{:.0f} / {:.0f}".format(*np.percentile(totals[g], [50, 90])) for g in GROUPS.values()
        )
        print(f"{system:<14}", *(f"{cell:>14}" for cell in cells))
    if "byname" in results and (rivals := results.keys() & peers.PEERS.keys()):
        for name, clips in {"questions": GROUPS["questions"], "all clips": slice(None)}.items():
            ratio = np.median(results["byname"][clips]) / min(
                np.median(results[p][clips]) for p in rivals
            )
            print(f"On {name}, Byname's p50 is {ratio:.2f} of the faster peer's.")


if __name__ == "__main__":
    main()
