"""Fits the space in which voiceprints are scored, from a cohort heard in simulated rooms."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from tqdm import tqdm

from byname.errors import BynameError
from byname.models.acoustics import in_some_room
from byname.models.activity import Silero
from byname.models.arrays import RATE, Vector
from byname.models.voice_space import VoiceSpace
from byname.models.voiceprint import CamPlus
from byname.trainer.clips import Clip

ROOMS = 5  # for each clip
CLIP = 3 * RATE
SHARED = 0.7  # of the cohort's mean; the rest is taken to be the cohort's own
SHRINKAGE = 1.5  # times the mean variance
RIDGE = 0.3


def fit_space(clips: Sequence[Clip], model: CamPlus, seed: int) -> VoiceSpace:
    activity, chance = Silero(), np.random.default_rng(seed)
    heard: dict[str, list[Vector]] = defaultdict(list)
    clarities: dict[str, list[float]] = defaultdict(list)
    for clip in tqdm(clips, "Listening", unit=" clips", delay=2, disable=None):
        speech = activity.excerpt(clip.audio()).trimmed().audio[:CLIP]
        if (clean := model.embed(speech)) is not None:
            rooms = (model.embed(in_some_room(speech, chance)) for _ in range(ROOMS))
            found = [clean, *(one for one in rooms if one is not None)]
            heard[clip.speaker] += found
            clarities[clip.speaker] += [float(one @ clean) for one in found]
    if len(heard) < 10:
        raise BynameError("A cohort needs speech from at least ten speakers.")
    voices = [np.array(own, float) for own in heard.values()]
    moved = np.concatenate([own - own.mean(axis=0) for own in voices])
    means = np.array([own.mean(axis=0) for own in voices])
    # Where the cohort's speakers differ most, as in sex and age, strangers are also most alike.
    variances, directions = np.linalg.eigh(moved.T @ moved / len(moved) + np.cov(means.T))
    whitening = directions / np.sqrt(variances / variances.mean() + SHRINKAGE)
    rows = np.pad(np.concatenate(voices), ((0, 0), (0, 1)), constant_values=1)
    blurring = np.linalg.solve(
        rows.T @ rows + RIDGE * np.eye(rows.shape[1]),
        rows.T @ np.concatenate([*clarities.values()]),
    )
    return VoiceSpace(
        *(one.astype(np.float32) for one in (SHARED * means.mean(axis=0), whitening, blurring))
    )
