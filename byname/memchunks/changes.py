"""How a person's tone and surroundings go over time.

One turn's reading is too noisy to call a change. So each episode has one prevailing value, and a
*spell* is a run of episodes that share it. A change is where one spell gives way to the next.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import groupby, pairwise

import sqlalchemy as sa

from byname.memchunks import schema, turns
from byname.memchunks.access import Scope
from byname.memchunks.records import (
    Aspect,
    Audience,
    Basis,
    Change,
    StoredTurn,
    narrowest,
    utc_offset,
    zoned,
)
from byname.memchunks.schema import changes, episodes
from byname.models.tone import Tone

MARKED = 0.4  # of an episode's evidence, from which a tone or a sound prevails over none
LASTING = 3  # days
LOOK_BACK = 200  # turns

_TURNS = schema.turns.c
HAS = {Aspect.TONE: _TURNS.tone.is_not(None), Aspect.SOUNDS: _TURNS.sounds.is_not(None)}
OBSERVED = sa.or_(*HAS.values())
SURELY_THEIRS = _TURNS.basis != Basis.DOUBTFUL


@dataclass(frozen=True)
class Spell:
    value: str
    turns: tuple[StoredTurn, ...]  # that have the value, oldest first
    length: int  # in episodes, or in whatever else the turns were grouped by


def value_of(turn: StoredTurn, aspect: Aspect) -> str | None:
    """None if it is not known. Quiet is the empty string."""
    if aspect is Aspect.SOUNDS:
        return None if turn.sounds is None else "".join(turn.sounds[:1])
    return turn.tone if aspect is Aspect.TONE else turn.speaker_id


def spells(
    said: Iterable[StoredTurn],
    aspect: Aspect,
    group: Callable[[StoredTurn], Hashable] = lambda turn: turn.episode,
) -> list[Spell]:
    """Oldest first."""
    groups = defaultdict(list)
    for turn in sorted(said, key=lambda turn: turn.at):
        if value_of(turn, aspect) is not None:
            groups[group(turn)].append(turn)
    found = []
    for value, alike in groupby((_prevailing(own, aspect) for own in groups.values()), _value):
        run = list(alike)
        found.append(Spell(value, tuple(turn for one in run for turn in one.turns), len(run)))
    return found


def record(db: sa.Connection, touched: Collection[StoredTurn]) -> None:
    """Work out again, from the episodes of these turns on, the changes of their speakers."""
    observed = [turn for turn in touched if turn.tone or turn.sounds is not None]
    for owner in {turn.speaker_id for turn in observed}:
        first = min((turn for turn in observed if turn.speaker_id == owner), key=lambda t: t.at)
        began = db.scalar(sa.select(episodes.c.began).where(episodes.c.id == first.episode))
        since = min(began or first.at.timestamp(), first.at.timestamp()) - 1e-3
        db.execute(sa.delete(changes).where(changes.c.speaker_id == owner, changes.c.at >= since))
        for aspect, has in HAS.items():
            theirs = (_TURNS.speaker_id == owner, has, SURELY_THEIRS, _TURNS.digested)
            said = turns.latest(db, *theirs, _TURNS.at < since, most=LOOK_BACK)
            said += turns.latest(db, *theirs, _TURNS.at >= since, most=-1)
            for before, after in pairwise(spells(said, aspect)):
                if after.turns[0].at.timestamp() >= since:
                    db.execute(sa.insert(changes), _row(aspect, before, after))


def load(db: sa.Connection, scope: Scope, *conditions: turns.Condition) -> list[Change]:
    """Oldest first."""
    allowed = scope.condition(changes.c.speaker_id, changes.c.audience)
    order = changes.c["at", "speaker_id", "aspect"]
    return [
        Change(
            row.speaker_id,
            Aspect(row.aspect),
            row.before,
            row.after,
            zoned(row.at, row.utc_offset),
            Audience(row.audience),
            tuple(row.sources),
        )
        for row in db.execute(sa.select(changes).where(allowed, *conditions).order_by(*order))
    ]


def lasting_tone(db: sa.Connection, owner: str, now: datetime) -> Spell | None:
    """One that has prevailed on each of the last few days that they spoke, up to about now."""
    recent = _TURNS.at.between((now - timedelta(days=14)).timestamp(), now.timestamp())
    theirs = (_TURNS.speaker_id == owner, HAS[Aspect.TONE], SURELY_THEIRS, recent)
    marked = sa.select(sa.func.count()).where(*theirs, _TURNS.tone != Tone.NEUTRAL)
    if (db.scalar(marked) or 0) < LASTING:  # which spares most replies the loading of turns
        return None
    said = turns.latest(db, *theirs, most=LOOK_BACK)
    last = spells(said, Aspect.TONE, lambda turn: turn.at.date())[-1]
    current = now - last.turns[-1].at < timedelta(days=LASTING)
    return last if last.value != Tone.NEUTRAL and last.length >= LASTING and current else None


def _prevailing(said: Sequence[StoredTurn], aspect: Aspect) -> Spell:
    weights: dict[str, float] = defaultdict(float)
    for turn in said:
        weights[str(value_of(turn, aspect))] += (aspect is Aspect.TONE and turn.confidence) or 1
    enough = MARKED * sum(weights.values())
    marked = {v: w for v, w in weights.items() if v not in ("", Tone.NEUTRAL) and w >= enough}
    value = max(marked or weights, key=weights.__getitem__)
    return Spell(value, tuple(turn for turn in said if value_of(turn, aspect) == value), 1)


def _value(spell: Spell) -> str:
    return spell.value


def _row(aspect: Aspect, before: Spell, after: Spell) -> dict[str, object]:
    last, first = before.turns[-1], after.turns[0]
    return {
        "speaker_id": first.speaker_id,
        "aspect": aspect,
        "before": before.value,
        "after": after.value,
        "at": first.at.timestamp(),
        "utc_offset": utc_offset(first.at),
        "audience": narrowest(*(turn.audience or Audience.PRIVATE for turn in (last, first))),
        "sources": [last.id, first.id],
    }
