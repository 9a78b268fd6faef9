"""Who took a turn, and what a face that spoke it adds to what the voice says.

Each sense may vouch for the other, and teach it. Where they disagree the voice owns the turn, and
nothing at all is learned from it.
"""

from dataclasses import dataclass, replace

from byname.memchunks.records import Basis, Faceprint, Person, Role, Speaker, Voiceprint
from byname.processes.messages import Setup
from byname.processes.retrieval.introductions import sound_alike
from byname.processes.retrieval.matches import Match, is_near_another, match_of
from byname.processes.retrieval.view import Alone, Onlooker
from byname.processes.retrieval.voices import SHORT, SHORTEST_TO_ENROL


@dataclass(frozen=True)
class Naming:
    """Who took a turn, and what follows if the turn stands."""

    speaker: Speaker
    voice: Voiceprint | None = None
    matches: tuple[Match, ...] = ()
    learn: tuple[Voiceprint, ...] = ()
    faint: bool = False  # too little voice to act on early, or to say that anyone new is here
    face: Faceprint | None = None  # to learn
    track: int | None = None  # of the face that is theirs
    silent: int | None = None  # of a face that was in plain view, and did not say it
    was: Person | None = None  # the stranger whom they had been taken for

    @property
    def enrols(self) -> bool:
        return bool(self.learn or self.face) and self.speaker.person.role is Role.STRANGER


def fused(naming: Naming, alone: Alone, setup: Setup) -> Naming:
    (lips, speaks), speaker = alone, naming.speaker
    if lips is None:
        return naming
    theirs = lips.person is not None and lips.person.id == speaker.person.id
    if not speaks:
        return replace(naming, learn=()) if theirs else replace(naming, silent=lips.track)
    if speaker.person.id in lips.silent_for:  # so its lips move for some other reason
        return naming if lips.person is None else replace(naming, learn=())
    if lips.person is None:
        return _with_unknown_face(naming, lips, setup)
    if theirs and speaker.sure:
        clear = lips.certain and naming.voice and naming.voice.seconds >= SHORT
        learn = (naming.voice,) if naming.voice and clear else naming.learn
        face = lips.face if lips.certain and naming.learn else None
        return replace(naming, learn=learn, face=face, track=lips.track)
    if _gainsays(naming, lips.person, setup):
        return replace(naming, learn=())
    if not lips.certain:
        return Naming(Speaker(lips.person, Basis.DOUBTFUL), None, naming.matches, track=lips.track)
    new = match_of(lips.person, naming.matches) is None and setup.rules.enrols_from_talk
    voice = naming.voice if new else None
    learn = (voice,) if voice and voice.seconds >= SHORTEST_TO_ENROL else ()
    was = speaker.person if speaker.person.role is Role.STRANGER and speaker.sure else None
    seen = Speaker(lips.person, Basis.FACE)
    return Naming(seen, naming.voice, naming.matches, learn, track=lips.track, was=was)


def _with_unknown_face(naming: Naming, lips: Onlooker, setup: Setup) -> Naming:
    assert setup.face_thresholds is not None
    person, thresholds = naming.speaker.person, setup.face_thresholds
    own = match_of(person, lips.matches)
    if (own and own.score < thresholds.same) or is_near_another(person, lips.matches, 0):
        return replace(naming, learn=())
    anothers = lips.voice and lips.voice.id not in (person.id, naming.was and naming.was.id)
    if anothers or not naming.speaker.sure:
        return naming
    novel = own is None and not is_near_another(person, lips.matches, thresholds.margin)
    teaches = novel and naming.learn and setup.rules.enrols_from_talk
    return replace(naming, face=lips.face if teaches else None, track=lips.track)


def _gainsays(naming: Naming, seen: Person, setup: Setup) -> bool:
    """Whether the voice, or the name that it gives, is of someone other than who is seen."""
    speaker, thresholds = naming.speaker, setup.thresholds
    name = speaker.person.name if speaker.basis is not Basis.DOUBTFUL else None
    stored = speaker.person.role is not Role.STRANGER and speaker.sure
    if stored or (name and not sound_alike(name, seen.name or "")):
        return True
    if thresholds is None:
        return False
    known = [match for match in naming.matches if match.person.role is not Role.STRANGER]
    own = match_of(seen, known)
    unlike = own is not None and not own.clears(-thresholds.margin)
    return unlike or is_near_another(seen, known, 0 if own else thresholds.margin)
