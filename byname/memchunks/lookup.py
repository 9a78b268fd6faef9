"""Looks a query up among the facts: which answer it outright, and whose turns that favours."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import sqlalchemy as sa

from byname.configs.language import Language, words
from byname.memchunks import facts, schema, turns
from byname.memchunks.access import Scope
from byname.memchunks.graph import Mentions
from byname.memchunks.queries import Focus, Query, is_about
from byname.memchunks.records import Fact
from byname.memchunks.terms import topic_terms
from byname.memchunks.versions import EVENTS, SINGLE, TASTES, value_terms
from byname.models.reader import OF_A_THING, Act

# A fact with one of these predicates answers a question for it, however either is worded.
DECISIVE = {*SINGLE, "allergy", "condition", "medicine", "diet", "speaks", "nickname"}
# What a turn's facts add to its score.
ANSWERS, ABOUT_THEM, NAMES_THEM, SAME_KIND = 10.0, 6.0, 5.0, 0.5
DENIED, OUTDATED = 0.8, 0.3  # the share of that for a fact that says no, or has been replaced
MOST_FACTS = 100  # of each sort, the newest


class Lookup:
    def __init__(self, db: sa.Connection, query: Query, scope: Scope, language: Language) -> None:
        self.answers: list[Fact] = []  # every version of what was asked for
        self.favoured: dict[int, float] = {}  # by turn
        self._db = db
        self._query = query
        self._scope = scope
        self._language = language

    def about(self, focus: Focus) -> None:
        """Favour what has been said of them."""
        strangers = (node for node in focus.nodes if not node.person)
        self.favoured |= {link.turn: ABOUT_THEM for node in strangers for link in node.introduced}
        if spoken_of := {said: since for said, since in focus.mentions.items() if said[1]}:
            # Someone who talks to the agent has their own words, which `speaker` weighs.
            self._favour(self._newest(spoken_of), SAME_KIND if focus.speakers else ABOUT_THEM)

    def naming(self, numbers: list[int]) -> None:
        """These turns have the name of someone who was only spoken of, whatever was made of it."""
        self.favoured = dict.fromkeys(numbers[-MOST_FACTS:], NAMES_THEM) | self.favoured

    def answer(self, focus: Focus, anyone: Iterable[str]) -> None:
        predicate, named = self._query.predicate, bool(focus.paths)
        if predicate in ("", "kin") or focus.unknown or focus.loosely:
            return
        whose = focus.mentions if named else {(owner, ""): 0.0 for owner in anyone}
        kind = self._newest(whose, *self._asked_for())
        self.answers = self._answering(kind, named=named)
        if predicate in SINGLE and len(focus.nodes) < 2:
            self.answers = list(self._latest_word(self.answers, named=named))
        self._favour(() if predicate in OF_A_THING else kind, SAME_KIND)
        self._favour(self.answers, ANSWERS)

    def _newest(self, mentions: Mentions, *conditions: turns.Condition) -> list[Fact]:
        order = (schema.facts.c.at.desc(), schema.facts.c.id.desc())
        theirs = (facts.spoken_as(mentions), *conditions)
        found = facts.load(self._db, *theirs, scope=self._scope, order=order, most=MOST_FACTS)
        return [fact for fact in found if is_about(fact, mentions)]

    def _favour(self, some: Iterable[Fact], bonus: float) -> None:
        for fact in some:
            past = fact.until is not None and self._query.act is not Act.CHANGE
            worth = bonus * (OUTDATED if past else 1 if fact.holds else DENIED)
            self.favoured[fact.number] = max(worth, self.favoured.get(fact.number, 0))

    def _asked_for(self) -> Iterator[turns.Condition]:
        table, query = schema.facts, self._query
        predicate = query.predicate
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

    def _answering(self, kind: list[Fact], *, named: bool) -> list[Fact]:
        query, language = self._query, self._language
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
