"""What makes a turn private besides its own words: the turns around it, and those it leans on."""

from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

import sqlalchemy as sa

from byname.configs.language import Language
from byname.memchunks import schema
from byname.memchunks.records import Audience, Basis, StoredTurn, Substance

SECRECY_REACHES = 120  # seconds before and after the request
NEIGHBOURS = 10  # and turns on either side
CARRIES_ON, FRAGMENT = 45, 6  # seconds and words, within which a turn may finish the last one
UNSURE = (Basis.NEW, Basis.DOUBTFUL)  # which may be a known person, whose voice was missed


def hushed(around: Sequence[StoredTurn], unmarked: Collection[str], language: Language) -> set[str]:
    """Among these turns, in order. `unmarked` are the new ones in which no predicate was found."""
    requests = [turn for turn in around if turn.hushes or language.asks_secrecy(turn.text)]
    covered = {turn.id for turn in around if any(_reaches(one, turn) for one in requests)}
    pairs = ((before, turn) for before, turn in pairwise(around) if turn.id in unmarked)
    return covered | {turn.id for before, turn in pairs if _completes(before, turn, language)}


def _completes(before: StoredTurn, turn: StoredTurn, language: Language) -> bool:
    """ "Here is my new password." "Purple monkey." The second looks harmless on its own."""
    theirs = turn.speaker_id == before.speaker_id or turn.basis in UNSURE
    soon = (turn.at - before.at).total_seconds() <= CARRIES_ON
    brief = len(language.content_words(turn.text)) <= FRAGMENT
    tells = turn.substance is not Substance.NONE
    return before.audience is Audience.PRIVATE and theirs and soon and brief and tells


def _reaches(request: StoredTurn, turn: StoredTurn) -> bool:
    """Whether a request for secrecy covers this turn."""
    near = abs((turn.at - request.at).total_seconds()) <= SECRECY_REACHES
    theirs = (
        turn.speaker_id == request.speaker_id or turn.basis in UNSURE or request.basis in UNSURE
    )
    return near and theirs and abs(turn.number - request.number) <= NEIGHBOURS


_NEW, _OTHER, _OTHERS_TURN = schema.facts, schema.facts.alias(), schema.turns.alias()
_JUST_TOLD = _NEW.c.turn_id.in_(sa.bindparam("ids", expanding=True))
_LEANING = sa.select(_NEW.c.turn_id).where(
    _JUST_TOLD, _OTHERS_TURN.c.id == _NEW.c.antecedent, _OTHERS_TURN.c.audience == Audience.PRIVATE
)
_REPEATED = sa.select(_NEW.c.first, _NEW.c.text).where(_JUST_TOLD, _NEW.c.first != _NEW.c.id)
_TELLINGS = (
    sa.select(_OTHERS_TURN.c.id)
    .join_from(_OTHER, _OTHERS_TURN)
    .where(_OTHER.c.first == sa.bindparam("first"), _OTHER.c.text == sa.bindparam("text"))
    .where(_OTHERS_TURN.c.audience == sa.bindparam("audience"))
)


def tainted(db: sa.Connection, pending: Sequence[StoredTurn]) -> Iterator[str]:
    """Turns whose "she" only a secret explains, and every telling of a sentence that was one."""
    ids = {"ids": [turn.id for turn in pending]}
    yield from db.scalars(_LEANING, ids).all()
    for first, text in set(db.execute(_REPEATED, ids).all()):
        same = {"first": first, "text": text}
        if db.scalar(_TELLINGS.limit(1), same | {"audience": Audience.PRIVATE}):
            yield from db.scalars(_TELLINGS, same | {"audience": Audience.HOUSEHOLD}).all()
