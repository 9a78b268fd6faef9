"""What the benchmarks and the tests share: the public data, and synthetic speech."""

import csv
import json
import os
import tomllib
import wave
from functools import cache
from pathlib import Path

import numpy as np

from byname.configs.settings import load_settings
from byname.models.arrays import RATE
from byname.models.loading import Loader
from byname.runtime.audio import read_audio, resample, to_pcm

SHARED = Path(os.environ.get("BYNAME_SHARED") or Path(__file__).resolve().parents[2] / "shared")
DATA = SHARED / "data"
WORK = Path(__file__).parent / ".work"
VOICES = {"john": "en_US-john-medium", "cori": "en_GB-cori-high", "lj": "en_US-ljspeech-medium"}
AUDIBLE = 0.01  # -40 dBFS
STORIES = tomllib.loads(Path(__file__).with_name("stories.toml").read_text(encoding="utf-8"))

if (SHARED / "models").is_dir():
    os.environ.setdefault("BYNAME_MODELS", str(SHARED / "models"))


def index(name):
    """The rows of a data set, each with its full `path`."""
    with (DATA / name / "index.tsv").open(encoding="utf-8") as file:
        rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        return [row | {"path": DATA / name / row["path"]} for row in rows]


def load(path):
    return np.concatenate(list(read_audio(path)))


def silence(seconds):
    return np.zeros(int(seconds * RATE), np.float32)


@cache
def _voice(name):
    return Loader(load_settings()).voice(VOICES[name])


def say(voice, text, *, steady=True):
    """Speech from its first audible sample to its last."""
    audio = resample(_voice(voice).speak(text, steady=steady), _voice(voice).rate, RATE)
    loud = np.flatnonzero(np.abs(audio) > AUDIBLE)
    return audio[loud[0] : loud[-1] + 1]


def write_wav(path, audio):
    with path.open("wb") as file, wave.open(file, "wb") as wav:
        wav.setparams((1, 2, RATE, 0, "NONE", ""))
        wav.writeframes(to_pcm(audio))
    return path


def write_lines(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{json.dumps(line)}\n" for line in lines), encoding="utf-8")
    return path
