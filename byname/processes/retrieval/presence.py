"""Who is speaking, and who else is here. Pure: scores come in, and nothing is read or written.

Stored people are matched by retrieval. Strangers live only here, in RAM, under the id of their
first turn, which they keep if they introduce themselves and are enrolled.
"""

from dataclasses import dataclass, replace

from byname.configs.language import load_language
from byname.memchunks.access import Company
from byname.memchunks.people import blend
from byname.memchunks.records import Basis, Person, Role, Speaker, Voiceprint
from byname.processes.messages import Heard, Match, Setup
from byname.processes.retrieval.introductions import introduced_name, same_name, sound_alike
from byname.processes.retrieval.voices import FULL_TEMPLATE, SHORTEST_TO_ENROL, compare, recognise

SHORT = 1.0  # seconds; a shorter clip is doubtful unless it clears the threshold by the margin
CARRIES_FOR = 60  # seconds for which the last speaker is the likely next one
UNHEARD = "whoever is at "
STRANGERS = 16  # kept at once


@dataclass(frozen=True)
class Naming:
    """Who took a turn, and what follows if the turn stands."""

    speaker: Speaker
    voice: Voiceprint | None = None
    matches: tuple[Match, ...] = ()
    learn: tuple[Voiceprint, ...] = ()
    faint: bool = False  # too little voice to act on early, or to say that anyone new is here

    @property
    def enrols(self) -> bool:
        return bool(self.learn) and self.speaker.person.role is Role.STRANGER


@dataclass(frozen=True)
class _Seen:
    speaker: Speaker
    source: str
    at: float


