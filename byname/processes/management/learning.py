"""What a turn teaches: of its speaker's voice and face, and of how it sounded."""

from dataclasses import dataclass

import sqlalchemy as sa

from byname.memchunks import people, prints
from byname.memchunks.records import Basis, Faceprint, Observation, Person, Role, Turn, Voiceprint
from byname.models.activity import Excerpt
from byname.models.loading import Faces, Hearing
from byname.models.tone import SURE, Manner

AROUND = 1.0  # seconds on either side of a turn, in which its background is listened for too


@dataclass(frozen=True)
class Sounding:
    """The sound of a turn."""

    own: Excerpt
    around: Excerpt


@dataclass(frozen=True)
class Taggers:
    """The names of the models that take prints."""

    voice: str
    face: str

    @classmethod
    def of(cls, hearing: Hearing | None, faces: Faces | None) -> "Taggers":
        voiceprints = hearing.voiceprints if hearing else None
        return cls(voiceprints.name if voiceprints else "", faces.name if faces else "")


def learn(
    db: sa.Connection,
    turn: Turn,
    voices: tuple[Voiceprint, ...],
    face: Faceprint | None,
    models: Taggers,
) -> Person:
    """Enrol a stranger, or add to what is known of a person. Returns them as they are stored."""
    person, basis = turn.speaker.person, turn.speaker.basis
    stored = any(known.id == person.id for known in people.everyone(db))
    if stored or ((voices or face) and person.role is Role.STRANGER):
        person = people.admit(db, person, turn.at)
        for voice in voices:
            prints.adapt(db, person, models.voice, voice, turn.at)
        if face:
            prints.adapt(db, person, models.face, face, turn.at)
        if basis is Basis.VOICE:
            prints.note_use(db, person, Voiceprint, models.voice)
        if basis is Basis.FACE:
            prints.note_use(db, person, Faceprint, models.face)
    return person


def observe(hearing: Hearing, sounding: Sounding, earlier: list[Manner]) -> Observation:
    """`earlier` are the manners of the speaker's other turns."""
    sounds = hearing.sounds.labels(sounding.around) if hearing.sounds else None
    if hearing.tones is None or (manner := hearing.tones.measure(sounding.own)) is None:
        return Observation(sounds=sounds)
    tone, confidence = hearing.tones.head.judge(manner, earlier)
    if confidence < SURE:
        return Observation(None, None, sounds, manner)
    return Observation(tone, round(confidence, 2), sounds, manner)
