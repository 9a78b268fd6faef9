"""From the end of speech to the first audible sample of the answer: Byname beside both peers.

python -m benchmarks.latency [--only SYSTEM...] [--groups GROUP...] [--fitted]
"""

import argparse
import asyncio
import os
import shutil
import tempfile
import time
import tomllib
from collections import defaultdict
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cache, partial
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from benchmarks import peers
from benchmarks.caller import FPS, Webcam, calling, serving
from benchmarks.chromium import through_chromium
from benchmarks.material import (
    AUDIBLE,
    HELD_OUT,
    STORIES,
    WORK,
    index,
    say,
    silence,
    write_lines,
    write_wav,
)
from benchmarks.talkers import HUM, Talkers
from byname.configs.settings import load_settings
from byname.memchunks.formats.media import as_image, read_frames
from byname.memory import Memory
from byname.models.arrays import RATE
from byname.models.loading import Loader
from byname.processes import messages as m
from byname.processes.retrieval.voices import for_any_room, take_voiceprint
from byname.runtime.agent import open_agent
from byname.runtime.audio import BEAT, OUTPUT_RATE
from byname.runtime.clock import RealClock, VirtualClock
from byname.runtime.samples import faceprint_of
from byname.runtime.session import Session
from byname.runtime.stage import INPUT_FRAME, SOURCE, Stage
from byname.trainer.households import filled

OURS = ["byname", "camera", "backlog", "200th", "webrtc", "webrtc-camera", "chromium"]
SYSTEMS = [*OURS, *peers.PEERS, *(f"{peer}+ours" for peer in peers.PEERS)]
# Every system gets the first two, which are questions. The stock peers get three, and Byname all.
GROUPS = ["synthetic", "real", "pauses", "changes", "2s", "15s"]
BETWEEN = 1.5  # seconds from the end of a reply to the next question, as in the peers' rig
IDLE = 10  # seconds
SMALL_TALK = ("How are you?", "I had some tea.", "Is it late?", "Thank you.", "Who am I?")
EVERYDAY = [
    text for text, _ in tomllib.loads(HELD_OUT.with_name("everyday.toml").read_text())["questions"]
]
BACKLOG = 30_000  # turns
NOTES = [  # what the peers' prompt holds
    "I am a nurse.",
    "I am allergic to peanuts.",
    "My dentist appointment is on Friday at 3 pm.",
    "I live in Leeds.",
    "My brother Tom likes jazz.",
]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SYSTEMS, default=SYSTEMS)
    parser.add_argument("--groups", nargs="+", choices=GROUPS, default=GROUPS)
    parser.add_argument("--turns", type=int, default=10_000, help="of others, in the memory")
    parser.add_argument("--fitted", action="store_true", help="on what things were tuned on")
    options = parser.parse_args()
    if not peers.RIGS.is_dir():
        parser.error(f"the peers' rigs are not in {peers.RIGS}; set BYNAME_SHARED")
    settings, talkers, results = load_settings(), Talkers(fitted=options.fitted), {}
    with tempfile.TemporaryDirectory() as folder:
        scratch, (told, groups) = Path(folder), material(talkers)
        fill_memory(settings, scratch / "memory", told, options.turns)
        warm_up = talkers.synthetic("Hello, can you hear me?", "john")
        for system in options.only:
            known = GROUPS[: None if system == "byname" else 3 if system in peers.PEERS else 2]
            labelled = [(g, clip) for g in known if g in options.groups for clip in groups[g]]
            os.environ["BYNAME_HOME"] = str(shutil.copytree(scratch / "memory", scratch / system))
            totals = measure(system, settings, [warm_up, *(c for _, c in labelled)], scratch)
            results[system] = defaultdict(list)
            for (group, _), total in zip(labelled, totals, strict=True):
                results[system][group].append(total)
            report(system, results)


def material(talkers):
    """What Anna and Ben have told, and the clips by group. A real voice is a stranger's."""
    topics, pick = talkers.some(talkers.talk.topic, 18), talkers.rng.choice
    told = [filled(pick(one.tell), value=pick(one.values)) for one in topics]
    chats = [one[0] for one in talkers.talk.chats if one[0].endswith("?")] or EVERYDAY
    asked = [*(pick(one.ask) for one in topics[:10]), *talkers.some(chats, 4)]
    halves = [one for kind in talkers.halves(8).values() for one in kind]
    long = [row for row in talkers.readers if 13.5 < float(row["duration_s"]) < 17]
    short = [row for row in talkers.learners if 2.5 < float(row["duration_s"]) < 3.3]
    return {"Anna": [*told[:13], *NOTES], "Ben": told[13:16]}, {
        "synthetic": [talkers.synthetic(text, "john") for text in asked],
        "real": talkers.some(talkers.real_questions(), 8),
        "changes": [
            talkers.synthetic(pick(topics[n].ask), voice)
            for pair in zip(range(13, 16), range(10, 13), strict=True)
            for n, voice in zip(pair, ("cori", "john"), strict=True)
        ],
        "2s": [*map(talkers.real, talkers.some(short, 5))],
        "15s": [*map(talkers.real, talkers.some(long, 3))],
        "pauses": [*map(talkers.with_pause, halves)],
    }


def measure(system, settings, clips, scratch):
    """Milliseconds for each clip but the first."""
    peer, _, ours = system.partition("+")
    if peer in peers.PEERS:
        (folder := scratch / f"{system} clips").mkdir()
        write_wav(folder / "floor.wav", HUM)
        for number, clip in enumerate(clips):
            write_wav(folder / f"question-{number:02}.wav", clip)
        return peers.measure(peer, peers.install(peer, WORK), settings, folder, ours=bool(ours))
    if system == "chromium":
        return through_chromium(clips)[1:]
    queued = queue_backlog(settings, scratch) if system == "backlog" else 0
    frames = film(settings) if system.endswith("camera") else []
    if "webrtc" in system:
        return asyncio.run(over_webrtc(clips, frames))[1:]
    totals = asyncio.run(in_process(settings, clips, frames, earlier=199 * (system == "200th")))
    if queued:
        print(f"Of {queued} queued episodes, {waiting(settings)} were left at the end.")
    return totals[1:]


