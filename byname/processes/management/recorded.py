"""Imports recordings. Each stretch is one transaction, so an interrupted import loses at most one.

A turn's id is the file's digest and its place in the file, which is all that resuming needs.
"""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa
from tqdm import tqdm

from byname.memchunks import corrections, schema, turns
from byname.memchunks.formats.media import MediaFile, read_audio
from byname.memchunks.records import (
    Basis,
    Doubt,
    Person,
    Role,
    StoredTurn,
    Turn,
    clean_text,
)
from byname.memchunks.turns import NewTurn, Thread
from byname.models.trigger import SILENCE
from byname.processes.management.attribution import Attribution, Voice
from byname.processes.management.intake import Imported, new_turn
from byname.processes.management.learning import Taggers, observe
from byname.processes.management.listening import Said, Stretch, Watcher, make_out, stretches
from byname.processes.messages import Setup
from byname.processes.retrieval.diarization import LONGEST, Diarizer, by_pauses
from byname.processes.retrieval.naming import Naming
from byname.processes.store import Store

_TURNS = schema.turns.c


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
        self._diarizer, taggers = _diarizer(store), Taggers.of(self._hearing, faces)
        setup = Setup.of(self._key, self._began, store.settings.agent, self._hearing, faces)
        self._attribution = Attribution(store, setup, taggers, wearer, partner)
        self._dialogs = store.dialogs(self._hearing)
        self._is_casting = bool(wearer or partner)
        self._thread = Thread(f"recording {self._key}", store.settings.agent.timing.dialog_gap)

    def run(self, episodes: dict[str, None]) -> Imported:
        """Adds to `episodes` those that are to be digested."""
        total, length = Imported(), self._media.seconds and round(self._media.seconds)
        name = "".join(filter(str.isprintable, self._media.path.name))
        skipped: Stretch | None = None
        with tqdm(desc=name, total=length, unit=" s", delay=2, disable=None) as progress:
            for stretch in stretches(read_audio(self._media.path)):
                if there := self._stored(stretch):
                    total, skipped = total + Imported(known=len(there)), stretch
                elif said := self._listen(stretch, progress, skipped):
                    self._remember(said, stretch)
                    total, skipped = total + Imported(len(said)), None
                progress.update(max(round(stretch.end) - progress.n, 0))
            if skipped and self._is_casting and self._stored(None, Doubt.UNKNOWN):
                self._meet_again(skipped)
        lone = self._attribution.conclude()
        with self._store.database.write() as db:
            self._settle(db, lone)
            pending = sa.select(_TURNS.episode_id).where(self._within(None), ~_TURNS.digested)
            episodes |= dict.fromkeys(db.scalars(pending))
        return total + Imported(waiting=len(self._stored(None, *Doubt)))

    def _listen(
        self, stretch: Stretch, progress: "tqdm[Any]", skipped: Stretch | None
    ) -> list[Said]:
        said = []
        for one in make_out(stretch, self._hearing, self._diarizer, self._watcher):
            said.append(one)
            progress.update(max(int(one.end) - progress.n, 0))
        if said and skipped:
            self._meet_again(skipped)
        return said

    def _meet_again(self, stretch: Stretch) -> None:
        """Strangers live only in RAM, so an import that resumes hears the last stretch again."""
        owners = {turn.id: turn.speaker_id for turn in self._stored(stretch, Doubt.UNKNOWN)}
        said = make_out(stretch, self._hearing, self._diarizer, None) if owners else ()
        unknown = [one for one in said if self._id(one.start, one.voice) in owners]
        voices = _voices(unknown, lambda first: owners[self._id(first.start, first.voice)])
        namings = self._attribution.name(voices, stretch.start)
        with self._store.database.write() as db:
            self._settle(db, namings.values())

    def _remember(self, said: list[Said], stretch: Stretch) -> None:
        voices = _voices(said, lambda first: f"{self._id(first.start, first.voice)}v")
        namings = self._attribution.name(voices, stretch.start)
        new = list(self._turns(said, namings))
        with self._store.database.write() as db:
            self._store.indexer.admit(db)
            turns.add_turns(db, new)
            self._settle(db, namings.values())

    def _turns(self, said: list[Said], namings: dict[int, Naming]) -> Iterator[NewTurn]:
        store, texts = self._store, [clean_text(one.text) for one in said]
        with store.database.read() as db:
            ids = {naming.speaker.person.id for naming in namings.values()}
            manners = {key: turns.manners(db, key) for key in ids}
        for one, text, entry in zip(said, texts, store.indexer.entries(texts), strict=True):
            speaker = namings[one.voice].speaker
            doubt, earlier = self._attribution.doubt(one, speaker), manners[speaker.person.id]
            observation = observe(self._hearing, one.sounding, earlier)
            if observation.manner and doubt in (None, Doubt.UNKNOWN):
                earlier.append(observation.manner)
            speaker = replace(speaker, basis=Basis.DOUBTFUL) if doubt else speaker
            at = self._began + timedelta(seconds=one.start)
            turn = Turn(self._id(one.start, one.voice), speaker, text, at)
            new = new_turn(store, turn, self._thread_of(one), entry)
            yield replace(new, observation=observation, doubt=doubt)

    def _thread_of(self, said: Said) -> Thread:
        if (dialogs := self._dialogs) is None:
            return self._thread
        blank = dialogs.opener is None  # as it is when an import resumes, in a dialog or not
        dialogs.wait(said.start)
        begins = dialogs.hear(
            self._id(said.start, said.voice), said.start, said.end, said.text, said.print
        )
        if blank:
            return replace(self._thread, gap=LONGEST + SILENCE)
        return self._thread.anew() if begins else self._thread

    def _settle(self, db: sa.Connection, namings: Iterable[Naming]) -> None:
        """A voice that has been named at last is given what it said before."""
        for naming in namings:
            person = naming.speaker.person
            theirs = _TURNS.speaker_id == (naming.was or person).id, _TURNS.doubt == Doubt.UNKNOWN
            if person.role is not Role.STRANGER and (earlier := turns.load(db, *theirs)):
                corrections.reassign(db, earlier, person.id, self._store.language)

    def _stored(self, stretch: Stretch | None, *doubts: Doubt) -> list[StoredTurn]:
        doubted = [_TURNS.doubt.in_(doubts)] if doubts else []
        with self._store.database.read() as db:
            return turns.load(db, self._within(stretch), *doubted)

    def _resumed(self) -> datetime | None:
        """When it began, by the turns of it that are stored. A copy has another file time."""
        with self._store.database.read() as db:
            for turn in turns.load(db, self._within(None), newest=1):
                return turn.at - timedelta(seconds=int(turn.id.split("-")[1]) / 100)
        return None

    def _within(self, stretch: Stretch | None) -> turns.Condition:
        """With None, the whole file."""
        end = self._id(stretch.end) if stretch else f"{self._key}-~"
        return (_TURNS.id >= self._id(stretch.start if stretch else 0)) & (_TURNS.id < end)

    def _id(self, seconds: float, voice: int | None = None) -> str:
        place = f"{self._key}-{round(100 * seconds):08}"
        return place if voice is None else f"{place}-{voice}"


def _voices(said: list[Said], key: Callable[[Said], str]) -> dict[int, Voice]:
    voices: dict[int, Voice] = {}
    for one in said:
        voices.setdefault(one.voice, Voice(key(one), [])).said.append(one)
    return voices


def _diarizer(store: Store) -> Diarizer:
    hearing = store.hearing
    if store.community:
        return Diarizer(store.community.voices, hearing.voiceprints, window=None)
    voices = hearing.segmenter.voices if hearing.segmenter else by_pauses(hearing.activity)
    return Diarizer(voices, hearing.voiceprints)
