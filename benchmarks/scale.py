"""Opening and searching a large memory.

python -m benchmarks.scale [--turns 100000] [--digested]

Each turn is two random sentences of LoCoMo's, from one of eight speakers. The memory is built once,
through `import`, and kept in benchmarks/.work. To build it in minutes, a turn's vector is the mean
of its sentences', and each sentence is read once. Searching uses the models as they are.
"""

import argparse
import random
import resource
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from functools import cache

import numpy as np

from benchmarks.locomo import conversations
from benchmarks.material import WORK, write_lines
from byname import Memory
from byname.configs.language import load_language
from byname.models.arrays import unit

EPISODE = 20  # turns
FILE = 50_000
TALKS = list(conversations())
SPEAKERS = sorted({line["speaker"] for talk in TALKS for line in talk.lines})[:8]


class BySentence:
    def __init__(self, embedder):
        self.name, self._embed = embedder.name, cache(lambda text: embedder.embed([text])[0])

    def embed(self, texts):
        sentences = map(load_language("en").sentences, texts)
        return unit(np.stack([sum(map(self._embed, some)) for some in sentences]))


def build(folder, count, raw):
    said = (line["text"] for talk in TALKS for line in talk.lines)
    sentences = [one for text in said for one in load_language("en").sentences(text)]
    began, rng = datetime(2020, 1, 1, tzinfo=UTC), random.Random(0)
    between = timedelta(days=5 * 365) * EPISODE / count
    with Memory(folder) as memory:
        store = memory.store
        store.embedder, store.reader.read = BySentence(store.embedder), cache(store.reader.read)
        for first in range(0, count, FILE):
            lines = [
                {
                    "speaker": SPEAKERS[(n // EPISODE + n % 2) % len(SPEAKERS)],
                    "text": " ".join(rng.sample(sentences, 2)),
                    "at": (
                        began + between * (n // EPISODE) + timedelta(seconds=n % EPISODE)
                    ).isoformat(),
                }
                for n in range(first, min(first + FILE, count))
            ]
            memory.import_files(write_lines(folder / "said.jsonl", lines), raw=raw)
    (folder / "built").touch()


def measure(folder):
    questions = [question for talk in TALKS[2:] for question in talk.questions][::2]
    began = time.perf_counter()
    with Memory(folder) as memory:
        opened = time.perf_counter()
        memory.recall("Where is the key?")
        print(f"Opened in {opened - began:.2f} s, and gave a first answer", end=" ")
        print(f"after {time.perf_counter() - began:.2f} s, with the models and the index loaded.")
        for asker in (None, SPEAKERS[0]):
            times = []
            for question in questions:
                began = time.perf_counter()
                memory.recall(question, asker=asker)
                times.append(1000 * (time.perf_counter() - began))
            p50, p95 = np.percentile(times, [50, 95])
            print(f"As {asker or 'the operator'}: p50 {p50:.1f} ms, p95 {p95:.1f} ms")
        memory.add("The marker is zanzibar.", SPEAKERS[0])
        began = time.perf_counter()
        memory.forget(about="zanzibar")
        print(f"Forgot a turn in {time.perf_counter() - began:.1f} s.")
    size = (folder / "memory.db").stat().st_size / 1e6
    resident = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    print(f"{size:.0f} MB on disk, {resident:.0f} MB resident")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=100_000)
    parser.add_argument("--digested", action="store_true")
    options = parser.parse_args()
    folder = WORK / f"scale-{options.turns}{'-digested' * options.digested}"
    if (folder / "built").exists():
        measure(folder)
    else:
        began = time.perf_counter()
        build(folder, options.turns, raw=not options.digested)
        print(f"Built in {time.perf_counter() - began:.0f} s.", flush=True)
        subprocess.run([sys.executable, "-m", "benchmarks.scale", *sys.argv[1:]], check=True)
