"""`Memory`: the library's front door to one data folder. `docs/library.md` is its manual.

Whoever holds a `Memory` is the operator. It may be used from any thread, and beside other
processes that have the same folder open.
"""

import asyncio
import functools
import tempfile
from collections import Counter
from collections.abc import Callable, Coroutine, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from os import PathLike
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Self, TextIO, TypeVar

from byname.configs.settings import DEFAULT_PROFILE, Settings, data_folder, load_settings
from byname.errors import BynameError
from byname.memchunks import corrections, jobs, people, prints, reminders, schema, turns
from byname.memchunks.access import Company
from byname.memchunks.forgetting import Erasure
from byname.memchunks.formats.dates import as_time
from byname.memchunks.formats.export import export
from byname.memchunks.jobs import Job, Kind
from byname.memchunks.prints import Print
from byname.memchunks.records import (
    Audience,
    Basis,
    Episode,
    Person,
    Reminder,
    Speaker,
    StoredTurn,
    Turn,
    clean_name,
    clean_text,
    new_id,
)
from byname.processes.management import intake, work
from byname.processes.management.importing import import_files
from byname.processes.management.intake import Imported
from byname.processes.retrieval.recollection import Profile, Recollection, describe, recollect
from byname.processes.store import Store

P = ParamSpec("P")
T = TypeVar("T")
Time = datetime | str
Place = str | PathLike[str]

MOST_HITS = 1000


