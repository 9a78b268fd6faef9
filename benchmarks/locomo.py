"""Recall of LoCoMo's evidence turns, and the time to write and to search: Byname beside mem0.

python -m benchmarks.locomo [--fit] [--digested] [--without-mem0]

The first two conversations are for tuning. Figures are of the other three.
"""

import argparse
import json
import os
import re
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from benchmarks import peers
from benchmarks.material import DATA, WORK, write_lines
from byname import Memory
from byname.configs.language import load_language
from byname.configs.settings import load_settings
from byname.memchunks import ranking
from byname.models.fetch import fetch
from byname.models.loading import Loader

K = 10
RERANKED = 50  # of BM25's hits
RIDGE = 0.01


@dataclass
class Conversation:
    lines: list
    questions: list
    evidence: list

    def recall(self, found):
        assert all(len(ids) <= K for ids in found)
        return [len(e & set(ids)) / len(e) for e, ids in zip(self.evidence, found, strict=True)]


def conversations():
    for sample in json.loads((DATA / "text_locomo/locomo5.json").read_bytes()):
        sessions = {k: v for k, v in sample["conversation"].items() if isinstance(v, list)}
        lines = []
        for name, said in sessions.items():
            stamp = sample["conversation"][f"{name}_date_time"]
            at = datetime.strptime(stamp, "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC).isoformat()
            lines += [
                {
                    "speaker": t["speaker"],
                    "text": t["text"],
                    "at": at,
                    "id": t["dia_id"],
                    "episode": name,
                }
                for t in said
            ]
        ids = {line["id"] for line in lines}
        asked = [
            (q["question"], ids & set(re.findall(r"D\d+:\d+", " ".join(q["evidence"]))))
            for q in sample["qa"]
            if q["category"] != 5
        ]
        yield Conversation(lines, *zip(*(one for one in asked if one[1]), strict=True))


def byname(talk, folder, raw):
    """Through the library, with the models loaded before the clock starts, as mem0's are."""
    path = write_lines(folder / "talk.jsonl", talk.lines)
    with Memory(folder / "memory") as memory:
        memory.recall("Warm up.")
        began = time.perf_counter()
        memory.import_files(path, raw=raw)
        written = time.perf_counter()
        hits = [memory.recall(question, k=K).hits for question in talk.questions]
        searched = time.perf_counter()
    found = [[hit.sources[0] for hit in some] for some in hits]
    with Memory(folder / "singly") as memory:
        memory.recall("Warm up.")
        singly = time.perf_counter()
        for line in talk.lines:
            memory.add(line["text"], line["speaker"], at=line["at"], raw=raw)
        singly = time.perf_counter() - singly
    return {
        "found": found,
        "write": written - began,
        "search": searched - written,
        "singly": singly,
    }


def bm25(talk, embedder=None):
    """SQLite's, with Porter stems and without function words. With an embedder, then reranked."""
    texts = [f"{line['speaker']}: {line['text']}" for line in talk.lines]
    vectors, found = embedder and embedder.embed(texts), []
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE VIRTUAL TABLE turns USING fts5(text, tokenize='porter unicode61')")
        db.executemany("INSERT INTO turns(rowid, text) VALUES (?, ?)", enumerate(texts))
        for question in talk.questions:
            terms = " OR ".join(f'"{w}"' for w in load_language("en").content_words(question))
            best = "SELECT rowid FROM turns WHERE turns MATCH ? ORDER BY rank LIMIT ?"
            rows = [row for (row,) in db.execute(best, (terms, RERANKED))]
            if embedder:
                cosines = vectors @ embedder.embed([question])[0]
                rows.sort(key=lambda row: -cosines[row])
            found.append([talk.lines[row]["id"] for row in rows[:K]])
    return {"found": found}


def mem0(talk, folder):
    model, tokenizer = fetch("embedder", load_settings().models.embedder, offline=False)
    task = {"lines": talk.lines, "questions": talk.questions, "k": K, "folder": str(folder)}
    task |= {"model": str(model), "tokenizer": str(tokenizer)}
    done = subprocess.run(
        [peers.install("mem0", WORK), "-B", "-m", "benchmarks.mem0_rig"],
        input=json.dumps(task),
        env=os.environ | {"MEM0_TELEMETRY": "False", "MEM0_DIR": str(folder)},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        sys.exit(f"mem0 did not finish:\n{done.stderr[-2000:]}")
    return json.loads(done.stdout.splitlines()[-1])


def report(talks, options):
    embedder, results = Loader(load_settings()).embedder(), {}
    for talk in talks:
        with tempfile.TemporaryDirectory() as folder:
            runs = {"BM25": bm25(talk), "BM25, reranked": bm25(talk, embedder)}
            runs["Byname"] = byname(talk, Path(folder), raw=not options.digested)
            if not options.without_mem0:
                runs["mem0"] = mem0(talk, Path(folder))
        for system, run in runs.items():
            results.setdefault(system, []).append(run | {"recall": talk.recall(run["found"])})
    sizes = dict.fromkeys(("write", "singly"), sum(len(talk.lines) for talk in talks))
    sizes["search"] = sum(len(talk.questions) for talk in talks)
    print(f"{sizes['write']} turns and {sizes['search']} questions")
    for system, runs in results.items():
        times = [
            f"{what} {1000 * sum(run[what] for run in runs) / count:.2f} ms"
            for what, count in sizes.items()
            if what in runs[0]
        ]
        recall = np.concatenate([run["recall"] for run in runs]).mean()
        print(f"{system:<15} recall@{K} {recall:.3f}", *times, sep="   ")


def fit(talks):
    """A softmax over each question's candidates, fitted to its evidence by Newton's method."""
    seen, weigh = [], ranking.candidates
    ranking.candidates = lambda *arguments: seen.append(weigh(*arguments)) or seen[-1]
    examples = []
    for talk in talks:
        with tempfile.TemporaryDirectory() as folder, Memory(folder) as memory:
            memory.import_files(write_lines(Path(folder, "talk.jsonl"), talk.lines), raw=True)
            for question, evidence in zip(talk.questions, talk.evidence, strict=True):
                memory.recall(question)
                wanted = np.isin(seen[-1].numbers, [t.number for t in memory.turns(*evidence)])
                examples.append(
                    (np.array([*seen[-1].features.values()], float).T, wanted / wanted.sum())
                )
    spread = np.maximum(np.mean([features.std(axis=0) for features, _ in examples], axis=0), 0.1)
    weights, penalty = np.zeros(len(spread)), RIDGE * len(examples) * spread**2
    for _ in range(30):
        gradient, curvature = penalty * weights, np.diag(penalty)
        for features, wanted in examples:
            chances = np.exp(features @ weights)
            chances /= chances.sum()
            centred = features - chances @ features
            gradient = gradient + (chances - wanted) @ features
            curvature = curvature + (centred.T * chances) @ centred
        step = np.linalg.solve(curvature, gradient)
        weights -= step * min(1, 0.5 / np.abs(step * spread).max())
    print(json.dumps(dict(zip(seen[-1].features, weights.round(2).tolist(), strict=True))))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fit", action="store_true", help="print the weights for ranking.py")
    parser.add_argument("--tuning", action="store_true", help="report on the first two instead")
    parser.add_argument("--digested", action="store_true", help="import without --raw")
    parser.add_argument("--without-mem0", action="store_true")
    options, every = parser.parse_args(), list(conversations())
    if options.fit:
        fit(every[:2])
    else:
        report(every[:2] if options.tuning else every[2:], options)