class Presence:
    def __init__(self, setup: Setup) -> None:
        self._rules = setup.rules
        self._thresholds = setup.thresholds
        self._language = load_language(setup.rules.language)
        self._sources: dict[str, Person | None] = {}  # with whom the operator says is there
        self._last: dict[str, _Seen] = {}  # by source
        self._seen: dict[str, _Seen] = {}  # by person
        self._strangers: dict[str, tuple[Person, Voiceprint]] = {}

    def join(self, source: str) -> None:
        self._sources[source] = None

    def vouch(self, source: str, person: Person | None) -> None:
        self._sources[source] = person
        self._last.pop(source, None)

    def leave(self, source: str) -> None:
        """Its last speaker is kept, since a browser that reconnects has the same source."""
        self._sources.pop(source, None)
        for gone in [s for s in self._last if s not in self._sources][:-STRANGERS]:
            del self._last[gone]

    def identify(
        self, source: str, turn: str, text: str, heard: Heard | None, now: float
    ) -> Naming:
        """Changes nothing, so it can be asked at every take. `heard` is None for typed words."""
        name = introduced_name(text, self._language)
        if vouched := self._sources.get(source):
            return self._vouched(vouched, name, heard)
        newcomer = Speaker(Person(turn, name), Basis.NEW)
        if heard is None or self._thresholds is None:
            return Naming(self._by_source(source, name, now) or newcomer)
        return self._by_voice(source, heard, newcomer, now)

    def note(self, source: str, naming: Naming, now: float) -> None:
        """The turn stands."""
        person = naming.speaker.person
        if naming.faint and not person.name:
            return
        self._last[source] = self._seen[person.id] = _Seen(naming.speaker, source, now)
        if naming.voice and naming.speaker.sure and person.role is Role.STRANGER:
            template = self._template(person, naming.voice)
            self._strangers.pop(person.id, None)
            self._strangers[person.id] = (person, template)
            for oldest in list(self._strangers)[:-STRANGERS]:
                del self._strangers[oldest]
        gone = (key for key, seen in self._seen.items() if not self._recent(seen, now))
        for key in list(gone):
            del self._seen[key]

    def stored(self, person: Person) -> None:
        """A stranger has been enrolled."""
        self._strangers.pop(person.id, None)
        for table in (self._last, self._seen):
            for key, seen in table.items():
                if seen.speaker.person.id == person.id:
                    table[key] = replace(seen, speaker=replace(seen.speaker, person=person))

    def forget(self, person: Person) -> None:
        self._strangers.pop(person.id, None)
        self._seen.pop(person.id, None)
        self._last = {
            k: seen for k, seen in self._last.items() if seen.speaker.person.id != person.id
        }
        self._sources = {k: None if one == person else one for k, one in self._sources.items()}

    def within_earshot(self, now: float) -> list[tuple[str, Speaker]]:
        """The stored people who are surely there to be spoken to, each with their source."""
        there = [(s, Speaker(one, Basis.OPERATOR)) for s, one in self._sources.items() if one]
        there += [
            (seen.source, seen.speaker)
            for seen in self._seen.values()
            if self._sources.get(seen.source, True) is None and now - seen.at < CARRIES_FOR
        ]
        return [
            (source, one)
            for source, one in there
            if one.basis is not Basis.DOUBTFUL and one.person.role is not Role.STRANGER
        ]

    def listeners(self, now: float) -> dict[str, list[Person]]:
        """At each source: those heard there in this dialog, or else someone unknown."""
        found = {source: [vouched] if vouched else [] for source, vouched in self._sources.items()}
        for seen in self._seen.values():
            if seen.source in found and self._recent(seen, now):
                found[seen.source].append(seen.speaker.person)
        return {source: there or [Person(UNHEARD + source)] for source, there in found.items()}

    def company(self, speaker: Speaker, source: str, now: float) -> Company:
        present = (person for there in self.listeners(now).values() for person in there)
        speaker_ids = (speaker.person.id, UNHEARD + source)
        return Company(speaker, tuple(one for one in present if one.id not in speaker_ids))

    def _recent(self, seen: _Seen, now: float) -> bool:
        return now - seen.at < self._rules.timing.dialog_gap

    def _vouched(self, person: Person, name: str | None, heard: Heard | None) -> Naming:
        voice, matches = (heard.voice, heard.matches) if heard else (None, ())
        consents = name and sound_alike(name, person.name or "")
        learn = (voice,) if voice and consents and self._enough_to_enrol(voice) else ()
        return Naming(Speaker(person, Basis.OPERATOR), None, matches, learn)

    def _by_source(self, source: str, name: str | None, now: float) -> Speaker | None:
        """With no voice to go by, a source keeps its speaker until someone gives another name."""
        if (last := self._last.get(source)) is None:
            return None
        person, recent = last.speaker.person, self._recent(last, now)
        if name and person.name and not same_name(name, person.name):
            here = (seen.speaker.person for seen in self._seen.values() if seen.source == source)
            again = (p for p in here if self._voiceless(p) and same_name(name, p.name or ""))
            return next((Speaker(one, Basis.DEVICE) for one in again), None)
        if self._voiceless(person) and recent:
            return replace(last.speaker, person=replace(person, name=person.name or name))
        named_for_the_session = self._voiceless(person) and person.name
        if not (recent or named_for_the_session) or (name and not person.name):
            return None
        return Speaker(person, Basis.DEVICE) if last.speaker.sure else last.speaker

    def _voiceless(self, person: Person) -> bool:
        return person.role is Role.STRANGER and person.id not in self._strangers

    def _by_voice(self, source: str, heard: Heard, newcomer: Speaker, now: float) -> Naming:
        voice, name, thresholds = heard.voice, newcomer.person.name, self._thresholds
        assert thresholds is not None
        if voice is None:
            return Naming((not name and self._carried(source, (), now)) or newcomer, faint=True)
        strangers = compare(voice, dict(self._strangers.values()), thresholds)
        matches = heard.matches + strangers
        match = recognise(voice, heard.matches, thresholds)
        match = match or recognise(voice, strangers, thresholds)
        certain = match is not None and match.score >= match.needed + thresholds.margin
        if voice.seconds < SHORT and not (certain or name):
            likely = (
                Speaker(match.person, Basis.DOUBTFUL)
                if match
                else self._carried(source, matches, now)
            )
            return Naming(likely or newcomer, None, matches, faint=True)
        speaker = newcomer
        if match and (certain or not _contradicts(name, match.person, matches)):
            speaker = Speaker(replace(match.person, name=match.person.name or name), Basis.VOICE)
        if speaker.person.role is not Role.STRANGER:
            teaches = certain and voice.seconds >= SHORT
            return Naming(speaker, voice, matches, (voice,) if teaches else ())
        template = self._template(speaker.person, voice)
        enrols = self._enough_to_enrol(template) and self._is_new(speaker.person, heard.matches)
        return Naming(speaker, voice, matches, (template,) if enrols else ())

    def _carried(self, source: str, matches: tuple[Match, ...], now: float) -> Speaker | None:
        """The last speaker, doubtfully, unless what little voice there is speaks against it."""
        last = self._last.get(source)
        if last is None or now - last.at > CARRIES_FOR or self._thresholds is None:
            return None
        person = last.speaker.person
        if matches:
            best = max(matches, key=lambda match: match.score)
            if best.person.id != person.id or best.score < self._thresholds.possible:
                return None
        return Speaker(person, Basis.DOUBTFUL)

    def _template(self, stranger: Person, voice: Voiceprint) -> Voiceprint:
        if stranger.id not in self._strangers:
            return voice
        _, template = self._strangers[stranger.id]
        return template if template.seconds > FULL_TEMPLATE else blend([template, voice])

    def _enough_to_enrol(self, voice: Voiceprint) -> bool:
        return self._rules.enrolment == "introduction" and voice.seconds >= SHORTEST_TO_ENROL

    def _is_new(self, stranger: Person, stored: tuple[Match, ...]) -> bool:
        """Named, and not a near miss of their namesake, whom a second entry would drown out."""
        assert self._thresholds is not None
        near = (m.person for m in stored if m.score >= m.needed - self._thresholds.margin)
        name = stranger.name
        return name is not None and not any(sound_alike(name, str(one.name)) for one in near)


def _contradicts(name: str | None, person: Person, matches: tuple[Match, ...]) -> bool:
    """Whether the speaker gives a name that is new to us, and so is not whom they resemble."""
    if name is None or person.name is None:
        return False
    return not any(sound_alike(name, match.person.name or "") for match in matches)
