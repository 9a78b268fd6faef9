"""What search keeps of the store in RAM: the index, the people and each listener's graph."""

import threading
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager

import numpy as np
import sqlalchemy as sa

from byname.configs.language import Language
from byname.memchunks import changes, people, schema, state, turns
from byname.memchunks.access import OPERATOR, Scope
from byname.memchunks.database import Database
from byname.memchunks.graph import Graph, links
from byname.memchunks.index import Index
from byname.memchunks.indexer import Indexer
from byname.memchunks.records import Audience, Person, StoredTurn, Substance

MOST_NAMES = 200
GRAPHS = 8  # kept, for as many scopes


class Mirror:
    def __init__(self, database: Database, indexer: Indexer, language: Language) -> None:
        self.index = Index()
        self.people: dict[str, Person] = {}
        self.has_facts = self.has_heard = False
        self.names: tuple[str, ...] = ()  # for the recogniser, which must never wait for the store
        self._database = database
        self._indexer = indexer
        self._language = language
        self._lock = threading.RLock()
        self._graphs: dict[Scope, Graph] = {}
        self._aliases: dict[str, list[str]] = {}
        self._revision = self._links = self.retractions = -1

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """A transaction, with the index, `people` and the graphs as it sees them."""
        with self._lock:
            while True:
                with self._database.read() as db:
                    if self._indexer.is_current(counters := state.read(db)):
                        self._follow(db, counters)
                        yield db
                        return
                self._indexer.catch_up()

    def known(self) -> dict[str, Person]:
        with self.reading():
            return self.people

    def graph(self, db: sa.Connection, scope: Scope) -> Graph:
        if scope not in self._graphs:
            owners = self.people if scope.allowed is None else {o for o, _ in scope.allowed}
            known = (person for person in self.people.values() if person.id in owners)
            told = links(db, scope) if self.has_facts else []
            self._graphs = dict(list(self._graphs.items())[1 - GRAPHS :])
            self._graphs[scope] = Graph(known, self._aliases, told, self._language)
        return self._graphs[scope]

    def gather_names(self) -> None:
        """Of the people, and of those whom they have spoken of openly."""
        with self.reading() as db:
            openly = Scope(frozenset((owner, Audience.HOUSEHOLD) for owner in self.people))
            parts = (part for name in self.graph(db, openly).names for part in name.split())
            self.names = tuple(dict.fromkeys(filter(str.istitle, parts)))[:MOST_NAMES]

    def having(
        self, wanted: Iterable[str], scope: Scope, most: int | None = None
    ) -> list[StoredTurn]:
        """The turns with all of these terms, or the last few of them to arrive."""
        with self.reading() as db:
            among, numbers = self.index.visible(scope), []
            for term in wanted:
                numbers = self.index.having(term, among).tolist()
                among = np.zeros_like(among)
                among[numbers] = True
            return turns.by_number(db, numbers[-most:] if most else numbers)

    def only_told_in(self, said: Iterable[str], numbers: Collection[int]) -> dict[str, list[int]]:
        """The terms that no other turn tells, each with the questions and orders that have it."""
        with self.reading():
            others = self.index.visible(OPERATOR)
            others[list(numbers)] = False
            substance, lost = self.index.columns["substance"], {}
            for term in said:
                rest = self.index.having(term, others)
                if not (substance[rest] > Substance.NONE).any():
                    lost[term] = rest.tolist()
            return lost

    def _follow(self, db: sa.Connection, counters: sa.Row[tuple[int, ...]]) -> None:
        if counters.revision == self._revision:
            return
        if counters.retractions != self.retractions:
            self.index = Index()
        self.index.follow(db, counters.revision)
        self.has_facts = bool(db.scalar(sa.select(sa.exists().select_from(schema.facts))))
        heard = (sa.exists().where(has) for has in changes.HAS.values())
        self.has_heard = bool(db.scalar(sa.select(sa.or_(*heard))))
        if counters.links != self._links:
            self.people = {person.id: person for person in people.everyone(db)}
            self._aliases, self._graphs = people.aliases(db), {}
        self._revision, self._links = counters.revision, counters.links
        self.retractions = counters.retractions
