"""The tables as they are today. `migrations/` brings every older database here."""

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


# Times are seconds since 1970. Vectors are little-endian float32.

people = _table(
    "people",
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("role", sa.Text, nullable=False),
    sa.Column("at", sa.Double, nullable=False),
)

voiceprints = _table(
    "voiceprints",
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("person_id", sa.Text, sa.ForeignKey("people.id"), nullable=False, index=True),
    sa.Column("model", sa.Text, nullable=False),
    sa.Column("vector", sa.LargeBinary, nullable=False),
    sa.Column("seconds", sa.Double, nullable=False),
    sa.Column("at", sa.Double, nullable=False),
)

# A stranger's turn carries the id that they will keep if they are enrolled, so `speaker_id` may
# name nobody in `people`. `audience` is null until management has digested the turn.
turns = _table(
    "turns",
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("speaker_id", sa.Text, nullable=False),
    sa.Column("basis", sa.Text, nullable=False),
    sa.Column("text", sa.Text, nullable=False),
    sa.Column("at", sa.Double, nullable=False),
    sa.Column("utc_offset", sa.Integer, nullable=False),
    sa.Column("audience", sa.Text, index=True),
)

replies = _table(
    "replies",
    sa.Column("turn_id", sa.Text, sa.ForeignKey("turns.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("text", sa.Text, nullable=False),
    sa.Column("interrupted", sa.Boolean, nullable=False),
    sa.Column("audience", sa.Text, nullable=False),
)

facts = _table(
    "facts",
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column(
        "turn_id",
        sa.Text,
        sa.ForeignKey("turns.id", ondelete="CASCADE"),
        nullable=False,
        index=True,
    ),
    sa.Column("speaker_id", sa.Text, nullable=False),
    sa.Column("text", sa.Text, nullable=False),
    sa.Column("about_speaker", sa.Boolean, nullable=False),
    sa.Column("at", sa.Double, nullable=False),
    sa.Column("audience", sa.Text, nullable=False),
    sa.Column("embedder", sa.Text, nullable=False),
    sa.Column("vector", sa.LargeBinary, nullable=False),
    sa.Index("ix_facts_scope", "speaker_id", "audience", "about_speaker", "at"),
    sa.Index("ix_facts_text", "speaker_id", "text"),
)

# SQLite's full-text index of `facts`, which triggers keep in step.
fact_words = sa.table("fact_words", sa.column("rowid"), sa.column("text"), sa.column("rank"))
