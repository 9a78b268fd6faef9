"""The access rule. Search, the chunks, the live history and captions all ask here.

A record belongs to whoever said it. Members see what other members said, unless it is private;
guests and strangers see only their own. A doubtful identity unlocks nothing private. What is
said aloud reaches everyone present, so all of them must be allowed it, unless its owner asks.
"""

from dataclasses import dataclass

from byname.memchunks.records import Audience, Person, Role, Speaker


def may_see(viewer: Person, owner: Person, audience: Audience) -> bool:
    both_members = viewer.role is owner.role is Role.MEMBER
    return viewer.id == owner.id or (both_members and audience is Audience.HOUSEHOLD)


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
