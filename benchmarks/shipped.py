"""Trains the tone head and the voices' space that ship in the package, from the public data.

python -m benchmarks.shipped
"""

import csv
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.material import DATA, index, speakers
from byname.models.tone import HEAD


def table(path, clips):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("path", "speaker"), *clips])
    return path


def train(what, source, target, *options):
    target.unlink(missing_ok=True)
    command = [sys.executable, "-m", "byname", "train", what, source, target, *options]
    subprocess.run(command, check=True)


def main():
    fitted = [(path, name) for name, paths in speakers(fitted=True).items() for path in paths[::2]]
    actors = [(row["path"], f"actor {row['speaker']}") for row in index("emotion_emodb")[::3]]
    everyday = [(path, name) for name, paths in speakers(fitted=True).items() for path in paths[:4]]
    with tempfile.TemporaryDirectory() as folder:
        cohort = table(Path(folder) / "cohort.csv", fitted + actors)
        train("voices", cohort, HEAD.with_name("campplus.safetensors"))
        talk = table(Path(folder) / "talk.csv", everyday)
        train("tone", DATA / "emotion_emodb/index.tsv", HEAD, "--acted", "--everyday", talk)


if __name__ == "__main__":
    main()
