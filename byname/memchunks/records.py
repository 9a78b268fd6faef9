"""What the memory holds."""

import secrets
import unicodedata
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from enum import IntEnum, StrEnum, auto

from byname.errors import BynameError
from byname.models.tone import Manner, Tone

MOST_PATIENCE = 1.0  # seconds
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
    FACE = (
        "face"  # the only one in view, with its lips moving, and a voice that does not gainsay it
    )
    NEW = "new"  # someone who matches nobody, and so has nothing stored to unlock
    DEVICE = "device"  # whoever last used this browser or microphone
    DOUBTFUL = "doubtful"  # too short to tell, and not unlike the last speaker


class Doubt(StrEnum):
    """Why an imported turn waits for the operator to say whose it is."""

    UNKNOWN = auto()  # a voice that nobody has named
    UNSURE = auto()  # too short, or unlike the rest of its voice
    OVERLAP = auto()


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
class Faceprint:
    vector: tuple[float, ...]
    views: float = 1  # photos, or sightings, behind it


@dataclass(frozen=True)
class Observation:
    """What a transcript loses of a turn. It says how they sounded then, and not what they are."""

    tone: Tone | None = None  # None where it abstains
    confidence: float | None = None
    sounds: tuple[str, ...] | None = None  # likeliest first; None if nothing listened for them
    manner: Manner | None = None  # what the tone was judged from, for the speaker's baseline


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
    sources: tuple[str, ...] = ()  # the turns that Level 2 drew on, best first


class Substance(IntEnum):
    """What a turn is worth as evidence."""

    NONE = 0  # a question, an order, or words whose speaker is in doubt
    CHAT = 1
    TELLS = 2


@dataclass(frozen=True)
class StoredTurn:
    id: str
    label: str  # the id that users see: their own, if an imported line had one
    number: int  # in order of arrival
    episode: str
    speaker_id: str
    basis: Basis
    text: str
    at: datetime
    audience: Audience | None  # until it is classified
    substance: Substance
    digested: bool
    hushes: bool  # it asks for secrecy
    tone: Tone | None = None
    confidence: float | None = None
    sounds: tuple[str, ...] | None = None
    doubt: Doubt | None = None


@dataclass(frozen=True)
class Episode:
    id: str
    began: datetime
    ended: datetime
    speakers: tuple[str | None, ...]  # by name
    sounds: tuple[str, ...]  # most often heard first
    turns: tuple[str, ...]


class Aspect(StrEnum):
    WORDS = auto()
    SPEAKER = auto()
    TONE = auto()
    SOUNDS = auto()


@dataclass(frozen=True)
class Change:
    """A person's tone or surroundings, from one of their episodes to the next."""

    owner: str
    aspect: Aspect
    before: str  # a tone, or a sound; empty for quiet
    after: str
    at: datetime
    audience: Audience
    sources: tuple[str, ...]


@dataclass(frozen=True)
class Claim:
    """One thing that a sentence says. A sentence that fits no predicate is one claim, a note."""

    text: str  # the sentence, in its speaker's words
    subject: str = ""  # a mention, which is the speaker if empty
    predicate: str = ""
    thing: str = ""  # what has the value, or for `kin` the relation
    value: str = ""
    holds: bool = True  # or it says that this is not so, or is over
    starts: float | None = None  # when an event is
    ends: float | None = None
    antecedent: str | None = None  # the turn that says who a "she" is


class Decision(StrEnum):
    NEW = auto()
    DUPLICATE = auto()
    ADDITION = auto()
    UPDATE = auto()
    NEGATION = auto()
    OLDER = auto()


@dataclass(frozen=True, kw_only=True)
class Fact(Claim):
    """One telling of a claim, and what became of it."""

    id: int
    turn: str
    number: int  # the turn's
    episode: str
    owner: str
    at: datetime
    audience: Audience
    decision: Decision
    first: int  # the first telling of the same fact
    replaces: int | None
    until: float | None  # when another replaced it


@dataclass(frozen=True)
class Insight:
    """What is derived from several turns: a speaker's part in an episode, or a pattern."""

    owner: str
    episode: str | None  # None for a pattern
    text: str
    audience: Audience
    sources: tuple[str, ...]


@dataclass(frozen=True)
class Reminder:
    id: str
    turn: str | None  # that asked for it
    sender_id: str | None  # None for the operator
    recipient_id: str | None  # None while they have only been spoken of
    whom: str  # as the sender put it: a mention
    text: str
    audience: Audience
    due: datetime
    delivered: bool = False


def new_id() -> str:
    return secrets.token_hex(6)


def zoned(timestamp: float, utc_offset: int) -> datetime:
    return datetime.fromtimestamp(timestamp, timezone(timedelta(seconds=utc_offset)))


def utc_offset(at: datetime) -> int:
    return int((at.utcoffset() or timedelta()).total_seconds())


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
