"""Whose voice is this? A name needs a threshold and a margin; otherwise it is unknown."""

from collections.abc import Mapping, Sequence

import numpy as np

from byname.memchunks.records import Person, Voiceprint
from byname.models.arrays import RATE, Audio
from byname.models.catalogue import VoiceThresholds
from byname.models.loading import Voiceprints
from byname.processes.messages import Match

SHORTEST_TO_NAME = 0.6  # seconds of speech
SHORTEST_TO_ENROL = 1.2
FULL_TEMPLATE = 60  # past this, talk adds nothing to a voice


def take_voiceprint(voiceprints: Voiceprints, speech: Audio, seconds: float) -> Voiceprint | None:
    vector = voiceprints.model.embed(speech)
    if vector is None or not np.isfinite(vector).all():
        return None
    return Voiceprint(tuple(vector.tolist()), seconds)


def are_two_voices(voiceprints: Voiceprints, first: Audio, second: Audio) -> bool:
    one, other = voiceprints.model.embed(first), voiceprints.model.embed(second)
    if one is None or other is None:
        return False
    thresholds = voiceprints.thresholds
    return bool(
        one @ other
        < thresholds.different * thresholds.expected(len(first) / RATE, len(second) / RATE)
    )


def compare(
    voice: Voiceprint, templates: Mapping[Person, Voiceprint], thresholds: VoiceThresholds
) -> tuple[Match, ...]:
    """Best first. Scores are rounded, so that every machine decides a recorded session alike."""
    matches = (
        Match(
            person,
            round(float(np.dot(voice.vector, template.vector)), 3),
            round(thresholds.needed(voice.seconds, template.seconds), 3),
        )
        for person, template in templates.items()
    )
    return tuple(sorted(matches, key=lambda match: -match.score))


def recognise(
    voice: Voiceprint, matches: Sequence[Match], thresholds: VoiceThresholds
) -> Match | None:
    if not matches or voice.seconds < SHORTEST_TO_NAME:
        return None
    best, *rest = matches
    leads = not rest or best.score - rest[0].score >= thresholds.margin
    return best if leads and best.score >= best.needed else None
