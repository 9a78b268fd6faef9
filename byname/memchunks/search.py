"""The one search, for the live agent and for every other door: a query in, the best turns out.

The graph says whom the query is about, `lookup.py` says which facts answer it outright, and
`ranking.py` weighs that together with the words, the vectors and the time.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa

from byname.configs.language import Language, any_of
from byname.memchunks import facts, turns
from byname.memchunks.access import Scope
from byname.memchunks.hunches import hunch
from byname.memchunks.lookup import Lookup
from byname.memchunks.mirror import Mirror
from byname.memchunks.queries import Focus, Query, as_told, by_name, focus_of, focus_on
from byname.memchunks.ranking import Probe, rank
from byname.memchunks.records import Fact, StoredTurn
from byname.memchunks.terms import terms
from byname.memchunks.times import without_times
from byname.memchunks.versions import SINGLE
from byname.models.arrays import Vector
from byname.models.embedder import Embedder
from byname.models.reader import Act

FAINTEST = 0.22  # the cosine under which a turn that shares no term is no evidence at all
SUCCEEDED = 3  # of the best finds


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
    def __init__(self, mirror: Mirror, embedder: Embedder, language: Language) -> None:
        self._mirror = mirror
        self._embedder = embedder
        self._language = language
        self._names: dict[tuple[str, ...], Vector] = {}
        self._asks_when = re.compile(rf"(?i)\b{any_of(language.search.asks_when)}")

    def embed(self, text: str) -> Vector:
        return np.asarray(self._embedder.embed([text])[0])

    def names(self, names: tuple[str, ...]) -> Vector:
        """Of a fixed list, which is embedded once."""
        if names not in self._names:
            self._names[names] = self._embedder.embed(names)
        return self._names[names]

    def find(self, query: Query, scope: Scope, asker: str | None, most: int) -> Found:
        mirror, language = self._mirror, self._language
        with mirror.reading() as db:
            graph = mirror.graph(db, scope)
        focus = likely = focus_of(query, graph, asker, language)
        if query.whom and not any(node.names for node in focus.nodes):
            paths = hunch(query.whom, asker or "", graph, mirror, scope, language)
            likely = focus_on(paths, language) if paths else focus
        sought = focus if focus.paths else likely
        query = by_name(query, sought)
        vector = self.embed(as_told(query, focus, language))
        with mirror.reading() as db:
            lookup = Lookup(db, query, scope, language)
            if mirror.has_facts and query.act not in (Act.TELL, Act.CHAT):
                lookup.about(focus)
                lookup.answer(focus, [*mirror.people, asker or ""])
                if likely is not focus and not lookup.answers:
                    lookup.about(likely)
            visible = mirror.index.visible(scope)
            for name in () if likely.speakers else likely.names:
                lookup.naming(mirror.index.having(name, visible).tolist())
            probe = self._probe(query, vector, sought, lookup.favoured)
            ranked = rank(db, mirror.index, probe, visible, most)
            strong = any(one.bm25 or one.cosine > FAINTEST for one in ranked)
            # Of the asker's own turns, even a faint one may be what "my" is after.
            placed = lookup.favoured or query.period or asker in focus.speakers
            enough = ranked if strong or placed else []
            scores = {one.number: (one.cosine, one.bm25) for one in enough}
            outright = {f.number for f in lookup.answers if f.holds and f.until is None}
            best = sorted(
                scores, key=lambda number: query.predicate in SINGLE and number not in outright
            )
            best = _with_bridges(best, query, focus if focus.bridges else likely)
            finds = self._finds(db, best[:most], scores, scope)
            if query.act is not Act.CHANGE:
                finds = list(self._with_successors(db, finds, scope))[:most]
        return Found(query, vector, focus, frozenset(probe.terms), lookup.answers, finds)

    def _probe(
        self, query: Query, vector: Vector, focus: Focus, favoured: dict[int, float]
    ) -> Probe:
        text = without_times(query.text, self._language) if query.period else query.text
        names = " ".join(name for node in (*focus.nodes, *focus.named) for name in node.names)
        said = set(terms(text, self._language))
        return Probe(
            vector,
            said - set(terms(names, self._language)) or said,
            focus.speakers or {node.person.id for node in focus.named if node.person},
            focus.names,
            query.period,
            bool(self._asks_when.search(query.text)),
            favoured,
        )

    def _finds(
        self,
        db: sa.Connection,
        numbers: list[int],
        scores: dict[int, tuple[float, float]],
        scope: Scope,
    ) -> list[Find]:
        found = turns.by_number(db, numbers)
        told = facts.of_turns(db, (turn.id for turn in found if self._mirror.has_facts), scope)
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
