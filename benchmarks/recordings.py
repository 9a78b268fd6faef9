"""Importing recordings: who speaks when, how fast, and in how much memory.

python -m benchmarks.recordings [diarization] [speed] [--hours 3] [--fitted]
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
import wave
from itertools import permutations
from pathlib import Path

import numpy as np
import psutil

from benchmarks.material import index, load, silence, speakers
from byname.configs.settings import load_settings
from byname.memory import Memory
from byname.models.arrays import RATE
from byname.models.loading import Loader
from byname.processes.retrieval.diarization import PER_SECOND, Diarizer
from byname.runtime.audio import to_pcm


def diarization(options):
    """With no collar, and overlap counted. The `trn` files are the ones that were fitted to."""
    loader, totals = Loader(load_settings()), np.zeros(4)
    diarizer = Diarizer(loader.segmenter().voices, loader.voiceprints())
    for row in index("conversation"):
        if options.fitted is None or row["path"].name.startswith("trn") == options.fitted:
            found, _ = diarizer.activity(load(row["path"]))
            totals += errors(reference(row["path"].with_suffix(".rttm"), len(found)), found)
    missed, false, confused = totals[:3] / totals[3]
    print(
        f"Diarization error {missed + false + confused:.1%} of {totals[3] / PER_SECOND:.0f} s:",
        f"{missed:.1%} missed, {false:.1%} false, {confused:.1%} given to another.",
    )


def reference(path, frames):
    rows = [line.split() for line in path.read_text().splitlines()]
    names = sorted({row[7] for row in rows})
    activity = np.zeros((frames, len(names)), bool)
    for row in rows:
        start, length = float(row[3]) * PER_SECOND, float(row[4]) * PER_SECOND
        activity[round(start) : round(start + length), names.index(row[7])] = True
    return activity


def errors(truth, found):
    due, given = truth.sum(axis=1), found.sum(axis=1)
    shared = np.pad(truth.T.astype(int) @ found, ((0, 0), (0, truth.shape[1])))
    rows = range(len(shared))
    right = max(shared[rows, way].sum() for way in permutations(range(shared.shape[1]), len(rows)))
    wrong = (due - given).clip(0), (given - due).clip(0), np.minimum(due, given)
    return np.array([wrong[0].sum(), wrong[1].sum(), wrong[2].sum() - right, due.sum()])


def speed(options):
    """Four enrolled people and a stranger take turns, with speech nine tenths of the time."""
    rng, byname = random.Random(1), [sys.executable, "-m", "byname"]
    files = {name: own for name, own in speakers(fitted=False).items() if "libri" in name}
    files = dict([pair for pair in files.items() if len(pair[1]) > 8][:5])
    with tempfile.TemporaryDirectory() as folder:
        os.environ["BYNAME_HOME"], path = folder, Path(folder) / "talk.wav"
        for name, own in list(files.items())[:4]:
            subprocess.run([*byname, "people", "enrol", name, *own[:3]], check=True)
        said = record(
            path, {name: [*map(load, own[3:])] for name, own in files.items()}, options, rng
        )
        command = [*byname, "import", path, "--at", "2026-03-02T00:00Z", "--json"]
        began, sizes = time.monotonic(), []
        with psutil.Popen(command, stdout=subprocess.PIPE) as importing:
            while importing.poll() is None:
                sizes.append(importing.memory_info().rss // 10**6)
                time.sleep(0.5)
            took, added = time.monotonic() - began, json.load(importing.stdout)["added"]
        print(f"{added} turns, {3600 * options.hours / took:.1f} times faster than real time.")
        print("Peak MB in each quarter:", *(part.max() for part in np.array_split(sizes, 4)))
        report(said, list(files)[:4])


def record(path, clips, options, rng):
    said, seconds = [], 0
    with wave.open(str(path), "wb") as wav:
        wav.setparams((1, 2, RATE, 0, "NONE", ""))
        while seconds < 3600 * options.hours:
            name = rng.choice(list(clips))
            audio = np.concatenate([rng.choice(clips[name]), silence(rng.uniform(0, 1))])
            wav.writeframes(to_pcm(audio))
            said.append((seconds, name))
            seconds += len(audio) / RATE
    return said


def report(said, enrolled):
    starts, verdicts = [start for start, _ in said], {"right": 0, "wrong": 0, "in review": 0}
    with Memory() as memory, memory.store.database.read() as db:
        names = {person.id: person.name for person in memory.people()}
        for speaker, at, doubt in db.exec_driver_sql("SELECT speaker_id, at, doubt FROM turns"):
            _, truth = said[np.searchsorted(starts, at % 86_400 + 0.3) - 1]
            if truth in enrolled or not doubt:
                verdicts[
                    "in review" if doubt else "right" if names[speaker] == truth else "wrong"
                ] += 1
    print("The enrolled people's turns, and any of the stranger's that got a name:", verdicts)


def main():
    parts = {part.__name__: part for part in (diarization, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=parts)
    parser.add_argument("--hours", type=float, default=3)
    parser.add_argument("--fitted", action=argparse.BooleanOptionalAction)
    options = parser.parse_args()
    for part in options.parts:
        parts[part](options)


if __name__ == "__main__":
    main()
