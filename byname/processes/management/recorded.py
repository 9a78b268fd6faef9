"""Imports recordings. Each stretch is one transaction, so an interrupted import loses at most one.

A turn's id is the file's digest and its place in the file, which is all that resuming needs.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import sqlalchemy as sa
from tqdm import tqdm

from byname.memchunks import corrections, prints, schema, turns
from byname.memchunks.blocks import Entry
from byname.memchunks.formats.media import MediaFile, read_audio
from byname.memchunks.records import (
    Basis,
    Doubt,
    Person,
    Role,
    Speaker,
    Turn,
    Voiceprint,
    clean_text,
)
from byname.memchunks.turns import NewTurn, Thread
from byname.models.acoustics import level
from byname.models.voiceprint import LONGEST
from byname.processes.management.attribution import Attribution, Voice
from byname.processes.management.intake import Imported, new_turn
from byname.processes.management.learning import Taggers, learn, observe
from byname.processes.management.listening import Said, Stretch, Watcher, make_out, stretches
from byname.processes.messages import Setup
from byname.processes.retrieval.diarization import Diarizer, by_pauses
from byname.processes.retrieval.matches import Match
from byname.processes.retrieval.naming import Naming
from byname.processes.retrieval.view import NOBODY, Alone
from byname.processes.retrieval.voices import compare, for_any_room, recognise
from byname.processes.store import Store


class Recorded:
    """The import of one file."""

    def __init__(
        self,
        store: Store,
        media: MediaFile,
        start: datetime | None,
        wearer: Person | None,
        partner: Person | None,
    ) -> None:
        self._store, self._media, self._hearing = store, media, store.hearing
        with media.path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256")
        digest.update(str(start and start.timestamp()).encode())
        self._key = digest.hexdigest()[:12]
        self._began = self._resumed() or start or media.began
        faces = store.faces if media.pictures else None
        self._watcher = Watcher(media, faces, store) if faces else None
        self._diarizer, self._taggers = _diarizer(store), Taggers.of(self._hearing, faces)
        setup = Setup.of(self._key, self._began, store.settings.agent, self._hearing, faces)
        self._attribution = Attribution(setup, wearer, partner)
        self._thread = Thread(f"recording {self._key}", store.settings.agent.timing.dialog_gap)

    def run(self, episodes: dict[str, None]) -> Imported:
        """Adds to `episodes` those that are to be digested."""
        total, length = Imported(), self._media.seconds and round(self._media.seconds)
        name = "".join(filter(str.isprintable, self._media.path.name))
        with tqdm(desc=name, total=length, unit=" s", delay=2, disable=None) as progress:
            for stretch in stretches(read_audio(self._media.path)):
                with self._store.database.read() as db:
                    there = turns.load(db, self._between(stretch.start, stretch.end))
                episodes |= {turn.episode: None for turn in there if not turn.digested}
                said = []
                for one in () if there else make_out(stretch, self._hearing, self._diarizer):
                    said.append(one)
                    progress.update(max(int(one.end) - progress.n, 0))
                total += Imported(len(said), len(there))
                episodes |= dict.fromkeys(self._remember(said, stretch) if said else ())
                progress.update(max(round(stretch.end) - progress.n, 0))
        with self._store.database.read() as db:
            waiting = turns.load(db, self._between(0, 1e6), schema.turns.c.doubt.is_not(None))
        return total + Imported(waiting=len(waiting))

    def _remember(self, said: list[Said], stretch: Stretch) -> list[str]:
        store, seen = (
            self._store,
            [self._watcher.alone(one) if self._watcher else NOBODY for one in said],
        )
        numbers = list(dict.fromkeys(one.voice for one in said))
        voices = [
            self._voice(
                [(one, face) for one, face in zip(said, seen, strict=True) if one.voice == n]
            )
            for n in numbers
        ]
        namings = dict(zip(numbers, self._attribution.name(voices, stretch.start), strict=True))
        namings = {n: self._learned(namings[n], [s for s in said if s.voice == n]) for n in numbers}
        entries = store.indexer.entries([clean_text(one.text) for one in said])
        new = self._turns(said, namings, entries)
        with store.database.write() as db:
            store.indexer.admit(db)
            episodes = turns.add_turns(db, new)
            for naming in namings.values():
                episodes += self._settle(db, naming)
        return episodes

    def _voice(self, theirs: Sequence[tuple[Said, Alone]]) -> Voice:
        clear = [pair for pair in theirs if not pair[0].doubt] or theirs
        voices, model = [one.print for one, _ in clear if one.print], self._hearing.voiceprints
        voice = prints.blend(voices) if voices else None
        speech = np.concatenate([one.sounding.own.speech for one, _ in clear])
        # The face speaks for the voice only if no other does, and it never sits silent through it.
        faces = [(face, speaks) for _, (face, speaks) in clear if face]
        agreed = len({face.person or face.track for face, _ in faces}) == 1
        return Voice(
            self._id(theirs[0][0].start),
            voice,
            self._matches(voice) if model else (),
            " ".join(one.text for one, _ in clear if not one.doubt),
            sum(one.end - one.start for one, _ in clear),
            20 * np.log10(level(speech)),
            (faces[-1][0], all(speaks for _, speaks in faces)) if agreed else NOBODY,
        )

    def _matches(self, voice: Voiceprint | None) -> tuple[Match, ...]:
        model = self._hearing.voiceprints
        if voice is None or model is None:
            return ()
        return compare(voice, self._store.templates(Voiceprint, model.name), model.thresholds)

    def _learned(self, naming: Naming, theirs: list[Said]) -> Naming:
        """With the speaker as they are now stored."""
        clear = [one for one in theirs if not one.doubt]
        voices, model = naming.learn if clear else (), self._hearing.voiceprints
        if voices and model and naming.speaker.basis is not Basis.VOICE:
            speech = np.concatenate([one.sounding.own.audio for one in clear])[:LONGEST]
            voices = (for_any_room(model, voices[0], speech),)
        first = Turn("", naming.speaker, "", self._time((clear or theirs)[0].start))
        with self._store.database.write() as db:
            person = learn(db, first, voices, naming.face, self._taggers)
        if naming.enrols:
            self._attribution.presence.stored(person)
        return replace(naming, speaker=replace(naming.speaker, person=person))

    def _turns(
        self, said: list[Said], namings: dict[int, Naming], entries: list[Entry]
    ) -> list[NewTurn]:
        with self._store.database.read() as db:
            ids = {naming.speaker.person.id for naming in namings.values()}
            manners = {key: turns.manners(db, key) for key in ids}
        found = []
        for one, entry in zip(said, entries, strict=True):
            speaker = namings[one.voice].speaker
            doubt = one.doubt or self._doubt(one, speaker)
            earlier = manners[speaker.person.id]
            observation = observe(self._hearing, one.sounding, earlier)
            if observation.manner and doubt in (None, Doubt.UNKNOWN):
                earlier.insert(0, observation.manner)
            speaker = replace(speaker, basis=Basis.DOUBTFUL) if doubt else speaker
            turn = Turn(
                self._id(one.start, one.voice), speaker, clean_text(one.text), self._time(one.start)
            )
            new = new_turn(self._store, turn, self._thread, entry)
            found.append(replace(new, observation=observation, doubt=doubt))
        return found

    def _doubt(self, said: Said, speaker: Speaker) -> Doubt | None:
        if speaker.person.role is Role.STRANGER:
            return Doubt.UNKNOWN
        model = self._hearing.voiceprints
        own = (
            said.print
            and model
            and recognise(said.print, self._matches(said.print), model.thresholds)
        )
        another = own and own.person.id != speaker.person.id
        return Doubt.UNSURE if another or speaker.basis is Basis.DOUBTFUL else None

    def _settle(self, db: sa.Connection, naming: Naming) -> list[str]:
        """A voice that has been named at last is given what it said before."""
        person, table = naming.speaker.person, schema.turns.c
        if person.role is Role.STRANGER:
            return []
        unknown = table.speaker_id == (naming.was or person).id, table.doubt == Doubt.UNKNOWN
        if earlier := turns.load(db, self._between(0, 1e6), *unknown):
            corrections.reassign(db, earlier, person.id, self._store.language)
        return [turn.episode for turn in earlier]

    def _resumed(self) -> datetime | None:
        """When it began, by the turns of it that are stored. A copy has another file time."""
        with self._store.database.read() as db:
            for turn in turns.load(db, self._between(0, 1e6), newest=1):
                return turn.at - timedelta(seconds=int(turn.id.split("-")[1]) / 100)
        return None

    def _between(self, start: float, end: float) -> turns.Condition:
        return (schema.turns.c.id >= self._id(start)) & (schema.turns.c.id < self._id(end))

    def _id(self, seconds: float, voice: int | None = None) -> str:
        place = f"{self._key}-{min(round(100 * seconds), 10**8 - 1):08}"
        return place if voice is None else f"{place}-{voice}"

    def _time(self, seconds: float) -> datetime:
        return self._began + timedelta(seconds=round(seconds, 2))


def _diarizer(store: Store) -> Diarizer:
    hearing = store.hearing
    if store.community:
        return Diarizer(store.community.voices, hearing.voiceprints, window=None)
    voices = hearing.segmenter.voices if hearing.segmenter else by_pauses(hearing.activity)
    return Diarizer(voices, hearing.voiceprints)
