"""Everything that passes between the parts of a session.

An *event* is something that happened: sound, a model's result, the store's answer, playback. An
*action* is what `Conversation` decided about it: a request to a process, or news for people.

A *take* is one attempt at answering a turn. Speech that resumes starts a new take, and whatever
arrives for an old one is dropped. A *source* is one microphone or keyboard. Times are seconds from
the session's start, and positions in a source's audio are samples.
"""

from dataclasses import dataclass
from datetime import datetime

from byname.configs.settings import Rules
from byname.memchunks.access import Company
from byname.memchunks.chunks import Chunk
from byname.memchunks.records import (
    Audience,
    Faceprint,
    Observation,
    Person,
    Reply,
    Speaker,
    Turn,
    Voiceprint,
)
from byname.models.catalogue import FaceThresholds, VoiceThresholds
from byname.models.dialog import Message
from byname.models.loading import Faces, Hearing
from byname.models.reader import Act
from byname.processes.retrieval.matches import Match


@dataclass(frozen=True)
class Setup:
    """All that a session's decisions depend on, besides its events."""

    id: str
    started: datetime
    rules: Rules
    thresholds: VoiceThresholds | None  # None where voices cannot be told apart
    face_thresholds: FaceThresholds | None = None

    @classmethod
    def of(
        cls, key: str, started: datetime, rules: Rules, hearing: Hearing | None, faces: Faces | None
    ) -> "Setup":
        voices = hearing.voiceprints.thresholds if hearing and hearing.voiceprints else None
        return cls(key, started, rules, voices, faces.thresholds if faces else None)


@dataclass(frozen=True)
class Sighting:
    """One face in one frame."""

    track: int
    box: tuple[float, ...]  # left, top, width and height, as shares of the frame
    lips: float | None = None  # how much they have moved since the last frame
    face: Faceprint | None = None  # now and then, with its matches
    matches: tuple[Match, ...] = ()


@dataclass(frozen=True)
class Order:
    """A change to the memory that a turn asks for."""

    act: Act
    whom: str | None  # a mention; None if the words do not say
    text: str  # a reminder's message, or a topic
    start: datetime | None = None  # when a reminder is for
    end: datetime | None = None
    inline: bool = False  # the same turn has told something, which is then what "that" means
    continues: bool = False  # it goes on to tell something
    private: bool = False
    confirmed: bool = False
    every: bool = False  # "cancel all of them"


# Events from the runtime


@dataclass(frozen=True)
class Joined:
    source: str


@dataclass(frozen=True)
class Vouched:
    """The operator says who is at this source now. None is someone unknown."""

    source: str
    person: Person | None


@dataclass(frozen=True)
class Left:
    source: str


@dataclass(frozen=True)
class Sound:
    source: str
    end: int
    speech: float  # the probability that the frame which ends here is speech
    sudden: bool = False  # it is far louder than the last second has been


@dataclass(frozen=True)
class Typed:
    source: str
    text: str


@dataclass(frozen=True)
class Played:
    take: int
    seconds: float


@dataclass(frozen=True)
class Dated:
    """The time of day, which jumps with daylight saving, sleep and a transcript's lines."""

    at: datetime


@dataclass(frozen=True)
class Tick:
    """A deadline has come."""


@dataclass(frozen=True)
class Lull:
    """Nobody has talked for a moment."""


@dataclass(frozen=True)
class Closing:
    """The session is about to end."""


# Events from the processes


@dataclass(frozen=True)
class Heard:
    take: int
    text: str
    finished: float | None = None  # the probability, at a pause
    voice: Voiceprint | None = None
    matches: tuple[Match, ...] = ()
    handover: int | None = None  # where another voice took over, in which case nothing else is told
    own: bool = False  # the voice is like the agent's


@dataclass(frozen=True)
class Seen:
    source: str
    faces: tuple[Sighting, ...]


@dataclass(frozen=True)
class Recalled:
    take: int
    level1: Chunk
    level2: Chunk
    saying: str = ""  # the whole reply, where code gives it
    order: Order | None = None
    retractions: int | None = None  # the store's count, whose rising makes the history stale
    gone: bool = False  # the speaker has since been forgotten, or merged into another
    query: str = ""  # the dialog model's own, which Level 2 then answers
    patience: float = 0  # how much longer than most the speaker pauses


@dataclass(frozen=True)
class Queried:
    """The dialog model wants to search before it replies."""

    take: int
    query: str


@dataclass(frozen=True)
class Voiced:
    """One more fragment of the reply is ready to play."""

    take: int
    text: str
    seconds: float
    synthesis: float  # how long it took to make


@dataclass(frozen=True)
class Composed:
    """The reply has no more fragments."""

    take: int


@dataclass(frozen=True)
class Stored:
    turn: str
    person: Person | None  # the speaker as now stored; None if the write failed
    saying: str = ""  # what came of the turn's order
    erased: bool = False  # something has been forgotten
    gone: bool = False  # the speaker has


@dataclass(frozen=True)
class Observed:
    """Follows `Stored`, for a turn that was spoken."""

    turn: str
    observation: Observation


