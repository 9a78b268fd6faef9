"""Summaries and patterns. Each is one person's, and as private as the most private of its turns."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict
from datetime import datetime
from itertools import groupby
from operator import itemgetter

import sqlalchemy as sa

from byname.memchunks import changes, facts, jobs, schema
from byname.memchunks.access import Scope
from byname.memchunks.records import Audience, Fact, Insight, StoredTurn, narrowest
from byname.memchunks.schema import episodes, insights, turns
from byname.memchunks.times import When
from byname.memchunks.turns import Condition, by_id

SUMMARY = 3  # sentences


def summarise(db: sa.Connection, episode: str) -> None:
    """Each speaker's weightiest sentences, in their own words and order."""
    db.execute(sa.delete(insights).where(insights.c.episode_id == episode))
    order = (schema.facts.c.speaker_id, schema.facts.c.id)
    told = facts.load(db, turns.c.episode_id == episode, order=order)
    add(
        db, [_summary(owner, episode, list(own)) for owner, own in groupby(told, lambda f: f.owner)]
    )


def add(db: sa.Connection, found: Sequence[Insight]) -> None:
    rows = [asdict(one) | {"speaker_id": one.owner, "episode_id": one.episode} for one in found]
    if rows:
        db.execute(sa.insert(insights), rows)


def drop_patterns(db: sa.Connection, owners: Iterable[str]) -> None:
    theirs = insights.c.speaker_id.in_(owners)
    db.execute(sa.delete(insights).where(insights.c.episode_id.is_(None), theirs))


def withdraw(db: sa.Connection, changed: Collection[StoredTurn]) -> None:
    """Derive again whatever may rest on these turns, as they were."""
    owners = {turn.speaker_id for turn in changed}
    drop_patterns(db, owners)
    changes.record(db, changed)
    jobs.add(db, jobs.Kind.RECONSOLIDATE, owners, after=1)
    for episode in {turn.episode for turn in changed}:
        summarise(db, episode)


def patterns(db: sa.Connection, scope: Scope, owners: Iterable[str]) -> list[Insight]:
    return load(db, scope, insights.c.episode_id.is_(None), insights.c.speaker_id.in_(owners))


def summaries(
    db: sa.Connection, scope: Scope, took_part: Iterable[str], period: When | None, most: int
) -> list[tuple[Insight, datetime]]:
    """With their times, newest first, of the episodes in which one of these people told news."""
    theirs = sa.select(insights.c.episode_id).where(insights.c.speaker_id.in_(took_part))
    chosen = sa.select(episodes.c.id).where(episodes.c.id.in_(theirs))
    if period:
        start, end = period.start.timestamp(), period.end.timestamp()
        chosen = chosen.where(episodes.c.ended >= start, episodes.c.began < end)
    newest = db.scalars(chosen.order_by(episodes.c.ended.desc()).limit(most)).all()
    found = load(db, scope, insights.c.episode_id.in_(newest))
    times = {turn.id: turn.at for turn in by_id(db, (one.sources[0] for one in found))}
    return sorted(((one, times[one.sources[0]]) for one in found), key=itemgetter(1), reverse=True)


def load(db: sa.Connection, scope: Scope, *conditions: Condition) -> list[Insight]:
    allowed = scope.condition(insights.c.speaker_id, insights.c.audience)
    return [
        Insight(row.speaker_id, row.episode_id, row.text, Audience(row.audience), (*row.sources,))
        for row in db.execute(
            sa.select(insights).where(allowed, *conditions).order_by(insights.c.id)
        )
    ]


def _summary(owner: str, episode: str, told: list[Fact]) -> Insight:
    def weight(fact: Fact) -> tuple[bool, bool, int]:
        return fact.first == fact.id, bool(fact.predicate), min(len(fact.text), 80)

    sentences = {fact.text: fact for fact in sorted(told, key=weight)}
    chosen = sorted(sorted(sentences.values(), key=weight)[-SUMMARY:], key=lambda fact: fact.id)
    return Insight(
        owner,
        episode,
        " ".join(fact.text for fact in chosen),
        narrowest(*(fact.audience for fact in chosen)),
        tuple(dict.fromkeys(fact.turn for fact in chosen)),
    )
