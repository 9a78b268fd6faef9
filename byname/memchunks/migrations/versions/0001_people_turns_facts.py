"""People and their voiceprints, turns and their replies, and facts."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    _create("people", _key(sa.Text), *_required(name=sa.Text, role=sa.Text, at=sa.Double))
    _create(
        "voiceprints",
        _key(sa.Integer),
        sa.Column("person_id", sa.Text, sa.ForeignKey("people.id"), nullable=False, index=True),
        *_required(model=sa.Text, vector=sa.LargeBinary, seconds=sa.Double, at=sa.Double),
    )
    _create(
        "turns",
        _key(sa.Text),
        *_required(speaker_id=sa.Text, basis=sa.Text, text=sa.Text),
        *_required(at=sa.Double, utc_offset=sa.Integer),
        sa.Column("audience", sa.Text, index=True),
    )
    _create(
        "replies",
        _turn(primary_key=True),
        *_required(text=sa.Text, interrupted=sa.Boolean, audience=sa.Text),
    )
    _create(
        "facts",
        _key(sa.Integer),
        _turn(index=True),
        *_required(speaker_id=sa.Text, text=sa.Text, about_speaker=sa.Boolean, at=sa.Double),
        *_required(audience=sa.Text, embedder=sa.Text, vector=sa.LargeBinary),
        sa.Index("ix_facts_scope", "speaker_id", "audience", "about_speaker", "at"),
        sa.Index("ix_facts_text", "speaker_id", "text"),
    )
    op.execute(
        "CREATE VIRTUAL TABLE fact_words USING fts5"
        "(text, content=facts, content_rowid=id, tokenize='porter unicode61')"
    )
    op.execute(
        "CREATE TRIGGER fact_added AFTER INSERT ON facts BEGIN"
        " INSERT INTO fact_words(rowid, text) VALUES (new.id, new.text); END"
    )
    op.execute(
        "CREATE TRIGGER fact_removed AFTER DELETE ON facts BEGIN"
        " INSERT INTO fact_words(fact_words, rowid, text) VALUES ('delete', old.id, old.text); END"
    )


def _create(name: str, *parts: sa.schema.SchemaItem) -> None:
    op.create_table(name, *parts, *_required(household=sa.Text), sqlite_autoincrement=True)


def _key(kind: Any) -> sa.Column[Any]:
    return sa.Column("id", kind, primary_key=True)


def _turn(**options: Any) -> sa.Column[str]:
    reference = sa.ForeignKey("turns.id", ondelete="CASCADE")
    return sa.Column("turn_id", sa.Text, reference, nullable=False, **options)


def _required(**columns: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name, kind in columns.items()]
