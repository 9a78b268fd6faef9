"""What the benchmarks and the tests share: the public data, and synthetic speech."""

import csv
import json
import os
import tomllib
import wave
from collections import defaultdict
from functools import cache
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from byname.configs.settings import load_settings
from byname.memchunks.formats.media import read_audio
from byname.models.acoustics import level
from byname.models.arrays import RATE
from byname.models.loading import Loader
from byname.runtime.audio import resample, to_pcm

SHARED = Path(os.environ.get("BYNAME_SHARED") or Path(__file__).resolve().parents[2] / "shared")
DATA = SHARED / "data"
WORK = Path(__file__).parent / ".work"
VOICES = {"john": "en_US-john-medium", "cori": "en_GB-cori-high", "lj": "en_US-ljspeech-medium"}
ESC10 = {  # its classes, and our labels for them
    "baby_cry": "baby crying",
    "chainsaw": "chainsaw",
    "clock_tick": "clock ticking",
    "dog_bark": "dog barking",
    "fire_crackling": "crackling fire",
    "helicopter": "helicopter",
    "person_sneeze": "sneeze",
    "rain": "rain",
    "rooster": "rooster",
    "sea_waves": "sea waves",
}
HELD_OUT = Path(__file__).with_name("talk.toml")
AUDIBLE = 0.01  # -40 dBFS
STORIES = tomllib.loads(Path(__file__).with_name("stories.toml").read_text(encoding="utf-8"))

if (SHARED / "models").is_dir():
    os.environ.setdefault("BYNAME_MODELS", str(SHARED / "models"))


def index(name):
    """The rows of a data set, each with its full `path`."""
    with (DATA / name / "index.tsv").open(encoding="utf-8") as file:
        rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        return [row | {"path": DATA / name / row["path"]} for row in rows]


def speakers(*, fitted):
    """Each speaker's files: of the half that things were fitted to, or of the rest."""
    files = defaultdict(list)
    for part in ("speechocean", "multi", "single", "cross_chapter"):
        name = "speech_speechocean" if part == "speechocean" else "speech_librispeech"
        rows = [row for row in index(name) if row.get("part", part) == part]
        used = sorted({row["speaker"] for row in rows})[::2] * (part != "cross_chapter")
        for row in rows:
            if (row["speaker"] in used) == fitted:
                files[f"{name} {row['speaker']}"].append(row["path"])
    return files


_TEXT_MODELS = {}


def equipped(memory):
    """With the first memory's text models, which thousands of restarts would load afresh."""
    for name in ("embedder", "reader", "weigh", "wholeness"):
        _TEXT_MODELS[name] = _TEXT_MODELS.get(name) or getattr(memory.store, name)
        setattr(memory.store, name, _TEXT_MODELS[name])
    return memory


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


def whispered(audio):
    """Noise in the shape of the speech's spectrum, without the bass that a whisper lacks."""
    size, hop = 512, 128
    frames = sliding_window_view(np.pad(audio, size), size)[::hop] * np.hanning(size)
    cepstra = np.fft.irfft(np.log(np.abs(np.fft.rfft(frames)) + 1e-6))
    cepstra[:, 24:-23] = 0
    shapes = np.exp(np.fft.rfft(cepstra).real) * (np.fft.rfftfreq(size, 1 / RATE) / 600).clip(0, 1)
    noise = np.fft.rfft(np.random.default_rng(0).normal(size=frames.shape))
    out = np.zeros(len(audio) + 2 * size, np.float32)
    for number, frame in enumerate(np.fft.irfft(shapes * noise) * np.hanning(size)):
        out[number * hop :][:size] += frame
    return out[size:-size] * np.float32(level(audio) / level(out) / 2)


def halting(audio):
    """With a pause of 0.8 s at the quietest moment of each second or so."""
    parts = np.array_split(np.arange(len(audio) // 160), max(len(audio) // RATE, 3) * 2)[1:-1:2]
    energy = np.square(audio[: len(audio) // 160 * 160]).reshape(-1, 160).sum(axis=1)
    pieces = np.split(audio, [160 * part[energy[part].argmin()] for part in parts])
    return np.concatenate([one for piece in pieces for one in (piece, silence(0.8))][:-1])


def write_wav(path, audio):
    with path.open("wb") as file, wave.open(file, "wb") as wav:
        wav.setparams((1, 2, RATE, 0, "NONE", ""))
        wav.writeframes(to_pcm(audio))
    return path


def write_lines(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{json.dumps(line)}\n" for line in lines), encoding="utf-8")
    return path