def fill_memory(settings, folder, told, others):
    voiceprints = Loader(settings).voiceprints()
    with Memory(folder, settings) as memory:
        for name, voice in (("Anna", "john"), ("Ben", "cori"), ("Cy", "lj")):
            speech = say(voice, f"Good morning, my name is {name}, and this is what I sound like.")
            voiceprint = take_voiceprint(voiceprints, speech, len(speech) / RATE)
            memory.enrol(name, voiceprints.name, [for_any_room(voiceprints, voiceprint, speech)])
        said = [*others_facts(others), *((name, text) for name in told for text in told[name])]
        memory.import_files(transcript(folder.parent, said, timedelta(hours=1)))
        memory.digest()


def others_facts(count):
    for n in range(count):
        topic = STORIES["topic"][n % len(STORIES["topic"])]
        yield ("Di", "Cy")[n % 2], topic["tell"].format(f"{topic['values'][1 + n % 3]} {n}")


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


async def in_process(settings, clips, frames, earlier):
    """As the peers are timed: no transport, and the clock read when a frame is handed over.

    The earlier turns are spoken as fast as the models can hear them.
    """
    sounds, news, totals, floor = [], [], [], cycle(HUM.reshape(-1, INPUT_FRAME))

    def speaker(frame):
        if (loud := np.flatnonzero(np.abs(frame) > AUDIBLE)).size:
            sounds.append(session.clock.now() + loud[0] / OUTPUT_RATE)

    async def hear(audio):
        for frame in np.pad(audio, (0, -len(audio) % INPUT_FRAME)).reshape(-1, INPUT_FRAME):
            await stage.beat(frame + next(floor))

    async def ask(clip):
        await hear(silence(BETWEEN))
        sounds.clear()
        end = session.clock.now() + len(clip) / RATE
        await hear(clip)
        while session.busy:
            await hear(silence(BEAT))
        return 1000 * (sounds[0] - end) if sounds else np.nan

    async with (
        open_agent(settings, sees=True, warm=True) as agent,
        Session(agent, VirtualClock(), news.append) as session,
    ):
        stage = Stage(session, speaker)
        session.join(SOURCE)
        for text in islice(cycle(SMALL_TALK), earlier):
            await ask(spoken(text))
        news.clear()
        session.clock = RealClock(at=session.clock.now())
        stage.show((n / FPS, partial(as_image, frame)) for n, frame in enumerate(cycle(frames)))
        totals = [await ask(clip) for clip in clips]
        await hear(silence(2 * BETWEEN))
        began = time.process_time()
        await hear(silence(IDLE))
        print(f"Listening to nothing takes {(time.process_time() - began) / IDLE:.1%} of a core.")
    named = [n.speaker.person.name for n in news if isinstance(n, m.TurnEnded) and n.speaker.sure]
    stages = defaultdict(list)
    for latency in (n for n in news if isinstance(n, m.Latency)):
        for stage, ms in latency.stages.items():
            stages[stage].append(ms)
    print(f"Byname named the speaker in {sum(map(bool, named))} of {len(clips)} turns.")
    print("Its median stages:", ", ".join(f"{s} {np.median(ms):.0f}" for s, ms in stages.items()))
    return totals


@cache
def spoken(text):
    return say("john", text)


async def over_webrtc(clips, frames):
    """Through `byname serve`, with Opus both ways and the client on the same two cores."""
    began, totals = time.monotonic(), []
    with serving() as (server, url, _):
        print(f"`byname serve` was ready in {time.monotonic() - began:.1f} s.")
        async with calling(url, tracks=[Webcam(frames)] if frames else []) as caller:
            caller.microphone.floor = cycle(HUM.reshape(-1, INPUT_FRAME))
            if frames:
                await caller.until("reply")  # the greeting
            for clip in clips:
                await asyncio.sleep(BETWEEN)
                caller.sounds.clear()
                end = await caller.microphone.say(clip)
                caller.forget()
                with suppress(TimeoutError):
                    await caller.until("reply", within=12)
                totals.append(1000 * (caller.sounds[0] - end) if caller.sounds else np.nan)
        print(f"Its peak resident memory was {peak_megabytes(server.pid)} MB.")
    return totals


def peak_megabytes(pid):
    status = dict(line.split(":") for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) * 1024 // 10**6


def report(system, results):
    """The p50 and the p90. A reply that began before the speech had ended is counted apart."""

    def timed(system, *groups):
        return [ms for group in groups for ms in results[system].get(group, ()) if ms > 0]

    for group, totals in results[system].items():
        times = np.percentile(timed(system, group) or [np.nan], [50, 90])
        early, lost = sum(ms <= 0 for ms in totals), np.isnan(totals).sum()
        print(f"{system:<14}{group:<10}{times[0]:>6.0f} / {times[1]:<6.0f}", end="")
        print(f"of {len(totals)}, {early} early, {lost} unanswered")
    questions = {
        one: np.percentile(timed(one, *GROUPS[:2]) or [np.nan], [50, 90]) for one in results
    }
    print(
        f"{system:<14}questions {questions[system][0]:>6.0f} / {questions[system][1]:<6.0f}", end=""
    )
    ratios = questions.get("byname", np.nan) / questions[system]
    print("where Byname's are {:.2f} / {:.2f} of that\n".format(*ratios), flush=True)


if __name__ == "__main__":
    main()
