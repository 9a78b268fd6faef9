"""One turn and its reply, as the floor sees them. `floor.py` explains the phases."""

from dataclasses import dataclass, field
from enum import Enum, auto

from byname.processes.interaction.playback import Playback
from byname.processes.interaction.utterance import Utterance
from byname.processes.messages import Heard


class Phase(Enum):
    SPEAKING = auto()
    HEARING = auto()
    DRAFTING = auto()
    STORING = auto()
    QUEUED = auto()
    PLAYING = auto()
    LOWERED = auto()
    HELD = auto()


DEADLINES = {  # seconds without progress
    Phase.SPEAKING: 0.5,
    Phase.HEARING: 30,
    Phase.DRAFTING: 30,
    Phase.STORING: 10,
    Phase.QUEUED: 90,
    Phase.PLAYING: 30,
    Phase.LOWERED: 30,
    Phase.HELD: 60,
}
OPEN = (Phase.SPEAKING, Phase.HEARING, Phase.DRAFTING)
SOUNDING = (Phase.PLAYING, Phase.LOWERED, Phase.HELD)


@dataclass(eq=False)
class Exchange:
    id: str
    source: str
    take: int
    began: float
    spoke: float  # when the person was last heard
    utterance: Utterance | None = None  # None if typed
    phase: Phase = Phase.SPEAKING
    deadline: float = 0
    entered: dict[Phase, float] = field(default_factory=dict)
    sealed: bool = False  # no more speech can join
    followed: bool = False  # another voice took over from it
    listening: bool = False
    tracked: bool = False  # the boundary trigger has had some of its words
    over: Playback | None = None  # the reply that was in the air when the person began
    aside: bool = False  # so far, it seems not to be meant for the agent
    called: bool = False  # it has had the wake name
    heard: Heard | None = None
    text: str = ""
    wait: float = 0  # the pause that would end this turn, for most people
    patience: float = 0  # and how much longer its speaker needs
    deferred: bool = False  # no reply is to be made until it has
    ordered: bool = False  # nor until the turn is stored, and its order carried out
    reply: Playback = field(default_factory=Playback)
    sounded: float | None = None  # when the reply began

    @property
    def quiet_enough(self) -> float:
        """When the pause will have ended the turn."""
        return self.spoke if self.sealed else self.spoke + self.wait + self.patience

    @property
    def storable(self) -> bool:
        return self.reply.ready or self.ordered

    @property
    def awaits_quiet(self) -> bool:
        return self.phase is Phase.DRAFTING and (self.storable or self.deferred)

    def has_ended(self, now: float) -> bool:
        return self.phase is Phase.DRAFTING and now >= self.quiet_enough

    def enter(self, phase: Phase, now: float) -> None:
        self.phase, self.deadline, self.entered[phase] = phase, now + DEADLINES[phase], now
