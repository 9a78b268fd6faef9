"""Trains the models that ship in the package, other than the reader, from the public data.

python -m benchmarks.shipped [voices] [tone] [trigger] [dialog]
"""

import csv
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.material import DATA, index, speakers
from byname.models.adapter import SHIPPED
from byname.models.tone import HEAD
from byname.models.trigger import TRIGGER


def table(path, clips):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("path", "speaker"), *clips])
    return path


def main():
    fitted = [(path, name) for name, paths in speakers(fitted=True).items() for path in paths[::2]]
    actors = [(row["path"], f"actor {row['speaker']}") for row in index("emotion_emodb")[::3]]
    everyday = [(path, name) for name, paths in speakers(fitted=True).items() for path in paths[:4]]
    with tempfile.TemporaryDirectory() as folder:
        cohort = table(Path(folder) / "cohort.csv", fitted + actors)
        talk = table(Path(folder) / "talk.csv", everyday)
        recipes = {  # what comes before the file that is made, and that file
            "voices": ([cohort], HEAD.with_name("campplus.safetensors")),
            "tone": (["--acted", "--everyday", talk, DATA / "emotion_emodb/index.tsv"], HEAD),
            "trigger": ([talk], TRIGGER),
            "dialog": ([], SHIPPED["SmolLM2-360M-Instruct"]),
        }
        for what in sys.argv[1:] or recipes:
            arguments, target = recipes[what]
            target.unlink(missing_ok=True)
            command = [sys.executable, "-m", "byname", "train", what, *arguments, target]
            subprocess.run(command, check=True)


if __name__ == "__main__":
    main()
