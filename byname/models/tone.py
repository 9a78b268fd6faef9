"""Tone of voice. `Tones.measure` places a turn, and `Head.judge` reads it against its speaker.

The head projects Whisper's early layers into a few dimensions in which each tone is a point, and
one speaker's turns scatter around those points by about one unit. Each speaker also has an offset
of their own, their baseline, which is whatever best explains their turns so far. No data was at
hand for whispering and hesitation, so they are read from voicing and from pauses.
"""

import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum, auto
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from byname.models.acoustics import level
from byname.models.activity import FRAME, Excerpt
from byname.models.arrays import RATE, Audio
from byname.models.mel import HOP, log_mel

HEAD = Path(__file__).with_name("tone.json")
SHORTEST, LONGEST = 0.5, 10  # seconds of speech that are judged
SURE = 0.4  # with less confidence, it abstains
# The share of turns that a baseline takes to be neutral: of a few, which may all be in one mood,
# and of many.
FEW, MANY = (15, 0.3), (60, 0.7)

# Set on read speech, in and out of rooms, and on the same with its pitch taken out.
WHISPER, VOICED = 0.38, 0.75  # periodicity: the most of a whisper, and that of usual speech
PAUSE = 0.3  # seconds
PAUSING, HESITANT = 0.08, 0.25  # shares of a turn in pauses: the usual, and what is beyond it
SETTLES = 4  # turns that weigh as much as the usual does

Floats = NDArray[np.float64]


class Tone(StrEnum):
    NEUTRAL = auto()
    HAPPY = auto()
    SAD = auto()
    ANGRY = auto()
    WHISPERING = auto()
    HESITANT = auto()


@dataclass(frozen=True)
class Manner:
    """How one turn was spoken, whoever spoke it."""

    head: str  # that gave `place`
    place: tuple[float, ...]
    periodicity: float
    pausing: float


@dataclass(frozen=True)
class Head:
    tones: tuple[Tone, ...]  # neutral first
    projection: Floats
    points: Floats  # one for each tone
    spread: float  # of speakers' baselines

    @classmethod
    def read(cls, path: Path) -> "Head":
        found = json.loads(path.read_bytes())
        arrays = (np.array(found[name], float) for name in ("projection", "points"))
        return cls(tuple(map(Tone, found["tones"])), next(arrays), next(arrays), found["spread"])

    def write(self, path: Path) -> None:
        arrays = {name: vars(self)[name].round(5).tolist() for name in ("projection", "points")}
        path.write_text(json.dumps(vars(self) | arrays), encoding="utf-8")

    @property
    def name(self) -> str:
        return f"{zlib.crc32(self.points.tobytes()):08x}"

    def judge(self, manner: Manner, earlier: Sequence[Manner]) -> tuple[Tone, float]:
        """The likeliest tone, and the confidence in it. `earlier` are the same speaker's."""
        voiced = _usual([one.periodicity for one in earlier], VOICED)
        if (breathy := WHISPER * min(voiced / VOICED, 1) - manner.periodicity) > 0:
            return Tone.WHISPERING, min(0.5 + 5 * breathy, 0.99)
        pausing = _usual([one.pausing for one in earlier], PAUSING)
        if (halting := manner.pausing - pausing - HESITANT) > 0:
            return Tone.HESITANT, min(0.5 + 2 * halting, 0.99)
        name = self.name
        chances = self.chances(manner.place, [one.place for one in earlier if one.head == name])
        return self.tones[chances.argmax()], float(chances.max())

    def chances(self, place: Sequence[float], earlier: Sequence[Sequence[float]]) -> Floats:
        doubt = 1 + 1 / (len(earlier) + self.spread**-2)  # a new speaker's baseline is unknown
        offset = self._baseline(np.array(earlier)) if earlier else 0
        fits = -np.square(np.subtract(place, offset) - self.points).sum(axis=1) / (2 * doubt)
        return np.asarray(np.exp(fits - np.logaddexp.reduce(fits)))

    def _baseline(self, places: Floats) -> Floats:
        """By expectation-maximisation, so that a run of angry turns is not taken for the norm."""
        others = len(self.tones) - 1
        neutral = np.interp(len(places), (FEW[0], MANY[0]), (FEW[1], MANY[1]))
        prior = np.log([neutral, *[(1 - neutral) / others] * others])
        found = []
        for offset in (0 * places[0], places.mean(axis=0) - self.points[0]):
            for _ in range(8):
                fits = prior - np.square(places[:, None] - offset - self.points).sum(axis=2) / 2
                totals = np.logaddexp.reduce(fits, axis=1, keepdims=True)
                unexplained = places - np.exp(fits - totals) @ self.points
                offset = unexplained.sum(axis=0) / (len(places) + self.spread**-2)
            found.append((totals.sum() - offset @ offset / (2 * self.spread**2), offset))
        return np.asarray(max(found, key=lambda one: one[0])[1])


class ToneEncoder:
    def __init__(self, folder: Path) -> None:
        import ctranslate2

        self._view = ctranslate2.StorageView.from_array
        self._model = ctranslate2.models.Whisper(str(folder), compute_type="int8", intra_threads=1)

    def features(self, turn: Excerpt) -> Floats:
        """The mean and the deviation of each state, at one loudness whatever the microphone's."""
        audio = turn.trimmed().audio[: LONGEST * RATE]
        steps = len(audio) // (2 * HOP)
        mel = log_mel(audio * np.float32(0.05 / level(audio)), 2 * steps + 50)
        states = np.array(self._model.encode(self._view(mel)), float)[0, :steps]
        return np.concatenate([states.mean(axis=0), states.std(axis=0)])


@dataclass(frozen=True)
class Tones:
    encoder: ToneEncoder
    head: Head

    def measure(self, turn: Excerpt) -> Manner | None:
        """None where there is too little speech to tell."""
        if len(speech := turn.speech) < SHORTEST * RATE:
            return None
        place = tuple((self.encoder.features(turn) @ self.head.projection).round(3).tolist())
        return Manner(self.head.name, place, _periodicity(speech), _pausing(turn))


def _usual(values: Sequence[float], anyones: float) -> float:
    return float(np.median([*values, *[anyones] * SETTLES]))


def _periodicity(speech: Audio) -> float:
    """How clear a pitch the louder frames have: 1 for a tone, and about 0.3 for noise."""
    window, lags = np.hanning(640), slice(RATE // 500, RATE // 65)
    frames = sliding_window_view(speech[: LONGEST * RATE], len(window))[::HOP]
    power = np.abs(np.fft.rfft(frames * window, 1024)) ** 2
    power[:, :4] = power[:, 128:] = 0  # hum, and what is above the strong harmonics
    energy = power.sum(axis=1)
    # Flattened, so that one strong formant does not pass for a pitch.
    alike = np.fft.irfft(power[energy >= np.percentile(energy, 95) / 30] ** 0.6)
    taper = np.correlate(window, window, "full")[len(window) - 1 :] / (window @ window)
    strengths = (alike[:, lags] / (alike[:, :1] + 1e-12) / taper[lags]).max(axis=1)
    return round(float(np.percentile(strengths, 75)), 3)


def _pausing(turn: Excerpt) -> float:
    """The share of the turn in pauses. One alone is only the end of a sentence."""
    speaking = turn.trimmed().speaking
    gaps = np.diff(np.flatnonzero(speaking)) - 1
    pauses = gaps[gaps >= PAUSE * RATE / FRAME]
    return round(float(pauses.sum() / len(speaking)), 3) if len(pauses) > 1 else 0.0
