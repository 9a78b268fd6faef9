"""The one search, for the live agent and for every other door: a query in, the best turns out.

The graph says whom the query is about, the facts say which turns answer it outright, and
`ranking.py` weighs that together with the words, the vectors and the time.
"""

import re
import threading
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
import sqlalchemy as sa

from byname.configs.language import Language, any_of, words
from byname.memchunks import facts, people, schema, state, turns
from byname.memchunks.access import OPERATOR, Scope
from byname.memchunks.database import Database
from byname.memchunks.graph import Graph, links
from byname.memchunks.index import Index
from byname.memchunks.indexer import Indexer
from byname.memchunks.queries import Focus, Query, as_told, by_name, focus_of
from byname.memchunks.ranking import Probe, rank
from byname.memchunks.records import Fact, Person, StoredTurn, Substance
from byname.memchunks.terms import terms, topic_terms
from byname.memchunks.times import without_times
from byname.memchunks.versions import EVENTS, SINGLE, TASTES, value_terms
from byname.models.arrays import Vector
from byname.models.reader import OF_A_THING, Act

# A fact with one of these predicates answers a question for it, however either is worded.
DECISIVE = {*SINGLE, "allergy", "condition", "medicine", "diet", "speaks", "nickname"}
# What a turn's facts add to its score.
ANSWERS, ABOUT_THEM, SAME_KIND = 10.0, 6.0, 0.5
DENIED, OUTDATED = 0.8, 0.3  # the share of that for a fact that says no, or has been replaced
MOST_FACTS = 100  # of each sort, the newest
FAINTEST = 0.22  # the cosine under which a turn that shares no term is no evidence at all
SUCCEEDED = 3  # of the best finds
GRAPHS = 8  # kept, for as many scopes


@dataclass(frozen=True)
class Find:
    turn: StoredTurn
    facts: Sequence[Fact]
    cosine: float
    bm25: float


@dataclass(frozen=True)
class Found:
    query: Query  # with a name in the place of "my sister", where the graph has one
    vector: Vector
    focus: Focus
    terms: frozenset[str]
    answers: Sequence[Fact]  # every version of what was asked for
    finds: Sequence[Find]  # best first


