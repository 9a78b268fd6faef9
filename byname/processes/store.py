"""One data folder and what works on it. Each model loads when something first needs it."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import numpy as np

from byname.configs.language import load_language
from byname.configs.settings import Settings
from byname.memchunks import prints
from byname.memchunks.database import Database
from byname.memchunks.evidence import Weigh
from byname.memchunks.forgetting import Forgetting
from byname.memchunks.indexer import Indexer
from byname.memchunks.mirror import Mirror
from byname.memchunks.prints import P
from byname.memchunks.records import Person
from byname.memchunks.search import Search
from byname.models.arrays import Vector
from byname.models.community import Community
from byname.models.embedder import Embedder
from byname.models.ending import ENDING, Ending
from byname.models.extractor import Extractor
from byname.models.loading import Faces, Hearing, Loader
from byname.models.reader import Reader
from byname.models.trigger import TRIGGER_EMBEDDER
from byname.processes.management.boundaries import Dialogs


class Store:
    def __init__(self, settings: Settings, folder: Path) -> None:
        self.settings = settings
        self.database = Database(folder)
        self.language = load_language(settings.agent.language)

    def templates(self, kind: type[P], model: str) -> dict[Person, P]:
        with self.database.read() as db:
            return prints.templates(db, kind, model)

    def dialogs(self, hearing: Hearing) -> Dialogs | None:
        """A follower of one stream's dialogs, unless the trigger is turned off."""
        if hearing.trigger is None:
            return None
        thresholds = hearing.voiceprints.thresholds if hearing.voiceprints else None
        return Dialogs(hearing.trigger, self._meaning, thresholds)

    def _meaning(self, text: str) -> Vector:
        return np.asarray(self._trigger_embedder.embed([text])[0])

    @cached_property
    def _trigger_embedder(self) -> Embedder:
        shared = self.settings.models.embedder == TRIGGER_EMBEDDER
        return self.embedder if shared else Loader(self.settings).trigger_embedder()

    @cached_property
    def wholeness(self) -> Callable[[str], float]:
        return Ending(self._trigger_embedder.encoder, ENDING).whole

    @cached_property
    def embedder(self) -> Embedder:
        return Loader(self.settings).embedder()

    @cached_property
    def reader(self) -> Reader:
        return Loader(self.settings).reader()

    @cached_property
    def weigh(self) -> Weigh:
        judge = Loader(self.settings).judge()
        return lambda question, lines: judge.weigh(question, [line.text for line in lines])

    @cached_property
    def extractor(self) -> Extractor | None:
        """The endpoint, if it is to find the facts in the reader's place."""
        endpoint = self.settings.endpoint
        return Extractor.at(endpoint) if endpoint and endpoint.extracts else None

    @cached_property
    def hearing(self) -> Hearing:
        """For recordings, as are the next two. A live agent has its own."""
        return Loader(self.settings).hearing(live=False)

    @cached_property
    def faces(self) -> Faces | None:
        return Loader(self.settings).sight()

    @cached_property
    def community(self) -> Community | None:
        chosen = self.settings.models.diarizer
        return Community(chosen) if chosen else None

    @cached_property
    def indexer(self) -> Indexer:
        return Indexer(self.database, self.embedder, self.language, self.settings.models.threads)

    @cached_property
    def mirror(self) -> Mirror:
        return Mirror(self.database, self.indexer, self.language)

    @cached_property
    def search(self) -> Search:
        return Search(self.mirror, self.embedder, self.language)

    @cached_property
    def forgetting(self) -> Forgetting:
        return Forgetting(self.database, self.mirror, self.language)
