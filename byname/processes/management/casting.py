"""Which voices of a recording are the wearer and the partner whom the operator has named. Pure."""

from dataclasses import dataclass, field

import numpy as np

from byname.memchunks.records import Person, Role
from byname.processes.retrieval.introductions import sound_alike
from byname.processes.retrieval.matches import Match, match_of

NEARER = 3  # decibels by which the microphone's wearer is louder than anyone else
MAINLY = 2  # times as much as any other unknown voice that the partner speaks


@dataclass(frozen=True)
class Part:
    """One speaker in one stretch."""

    person: Person
    matches: tuple[Match, ...]
    seconds: float
    decibels: float


@dataclass
class Casting:
    wearer: Person | None
    partner: Person | None
    leeway: float  # by which a voice may miss its template, and be theirs on the operator's word
    cast: dict[str, Person] = field(default_factory=dict)  # by the stranger whom they were
    _parts: dict[str, list[Part]] = field(default_factory=dict)

    def hear(self, parts: list[Part]) -> None:
        """By their names; else the wearer is the loudest, and the partner the main other voice."""
        for part in parts:
            self._parts.setdefault(part.person.id, []).append(part)
        for part in parts:
            for role in filter(None, (self.wearer, self.partner)):
                if sound_alike(part.person.name or "", role.name or ""):
                    self._give(part.person.id, role)
        loud = sorted(self._parts, key=self._loudness, reverse=True)
        if len(loud) < 2:  # whoever is still to speak may be the one meant
            return
        leads = self._loudness(loud[0]) - self._loudness(loud[1]) >= NEARER
        if leads:
            self._give(loud[0], self.wearer)
        rest = [key for key in loud if self._is_free(key)]
        if not self.wearer and rest == loud and leads:
            rest = rest[1:]  # someone holds the microphone, named or not
        if not self._is_open(self.wearer):
            self._give(self._main(rest), self.partner)
        elif self.partner and not self._is_open(self.partner):
            self._give(self._main(rest), self.wearer)

    def conclude(self) -> tuple[Person, Person] | None:
        """Where one voice has spoken and one person was named: that stranger, and that person."""
        roles = [role for role in (self.wearer, self.partner) if role]
        if len(self._parts) != 1 or len(roles) != 1 or self.cast:
            return None
        ((key, parts),) = self._parts.items()
        self._give(key, roles[0])
        return (parts[0].person, roles[0]) if self.cast else None

    def _give(self, key: str | None, role: Person | None) -> None:
        """Unless the voice has given another name, or the role's own template disowns it."""
        if not (key and role and self._is_free(key) and self._is_open(role)):
            return
        parts = self._parts[key]
        own = match_of(role, max(parts, key=lambda part: part.seconds).matches)
        name = parts[-1].person.name
        agrees = name is None or sound_alike(name, role.name or "")
        if agrees and (own is None or own.clears(-self.leeway)):
            self.cast[key] = role

    def _main(self, keys: list[str]) -> str | None:
        seconds = {key: sum(part.seconds for part in self._parts[key]) for key in keys}
        best, *rest = sorted(keys, key=seconds.__getitem__, reverse=True) or [""]
        return best if all(seconds[best] >= MAINLY * seconds[one] for one in rest) else None

    def _is_open(self, role: Person | None) -> bool:
        return bool(role and role.id not in self._parts and role not in self.cast.values())

    def _is_free(self, key: str) -> bool:
        return key not in self.cast and self._parts[key][-1].person.role is Role.STRANGER

    def _loudness(self, key: str) -> float:
        parts = self._parts[key]
        return float(np.average([p.decibels for p in parts], weights=[p.seconds for p in parts]))