class Search:
    def __init__(self, database: Database, indexer: Indexer, language: Language) -> None:
        self._database = database
        self._indexer = indexer
        self._language = language
        self._asks_when = re.compile(rf"(?i)\b{any_of(language.search.asks_when)}")
        self._lock = threading.RLock()
        self._index = Index()
        self._graphs: dict[Scope, Graph] = {}
        self._revision = self._links = self.retractions = -1
        self.has_facts = False
        self._aliases: dict[str, list[str]] = {}
        self.people: dict[str, Person] = {}

    def embed(self, text: str) -> Vector:
        return np.asarray(self._indexer.embedder.embed([text])[0])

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

    def find(self, query: Query, scope: Scope, asker: str | None, most: int) -> Found:
        with self.reading() as db:
            graph = self.graph(db, scope)
        focus = focus_of(query, graph, asker, self._language)
        query = by_name(query, focus)
        vector = self.embed(as_told(query, focus, self._language))
        with self.reading() as db:
            answers, favoured = self._consult_facts(db, query, focus, scope)
            probe = self.probe(query, vector, focus, favoured)
            ranked = rank(db, self._index, probe, self._index.visible(scope), most)
            if not (favoured or query.period or any(r.bm25 or r.cosine > FAINTEST for r in ranked)):
                ranked = []
            scores = {one.number: (one.cosine, one.bm25) for one in ranked}
            finds = self._finds(db, _with_bridges(list(scores), query, focus)[:most], scores, scope)
            if query.act is not Act.CHANGE:
                finds = list(self._with_successors(db, finds, scope))[:most]
        return Found(query, vector, focus, frozenset(probe.terms), answers, finds)

    def probe(
        self, query: Query, vector: Vector, focus: Focus, favoured: dict[int, float]
    ) -> Probe:
        text = without_times(query.text, self._language) if query.period else query.text
        said = set(terms(text, self._language))
        names = {
            t
            for node in (*focus.nodes, *focus.named)
            for n in node.names
            for t in terms(n, self._language)
        }
        return Probe(
            vector,
            said - names or said,
            focus.speakers or {node.person.id for node in focus.named if node.person},
            focus.names,
            query.period,
            bool(self._asks_when.search(query.text)),
            favoured,
        )

    def having(
        self, wanted: Iterable[str], scope: Scope, most: int | None = None
    ) -> list[StoredTurn]:
        """The turns with all of these terms, or the last few of them to arrive."""
        with self.reading() as db:
            among, numbers = self._index.visible(scope), []
            for term in wanted:
                numbers = self._index.having(term, among).tolist()
                among = np.zeros_like(among)
                among[numbers] = True
            return turns.by_number(db, numbers[-most:] if most else numbers)

    def only_told_in(self, said: Iterable[str], numbers: Collection[int]) -> dict[str, list[int]]:
        """The terms that no other turn tells, each with the questions and orders that have it."""
        with self.reading():
            others = self._index.visible(OPERATOR)
            others[list(numbers)] = False
            substance, lost = self._index.columns["substance"], {}
            for term in said:
                rest = self._index.having(term, others)
                if not (substance[rest] > Substance.NONE).any():
                    lost[term] = rest.tolist()
            return lost

    def _follow(self, db: sa.Connection, counters: sa.Row[tuple[int, ...]]) -> None:
        if counters.revision == self._revision:
            return
        if counters.retractions != self.retractions:
            self._index = Index()
        self._index.follow(db, counters.revision)
        self.has_facts = bool(db.scalar(sa.select(sa.exists().select_from(schema.facts))))
        if counters.links != self._links:
            self.people = {person.id: person for person in people.everyone(db)}
            self._aliases, self._graphs = people.aliases(db), {}
        self._revision, self._links = counters.revision, counters.links
        self.retractions = counters.retractions

    def _consult_facts(
        self, db: sa.Connection, query: Query, focus: Focus, scope: Scope
    ) -> tuple[list[Fact], dict[int, float]]:
        """The facts that answer outright, and what facts add to each turn's score."""
        if not self.has_facts or query.act in (Act.TELL, Act.CHAT):
            return [], {}
        table, answers = schema.facts, []
        favoured = {
            link.turn: ABOUT_THEM for n in focus.nodes if not n.person for link in n.introduced
        }

        def newest(mentions: Collection[tuple[str, str]], *more: turns.Condition) -> list[Fact]:
            owners, subjects = ({one[n] for one in mentions} for n in (0, 1))
            theirs = (table.c.speaker_id.in_(owners), table.c.subject.in_(subjects))
            order = [table.c.at.desc(), table.c.id.desc()]
            found = facts.load(db, *theirs, *more, scope=scope, order=order, most=MOST_FACTS)
            return list(filter(focus.covers, found))

        def favour(some: Iterable[Fact], bonus: float) -> None:
            for fact in some:
                past = fact.until is not None and query.act is not Act.CHANGE
                worth = bonus * (OUTDATED if past else 1 if fact.holds else DENIED)
                favoured[fact.number] = max(worth, favoured.get(fact.number, worth))

        if spoken_of := [mention for mention in focus.mentions if mention[1]]:
            # Someone who talks to the agent has their own words, which `speaker` weighs.
            favour(newest(spoken_of), SAME_KIND if focus.speakers else ABOUT_THEM)
        if query.predicate and query.predicate != "kin" and not focus.unknown:
            anyone = [(owner, "") for owner in self.people]
            focus = focus if focus.paths else Focus(mentions=dict.fromkeys(anyone, 0))
            kind = newest(focus.mentions, *self._asked_for(query))
            answers = self._answering(query, kind, named=bool(focus.paths))
            if query.predicate in SINGLE and len(focus.nodes) < 2:
                answers = list(self._latest_word(answers, named=bool(focus.paths)))
            favour(kind if query.predicate not in OF_A_THING else (), SAME_KIND)
            favour(answers, ANSWERS)
        return answers, favoured

    def _asked_for(self, query: Query) -> Iterator[turns.Condition]:
        table, predicate = schema.facts, query.predicate
        if predicate in EVENTS and query.period:
            yield table.c.predicate.in_((*EVENTS, "when"))
            yield table.c.ends > query.period.start.timestamp()
            yield table.c.starts < query.period.end.timestamp()
        elif predicate in OF_A_THING:
            # Asked "what", a thing's colour or place is as good an answer as its value.
            yield table.c.predicate.in_(OF_A_THING if predicate == "value" else [predicate])
            longest = max(value_terms(query.thing, self._language), key=len, default="")
            yield table.c.thing.icontains(longest[:4], autoescape=True)
        else:
            yield table.c.predicate.in_(TASTES if predicate in TASTES else [predicate])

    def _answering(self, query: Query, kind: list[Fact], *, named: bool) -> list[Fact]:
        language = self._language
        if query.predicate in OF_A_THING:
            wanted = value_terms(query.thing, language)
            things = {fact.id: value_terms(fact.thing, language) for fact in kind}
            same = [fact for fact in kind if things[fact.id] == wanted]
            return same or [fact for fact in kind if wanted and wanted < things[fact.id]]
        if not named:
            return []
        if query.predicate in EVENTS:
            return kind if query.period and not topic_terms(query.thing, language) else []
        return kind if query.predicate in DECISIVE else []

    def _latest_word(self, newest_first: list[Fact], *, named: bool) -> Iterator[Fact]:
        """Nobody replaces another's fact, but where two people differ the later one answers."""
        latest: dict[frozenset[str], Fact] = {}
        for fact in newest_first:
            # Asked of nobody in particular, "my bike" is still each teller's own.
            common = named or self._language.claims.own not in words(fact.text)
            if common and fact.holds and fact.until is None:
                later = latest.setdefault(value_terms(fact.thing, self._language), fact)
                if later.owner != fact.owner:
                    fact = replace(fact, until=later.at.timestamp())
            yield fact

    def _finds(
        self,
        db: sa.Connection,
        numbers: list[int],
        scores: dict[int, tuple[float, float]],
        scope: Scope,
    ) -> list[Find]:
        found = turns.by_number(db, numbers)
        told = facts.of_turns(db, (turn.id for turn in found if self.has_facts), scope)
        return [Find(turn, told[turn.id], *scores.get(turn.number, (0, 0))) for turn in found]

    def _with_successors(
        self, db: sa.Connection, finds: list[Find], scope: Scope
    ) -> Iterable[Find]:
        """What has replaced one of the best finds goes before it, however it is worded."""
        ordered: dict[int, Find] = {}
        for find in finds:
            outdated = [fact for fact in find.facts if fact.until is not None]
            if len(ordered) < SUCCEEDED and outdated and len(outdated) == len(find.facts):
                numbers = [fact.number for fact in facts.successors(db, outdated[0], scope)]
                scores = dict.fromkeys(numbers, (find.cosine, find.bm25))
                for newer in self._finds(db, numbers, scores, scope):
                    ordered.setdefault(newer.turn.number, newer)
            ordered.setdefault(find.turn.number, find)
        return ordered.values()


def _with_bridges(best: list[int], query: Query, focus: Focus) -> list[int]:
    """How the person is related comes right after the answer, or first if it is the answer."""
    bridges = list(dict.fromkeys(reversed(focus.bridges)))
    ahead = bridges if query.predicate == "kin" else [*best[:2], *bridges[:3]]
    return list(dict.fromkeys([*ahead, *best]))
