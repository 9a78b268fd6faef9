"""Whose voice is this? A name needs a threshold and a margin; otherwise it is unknown."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from byname.memchunks.records import Person, Voiceprint
from byname.models.acoustics import in_some_room
from byname.models.activity import FRAME
from byname.models.arrays import RATE, Audio, Vector, unit
from byname.models.catalogue import VoiceThresholds
from byname.models.loading import Voiceprints
from byname.models.segmentation import WINDOW, Segmenter
from byname.models.voice_space import shipped_space
from byname.processes.retrieval.matches import Match, best_first, winner

SHORTEST_TO_NAME = 0.6  # seconds of speech
SHORT = 1.0  # less is doubtful unless it clears the threshold by the margin, and teaches nothing
SHORTEST_TO_ENROL = 1.2
COMPARABLE = 0.8  # on each side, to tell two voices apart
ROOMS, ROOMS_WEIGH = 4, 0.6  # simulated at enrolment, and their share of the voiceprint
ROOMY, CLEAN = 0.76, 0.9  # clarities


def take_voiceprint(voiceprints: Voiceprints, speech: Audio, seconds: float) -> Voiceprint | None:
    vector = voiceprints.model.embed(speech)
    if vector is None or not np.isfinite(vector).all():
        return None
    return Voiceprint(tuple(vector.tolist()), seconds)


def for_any_room(voiceprints: Voiceprints, voice: Voiceprint, speech: Audio) -> Voiceprint:
    """The voiceprint of clean speech, moved to where it would be across a room.

    It keeps the clarity that it had, which is how a template says where it was learned.
    """
    thresholds, chance = voiceprints.thresholds, np.random.default_rng(0)
    share = ROOMS_WEIGH * (1 - _roominess(voice, thresholds))  # a second room would only blur it
    if not (share and thresholds.space):
        return voice
    rooms = (take_voiceprint(voiceprints, in_some_room(speech, chance), 0) for _ in range(ROOMS))
    moved = np.mean([(one or voice).vector for one in rooms], axis=0)
    space, vector = shipped_space(thresholds.space), np.array(voice.vector)
    kept = space.with_clarity(unit(share * moved + (1 - share) * vector), space.clarity(vector))
    return Voiceprint(tuple(kept.tolist()), voice.seconds)


def normalised(vectors: ArrayLike, thresholds: VoiceThresholds) -> Vector:
    if not thresholds.space:
        return np.asarray(vectors, np.float32)
    return shipped_space(thresholds.space).normalised(vectors)


def likeness(one: Voiceprint, other: Voiceprint, thresholds: VoiceThresholds) -> float:
    """Their score, as a share of what one speaker's would be."""
    first, second = normalised([one.vector, other.vector], thresholds)
    return float(first @ second) / thresholds.expected(one.seconds, other.seconds)


def are_two_voices(voiceprints: Voiceprints, *halves: Audio) -> bool:
    one, other = (take_voiceprint(voiceprints, half, len(half) / RATE) for half in halves)
    thresholds = voiceprints.thresholds
    return bool(one and other and likeness(one, other, thresholds) < thresholds.different)


def handover(segmenter: Segmenter, speech: Audio) -> int | None:
    """Where, in the last ten seconds, one voice seems to give way to another."""
    first, least = max(len(speech) // FRAME - WINDOW, 0), COMPARABLE * RATE / FRAME
    if len(speech) < 2 * COMPARABLE * RATE:
        return None
    activity = segmenter.voices(speech[first * FRAME :])
    if not activity.any():
        return None
    # Where two speak at once, it is the one who speaks less that has cut in.
    rarest = np.where(activity, activity.sum(axis=0), np.inf).argmin(axis=1, keepdims=True)
    alone = activity & (rarest == np.arange(activity.shape[1]))
    so_far = alone.cumsum(axis=0)
    voices = sorted(np.flatnonzero(so_far[-1] >= least), key=lambda v: (so_far[:, v] < least).sum())
    if len(voices) < 2:
        return None
    lead = (so_far[:, voices[0]] - so_far[:, voices[1]])[: (so_far[:, voices[1]] < least).sum()]
    return (first + int(np.flatnonzero(lead == lead.max()).mean()) + 1) * FRAME


def compare(
    voice: Voiceprint, templates: Mapping[Person, Voiceprint], thresholds: VoiceThresholds
) -> tuple[Match, ...]:
    """Best first. Scores are rounded, so that every machine decides a recorded session alike."""
    own, *known = normalised([one.vector for one in (voice, *templates.values())], thresholds)
    matches = (
        Match(
            person,
            round(float(own @ vector), 3),
            round(
                needed(voice, template.seconds, thresholds)
                + thresholds.same_room * _roominess(template, thresholds),
                3,
            ),
            template.seconds,
        )
        for (person, template), vector in zip(templates.items(), known, strict=True)
    )
    return best_first(matches)


def needed(voice: Voiceprint, template_seconds: float, thresholds: VoiceThresholds) -> float:
    """Against a clean template."""
    return thresholds.needed(voice.seconds, template_seconds, _clarity(voice, thresholds))


def recognise(
    voice: Voiceprint, matches: Sequence[Match], thresholds: VoiceThresholds
) -> Match | None:
    return winner(matches, thresholds.margin) if voice.seconds >= SHORTEST_TO_NAME else None


def _clarity(voice: Voiceprint, thresholds: VoiceThresholds) -> float:
    return shipped_space(thresholds.space).clarity(voice.vector) if thresholds.space else 1


def _roominess(voice: Voiceprint, thresholds: VoiceThresholds) -> float:
    """From 0, for speech close to the microphone, to 1."""
    return float(np.interp(_clarity(voice, thresholds), (ROOMY, CLEAN), (1, 0)))
