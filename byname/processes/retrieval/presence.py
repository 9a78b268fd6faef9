"""Who is speaking, and who else is here. Pure: scores come in, and nothing is read or written.

Stored people are matched by retrieval. Strangers live only here, in RAM, under the id of their
first turn, which they keep if they introduce themselves and are enrolled.
"""

from dataclasses import dataclass, replace

from byname.configs.language import load_language
from byname.memchunks.access import Company
from byname.memchunks.people import is_unnamed, placeholder
from byname.memchunks.records import Basis, Person, Role, Speaker, Voiceprint
from byname.processes.messages import Heard, Setup
from byname.processes.retrieval.gathering import Clip, Gathering
from byname.processes.retrieval.introductions import introduced_name, same_name, sound_alike
from byname.processes.retrieval.matches import Match
from byname.processes.retrieval.naming import Naming, fused
from byname.processes.retrieval.view import NOBODY, Alone, View
from byname.processes.retrieval.voices import SHORT, SHORTEST_TO_ENROL, recognise

CARRIES_FOR = 60  # seconds for which the last speaker is the likely next one
UNASKED = 6  # seconds of speech, after which automatic enrolment stores a voice with no name
UNHEARD = "whoever is at "
DEPARTED = 16  # sources whose last speakers are kept


@dataclass(frozen=True)
class _Seen:
    speaker: Speaker
    source: str
    at: float


