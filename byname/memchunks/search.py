"""Finds the facts that bear on a turn, among those that the company may hear."""

import threading
from collections.abc import Collection, Iterable, Sequence

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from byname.configs.language import Language, first_name, words
from byname.memchunks.access import Company
from byname.memchunks.records import Audience, Fact, Person
from byname.memchunks.schema import fact_words, facts
from byname.models.arrays import Vector
from byname.models.embedder import Embedder

LEXICAL_WEIGHT = 0.15  # of the best BM25 score, added to a cosine
RELEVANT = 0.27  # less is no evidence
ASKED_FOR = 0.3  # to be said in company; one unrelated fact in forty scores this
FAINTLY_RELEVANT = 0.05
RIVAL = 0.12  # a fact this far behind the best would only distract a small model
MOST = 3

Condition = sa.ColumnElement[bool]
Ids = NDArray[np.int64]


class Search:
    def __init__(self, embedder: Embedder, language: Language) -> None:
        self._embedder = embedder
        self._language = language
        self._vectors = _Vectors(embedder.name)

    def embed(self, query: str) -> Vector:
        return np.asarray(self._embedder.embed([query])[0])

    def profile(self, db: sa.Connection, company: Company, limit: int) -> list[Fact]:
        """What the speaker has said about themselves, newest first."""
        allowed = _allowed(company, [company.speaker.person], asked=False)
        newest = sa.select(facts.c.id).where(allowed, facts.c.about_speaker)
        newest = newest.order_by(facts.c.at.desc(), facts.c.id.desc()).limit(limit)
        return _load(db, db.scalars(newest).all())

    def find(
        self, db: sa.Connection, query: str, vector: Vector, company: Company, known: list[Person]
    ) -> list[Fact]:
        """The best facts first, or none where the evidence is weak."""
        speaker = company.speaker.person
        owners = [speaker, *(person for person in known if person.id != speaker.id)]
        whose = self._whose(query, speaker, known)
        asked = self._language.asks(query)
        ids = _ids(db, _allowed(company, owners, asked=asked) & whose)
        terms = self._language.content_words(query)
        scores = self._vectors.cosines(db, ids, vector) + LEXICAL_WEIGHT * _bm25(db, ids, terms)
        needed = np.full(len(ids), RELEVANT)
        if asked and company.others:
            # These are the speaker's own, which the others may hear only because they ask.
            guarded = ~np.isin(ids, _ids(db, _allowed(company, owners, asked=False) & whose))
            needed[guarded] = self._needed_in_company(db, ids[guarded], query, speaker, known)
        ids, scores = ids[scores >= needed], scores[scores >= needed]
        best = np.argsort(-scores)[:MOST]
        return _load(db, ids[best[scores[best] >= scores.max(initial=0) - RIVAL]].tolist())

    def _needed_in_company(
        self, db: sa.Connection, ids: Ids, query: str, speaker: Person, known: list[Person]
    ) -> NDArray[np.float64]:
        """The score at which a question counts as asking for each of these facts."""
        if self._language.is_about_speaker(query):
            # Level 1 would have held the everyday ones, had the speaker been alone.
            private = (facts.c.speaker_id == speaker.id) & (facts.c.audience == Audience.PRIVATE)
            return np.where(np.isin(ids, _ids(db, private)), ASKED_FOR, FAINTLY_RELEVANT)
        # "Where is Bo?" does not ask for "Bo is getting a bike".
        names = {word for person in known for word in words(str(person.name))}
        on_topic = _bm25(db, ids, set(self._language.content_words(query)) - names) > 0
        return np.where(on_topic, ASKED_FOR, np.inf)

    def _whose(self, query: str, speaker: Person, known: list[Person]) -> Condition:
        """Whom the turn is about, so that "my appointment" never finds another's."""
        said = {word.removesuffix("'s") for word in words(query)}
        named = [p for p in known if first_name(p.name) in said]
        about = [(facts.c.speaker_id == person.id) | _mentions(person) for person in named]
        if self._language.is_about_speaker(query):
            told_of = _mentions(speaker) & ~facts.c.about_speaker
            about.append((facts.c.speaker_id == speaker.id) | told_of)
        return sa.or_(*about) if about else sa.true()


def _allowed(company: Company, owners: Iterable[Person], *, asked: bool) -> Condition:
    """The access rule as a condition, so that it applies before any ranking is cut."""
    heard = {
        audience: [o.id for o in owners if company.may_hear(o, audience, asked=asked)]
        for audience in Audience
    }
    return sa.or_(
        *(facts.c.speaker_id.in_(ids) & (facts.c.audience == a) for a, ids in heard.items())
    )


def _ids(db: sa.Connection, condition: Condition) -> Ids:
    return np.array(db.scalars(sa.select(facts.c.id).where(condition)).all(), np.int64)


def _matching(terms: Iterable[str]) -> Condition:
    # Quoted, a word is text to FTS5 and never an operator. `words` leaves no quotes in one.
    return fact_words.c.text.match(" OR ".join(f'"{term}"' for term in set(terms)))


def _mentions(person: Person) -> Condition:
    if not (name := first_name(person.name)):
        return sa.false()
    return facts.c.id.in_(sa.select(fact_words.c.rowid).where(_matching([name])))


def _bm25(db: sa.Connection, ids: Ids, terms: Collection[str]) -> Vector:
    """Each candidate's score, as a share of the best."""
    if not terms:
        return np.zeros(len(ids), np.float32)
    found = db.execute(sa.select(fact_words.c.rowid, -fact_words.c.rank).where(_matching(terms)))
    ranks = {row[0]: row[1] for row in found}
    scores = np.array([ranks.get(one, 0) for one in ids.tolist()], np.float32)
    return scores / (scores.max(initial=0) or 1)


def _load(db: sa.Connection, ids: Sequence[int]) -> list[Fact]:
    rows = db.execute(sa.select(facts).where(facts.c.id.in_(ids)))
    found = {row.id: Fact(row.id, row.speaker_id, row.text, Audience(row.audience)) for row in rows}
    return [found[one] for one in ids]


class _Vectors:
    """Every fact's vector, in RAM at the row of its id. Ids only grow, so catching up is cheap."""

    def __init__(self, embedder: str) -> None:
        self._embedder = embedder
        self._lock = threading.Lock()
        self._rows = np.zeros((0, 0), np.float32)
        self._newest = 0

    def cosines(self, db: sa.Connection, ids: Ids, query: Vector) -> Vector:
        with self._lock:
            if (needed := int(ids.max(initial=0)) + 1) > len(self._rows):
                self._rows = np.resize(self._rows, (2 * needed, len(query)))
                self._rows[self._newest + 1 :] = 0
            new = facts.c.id.between(self._newest + 1, needed - 1) & (
                facts.c.embedder == self._embedder
            )
            for row in db.execute(sa.select(facts.c.id, facts.c.vector).where(new)):
                self._rows[row.id] = np.frombuffer(row.vector, "<f4")
                self._newest = max(self._newest, row.id)
            return np.asarray((self._rows[:needed] @ query)[ids])
