"""Voiceprints of whole files, for enrolling and identifying people outside a session."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from byname.memchunks.people import blend
from byname.memchunks.records import Person, Voiceprint
from byname.models.activity import FRAME, Silero
from byname.models.arrays import RATE, Audio
from byname.models.catalogue import VoiceThresholds
from byname.models.loading import Voiceprints
from byname.models.voiceprint import LONGEST
from byname.processes.interaction.floor import OFFSET
from byname.processes.messages import Match
from byname.processes.retrieval.voices import compare, recognise, take_voiceprint
from byname.runtime.audio import SILENCE, Framer, read_audio

ENOUGH = 60 * RATE // FRAME  # frames of speech, after which a file is not read further


def voiceprint_of(path: Path, activity: Silero, voiceprints: Voiceprints) -> Voiceprint | None:
    """None where the file holds next to no speech."""
    speech = _speech(path, activity)
    parts = np.array_split(speech, len(speech) // LONGEST + 1)
    found = [one for part in parts if (one := take_voiceprint(voiceprints, part, len(part) / RATE))]
    return blend(found) if found else None


def identify(
    voice: Voiceprint | None, templates: Mapping[Person, Voiceprint], thresholds: VoiceThresholds
) -> tuple[Match | None, float]:
    """Who it is, if anyone, and the best score."""
    if voice is None or not templates:
        return None, 0.0
    matches = compare(voice, templates, thresholds)
    return recognise(voice, matches, thresholds), matches[0].score


def _speech(path: Path, activity: Silero) -> Audio:
    detect, framer = activity.stream(), Framer(FRAME)
    frames = [SILENCE]
    for audio in read_audio(path):
        frames += (frame for frame in framer.feed(audio) if detect(frame) >= OFFSET)
        if len(frames) > ENOUGH:
            break
    return np.concatenate(frames)