@dataclass(frozen=True)
class Due:
    """A reminder to say to this company's speaker. It is held until it is released."""

    reminder: str
    source: str
    company: Company
    text: str


@dataclass(frozen=True)
class Classified:
    turn: str
    audience: Audience


@dataclass(frozen=True)
class Boundary:
    """A dialog has begun or ended at that time, which is some way back. It is news too."""

    starts: bool
    at: float


@dataclass(frozen=True)
class Failed:
    reason: str


# Requests


@dataclass(frozen=True)
class Listen:
    take: int
    source: str
    start: int  # of the sound to recognise
    onset: int  # of the speech, for the voiceprint
    end: int
    voiced: float  # seconds of speech since the onset
    paused: bool  # or the person is still talking
    resumed: int | None = None  # after the last pause, if the voices on both sides can be compared
    over: bool = False  # a reply, whose echo it may be


@dataclass(frozen=True)
class Recall:
    take: int
    text: str
    company: Company
    at: datetime
    query: str = ""  # the dialog model's own, to search with in the turn's place


@dataclass(frozen=True)
class Prefill:
    prompt: tuple[Message, ...]
    cache: str


@dataclass(frozen=True)
class Compose:
    take: int
    prompt: tuple[Message, ...]  # empty where the opening is all there is to say
    cache: str
    opening: str = ""
    may_search: bool = False
    refers_back: bool = False  # to someone or something, of which nothing was found


@dataclass(frozen=True)
class Play:
    take: int


@dataclass(frozen=True)
class Lower:
    take: int


@dataclass(frozen=True)
class Hold:
    take: int


@dataclass(frozen=True)
class Drop:
    take: int


@dataclass(frozen=True)
class Remember:
    turn: Turn
    voiceprints: tuple[Voiceprint, ...]  # to learn from; a stranger's enrol them
    order: Order | None = None
    face: Faceprint | None = None  # to learn from
    spoken: tuple[str, int, int] | None = None  # at which source, from where and to where
    was: Person | None = None  # the stranger whom the speaker had been taken for
    patience: float | None = None  # theirs, if this turn has changed it


@dataclass(frozen=True)
class TrackTurn:
    """For the boundary trigger, as are the next two: a spoken turn, as far as it has been heard."""

    turn: str
    start: float
    end: float
    text: str
    voice: Voiceprint | None


@dataclass(frozen=True)
class TrackReply:
    start: float
    end: float


@dataclass(frozen=True)
class TrackSilence:
    until: float | None  # None for good


@dataclass(frozen=True)
class NoteFace:
    """Their face has been of use, so it does not expire."""

    person: Person


@dataclass(frozen=True)
class RememberReply:
    reply: Reply


@dataclass(frozen=True)
class CheckReminders:
    source: str
    company: Company
    at: datetime


@dataclass(frozen=True)
class ReleaseReminder:
    reminder: str
    delivered: bool


# News


@dataclass(frozen=True)
class Caption:
    """A turn so far, for its own source. No text withdraws it."""

    turn: str
    source: str
    name: str | None
    text: str


@dataclass(frozen=True)
class TurnEnded:
    """The turn is on disk."""

    turn: str
    source: str
    speaker: Speaker
    matches: tuple[Match, ...]
    text: str
    start: float
    end: float
    observation: Observation | None = None


@dataclass(frozen=True)
class InView:
    """The faces before a source's camera, for that source."""

    source: str
    faces: tuple[tuple[str | None, tuple[float, ...]], ...]  # a name, and a box


@dataclass(frozen=True)
class Overheard:
    """A turn for another source in the room, with its text only if all there may see it."""

    turn: str
    source: str
    name: str | None
    text: str | None


@dataclass(frozen=True)
class ChunkChanged:
    source: str
    level: int
    text: str


@dataclass(frozen=True)
class Saying:
    """The reply, to the end of the fragment that is playing."""

    turn: str
    text: str


@dataclass(frozen=True)
class Latency:
    """Milliseconds from the end of the turn to the reply's first sound, by stage."""

    turn: str
    stages: dict[str, int]


@dataclass(frozen=True)
class ReplyEnded:
    turn: str
    text: str
    start: float
    end: float
    interrupted: bool


@dataclass(frozen=True)
class Notice:
    text: str


Input = Joined | Vouched | Left | Sound | Typed | Played | Dated | Tick | Lull | Closing
Perceived = Heard | Seen | Observed | Boundary
Result = Perceived | Recalled | Queried | Voiced | Composed | Stored | Classified | Due | Failed
Event = Input | Result

Tracking = TrackTurn | TrackReply | TrackSilence
Writing = Tracking | Remember | NoteFace | RememberReply | CheckReminders | ReleaseReminder
Request = Listen | Recall | Prefill | Compose | Play | Lower | Hold | Drop | Writing
Personal = Caption | TurnEnded | InView | Overheard | ChunkChanged
News = Personal | Saying | Latency | ReplyEnded | Boundary | Notice
Action = Request | News
