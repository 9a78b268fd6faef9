"""The access rule. Search, the graph, the chunks, the history, captions and reminders ask here.

A record belongs to whoever said it. Members see what other members said, unless it is private;
guests and strangers see only their own. A doubtful identity unlocks nothing private. What is
said aloud reaches everyone present, so all of them must be allowed it, unless its owner asks.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import sqlalchemy as sa

from byname.memchunks.records import Audience, Person, Role, Speaker
from byname.memchunks.schema import facts, turns

_LATER, _ITS_TURN = facts.alias(), turns.alias()
_ENDED_OPENLY = facts.c.until.is_not(None) & sa.exists().where(
    _LATER.c.speaker_id == facts.c.speaker_id,
    _LATER.c.slot == facts.c.slot,
    _LATER.c.replaces.is_not(None) | (_LATER.c.at == facts.c.until),
    (_LATER.c.subject == facts.c.subject) | (_LATER.c.replaces == facts.c.first),
    _LATER.c.at >= facts.c.until,
    _ITS_TURN.c.id == _LATER.c.turn_id,
    _ITS_TURN.c.audience == Audience.HOUSEHOLD,
)


def may_see(viewer: Person, owner: Person, audience: Audience) -> bool:
    both_members = viewer.role is owner.role is Role.MEMBER
    return viewer.id == owner.id or (both_members and audience is Audience.HOUSEHOLD)


@dataclass(frozen=True)
class Scope:
    """The rule worked out for one search, so that it applies before any ranking is cut."""

    allowed: frozenset[tuple[str, Audience]] | None = None  # None for the operator, who sees all

    def sees(self, owner: str, audience: Audience | None) -> bool:
        return self.allowed is None or (owner, audience or Audience.PRIVATE) in self.allowed

    def only(self, owner: str) -> "Scope":
        return Scope(frozenset((owner, one) for one in Audience if self.sees(owner, one)))

    def until(self) -> sa.ColumnElement[float]:
        """When a fact ended. To someone who may not know what ended it, it has not."""
        if self.allowed is None:
            return facts.c.until
        confiding = [who for who, audience in self.allowed if audience is Audience.PRIVATE]
        return sa.case((facts.c.speaker_id.in_(confiding) | _ENDED_OPENLY, facts.c.until))

    def condition(self, owner: sa.Column[str], audience: sa.Column[str]) -> sa.ColumnElement[bool]:
        if self.allowed is None:
            return sa.true()
        known = sa.func.coalesce(audience, Audience.PRIVATE)
        owners = {a: [who for who, own in self.allowed if own is a] for a in Audience}
        unindexed = owner.concat("")  # or SQLite would start from all of an owner's rows
        return sa.or_(*(unindexed.in_(ids) & (known == a) for a, ids in owners.items()))


OPERATOR = Scope()


@dataclass(frozen=True)
class Company:
    """The speaker, and everyone else who is known to be present."""

    speaker: Speaker
    others: tuple[Person, ...] = ()

    def may_hear(self, owner: Person, audience: Audience, *, asked: bool = False) -> bool:
        if audience is Audience.PRIVATE and not self.speaker.sure:
            return False
        if asked and owner.id == self.speaker.person.id:
            return True
        return all(may_see(one, owner, audience) for one in (self.speaker.person, *self.others))

    def may_be_told(self, sender: Person, audience: Audience) -> bool:
        """A reminder for the speaker is theirs to hear, and everyone else must be allowed it."""
        trusted = self.speaker.sure or audience is Audience.HOUSEHOLD
        return trusted and all(may_see(one, sender, audience) for one in self.others)

    def scope(self, known: Iterable[Person], *, asked: bool = False) -> Scope:
        me = self.speaker.person
        owners = (me, *(person for person in known if person.id != me.id))
        pairs = ((owner, audience) for owner in owners for audience in Audience)
        return Scope(frozenset((o.id, a) for o, a in pairs if self.may_hear(o, a, asked=asked)))
