"""The tables as they are today. `migrations/` brings every older database here."""

from typing import Any

import sqlalchemy as sa

HOUSEHOLD = "home"

metadata = sa.MetaData()


def _table(name: str, *parts: sa.schema.SchemaItem) -> sa.Table:
    return sa.Table(
        name,
        metadata,
        *parts,
        sa.Column("household", sa.Text, nullable=False, default=HOUSEHOLD),
        sqlite_autoincrement=True,  # an id is never used twice
    )


def _required(**columns: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name, kind in columns.items()]


def _optional(**columns: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name, kind in columns.items()]


def _turn(**options: Any) -> sa.Column[str]:
    return sa.Column("turn_id", sa.Text, sa.ForeignKey("turns.id", ondelete="CASCADE"), **options)


# Times are seconds since 1970. People, prints, turns, replies and reminders are primary, and
# the rest can be derived from them. `origin` is whose a row was before people were merged.

# One row. Its counters tell every process that has the store open what it must read again.
state = _table(
    "state",
    sa.Column("id", sa.Integer, primary_key=True),
    *_required(revision=sa.Integer),  # rises with any change to people or to the index
    *_required(links=sa.Integer),  # with any change to the graph
    *_required(retractions=sa.Integer),  # when something is forgotten or changes hands
    *_required(last_turn=sa.Integer, embedder=sa.Text, embedded_to=sa.Integer),
)

people = _table(
    "people",
    sa.Column("id", sa.Text, primary_key=True),
    *_required(name=sa.Text, role=sa.Text, at=sa.Double),
    *_optional(aliases=sa.JSON, merged_into=sa.Text, merged_at=sa.Double),
    *_optional(patience=sa.Double),  # seconds by which they pause longer than most
)

# Of voices and of faces. The weight is seconds of speech, or views.
prints = _table(
    "prints",
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("person_id", sa.Text, sa.ForeignKey("people.id"), nullable=False, index=True),
    *_required(sense=sa.Text, model=sa.Text, vector=sa.LargeBinary, weight=sa.Double),
    *_required(at=sa.Double, used=sa.Double),
    *_optional(origin=sa.Text),
)

# A thread is whatever keeps dialogs apart besides time: a session, a file, a file's own label.
episodes = _table(
    "episodes",
    sa.Column("id", sa.Text, primary_key=True),
    *_required(thread=sa.Text, began=sa.Double, ended=sa.Double, size=sa.Integer),
    sa.Index("ix_episodes_thread", "thread", "ended"),
)

# A stranger's turn carries the id that they will keep if they are enrolled, so `speaker_id` may
# name nobody in `people`. `audience` is null until management has classified the turn.
turns = _table(
    "turns",
    sa.Column("id", sa.Text, primary_key=True),
    *_required(speaker_id=sa.Text, basis=sa.Text, text=sa.Text),
    *_required(at=sa.Double, utc_offset=sa.Integer),
    *_optional(audience=sa.Text, label=sa.Text, origin=sa.Text),
    *_optional(number=sa.Integer, episode_id=sa.Text, place=sa.Integer),
    *_optional(substance=sa.Integer, digested=sa.Boolean, hushes=sa.Boolean),
    *_optional(traits=sa.Integer, terms=sa.LargeBinary, vector=sa.LargeBinary),  # see blocks.py
    *_optional(tone=sa.Text, confidence=sa.Double, sounds=sa.Text, manner=sa.Text, doubt=sa.Text),
    sa.Index("ix_turns_number", "number", unique=True),
    sa.Index("ix_turns_episode_id", "episode_id"),
    sa.Index("ix_turns_speaker", "speaker_id", "at"),
    sa.Index("ix_turns_label", "label", sqlite_where=sa.text("label IS NOT NULL")),
    sa.Index("ix_turns_tone", "speaker_id", "at", sqlite_where=sa.text("tone IS NOT NULL")),
    sa.Index("ix_turns_sounds", "speaker_id", "at", sqlite_where=sa.text("sounds IS NOT NULL")),
    sa.Index("ix_turns_doubt", "at", sqlite_where=sa.text("doubt IS NOT NULL")),
)

replies = _table(
    "replies",
    _turn(primary_key=True),
    *_required(text=sa.Text, interrupted=sa.Boolean, audience=sa.Text),
    *_optional(sources=sa.JSON),
)

# One row for each telling. Its audience is its turn's. `rank` is its claim to a place in Level 1.
facts = _table(
    "facts",
    sa.Column("id", sa.Integer, primary_key=True),
    _turn(nullable=False, index=True),
    *_required(speaker_id=sa.Text, at=sa.Double, text=sa.Text, subject=sa.Text),
    *_required(predicate=sa.Text, thing=sa.Text, value=sa.Text, holds=sa.Boolean),
    *_optional(starts=sa.Double, ends=sa.Double, antecedent=sa.Text),
    *_required(slot=sa.Text, decision=sa.Text, rank=sa.Integer),
    *_optional(first=sa.Integer, replaces=sa.Integer, until=sa.Double),
    sa.Index("ix_facts_slot", "speaker_id", "slot", "subject", "at"),
    sa.Index("ix_facts_subject", "speaker_id", "subject", "predicate", "at"),
    sa.Index("ix_facts_rank", "speaker_id", "rank", "at"),
    sa.Index("ix_facts_first", "first"),
    sa.Index("ix_facts_antecedent", "antecedent", sqlite_where=sa.text("antecedent IS NOT NULL")),
)

insights = _table(
    "insights",
    sa.Column("id", sa.Integer, primary_key=True),
    *_required(speaker_id=sa.Text, text=sa.Text, audience=sa.Text, sources=sa.JSON),
    sa.Column("episode_id", sa.Text, sa.ForeignKey("episodes.id", ondelete="CASCADE")),
    sa.Index("ix_insights_episode", "episode_id", "speaker_id"),
)

changes = _table(
    "changes",
    sa.Column("id", sa.Integer, primary_key=True),
    *_required(speaker_id=sa.Text, aspect=sa.Text, before=sa.Text, after=sa.Text),
    *_required(at=sa.Double, utc_offset=sa.Integer, audience=sa.Text, sources=sa.JSON),
    sa.Index("ix_changes_speaker", "speaker_id", "at"),
)

reminders = _table(
    "reminders",
    sa.Column("id", sa.Text, primary_key=True),
    _turn(index=True),
    *_optional(sender_id=sa.Text, recipient_id=sa.Text),
    *_required(whom=sa.Text, text=sa.Text, audience=sa.Text, due=sa.Double, utc_offset=sa.Integer),
    *_required(delivered=sa.Boolean, held_until=sa.Double),
    sa.Index("ix_reminders_due", "delivered", "due"),
)

jobs = _table(
    "jobs",
    sa.Column("id", sa.Integer, primary_key=True),
    *_required(kind=sa.Text, subject=sa.Text, attempt=sa.Integer, failures=sa.Integer),
    *_required(not_before=sa.Double, held_until=sa.Double),
    *_optional(error=sa.Text),
    sa.Index("ix_jobs_subject", "kind", "subject", unique=True),
)

blocks = _table(
    "blocks",
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("revision", sa.Integer, nullable=False, index=True),
    *_required(speakers=sa.JSON, rows=sa.LargeBinary, codes=sa.LargeBinary, terms=sa.LargeBinary),
)
