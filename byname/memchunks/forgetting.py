"""Forgetting: first what has to go, and then its going, down to the bytes of the data folder."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

import sqlalchemy as sa

from byname.configs.language import Language
from byname.errors import BynameError
from byname.memchunks import (
    blocks,
    corrections,
    facts,
    insights,
    jobs,
    people,
    recordings,
    reminders,
    schema,
    state,
    turns,
)
from byname.memchunks.access import OPERATOR
from byname.memchunks.database import Database
from byname.memchunks.mirror import Mirror
from byname.memchunks.queries import is_about
from byname.memchunks.records import Person, Reminder, StoredTurn, Substance
from byname.memchunks.terms import terms, topic_terms
from byname.memchunks.versions import value_terms


@dataclass(frozen=True)
class Erasure:
    """What is to go. Replies, facts, summaries and patterns go with their turns."""

    turns: tuple[StoredTurn, ...] = ()
    person: Person | None = None
    reminders: tuple[Reminder, ...] = ()
    replies: tuple[str, ...] = ()  # by their turns, which stay
    topic: frozenset[str] = frozenset()  # no reply or recording may keep all of these terms
    lost_terms: frozenset[str] = frozenset()  # that nothing else which was told has


class Forgetting:
    def __init__(self, database: Database, mirror: Mirror, language: Language) -> None:
        self._database = database
        self._mirror = mirror
        self._language = language

    def of_name(self, name: str) -> Erasure:
        """Of someone who has only been spoken of, all that there is is what was said of them."""
        if person := people.called(self._mirror.known().values(), name):
            return self.of_person(person)
        with self._mirror.reading() as db:
            nodes = self._mirror.graph(db, OPERATOR).called(name)
            mentions = {said: since for node in nodes for said, since in node.mentions.items()}
            told = facts.load(db, facts.spoken_as(mentions))
            said = turns.by_id(db, {fact.turn for fact in told if is_about(fact, mentions)})
            said += turns.by_number(db, [link.turn for node in nodes for link in node.introduced])
        if not nodes or any(node.person for node in nodes):
            raise BynameError(f"Nobody is called {name}. `byname people list` has the names.")
        named = self.about(name) if terms(name, self._language) else Erasure()
        return self._completed(replace(named, turns=tuple({*named.turns, *said})))

    def of_person(self, person: Person) -> Erasure:
        with self._database.read() as db:
            ids = people.with_merged(db, person.id)
            said = turns.load(db, schema.turns.c.speaker_id == person.id)
            table = schema.reminders
            theirs = reminders.load(db, table.c.sender_id.in_(ids) | table.c.recipient_id.in_(ids))
        return self._completed(Erasure((*said,), person, (*theirs,)))

    def about(self, text: str) -> Erasure:
        """Every turn that has all of these words, in any of their forms."""
        topic = frozenset(terms(text, self._language))
        if not topic:
            raise BynameError(f"{text!r} has only words that are too common to go by.")
        having = self._mirror.having(topic, OPERATOR)
        with self._database.read() as db:
            own = reminders.load(db)
            said = [turn for turn in having if self._has(turn.text, topic)]
            # "He is from Wales" is about Quentin, though it does not say so.
            leaning = corrections.dependants(db, [turn.id for turn in said])
            told = facts.of_turns(db, (turn.id for turn in leaning))
        meaning = (t for t in leaning if any(self._has(f.subject, topic) for f in told[t.id]))
        said = list(dict.fromkeys([*said, *meaning]))
        noted = tuple(one for one in own if self._has(f"{one.text} {one.whom}", topic))
        return self._completed(Erasure(tuple(said), reminders=noted, topic=topic))

    def of_turns(self, said: Sequence[StoredTurn]) -> Erasure:
        """With their speakers' other tellings of the same facts."""
        with self._database.read() as db:
            said = corrections.with_retellings(db, said)
        return self._completed(Erasure(tuple(said)))

    def recordings(self, erasure: Erasure) -> list[Path]:
        """A recording goes whole, since its sound cannot be unsaid."""
        language = self._language
        ids = {turn.id for turn in erasure.turns} | {one.id for one in erasure.reminders}
        with self._database.read() as db:
            ids |= set(people.with_merged(db, erasure.person.id) if erasure.person else ())
        said = (topic_terms(s, language) for t in erasure.turns for s in language.sentences(t.text))
        sayings = {one for one in said if len(one) > 1 and one & erasure.lost_terms}
        sayings |= {erasure.topic} if erasure.topic else set()
        return recordings.holding(self._database.path.parent, ids, sayings, language)

    def erase(self, erasure: Erasure) -> None:
        # Recordings first: after a crash, the turns that lead to them are still there.
        for path in self.recordings(erasure):
            path.unlink(missing_ok=True)
        with self._database.write() as db:
            self._delete(db, erasure)
            jobs.void(db)
            jobs.add(db, jobs.Kind.SCRUB, [""])
            state.changed(db, retraction=True)
            scrub = jobs.find(db, jobs.Kind.SCRUB, "")
        assert scrub is not None
        self._database.scrub()
        with self._database.write() as db:
            db.execute(sa.delete(schema.jobs).where(schema.jobs.c.id == scrub.id))

    def rewind(self, to: datetime) -> None:
        """Take out of a scratch copy all that was learned from this time on."""
        table, prints, since = schema.people, schema.prints, to.timestamp()
        with self._database.write() as db:
            self._delete(db, Erasure(tuple(turns.load(db, schema.turns.c.at >= since))))
            db.execute(sa.delete(prints).where(prints.c.at >= since))
            voiced = sa.select(prints.c.person_id)
            db.execute(sa.delete(table).where(table.c.at >= since, table.c.id.not_in(voiced)))
            later = sa.update(schema.reminders).where(schema.reminders.c.due >= since)
            db.execute(later.values(delivered=False))
            state.changed(db, retraction=True)

    def _completed(self, erasure: Erasure) -> Erasure:
        """Add the speakers' questions that would give away what is going."""
        language, going = self._language, {turn.number for turn in erasure.turns}
        telling = [turn for turn in erasure.turns if turn.substance is not Substance.NONE]
        with self._database.read() as db:
            told = facts.of_turns(db, (turn.id for turn in telling))
            ordered = {reminder.turn for reminder in reminders.pending(db)}
        said = {term for turn in telling for term in topic_terms(turn.text, language)}
        lost = self._mirror.only_told_in(said, going)
        # "Leeds" gives "I live in Leeds" away, and "live" does not.
        values = (f.value if f.predicate else f.text for own in told.values() for f in own)
        numbers = {n for one in values for term in terms(one, language) for n in lost.get(term, ())}
        owners = {turn.speaker_id for turn in erasure.turns}
        with self._database.read() as db:
            asking = turns.by_number(db, sorted(numbers))
            echoes = (t for t in asking if t.speaker_id in owners and t.id not in ordered)
            gone = sorted([*erasure.turns, *echoes], key=lambda turn: turn.number)
            erasure = replace(erasure, turns=tuple(gone), lost_terms=frozenset(lost))
            return replace(erasure, replies=self._repeating(db, erasure))

    def _delete(self, db: sa.Connection, erasure: Erasure) -> None:
        gone = {turn.id: turn for turn in erasure.turns}
        if erasure.person:  # who may have said more since it was planned
            said = turns.load(db, schema.turns.c.speaker_id == erasure.person.id)
            gone |= {turn.id: turn for turn in said}
        # A "she" must no longer lead to whom a forgotten turn named.
        unexplained = [turn for turn in corrections.dependants(db, gone) if turn.id not in gone]
        changed = facts.remove(db, [*gone, *(turn.id for turn in unexplained)])
        turns.change(db, unexplained, digested=False)
        jobs.add(db, jobs.Kind.DIGEST, {turn.episode for turn in unexplained})
        for some in turns.batches(self._repeating(db, erasure)):  # there may be new ones
            db.execute(sa.delete(schema.replies).where(schema.replies.c.turn_id.in_(some)))
        reminders.cancel(db, [one.id for one in erasure.reminders])
        for some in turns.batches(gone):
            db.execute(sa.delete(schema.turns).where(schema.turns.c.id.in_(some)))
        blocks.rebuild(db, (turn.number for turn in gone.values()))
        facts.settle(db, changed, self._language)
        insights.withdraw(db, [*gone.values(), *unexplained])
        turns.drop_empty_episodes(db)
        people.drop_aliases(db, lambda name: self._has(name, erasure.topic))
        if erasure.person:
            people.delete(db, erasure.person)

    def _repeating(self, db: sa.Connection, erasure: Erasure) -> tuple[str, ...]:
        """The other turns whose replies drew on what is going, or have its words."""
        language, lost = self._language, erasure.lost_terms
        gone = {turn.id for turn in erasure.turns}
        if erasure.person and erasure.person.name:
            lost |= value_terms(erasure.person.name, language)
        return tuple(
            row.turn_id
            for row in db.execute(sa.select(schema.replies))
            if row.turn_id not in gone
            if not gone.isdisjoint(row.sources or ())
            or not lost.isdisjoint(terms(row.text, language))
            or self._has(row.text, erasure.topic)
        )

    def _has(self, text: str, topic: frozenset[str]) -> bool:
        return bool(topic) and topic.issubset(terms(text, self._language))
