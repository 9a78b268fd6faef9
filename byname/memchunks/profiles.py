"""A person's profile: what is so of them now, with what matters most first."""

import sqlalchemy as sa

from byname.memchunks import facts, insights, schema
from byname.memchunks.access import Scope
from byname.memchunks.changes import lasting_tone
from byname.memchunks.records import Audience, Fact
from byname.memchunks.tokens import count_tokens
from byname.memchunks.wording import Line, Wording, resting_on

WORDY = 32  # tokens, past which a sentence is put briefly, at the risk of a wrong label's showing
MOST_PATTERNS = 2


def profile(db: sa.Connection, owner: str, scope: Scope, wording: Wording, most: int) -> list[Line]:
    table, now = schema.facts, wording.now.timestamp()
    over = table.c.predicate.in_(("plan", "when")) & (sa.func.coalesce(table.c.ends, now) < now)
    ranked = facts.load(
        db,
        table.c.speaker_id == owner,
        table.c.rank > 0,
        ~over,
        scope=scope,
        order=(table.c.rank.desc(), table.c.at.desc(), table.c.id.desc()),
        most=most,
    )
    beside = facts.of_turns(db, {fact.turn for fact in ranked})
    worded = ((fact, _worded(fact, beside[fact.turn], wording)) for fact in ranked)
    lines = {text: resting_on(text, [fact]) for fact, text in worded if text}
    patterns = insights.patterns(db, scope, [owner])[:MOST_PATTERNS]
    return [*lines.values(), *map(wording.pattern, patterns)]


def tone_note(db: sa.Connection, owner: str, scope: Scope, wording: Wording) -> list[Line]:
    """A tone that has lasted. It is as private as health."""
    spell = scope.sees(owner, Audience.PRIVATE) and lasting_tone(db, owner, wording.now)
    if not spell:
        return []
    tone, sources = wording.language.tones[spell.value][0], (turn.id for turn in spell.turns[-3:])
    text = wording.language.observed.lasting.format(tone=tone, days=spell.length)
    return [Line(text, Audience.PRIVATE, tuple(sources))]


def _worded(fact: Fact, beside: list[Fact], wording: Wording) -> str | None:
    """In their own words, unless those say something that has since been replaced."""
    outdated = any(other.until is not None for other in beside if other.text == fact.text)
    if (outdated or count_tokens(fact.text) > WORDY) and (brief := wording.brief(fact)):
        return brief
    return None if outdated else wording.said(fact.owner, fact.text, fact.at, [fact])
