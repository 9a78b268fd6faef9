"""Questions about the talk itself: who spoke, how they sounded, and what was audible.

Such a question names some of these and asks for another. The named ones pick out turns, and
`accounts.py` puts those into words.
"""

from collections.abc import Collection, Mapping, Sequence

import sqlalchemy as sa

from byname.configs.language import Language
from byname.memchunks import schema, turns
from byname.memchunks.access import Scope
from byname.memchunks.changes import HAS, SURELY_THEIRS
from byname.memchunks.mirror import Mirror
from byname.memchunks.queries import Inquiry, Query
from byname.memchunks.records import Aspect, StoredTurn, Substance
from byname.memchunks.search import Search
from byname.memchunks.terms import terms, topic_terms
from byname.memchunks.times import When

MOST_TURNS = 5000  # the latest that match, which is all that one answer reads
SAME_TOPIC = 0.45  # the cosine from which a turn that lacks a topic's words is still about it
SAME_NAME = 0.6  # and from which unlisted words mean a listed tone or sound

_TURNS = schema.turns.c


def label_for(
    said: str, table: Mapping[str, tuple[str, ...]], search: Search, language: Language
) -> str | None:
    """The tone or sound that these words mean. The fullest match wins: "fire alarm" is no fire."""
    heard = set(terms(said, language))
    names = [(label, name) for label, own in table.items() for name in own]
    listed = (
        (len(wanted), label)
        for label, name in names
        if (wanted := set(terms(name, language))) and wanted <= heard
    )
    if best := max(listed, key=lambda one: one[0], default=None):
        return best[1]
    cosines = search.names(tuple(own[0] for own in table.values())) @ search.embed(said)
    return list(table)[cosines.argmax()] if cosines.max() >= SAME_NAME else None


def matching(
    query: Query,
    speakers: Collection[str] | None,
    scope: Scope,
    mirror: Mirror,
    search: Search,
    language: Language,
) -> list[StoredTurn]:
    """Oldest first. With no `speakers`, anyone's."""
    inquiry = query.inquiry
    assert inquiry is not None
    conditions = [SURELY_THEIRS, scope.condition(_TURNS.speaker_id, _TURNS.audience)]
    conditions += _within(query.period)
    owners = (
        speakers if speakers is not None or scope.allowed is None else {o for o, _ in scope.allowed}
    )
    conditions += [] if owners is None else [_TURNS.speaker_id.in_(owners)]
    conditions += _cues(inquiry)
    if inquiry.topic:
        about = _about(inquiry.topic, query, scope, mirror, search, language)
        conditions += [_TURNS.number.in_([turn.number for turn in about])]
    with mirror.reading() as db:
        said = turns.latest(db, *conditions, most=MOST_TURNS)
    # A third label is more often another name for the first sound than a sound of its own.
    return [turn for turn in said if inquiry.sound in ("", *(turn.sounds or ())[:2])] or said


def _cues(inquiry: Inquiry) -> list[turns.Condition]:
    found: list[turns.Condition] = [HAS[inquiry.asks]] if inquiry.asks in HAS else []
    found += [_TURNS.tone == inquiry.tone] if inquiry.tone else []
    if inquiry.sound:
        labels = sa.literal(",").concat(_TURNS.sounds).concat(",")
        found += [HAS[Aspect.SOUNDS], labels.contains(f",{inquiry.sound},")]
    return found


def _within(period: When | None) -> list[turns.Condition]:
    if period is None:
        return []
    return [_TURNS.at >= period.start.timestamp(), _TURNS.at < period.end.timestamp()]


def _about(
    topic: str, query: Query, scope: Scope, mirror: Mirror, search: Search, language: Language
) -> Sequence[StoredTurn]:
    """To ask who spoke of the lamp is not to speak of it, so questions are left out."""
    wanted = topic_terms(topic, language) or terms(topic, language)
    worded = mirror.having(wanted, scope, MOST_TURNS)
    if told := [turn for turn in worded if turn.substance is not Substance.NONE]:
        return told
    finds = search.find(Query(topic, query.at), scope, None, 10).finds
    near = (find.turn for find in finds if find.cosine >= SAME_TOPIC)
    return [turn for turn in near if turn.substance is not Substance.NONE]
