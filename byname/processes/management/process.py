"""The management process: the only part of a session that writes."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import sqlalchemy as sa

from byname.memchunks import people, reminders, turns
from byname.memchunks.access import Company
from byname.memchunks.jobs import Kind
from byname.memchunks.records import Audience, Person, Role, StoredTurn
from byname.memchunks.turns import Thread
from byname.processes import messages as m
from byname.processes.management import orders, reminding, work
from byname.processes.management.intake import new_turn
from byname.processes.process import Process
from byname.processes.retrieval.answering import Asking
from byname.processes.retrieval.voices import FULL_TEMPLATE
from byname.processes.scheduler import Priority, Scheduler
from byname.processes.store import Store

WATCHED = 32  # of the session's latest turns, whose audiences it is kept told of


class Management(Process[m.Writing]):
    def __init__(
        self,
        post: Callable[[m.Result], None],
        scheduler: Scheduler,
        store: Store,
        session: str,
        voice_model: str,
    ) -> None:
        super().__init__(post)
        self._scheduler = scheduler
        self._store = store
        self._thread = Thread(session, store.settings.agent.timing.dialog_gap)
        self._voice_model = voice_model
        self._in_order, self._digesting = asyncio.Lock(), asyncio.Lock()
        self._audiences: dict[str, Audience | None] = {}

    async def serve(self, request: m.Writing) -> None:
        match request:
            case m.Remember(turn):
                try:
                    async with self._in_order:
                        stored, episode = await asyncio.to_thread(self._remember, request)
                except Exception:
                    self.post(m.Stored(turn.id, None))
                    raise
                self.post(stored)
                await self._digest(turn.id, episode)
            case m.CheckReminders(source, company, at):
                async with self._in_order:
                    due = await asyncio.to_thread(reminding.take_due, self._store, company, at)
                if due:
                    self.post(m.Due(due[0].id, source, company, due[1]))
            case m.RememberReply() | m.ReleaseReminder():
                async with self._in_order:
                    await asyncio.to_thread(self._note, request)

    async def _digest(self, turn_id: str, episode: str) -> None:
        self._audiences = dict([*self._audiences.items(), (turn_id, None)][-WATCHED:])
        digest = partial(work.run_now, self._store, Kind.DIGEST, [episode])
        async with self._digesting:
            if self._store.extractor:  # it runs elsewhere, and needs none of the cores
                await asyncio.to_thread(digest)
            else:
                await self._scheduler.run(Priority.MANAGEMENT, digest)
            for turn in await asyncio.to_thread(self._load, list(self._audiences)):
                if turn.audience and self._audiences.get(turn.id, turn.audience) != turn.audience:
                    self._audiences[turn.id] = turn.audience
                    self.post(m.Classified(turn.id, turn.audience))

    def _remember(self, request: m.Remember) -> tuple[m.Stored, str]:
        store, turn = self._store, request.turn
        (entry,) = store.indexer.entries([turn.text])
        with store.database.write() as db:
            person = self._learn(db, request)
            owner = replace(person, id=people.successor(db, person.id))
            turn = replace(turn, speaker=replace(turn.speaker, person=owner))
            store.indexer.admit(db)
            (episode,) = turns.add_turns(db, [new_turn(store, turn, self._thread, entry)])
        if request.order is None:
            return m.Stored(turn.id, person), episode
        company = Company(turn.speaker)
        asking = Asking.by(store, company, turn.at, asked=True)
        outcome = orders.carry_out(request.order, self._load([turn.id])[0], company, asking)
        erased = outcome.erased
        gone = bool(erased and erased.person)
        return m.Stored(turn.id, person, outcome.saying, erased is not None, gone), episode

    def _learn(self, db: sa.Connection, request: m.Remember) -> Person:
        """Enrol a stranger who has given their name, or add to a known voice."""
        turn, person = request.turn, request.turn.speaker.person
        if request.voiceprints:
            if person.role is Role.STRANGER:
                person = people.admit(db, person, turn.at)
            template = people.templates(db, self._voice_model).get(person)
            if template is None or template.seconds < FULL_TEMPLATE:
                people.add_voiceprints(db, person, self._voice_model, request.voiceprints, turn.at)
        return person

    def _note(self, request: m.RememberReply | m.ReleaseReminder) -> None:
        with self._store.database.write() as db:
            if isinstance(request, m.RememberReply):
                turns.add_replies(db, [request.reply])
            else:
                reminders.release(db, request.reminder, delivered=request.delivered)

    def _load(self, ids: list[str]) -> list[StoredTurn]:
        with self._store.database.read() as db:
            return turns.by_id(db, ids)
