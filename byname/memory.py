"""`Memory`: the front door to one data folder's people, search and management."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from byname.configs.language import load_language
from byname.configs.settings import Settings, data_folder
from byname.memchunks import people, turns
from byname.memchunks.database import Database
from byname.memchunks.records import Person, Voiceprint
from byname.memchunks.search import Search
from byname.models.embedder import Embedder
from byname.models.loading import Loader
from byname.processes.management.digest import Digester


class Memory:
    def __init__(self, settings: Settings, folder: Path | None = None) -> None:
        self.folder = folder or data_folder()
        self.database = Database(self.folder)
        self._settings = settings
        self._language = load_language(settings.agent.language)

    @cached_property
    def embedder(self) -> Embedder:
        return Loader(self._settings).embedder()

    @cached_property
    def search(self) -> Search:
        return Search(self.embedder, self._language)

    @cached_property
    def digester(self) -> Digester:
        return Digester(self.database, self.embedder, self._language)

    def people(self) -> list[Person]:
        with self.database.read() as db:
            return people.everyone(db)

    def regulars(self, count: int) -> list[Person]:
        """Those most likely to speak next."""
        with self.database.read() as db:
            return people.by_last_heard(db)[:count]

    def templates(self, model: str) -> dict[Person, Voiceprint]:
        with self.database.read() as db:
            return people.templates(db, model)

    def vouch(self, name: str, *, promote: bool = False) -> Person:
        """The person whom the operator calls this. A new one is a member."""
        with self.database.write() as db:
            return people.vouch(db, name, datetime.now(UTC), promote=promote)

    def enrol(self, name: str, model: str, voiceprints: Sequence[Voiceprint]) -> Person:
        """Store a member's voice, on the operator's word."""
        now = datetime.now(UTC)
        with self.database.write() as db:
            person = people.vouch(db, name, now, promote=True)
            people.add_voiceprints(db, person, model, voiceprints, now)
        return person

    def close(self) -> None:
        self.database.close()


@contextmanager
def scratch_memory(
    settings: Settings, copy_of: Path | None = None, as_of: datetime | None = None
) -> Iterator[Memory]:
    """A memory that is thrown away: empty, or a copy of a folder's as it was at some time."""
    with (
        tempfile.TemporaryDirectory(prefix="byname-") as folder,
        closing(Memory(settings, Path(folder))) as memory,
    ):
        if copy_of:
            memory.database.copy_from(copy_of)
        if as_of:
            with memory.database.write() as db:
                turns.rewind(db, as_of)
        yield memory
