"""A session: the thin shell around `Conversation`.

It stamps each event with the time, has the conversation decide, and carries each action to the
process, the player or the people that it is for. Every door drives a session the same way: sound
in through `hear`, pictures through `see`, a frame out through `play` on every beat, and news
through a callback.
"""

import asyncio
import secrets
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from byname.memchunks.records import Person, clean_text
from byname.models.arrays import RATE, Audio
from byname.processes import messages as m
from byname.processes.conversation import Conversation
from byname.processes.interaction.process import Interaction, Speech
from byname.processes.management.learning import AROUND, Sounding
from byname.processes.management.process import Management, Spoken
from byname.processes.process import Process
from byname.processes.retrieval.process import Clip, Retrieval
from byname.processes.retrieval.sight import Frame, Sight
from byname.runtime.agent import Agent
from byname.runtime.clock import Clock
from byname.runtime.ear import Ear
from byname.runtime.player import Player
from byname.runtime.recording import Recorder

PREFILL = "prefill"  # only the newest one is worth finishing
DATE_EVERY = 60  # seconds
LULL_EVERY = 2.0  # seconds between two looks for a reminder that has fallen due
DRAIN = 10  # seconds that closing waits for the last writes


class Session:
    def __init__(
        self,
        agent: Agent,
        clock: Clock,
        tell: Callable[[m.News], None],
        *,
        started: datetime | None = None,
        record: Path | None = None,
    ) -> None:
        """With no `started`, the session is live and follows the machine's time of day."""
        rules, models, memory = agent.settings.agent, agent.models, agent.memory
        hearing, faces, scheduler = models.hearing, models.faces, agent.scheduler
        setup = m.Setup.of(secrets.token_hex(6), started or _time_of_day(), rules, hearing, faces)
        self.clock = clock
        self._hearing = models.hearing
        self._scheduler = scheduler
        self._tell = tell
        self._next_lull = LULL_EVERY
        self._next_date = float("inf") if started else DATE_EVERY
        self._conversation = Conversation(setup)
        self._recorder = Recorder(record, setup) if record else None
        self._ears: dict[str, Ear] = {}
        self._player = Player()
        self._lags: dict[str, float] = {}
        self._retrieval = Retrieval(
            self.post, scheduler, models.hearing, memory.store, lambda: agent.own_voice
        )
        self._interaction = Interaction(
            self.post, self._deliver, scheduler, models.dialog, models.voice, rules
        )
        self._management = Management(self.post, scheduler, memory.store, setup.id, hearing, faces)
        self._sight = Sight(self.post, scheduler, faces, memory.store) if faces else None
        self._processes: list[Process[Any]] = [self._retrieval, self._interaction, self._management]
        self._processes += [self._sight] if self._sight else []

    async def __aenter__(self) -> Self:
        self._tasks = [asyncio.create_task(process.run()) for process in self._processes]
        return self

    async def __aexit__(self, *_: object) -> None:
        self.post(m.Closing())
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._management.settled(), DRAIN)
        finally:
            for task in self._tasks:
                task.cancel()
            await asyncio.wait(self._tasks)
            if self._recorder:
                await asyncio.to_thread(self._recorder.close)

    @property
    def busy(self) -> bool:
        """Whether anyone is talking, or waiting for a reply."""
        return self._conversation.deadline is not None

    @property
    def sees(self) -> bool:
        return self._sight is not None

    def join(self, source: str) -> None:
        if self._hearing:
            self._ears[source] = Ear(self._hearing.activity.stream())
        self.post(m.Joined(source))

    def vouch(self, source: str, person: Person | None) -> None:
        self.post(m.Vouched(source, person))

    def leave(self, source: str) -> None:
        self.post(m.Left(source))
        self._ears.pop(source, None)
        self._lags.pop(source, None)
        if self._sight:
            self._sight.close(source)

    def lag(self, source: str, seconds: float) -> None:
        """How long a frame takes from `play` to the ears at this source."""
        self._lags[source] = seconds

    def hear(self, source: str, audio: Audio) -> None:
        if self._recorder:
            self._recorder.heard(self.clock.now(), source, audio)
        for frame in self._ears[source].hear(audio):
            self.post(m.Sound(source, *frame))

    def see(self, source: str, frame: Frame) -> None:
        """Call it for every frame. Only the newest is looked at, a few times a second."""
        if self._sight:
            now = self.clock.now()
            self._sight.offer(
                source, self._recorder.seeing(now, source, frame) if self._recorder else frame, now
            )

    def type(self, source: str, text: str) -> None:
        self.post(m.Typed(source, clean_text(text)))

    def play(self) -> Audio:
        """The next frame for the speaker. It is also what moves time on when nothing is heard."""
        now, deadline = self.clock.now(), self._conversation.deadline
        if now >= self._next_date:
            self._next_date = now + DATE_EVERY
            self.post(m.Dated(_time_of_day()))
        if deadline is None and now >= self._next_lull:
            self._next_lull = now + LULL_EVERY
            self.post(m.Lull())
        if deadline is not None and now >= deadline:
            self.post(m.Tick())
        frame = self._player.pull(now)
        if self._recorder and frame.any():
            self._recorder.played(now, frame)
        for played in self._player.played(now - max(self._lags.values(), default=0)):
            self.post(played)
        return frame

    async def settled(self) -> None:
        """Wait until no process has work left."""
        while not all(process.idle for process in self._processes):
            for process in self._processes:
                await process.settled()

    def post(self, event: m.Event) -> None:
        now = self.clock.now()
        actions = self._conversation.handle(event, now)
        if self._recorder:
            self._recorder.decided(now, event, actions)
            if isinstance(event, m.Stored) and event.erased:
                self._recorder.discard()
        if self.busy:
            self._scheduler.note_talk()
        for action in actions:
            self._carry(action)

    def _deliver(self, speech: Speech) -> None:
        if self._conversation.awaits(speech.take):
            self._player.add(speech)

    def _carry(self, action: m.Action) -> None:
        match action:
            case m.Listen(take, source, start, onset, end):
                if ear := self._ears.get(source):
                    sound, speech = (ear.between(first, end).audio for first in (start, onset))
                    self._retrieval.send(Clip(action, sound, speech), take)
            case m.Recall(take):
                self._retrieval.send(action, take)
            case m.Prefill() | m.Compose():
                self._interaction.drop(PREFILL)
                self._interaction.send(
                    action, action.take if isinstance(action, m.Compose) else PREFILL
                )
            case m.Play() | m.Lower() | m.Hold():
                self._player.obey(action)
            case m.Drop(take):
                self._player.obey(action)
                self._retrieval.drop(take)
                self._interaction.drop(take)
            case m.Remember(spoken=(source, onset, end)) if ear := self._ears.get(source):
                around = ear.between(onset - int(AROUND * RATE), end + int(AROUND * RATE))
                self._management.send(Spoken(action, Sounding(ear.between(onset, end), around)))
            case _ if isinstance(action, m.Writing):
                self._management.send(action)
            case _:
                self._tell(action)


def _time_of_day() -> datetime:
    return datetime.now().astimezone()
