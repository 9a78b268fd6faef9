"""Episodes, versioned facts, insights, reminders, jobs and the search index.

Each turn is queued to be digested again, and keeps its audience. Until then its sentences stand as
notes. No embedder is named, so the first search embeds every turn.
"""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

GAP, LARGEST = 300, 100  # seconds and turns that end an episode


def upgrade() -> None:
    _add("people", aliases=sa.JSON, merged_into=sa.Text, merged_at=sa.Double)
    _add("voiceprints", origin=sa.Text)
    _add("replies", sources=sa.JSON)
    _add("turns", label=sa.Text, origin=sa.Text, number=sa.Integer, episode_id=sa.Text)
    _add("turns", place=sa.Integer, substance=sa.Integer, digested=sa.Boolean, hushes=sa.Boolean)
    _add("turns", traits=sa.Integer, terms=sa.LargeBinary, vector=sa.LargeBinary)
    op.drop_index("ix_turns_audience")
    op.create_index("ix_turns_number", "turns", ["number"], unique=True)
    op.create_index("ix_turns_episode_id", "turns", ["episode_id"])
    op.create_index("ix_turns_speaker", "turns", ["speaker_id", "at"])
    op.create_index("ix_turns_label", "turns", ["label"], sqlite_where=sa.text("label IS NOT NULL"))
    _create_tables()
    _replace_facts()
    _find_episodes()
    op.execute(
        "INSERT INTO state (id, revision, links, retractions, last_turn, embedder, embedded_to,"
        " household) SELECT 1, 1, 0, 0, coalesce(max(number), 0), '', 0, 'home' FROM turns"
    )


def _create_tables() -> None:
    counters = ("revision", "links", "retractions", "last_turn", "embedded_to")
    _create(
        "state", sa.Integer, *_required(embedder=sa.Text, **dict.fromkeys(counters, sa.Integer))
    )
    _create(
        "episodes",
        sa.Text,
        *_required(thread=sa.Text, began=sa.Double, ended=sa.Double, size=sa.Integer),
        sa.Index("ix_episodes_thread", "thread", "ended"),
    )
    _create(
        "insights",
        sa.Integer,
        *_required(speaker_id=sa.Text, text=sa.Text, audience=sa.Text, sources=sa.JSON),
        sa.Column("episode_id", sa.Text, sa.ForeignKey("episodes.id", ondelete="CASCADE")),
        sa.Index("ix_insights_episode", "episode_id", "speaker_id"),
    )
    _create(
        "reminders",
        sa.Text,
        _turn(),
        *_optional(sender_id=sa.Text, recipient_id=sa.Text),
        *_required(whom=sa.Text, text=sa.Text, audience=sa.Text, due=sa.Double),
        *_required(utc_offset=sa.Integer, delivered=sa.Boolean, held_until=sa.Double),
        sa.Index("ix_reminders_due", "delivered", "due"),
    )
    _create(
        "jobs",
        sa.Integer,
        *_required(kind=sa.Text, subject=sa.Text, attempt=sa.Integer, failures=sa.Integer),
        *_required(not_before=sa.Double, held_until=sa.Double),
        *_optional(error=sa.Text),
        sa.Index("ix_jobs_subject", "kind", "subject", unique=True),
    )
    _create(
        "blocks",
        sa.Integer,
        sa.Column("revision", sa.Integer, nullable=False, index=True),
        *_required(speakers=sa.JSON, rows=sa.LargeBinary),
        *_required(codes=sa.LargeBinary, terms=sa.LargeBinary),
    )


def _replace_facts() -> None:
    op.execute("CREATE TEMPORARY TABLE sentences AS SELECT * FROM facts")
    for part in ("TRIGGER fact_added", "TRIGGER fact_removed", "TABLE fact_words", "TABLE facts"):
        op.execute(f"DROP {part}")
    inferred = sa.text("antecedent IS NOT NULL")
    _create(
        "facts",
        sa.Integer,
        _turn(nullable=False),
        *_required(speaker_id=sa.Text, at=sa.Double, text=sa.Text, subject=sa.Text),
        *_required(predicate=sa.Text, thing=sa.Text, value=sa.Text, holds=sa.Boolean),
        *_optional(starts=sa.Double, ends=sa.Double, antecedent=sa.Text),
        *_required(slot=sa.Text, decision=sa.Text, rank=sa.Integer),
        *_optional(first=sa.Integer, replaces=sa.Integer, until=sa.Double),
        sa.Index("ix_facts_slot", "speaker_id", "slot", "subject", "at"),
        sa.Index("ix_facts_subject", "speaker_id", "subject", "predicate", "at"),
        sa.Index("ix_facts_rank", "speaker_id", "rank", "at"),
        sa.Index("ix_facts_first", "first"),
        sa.Index("ix_facts_antecedent", "antecedent", sqlite_where=inferred),
    )
    # A sentence could be more private than the turn that first held it, if it was said again.
    op.execute(
        "UPDATE turns SET audience = 'private'"
        " WHERE id IN (SELECT turn_id FROM sentences WHERE audience = 'private')"
    )
    op.execute(
        "INSERT INTO facts (id, turn_id, speaker_id, at, text, subject, predicate, thing, value,"
        " holds, slot, decision, rank, first, household) SELECT id, turn_id, speaker_id, at, text,"
        " '', '', '', '', 1, id, 'new', about_speaker, id, household FROM sentences"
    )
    op.execute("DROP TABLE sentences")


def _find_episodes() -> None:
    db = op.get_bind()
    rows = db.exec_driver_sql("SELECT id, at FROM turns ORDER BY at, rowid").all()
    episode, place, last = "", LARGEST, 0.0
    for number, (turn, at) in enumerate(rows, 1):
        episode, place = (turn, 0) if place >= LARGEST or at - last >= GAP else (episode, place)
        db.exec_driver_sql(
            "UPDATE turns SET number = ?, episode_id = ?, place = ?, substance = 2, digested = 0,"
            " hushes = 0 WHERE id = ?",
            (number, episode, place, turn),
        )
        place, last = place + 1, at
    op.execute(
        "INSERT INTO episodes (id, thread, began, ended, size, household) SELECT episode_id,"
        " episode_id, min(at), max(at), count(*), 'home' FROM turns GROUP BY 1 ORDER BY 3"
    )
    op.execute(
        "INSERT INTO jobs (kind, subject, attempt, failures, not_before, held_until, household)"
        " SELECT 'digest', id, 0, 0, 0, 0, household FROM episodes ORDER BY began"
    )


def _add(table: str, **columns: Any) -> None:
    for column in _optional(**columns):
        op.add_column(table, column)


def _create(name: str, key: Any, *parts: sa.schema.SchemaItem) -> None:
    columns = (sa.Column("id", key, primary_key=True), *parts, *_required(household=sa.Text))
    op.create_table(name, *columns, sqlite_autoincrement=True)


def _turn(**options: Any) -> sa.Column[str]:
    reference = sa.ForeignKey("turns.id", ondelete="CASCADE")
    return sa.Column("turn_id", sa.Text, reference, index=True, **options)


def _required(**columns: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name, kind in columns.items()]


def _optional(**columns: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name, kind in columns.items()]
