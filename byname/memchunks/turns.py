"""The stored turns, their replies and the facts that come from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa

from byname.memchunks.records import Audience, Basis, Reply, Turn
from byname.memchunks.schema import facts, people, replies, turns, voiceprints
from byname.models.arrays import Vector


@dataclass(frozen=True)
class StoredTurn:
    id: str
    speaker_id: str
    basis: Basis
    text: str
    at: float


@dataclass(frozen=True)
class NewFact:
    text: str
    about_speaker: bool
    embedder: str
    vector: Vector


def add_turn(db: sa.Connection, turn: Turn) -> None:
    db.execute(
        sa.insert(turns).values(
            id=turn.id,
            speaker_id=turn.speaker.person.id,
            basis=turn.speaker.basis,
            text=turn.text,
            at=turn.at.timestamp(),
            utc_offset=(turn.at.utcoffset() or timedelta()).total_seconds(),
        )
    )


def add_reply(db: sa.Connection, reply: Reply) -> None:
    row = {"text": reply.text, "interrupted": reply.interrupted, "audience": reply.audience}
    db.execute(sa.insert(replies).values(turn_id=reply.turn, **row))


def undigested(db: sa.Connection) -> list[str]:
    pending = sa.select(turns.c.id).where(turns.c.audience.is_(None))
    return list(db.scalars(pending.order_by(turns.c.at)))


def with_previous(db: sa.Connection, turn_id: str, within: float) -> list[StoredTurn]:
    """The turn, and after it the one that its speaker took up to `within` seconds earlier."""
    turn = db.execute(sa.select(turns).where(turns.c.id == turn_id)).one()
    order = sa.literal_column("rowid", sa.Integer)  # a transcript's turns may share one time
    own_order = sa.select(order).select_from(turns).where(turns.c.id == turn_id).correlate(None)
    previous = db.execute(
        sa.select(turns)
        .where(turns.c.speaker_id == turn.speaker_id, order < own_order.scalar_subquery())
        .where(turns.c.at.between(turn.at - within, turn.at))
        .order_by(order.desc())
        .limit(1)
    )
    return [StoredTurn(r.id, r.speaker_id, Basis(r.basis), r.text, r.at) for r in (turn, *previous)]


def add_digest(
    db: sa.Connection, turn: StoredTurn, audience: Audience, found: Sequence[NewFact]
) -> None:
    """Classify the turn and add its facts, unless that has been done."""
    pending = sa.update(turns).where(turns.c.id == turn.id, turns.c.audience.is_(None))
    if not db.execute(pending.values(audience=audience)).rowcount:
        return
    for fact in found:
        # Said again, a fact moves to its newest turn, and stays private if it ever was.
        same = (facts.c.speaker_id == turn.speaker_id) & (facts.c.text == fact.text)
        before = db.scalars(sa.delete(facts).where(same).returning(facts.c.audience)).all()
        db.execute(
            sa.insert(facts).values(
                turn_id=turn.id,
                speaker_id=turn.speaker_id,
                text=fact.text,
                about_speaker=fact.about_speaker,
                at=turn.at,
                audience=Audience.PRIVATE if Audience.PRIVATE in before else audience,
                embedder=fact.embedder,
                vector=fact.vector.astype("<f4").tobytes(),
            )
        )


def make_private(db: sa.Connection, turn_id: str) -> None:
    for table, key in ((turns, "id"), (facts, "turn_id"), (replies, "turn_id")):
        classified = (table.c[key] == turn_id) & table.c.audience.is_not(None)
        db.execute(sa.update(table).where(classified).values(audience=Audience.PRIVATE))


def rewind(db: sa.Connection, to: datetime) -> None:
    """Take out of a scratch copy all that was learned from this time on."""
    for table in (turns, voiceprints):
        db.execute(sa.delete(table).where(table.c.at >= to.timestamp()))
    voiced = sa.select(voiceprints.c.person_id)
    db.execute(sa.delete(people).where(people.c.at >= to.timestamp(), people.c.id.not_in(voiced)))