class Memory:
    def __init__(
        self, folder: Place | None = None, config: Place | Settings = DEFAULT_PROFILE
    ) -> None:
        settings = config if isinstance(config, Settings) else load_settings(str(config))
        self.folder = Path(folder).expanduser() if folder else data_folder()
        self.store = Store(settings, self.folder)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.store.database.close()

    # Telling and asking

    def add(
        self,
        text: str,
        speaker: str,
        *,
        at: Time | None = None,
        private: bool = False,
        raw: bool = False,
    ) -> str:
        """Remember one turn, and return its id. A new speaker is a member."""
        text, time = clean_text(text), as_time(at)
        person = people.called(self.people(), speaker) or self.vouch(speaker)
        turn = Turn(new_id(), Speaker(person, Basis.OPERATOR), text, time)
        episode = intake.add_turn(self.store, turn, private=private)
        if not raw:
            work.run_now(self.store, Kind.DIGEST, [episode])
        return turn.id

    def import_files(
        self,
        *paths: Place,
        at: Time | None = None,
        person: str | None = None,
        wearer: str | None = None,
        raw: bool = False,
    ) -> Imported:
        start = as_time(at) if at else None
        return import_files(self.store, [*map(Path, paths)], start, person, wearer, raw=raw)

    def recall(
        self, query: str, *, asker: str | None = None, k: int = 10, at: Time | None = None
    ) -> Recollection:
        """Search as that person, alone in the room, or else as the operator, who sees all."""
        if not 1 <= k <= MOST_HITS:
            raise BynameError(f"Ask for 1 to {MOST_HITS} hits.")
        query = clean_text(query, "A query")
        return recollect(self.store, query, self._alone(asker), k, as_time(at))

    def profile(self, name: str, *, asker: str | None = None) -> Profile:
        """All that is known of someone, who may only have been spoken of."""
        return describe(self.store, clean_name(name), self._alone(asker), as_time(None))

    def turns(self, *ids: str) -> list[StoredTurn]:
        """The turns behind a hit's `sources`."""
        with self.store.database.read() as db:
            return [
                turn for one in ids for turn in turns.by_label(db, clean_text(str(one), "An id"))
            ]

    def episode(self, key: str) -> Episode:
        """The one that a turn's `episode` names."""
        names = {person.id: person.name for person in self.people()}
        with self.store.database.read() as db:
            said = turns.latest(db, schema.turns.c.episode_id == clean_text(key, "An id"), most=-1)
        if not said:
            raise BynameError(f"There is no episode {key}.")
        speakers = tuple(dict.fromkeys(names.get(turn.speaker_id) for turn in said))
        heard = Counter(sound for turn in said for sound in turn.sounds or ())
        sounds, ids = tuple(dict(heard.most_common())), tuple(turn.label for turn in said)
        return Episode(key, said[0].at, said[-1].at, speakers, sounds, ids)

    def export(self, file: TextIO) -> None:
        with self.store.database.read() as db:
            file.writelines(f"{line}\n" for line in export(db))

    # Correcting and forgetting

    def keep_private(self, *ids: str) -> None:
        which = self._exactly(ids)
        with self.store.database.write() as db:
            corrections.make_private(db, corrections.with_retellings(db, which))

    def reassign(self, *ids: str, to: str | None) -> None:
        """These turns were that person's, or with None someone unknown's."""
        which, owner = self._exactly(ids), self.vouch(to).id if to else new_id()
        with self.store.database.write() as db:
            corrections.reassign(db, which, owner, self.store.language)
        work.run_now(self.store, Kind.DIGEST, {turn.episode for turn in which})

    def erasure(
        self, *, person: str | None = None, about: str | None = None, turns: Iterable[str] = ()
    ) -> Erasure:
        """What `forget` would erase."""
        forgetting, ids = self.store.forgetting, [turns] if isinstance(turns, str) else [*turns]
        if (person is not None) + (about is not None) + bool(ids) != 1:
            raise BynameError("Name one thing to forget: a person, a topic or some turns.")
        if person is not None:
            return forgetting.of_name(clean_name(person))
        if about is not None:
            return forgetting.about(clean_text(about, "A topic"))
        return forgetting.of_turns(self._exactly(ids))

    def erase(self, erasure: Erasure) -> None:
        self.store.forgetting.erase(erasure)

    def forget(
        self, *, person: str | None = None, about: str | None = None, turns: Iterable[str] = ()
    ) -> Erasure:
        erasure = self.erasure(person=person, about=about, turns=turns)
        self.erase(erasure)
        return erasure

    # People

    def people(self) -> list[Person]:
        with self.store.database.read() as db:
            return people.everyone(db)

    def vouch(self, name: str, *, member: bool = False) -> Person:
        """The person whom the operator calls this. A new one is a member."""
        with self.store.database.write() as db:
            return people.vouch(db, name, datetime.now(UTC), member=member)

    def enrol(self, name: str, model: str, taken: Sequence[Print]) -> Person:
        """Store a member's voice or face, on the operator's word."""
        now = datetime.now(UTC)
        with self.store.database.write() as db:
            person = people.promote(db, people.vouch(db, name, now))
            prints.add(db, person, model, taken, now)
        return person

    def rename(self, name: str, to: str) -> Person:
        with self.store.database.write() as db:
            known = people.everyone(db)
            person = people.existing(known, name)
            if people.called((other for other in known if other != person), to):
                raise BynameError(f"Someone is called {to} already. Merge them, or add a surname.")
            return people.rename(db, person, clean_name(to))

    def merge(self, name: str, into: str) -> Person:
        """Two people are one. `name` may be someone who has only been spoken of."""
        kept = people.existing(self.people(), into)
        gone = people.called(self.people(), name)
        spoken_of = None if gone else self.profile(name).name
        with self.store.database.write() as db:
            if gone:
                return corrections.merge(db, gone, kept, self.store.language)
            return people.rename(db, kept, str(kept.name), str(spoken_of))

    def split(self, name: str, *ids: str, into: str | None = None) -> Person:
        """Undo the last merge into this person, or else give these turns to a new person."""
        person, which = people.existing(self.people(), name), self._exactly(ids)
        if bool(which) != bool(into):
            raise BynameError("To split turns off, name them and the new person whose they are.")
        if stray := next((turn for turn in which if turn.speaker_id != person.id), None):
            raise BynameError(f"Turn {stray.label} is not {person.name}'s.")
        with self.store.database.write() as db:
            if into is None:
                return corrections.unmerge(db, person, self.store.language)
            other = people.create(db, into, person.role, datetime.now(UTC))
            corrections.reassign(db, which, other.id, self.store.language)
            return other

    # Reminders

    def remind(
        self, name: str, text: str, *, at: Time | None = None, private: bool = False
    ) -> Reminder:
        """The agent says it once that time has come and that person is there."""
        to = people.existing(self.people(), name)
        audience = Audience.PRIVATE if private else Audience.HOUSEHOLD
        reminder = Reminder(
            new_id(), None, None, to.id, "", clean_text(text), audience, as_time(at)
        )
        if intake.sounds_private(self.store, reminder.text):
            reminder = replace(reminder, audience=Audience.PRIVATE)
        with self.store.database.write() as db:
            reminders.add(db, reminder)
        return reminder

    def reminders(self) -> list[Reminder]:
        """Those that are still to be said."""
        with self.store.database.read() as db:
            return reminders.pending(db)

    def cancel(self, reminder: str) -> None:
        with self.store.database.write() as db:
            if not reminders.cancel(db, [clean_text(reminder, "An id")]):
                raise BynameError(f"There is no reminder {reminder}.")

    # Jobs

    def jobs(self) -> list[Job]:
        with self.store.database.read() as db:
            return jobs.listed(db)

    def review(self) -> list[StoredTurn]:
        """The imported turns whose speaker is in doubt, oldest first. `reassign` settles them."""
        with self.store.database.read() as db:
            return turns.latest(db, schema.turns.c.doubt.is_not(None), most=-1)

    def retry(self) -> int:
        """Give each job that has failed another chance, and return how many there were."""
        with self.store.database.write() as db:
            return jobs.retry(db)

    def digest(self) -> None:
        """Run every queued job now, and reconsolidate everyone's facts."""
        with self.store.database.write() as db:
            prints.expire(db)
            jobs.add(db, Kind.RECONSOLIDATE, (person.id for person in people.everyone(db)))
        for kind in Kind:
            work.run_now(self.store, kind, [job.subject for job in self.jobs() if job.kind is kind])

    def _alone(self, name: str | None) -> Company | None:
        if name is None:
            return None
        person = people.existing(self.store.mirror.known().values(), name)
        return Company(Speaker(person, Basis.OPERATOR))

    def _exactly(self, ids: Iterable[str]) -> list[StoredTurn]:
        """Two files may give one id to two turns, and a change must not guess between them."""
        found = {one: self.turns(one) for one in ids}
        for one, same in found.items():
            if len(same) > 1:
                keys = ", ".join(turn.id for turn in same[:5])
                raise BynameError(f"{len(same)} turns have the id {one}. Use one of {keys}.")
        return [same[0] for same in found.values()]


