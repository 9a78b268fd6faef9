"""Trains the tone head: a linear discriminant, shrunk hard, since labelled speech is scarce."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from tqdm import tqdm

from byname.errors import BynameError
from byname.models.acoustics import in_some_room
from byname.models.activity import Silero
from byname.models.arrays import RATE
from byname.models.tone import SHORTEST, Floats, Head, Tone, ToneEncoder
from byname.trainer.clips import Clip

SHRINKAGE = 10  # times the mean variance
MILD = 0.6  # how far everyday feeling is from neutral, as a share of an actor's
FOLDS = 4
EVERYDAY = 4 * RATE  # of each clip, as long as a turn


@dataclass(frozen=True)
class Samples:
    features: Floats
    speakers: np.typing.NDArray[np.str_]
    tones: np.typing.NDArray[np.str_]
    as_recorded: np.typing.NDArray[np.bool_]

    def __getitem__(self, chosen: np.typing.NDArray[np.bool_]) -> "Samples":
        return Samples(*(column[chosen] for column in vars(self).values()))


def samples_of(clips: Sequence[Clip], encoder: ToneEncoder, seed: int) -> Samples:
    """Each clip as it is, and in a room."""
    activity, chance, rows = Silero(), np.random.default_rng(seed), []
    for clip in tqdm(clips, "Listening", unit=" clips", delay=2, disable=None):
        audio = clip.audio()[: None if clip.tone else EVERYDAY]
        heard = [audio, in_some_room(audio, chance)] if len(audio) else []
        rows += [
            (encoder.features(turn), clip.speaker, clip.tone or "", index == 0)
            for index, turn in enumerate(map(activity.excerpt, heard))
            if len(turn.speech) >= SHORTEST * RATE
        ]
    if not rows:
        raise BynameError(f"No clip has {SHORTEST} s of speech.")
    return Samples(*map(np.array, zip(*rows, strict=True)))


def fit(samples: Samples, everyday: Samples | None = None, *, acted: bool = False) -> Head:
    """`everyday` is unlabelled talk. The head learns to ignore however that varies."""
    tones = tuple(tone for tone in Tone if tone in samples.tones)
    if Tone.NEUTRAL not in tones or len(tones) < 2:
        raise BynameError("The clips need to be neutral and at least one other tone.")
    scale = samples.features.std(axis=0) + 1e-9
    features, labels = samples.features / scale, [tones.index(Tone(t)) for t in samples.tones]
    means = np.array([features[samples.tones == tone].mean(axis=0) for tone in tones])
    noise = [features - means[labels]]
    noise += [everyday.features / scale - means[0]] if everyday else []
    scatter = sum(one.T @ one / len(one) for one in noise) / len(noise)
    scatter += SHRINKAGE * np.trace(scatter) / len(scale) * np.eye(len(scale))
    directions = np.linalg.solve(scatter, (means[1:] - means[0]).T)
    # Scaled so that the shrunk scatter is round, and one speaker's turns scatter by one unit.
    directions = (
        directions @ np.linalg.inv(np.linalg.cholesky(directions.T @ scatter @ directions)).T
    )
    missed = noise[0] @ directions
    offsets = np.array([missed[samples.speakers == one].mean(axis=0) for one in samples.speakers])
    within = float((missed - offsets).std()) + 1e-9
    points = means @ directions / within
    points = points[0] + (points - points[0]) * (MILD if acted else 1)
    spread = max(float(offsets.std()) / within, 0.5)
    return Head(tones, directions / within / scale[:, None], points, spread)


def judged(head: Head, samples: Samples, *, baseline: bool) -> Iterator[tuple[Tone, Floats]]:
    """Each recorded clip's tone and chances, with its speaker's other clips for a baseline."""
    samples = samples[samples.as_recorded]
    places = samples.features @ head.projection
    for index, speaker in enumerate(samples.speakers):
        others = (samples.speakers == speaker) & (np.arange(len(places)) != index) & baseline
        yield Tone(samples.tones[index]), head.chances(places[index], places[others].tolist())


def held_out_accuracy(samples: Samples, everyday: Samples | None = None) -> float | None:
    """On speakers whom each of several heads never heard. None if there are too few of them."""
    speakers, right = sorted(set(samples.speakers)), []
    for fold in range(min(FOLDS, len(speakers))):
        held = np.isin(samples.speakers, speakers[fold::FOLDS])
        if set(samples.tones[~held]) != set(samples.tones):
            return None
        head = fit(samples[~held], everyday)
        found = judged(head, samples[held], baseline=True)
        right += [head.tones[chances.argmax()] is tone for tone, chances in found]
    return float(np.mean(right))
