"""Whose the voices of a recording are: by their sound, a face, their words or the operator's."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from byname.memchunks.records import Basis, Person, Role, Speaker, Voiceprint
from byname.processes.messages import Heard, Setup
from byname.processes.retrieval.introductions import sound_alike
from byname.processes.retrieval.matches import Match, match_of
from byname.processes.retrieval.naming import Naming
from byname.processes.retrieval.presence import Presence
from byname.processes.retrieval.view import NOBODY, Alone
from byname.processes.retrieval.voices import SHORTEST_TO_ENROL

SOURCE = "recording"
NEARER = 3  # decibels by which the microphone's wearer is louder than anyone else
MAINLY = 2  # times as much as any other unknown voice that the partner speaks


@dataclass(frozen=True)
class Voice:
    """One voice in one stretch of the recording."""

    id: str
    print: Voiceprint | None
    matches: tuple[Match, ...]
    text: str  # all that it surely said
    seconds: float
    decibels: float
    alone: Alone = NOBODY


@dataclass
class Attribution:
    setup: Setup
    wearer: Person | None
    partner: Person | None
    _heard: dict[str, list[Voice]] = field(default_factory=dict)  # by person
    _named: dict[str, Person] = field(default_factory=dict)  # by the stranger whom they were

    def __post_init__(self) -> None:
        self.presence = Presence(self.setup)
        self.presence.join(SOURCE)

    def name(self, voices: Sequence[Voice], now: float) -> list[Naming]:
        """The voices of one stretch, which the diarizer has heard to be different."""
        found = [self._recognised(voice, now) for voice in voices]
        for index in sorted(range(len(voices)), key=lambda n: _score(found[n])):
            person, voice = found[index].speaker.person, voices[index]
            shared = sum(other.speaker.person.id == person.id for other in found) > 1
            if shared and not self._is_certain(found[index]):
                found[index] = Naming(
                    Speaker(Person(voice.id), Basis.NEW), voice.print, voice.matches
                )
        for voice, naming in zip(voices, found, strict=True):
            if not naming.faint:
                self.presence.note(SOURCE, naming, now)
                self._heard.setdefault(naming.speaker.person.id, []).append(voice)
        found = [replace(n, learn=(), face=None) if self._is_cast(n) else n for n in found]
        self._cast()
        return [self._on_operators_word(naming) for naming in found]

    def _recognised(self, voice: Voice, now: float) -> Naming:
        if voice.print is None and self.setup.thresholds:
            return Naming(Speaker(Person(voice.id), Basis.DOUBTFUL), faint=True)
        heard = Heard(0, voice.text, None, voice.print, voice.matches)
        naming = self.presence.identify(SOURCE, voice.id, voice.text, heard, now, voice.alone)
        # In a recording, whoever spoke last is no likelier than anyone else.
        return (
            replace(naming, speaker=Speaker(Person(voice.id), Basis.NEW))
            if naming.faint
            else naming
        )

    def _is_certain(self, naming: Naming) -> bool:
        own, thresholds = match_of(naming.speaker.person, naming.matches), self.setup.thresholds
        return bool(own and thresholds and own.clears(2 * thresholds.margin))

    def _is_cast(self, naming: Naming) -> bool:
        """Whether a stranger's name is one that the operator gave."""
        person = naming.speaker.person
        for role in filter(None, (self.wearer, self.partner)):
            if person.role is Role.STRANGER and sound_alike(person.name or "", role.name or ""):
                self._named.setdefault(person.id, role)
        return person.id in self._named

    def _cast(self) -> None:
        """The wearer is the loudest, and the partner the main other voice, where that is clear."""
        loud = sorted(self._heard, key=self._loudness, reverse=True)
        leads = len(loud) > 1 and self._loudness(loud[0]) - self._loudness(loud[1]) >= NEARER
        alone = len(loud) == 1 and not self.partner
        if self._is_open(self.wearer) and (leads or alone):
            self._give(loud[0], self.wearer)
        rest = [key for key in loud if self._is_unknown(key)]
        if not self.wearer and len(rest) == len(loud) > 1 and leads:
            rest = rest[1:]  # someone holds the microphone, named or not
        if self._is_open(self.partner) and not self._is_open(self.wearer):
            self._give(self._main(rest), self.partner)
        elif self._is_open(self.wearer) and self.partner and not self._is_open(self.partner):
            self._give(self._main(rest), self.wearer)

    def _give(self, key: str | None, person: Person | None) -> None:
        """Unless their own template says that it is not them."""
        if key is None or person is None or not self._is_unknown(key):
            return
        thresholds = self.setup.thresholds
        own = match_of(person, max(self._heard[key], key=lambda voice: voice.seconds).matches)
        if own is None or thresholds is None or own.clears(-2 * thresholds.margin):
            self._named[key] = person

    def _main(self, keys: list[str]) -> str | None:
        seconds = {key: sum(voice.seconds for voice in self._heard[key]) for key in keys}
        best, *rest = sorted(keys, key=seconds.__getitem__, reverse=True) or [""]
        return (
            best if best and all(seconds[best] >= MAINLY * seconds[one] for one in rest) else None
        )

    def _is_open(self, person: Person | None) -> bool:
        return bool(person and person.id not in self._heard and person not in self._named.values())

    def _is_unknown(self, key: str) -> bool:
        return key not in self._named and any(voice.id == key for voice in self._heard[key])

    def _loudness(self, key: str) -> float:
        voices = self._heard[key]
        return float(np.average([v.decibels for v in voices], weights=[v.seconds for v in voices]))

    def _on_operators_word(self, naming: Naming) -> Naming:
        stranger, voice = naming.speaker.person, naming.voice
        if (person := self._named.get(stranger.id)) is None:
            return naming
        teaches = voice and voice.seconds >= SHORTEST_TO_ENROL and self.setup.rules.enrols_from_talk
        learn = (voice,) if voice and teaches else ()
        return replace(naming, speaker=Speaker(person, Basis.OPERATOR), learn=learn, was=stranger)


def _score(naming: Naming) -> float:
    own = match_of(naming.speaker.person, naming.matches)
    return own.score if own else 0
