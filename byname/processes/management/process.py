"""The management process: the only part of a session that writes."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from byname.errors import BynameError
from byname.memchunks import people, turns
from byname.memchunks.database import Database
from byname.memchunks.records import Person, Reply, Role
from byname.processes.management.digest import Digester
from byname.processes.messages import Remember, RememberReply, Result, Stored
from byname.processes.process import Process
from byname.processes.retrieval.voices import FULL_TEMPLATE
from byname.processes.scheduler import Priority, Scheduler


@dataclass(frozen=True)
class CatchUp:
    """Digest what an earlier run stored and did not get to."""


class Management(Process[Remember | RememberReply | CatchUp]):
    def __init__(
        self,
        post: Callable[[Result], None],
        scheduler: Scheduler,
        database: Database,
        digester: Digester,
        voice_model: str,
    ) -> None:
        super().__init__(post)
        self._scheduler = scheduler
        self._database = database
        self._digester = digester
        self._voice_model = voice_model
        self._in_order = asyncio.Lock()

    async def serve(self, request: Remember | RememberReply | CatchUp) -> None:
        match request:
            case Remember(turn):
                try:
                    async with self._in_order:
                        person = await asyncio.to_thread(self._write_turn, request)
                except BynameError:
                    self.post(Stored(turn.id, None))
                    raise
                self.post(Stored(turn.id, person))
                await self._digest(turn.id)
            case RememberReply(reply):
                async with self._in_order:
                    await asyncio.to_thread(self._write_reply, reply)
            case CatchUp():
                for turn_id in await asyncio.to_thread(self._digester.pending):
                    await self._digest(turn_id)

    async def _digest(self, turn_id: str) -> None:
        digest = partial(self._digester.digest, turn_id)
        for classified in await self._scheduler.run(Priority.MANAGEMENT, digest):
            self.post(classified)

    def _write_turn(self, request: Remember) -> Person:
        turn, person = request.turn, request.turn.speaker.person
        with self._database.write() as db:
            turns.add_turn(db, turn)
            if request.voiceprints:
                if person.role is Role.STRANGER:
                    person = people.admit(db, person, turn.at)
                template = people.templates(db, self._voice_model).get(person)
                if template is None or template.seconds < FULL_TEMPLATE:
                    people.add_voiceprints(
                        db, person, self._voice_model, request.voiceprints, turn.at
                    )
        return person

    def _write_reply(self, reply: Reply) -> None:
        with self._database.write() as db:
            turns.add_reply(db, reply)
