"""Whose the voices of a recording are. They are met as a live session's would be."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import timedelta
from math import log10

import numpy as np

from byname.memchunks.prints import blend
from byname.memchunks.records import Basis, Doubt, Person, Role, Speaker, Turn, Voiceprint
from byname.models.acoustics import level
from byname.models.voiceprint import LONGEST
from byname.processes.management.casting import Casting, Part
from byname.processes.management.learning import Taggers, learn
from byname.processes.management.listening import Said
from byname.processes.messages import Heard, Setup
from byname.processes.retrieval.matches import Match, match_of
from byname.processes.retrieval.naming import Naming
from byname.processes.retrieval.presence import Presence
from byname.processes.retrieval.view import NOBODY, Alone
from byname.processes.retrieval.voices import SHORTEST_TO_ENROL, compare, for_any_room, recognise
from byname.processes.store import Store

SOURCE = "recording"


@dataclass(frozen=True)
class Voice:
    """One voice's turns in one stretch."""

    id: str  # which it goes by, if it is nobody's
    said: list[Said]

    @property
    def clear(self) -> list[Said]:
        return [one for one in self.said if not one.doubt] or self.said

    @property
    def alone(self) -> Alone:
        """A face speaks for it only if no other does, and that one never sits silent through it."""
        faces = [(face, speaks) for face, speaks in (one.alone for one in self.clear) if face]
        agreed = len({face.person or face.track for face, _ in faces}) == 1
        return (faces[-1][0], all(speaks for _, speaks in faces)) if agreed else NOBODY


class Attribution:
    def __init__(
        self,
        store: Store,
        setup: Setup,
        taggers: Taggers,
        wearer: Person | None,
        partner: Person | None,
    ) -> None:
        self._store, self._setup, self._taggers = store, setup, taggers
        self._model = store.hearing.voiceprints
        self._margin = setup.thresholds.margin if setup.thresholds else 0
        self._presence, self._casting = Presence(setup), Casting(wearer, partner, 2 * self._margin)
        self._presence.join(SOURCE)
        self._first: tuple[Voice, Naming] | None = None

    def name(self, voices: Mapping[int, Voice], now: float) -> dict[int, Naming]:
        """The voices of one stretch. Each speaker comes back as they are now stored."""
        found = {number: self._recognised(voice, now) for number, voice in voices.items()}
        claims, parts = Counter(naming.speaker.person.id for naming in found.values()), []
        for number, voice in voices.items():
            # The diarizer has heard them to differ, so it takes much to make two of them one.
            naming, person = found[number], found[number].speaker.person
            own = match_of(person, naming.matches)
            if claims[person.id] > 1 and not (own and own.clears(2 * self._margin)):
                naming = found[number] = _unknown(voice, naming.voice, naming.matches)
            if not naming.faint:
                self._presence.note(SOURCE, naming, now)
                parts.append(_part(voice, naming))
                self._first = self._first or (voice, naming)
        self._casting.hear(parts)
        return {
            number: self._learned(voices[number], self._as_cast(one))
            for number, one in found.items()
        }

    def conclude(self) -> list[Naming]:
        """Of a voice that only the end of the recording could name."""
        if not (self._first and self._casting.conclude()):
            return []
        voice, naming = self._first
        return [self._learned(voice, self._as_cast(naming))]

    def doubt(self, said: Said, speaker: Speaker) -> Doubt | None:
        if said.doubt or speaker.person.role is Role.STRANGER:
            return said.doubt or Doubt.UNKNOWN
        voice, model = said.print, self._model
        own = voice and model and recognise(voice, self._matches(voice), model.thresholds)
        another = own and own.person.id != speaker.person.id
        return Doubt.UNSURE if another or speaker.basis is Basis.DOUBTFUL else None

    def _recognised(self, voice: Voice, now: float) -> Naming:
        taken = [one.print for one in voice.clear if one.print]
        whole = blend(taken) if taken else None
        text = " ".join(one.text for one in voice.said if not one.doubt)
        heard = Heard(0, text, None, whole, self._matches(whole) if whole else ())
        naming = self._presence.identify(SOURCE, voice.id, text, heard, now, voice.alone)
        # In a recording, whoever spoke last is no likelier than anyone else.
        return replace(_unknown(voice), faint=True) if naming.faint else naming

    def _matches(self, voice: Voiceprint) -> tuple[Match, ...]:
        assert self._model is not None
        known = self._store.templates(Voiceprint, self._model.name)
        return compare(voice, known, self._model.thresholds)

    def _as_cast(self, naming: Naming) -> Naming:
        """The operator's word teaches a voice that has no template, and bends none that has."""
        stranger, voice = naming.speaker.person, naming.voice
        if (person := self._casting.cast.get(stranger.id)) is None:
            return naming
        new = match_of(person, naming.matches) is None and self._setup.rules.enrols_from_talk
        learn = (voice,) if voice and new and voice.seconds >= SHORTEST_TO_ENROL else ()
        return Naming(Speaker(person, Basis.OPERATOR), voice, learn=learn, was=stranger)

    def _learned(self, voice: Voice, naming: Naming) -> Naming:
        first = voice.clear[0]
        taken, face = ((), None) if first.doubt else (naming.learn, naming.face)
        if (
            taken
            and self._model
            and not (naming.speaker.basis is Basis.VOICE and not naming.enrols)
        ):
            speech = np.concatenate([one.sounding.own.audio for one in voice.clear])[:LONGEST]
            taken = (for_any_room(self._model, taken[0], speech),)
        turn = Turn("", naming.speaker, "", self._setup.started + timedelta(seconds=first.start))
        with self._store.database.write() as db:
            person = learn(db, turn, taken, face, self._taggers)
        if person != naming.speaker.person:
            self._presence.stored(person)
        return replace(naming, speaker=replace(naming.speaker, person=person))


def _unknown(
    voice: Voice, whole: Voiceprint | None = None, matches: tuple[Match, ...] = ()
) -> Naming:
    return Naming(Speaker(Person(voice.id), Basis.NEW), whole, matches)


def _part(voice: Voice, naming: Naming) -> Part:
    speech = np.concatenate([one.sounding.own.speech for one in voice.clear])
    seconds = sum(one.end - one.start for one in voice.clear)
    return Part(naming.speaker.person, naming.matches, seconds, 20 * log10(level(speech)))
