"""Faces beside voices; each turn's tone, sounds and doubt; and changes.

Nothing says when a voiceprint was last used, so its three years start now.
"""

import time
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    _create(
        "prints",
        sa.Column("person_id", sa.Text, sa.ForeignKey("people.id"), nullable=False, index=True),
        sa.Column("origin", sa.Text),
        sense=sa.Text,
        model=sa.Text,
        vector=sa.LargeBinary,
        weight=sa.Double,
        at=sa.Double,
        used=sa.Double,
    )
    op.get_bind().exec_driver_sql(
        "INSERT INTO prints (id, person_id, origin, sense, model, vector, weight, at, used,"
        " household) SELECT id, person_id, origin, 'voice', model, vector, seconds, at, ?,"
        " household FROM voiceprints",
        (time.time(),),
    )
    op.drop_table("voiceprints")
    op.add_column("turns", sa.Column("confidence", sa.Double))
    for name in ("tone", "sounds", "manner", "doubt"):
        op.add_column("turns", sa.Column(name, sa.Text))
    theirs = ["speaker_id", "at"]
    for name, columns in {"tone": theirs, "sounds": theirs, "doubt": ["at"]}.items():
        filled = sa.text(f"{name} IS NOT NULL")
        op.create_index(f"ix_turns_{name}", "turns", columns, sqlite_where=filled)
    _create(
        "changes",
        sa.Index("ix_changes_speaker", *theirs),
        **dict.fromkeys(("speaker_id", "aspect", "before", "after", "audience"), sa.Text),
        at=sa.Double,
        utc_offset=sa.Integer,
        sources=sa.JSON,
    )


def _create(name: str, *parts: sa.schema.SchemaItem, **required: Any) -> None:
    kinds = required | {"household": sa.Text}
    op.create_table(
        name,
        sa.Column("id", sa.Integer, primary_key=True),
        *(sa.Column(column, kind, nullable=False) for column, kind in kinds.items()),
        *parts,
        sqlite_autoincrement=True,
    )