class Presence:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._rules = setup.rules
        self._thresholds = setup.thresholds
        self._language = load_language(setup.rules.language)
        self._sources: dict[str, Person | None] = {}  # with whom the operator says is there
        self._last: dict[str, _Seen] = {}  # by source
        self._seen: dict[str, _Seen] = {}  # by person
        self._voices = Gathering(setup.thresholds)
        self.views: dict[str, View] = {}  # by source

    def join(self, source: str) -> None:
        self._sources[source] = None

    def view(self, source: str) -> View | None:
        """None for a source that has left."""
        thresholds = self._setup.face_thresholds
        if thresholds and source in self._sources and source not in self.views:
            self.views[source] = View(source, thresholds)
        return self.views.get(source)

    def vouch(self, source: str, person: Person | None) -> None:
        self._sources[source] = person
        self._last.pop(source, None)

    def leave(self, source: str) -> None:
        """Its last speaker is kept, since a browser that reconnects has the same source."""
        self._sources.pop(source, None)
        self.views.pop(source, None)
        for gone in [s for s in self._last if s not in self._sources][:-DEPARTED]:
            del self._last[gone]

    def identify(
        self,
        source: str,
        turn: str,
        text: str,
        heard: Heard | None,
        now: float,
        alone: Alone = NOBODY,
    ) -> Naming:
        """Changes nothing, so it can be asked at every take. `heard` is None for typed words."""
        name = introduced_name(text, self._language)
        newcomer = Speaker(Person(turn, name), Basis.NEW)
        if vouched := self._sources.get(source):
            naming = self._vouched(vouched, name, heard)
        elif heard is None or self._thresholds is None:
            naming = Naming(self._by_source(source, name, now) or newcomer)
        else:
            naming = self._by_voice(source, heard, newcomer, now)
        return fused(naming, alone, self._setup)

    def note(self, source: str, naming: Naming, now: float) -> None:
        """The turn stands."""
        person = naming.speaker.person
        if naming.faint and not person.name:
            return
        if naming.was:
            self.forget(naming.was)
        self._last[source] = self._seen[person.id] = _Seen(naming.speaker, source, now)
        stranger = person.role is Role.STRANGER
        if naming.voice and naming.speaker.sure and (stranger or naming.learn):
            self._voices.add(person, Clip(naming.voice, naming.matches))
        if (track := naming.track or naming.silent) and source in self.views:
            self.views[source].heard(track, person, from_it=naming.track is not None)
        self._seen = {key: seen for key, seen in self._seen.items() if self._recent(seen, now)}

    def stored(self, person: Person) -> None:
        """A stranger has been enrolled, or has given their name."""
        self._voices.drop(person)
        for table in (self._last, self._seen):
            for key, seen in table.items():
                if seen.speaker.person.id == person.id:
                    table[key] = replace(seen, speaker=replace(seen.speaker, person=person))
        for view in self.views.values():
            view.stored(person)

    def forget(self, person: Person) -> None:
        self._voices.drop(person)
        self._seen.pop(person.id, None)
        self._last = {
            k: seen for k, seen in self._last.items() if seen.speaker.person.id != person.id
        }
        self._sources = {k: None if one == person else one for k, one in self._sources.items()}
        for view in self.views.values():
            view.forget(person)

    def within_earshot(self, now: float) -> list[tuple[str, Speaker]]:
        """The stored people who are surely there to be spoken to, each with their source."""
        there = [(s, Speaker(one, Basis.OPERATOR)) for s, one in self._sources.items() if one]
        there += [
            (seen.source, seen.speaker)
            for seen in self._seen.values()
            if self._sources.get(seen.source, True) is None and now - seen.at < CARRIES_FOR
        ]
        heard = {speaker.person.id for _, speaker in there}
        there += [  # a face that has not spoken may be a photo, so it unlocks nothing private
            (source, Speaker(person, Basis.DEVICE))
            for source, view in self.views.items()
            for person in view.recognised(now)
            if person.id not in heard
        ]
        return [
            (source, one)
            for source, one in there
            if one.basis is not Basis.DOUBTFUL and one.person.role is not Role.STRANGER
        ]

    def listeners(self, now: float) -> dict[str, list[Person]]:
        """At each source: those heard in this dialog or else someone unknown, and any in view."""
        found = {source: [vouched] if vouched else [] for source, vouched in self._sources.items()}
        for seen in self._seen.values():
            if seen.source in found and self._recent(seen, now):
                found[seen.source].append(seen.speaker.person)
        found = {source: there or [Person(UNHEARD + source)] for source, there in found.items()}
        for source, view in self.views.items():  # a face may be a photo, so it only ever adds
            found[source] += view.people(now)
        return found

    def company(self, naming: Naming, source: str, now: float) -> Company:
        present = {person.id: person for there in self.listeners(now).values() for person in there}
        selves = [naming.speaker.person.id, UNHEARD + source, naming.was and naming.was.id]
        selves += [self.views[source].unknown(naming.track).id] if naming.track else []
        return Company(naming.speaker, tuple(present[key] for key in present if key not in selves))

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
        return person.role is Role.STRANGER and person not in self._voices

    def _by_voice(self, source: str, heard: Heard, newcomer: Speaker, now: float) -> Naming:
        voice, name, thresholds = heard.voice, newcomer.person.name, self._thresholds
        assert thresholds is not None
        if voice is None:
            return Naming((not name and self._carried(source, (), now)) or newcomer, faint=True)
        clip, strangers = Clip(voice, heard.matches), self._voices.strangers(voice)
        matches = heard.matches + strangers
        match = recognise(voice, heard.matches, thresholds) or self._voices.known_here(clip)
        match = match or recognise(voice, strangers, thresholds)
        certain = match is not None and match.clears(thresholds.margin)
        if voice.seconds < SHORT and not (certain or name):
            likely = (
                Speaker(match.person, Basis.DOUBTFUL)
                if match
                else self._carried(source, matches, now)
            )
            return Naming(likely or newcomer, None, matches, faint=True)
        if match is None or (not certain and _contradicts(name, match.person, matches)):
            return self._as_stranger(newcomer, clip, matches)
        person = match.person
        speaker = Speaker(
            replace(person, name=name) if name and is_unnamed(person) else person, Basis.VOICE
        )
        if person.role is not Role.STRANGER:
            return Naming(speaker, voice, matches, (voice,) * (certain and voice.seconds >= SHORT))
        proved = self._voices.pooled(person, clip)
        if proved and not _contradicts(speaker.person.name, proved.person, (proved,)):
            return Naming(Speaker(proved.person, Basis.VOICE), voice, matches, was=person)
        return self._as_stranger(speaker, clip, matches)

    def _as_stranger(self, speaker: Speaker, clip: Clip, matches: tuple[Match, ...]) -> Naming:
        """They are enrolled unless they nearly match someone, whom a second entry would drown."""
        assert self._thresholds is not None
        person, template = speaker.person, self._voices.template(speaker.person, clip.voice)
        near = [match.person for match in clip.matches if match.clears(-self._thresholds.margin)]
        if person.name:
            enrols = not any(sound_alike(person.name, str(one.name)) for one in near)
        elif (
            enrols := self._rules.enrolment == "automatic"
            and template.seconds >= UNASKED
            and not near
        ):
            speaker = replace(speaker, person=replace(person, name=placeholder(person.id)))
        learn = (template,) if enrols and self._enough_to_enrol(template) else ()
        return Naming(speaker, clip.voice, matches, learn)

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

    def _enough_to_enrol(self, voice: Voiceprint) -> bool:
        return self._rules.enrols_from_talk and voice.seconds >= SHORTEST_TO_ENROL


def _contradicts(name: str | None, person: Person, matches: tuple[Match, ...]) -> bool:
    """Whether the speaker gives a name that is new to us, and so is not whom they resemble."""
    if name is None or is_unnamed(person):
        return False
    return not any(sound_alike(name, match.person.name or "") for match in matches)