def _in_thread(
    method: Callable[Concatenate[Memory, P], T],
) -> Callable[Concatenate["AsyncMemory", P], Coroutine[Any, Any, T]]:
    @functools.wraps(method)
    async def call(self: "AsyncMemory", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await asyncio.to_thread(method, self.sync, *args, **kwargs)

    return call


class AsyncMemory:
    """`Memory`, with each call run in a thread."""

    def __init__(
        self, folder: Place | None = None, config: Place | Settings = DEFAULT_PROFILE
    ) -> None:
        self.sync = Memory(folder, config)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    close = _in_thread(Memory.close)
    add = _in_thread(Memory.add)
    import_files = _in_thread(Memory.import_files)
    recall = _in_thread(Memory.recall)
    profile = _in_thread(Memory.profile)
    turns = _in_thread(Memory.turns)
    episode = _in_thread(Memory.episode)
    export = _in_thread(Memory.export)
    keep_private = _in_thread(Memory.keep_private)
    reassign = _in_thread(Memory.reassign)
    erasure = _in_thread(Memory.erasure)
    erase = _in_thread(Memory.erase)
    forget = _in_thread(Memory.forget)
    people = _in_thread(Memory.people)
    rename = _in_thread(Memory.rename)
    merge = _in_thread(Memory.merge)
    split = _in_thread(Memory.split)
    remind = _in_thread(Memory.remind)
    reminders = _in_thread(Memory.reminders)
    cancel = _in_thread(Memory.cancel)
    jobs = _in_thread(Memory.jobs)
    review = _in_thread(Memory.review)
    retry = _in_thread(Memory.retry)
    digest = _in_thread(Memory.digest)


@contextmanager
def scratch_memory(
    settings: Settings, copy_of: Path | None = None, as_of: datetime | None = None
) -> Iterator[Memory]:
    """A memory that is thrown away: empty, or a copy of a folder's as it was at some time."""
    with (
        tempfile.TemporaryDirectory(prefix="byname-") as folder,
        Memory(folder, settings) as memory,
    ):
        if copy_of:
            memory.store.database.copy_from(copy_of)
        if as_of:
            memory.store.forgetting.rewind(as_of)
        yield memory
