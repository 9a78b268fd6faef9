"""What the memory holds."""

import unicodedata
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from byname.errors import BynameError

LONGEST_NAME = 60  # characters
LONGEST_TURN = 2000


class Role(StrEnum):
    MEMBER = "member"
    GUEST = "guest"
    STRANGER = "stranger"  # known for one session, and never stored


class Audience(StrEnum):
    PRIVATE = "private"
    HOUSEHOLD = "household"


class Basis(StrEnum):
    """How we know who spoke."""

    OPERATOR = "operator"
    VOICE = "voice"
    NEW = "new"  # someone who matches nobody, and so has nothing stored to unlock
    DEVICE = "device"  # whoever last used this browser or microphone
    DOUBTFUL = "doubtful"  # too short to tell, and not unlike the last speaker


@dataclass(frozen=True)
class Person:
    id: str
    name: str | None = None
    role: Role = Role.STRANGER


@dataclass(frozen=True)
class Speaker:
    person: Person
    basis: Basis

    @property
    def sure(self) -> bool:
        return self.basis not in (Basis.DEVICE, Basis.DOUBTFUL)


@dataclass(frozen=True)
class Voiceprint:
    vector: tuple[float, ...]
    seconds: float  # of speech behind it


@dataclass(frozen=True)
class Turn:
    id: str
    speaker: Speaker
    text: str
    at: datetime


@dataclass(frozen=True)
class Reply:
    """As much as was played of the agent's answer to a turn. It is never evidence."""

    turn: str
    text: str
    interrupted: bool
    audience: Audience  # the narrowest of what its prompt held


@dataclass(frozen=True)
class Fact:
    """One statement, in its speaker's own words."""

    id: int
    owner: str
    text: str
    audience: Audience


def narrowest(*audiences: Audience) -> Audience:
    return Audience.PRIVATE if Audience.PRIVATE in audiences else Audience.HOUSEHOLD


def clean_text(text: str, what: str = "A message", longest: int = LONGEST_TURN) -> str:
    """Typed text as one printable line."""
    if len(text) > longest:
        raise BynameError(f"{what} can have at most {longest} characters.")
    composed = unicodedata.normalize("NFC", text)
    line = " ".join(
        "".join(" " if unicodedata.category(c) in ("Cc", "Cs") else c for c in composed).split()
    )
    if not line:
        raise BynameError(f"{what} cannot be empty.")
    return line


def clean_name(name: str) -> str:
    return clean_text(name, "A name", LONGEST_NAME)
