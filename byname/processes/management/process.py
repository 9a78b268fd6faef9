"""The management process: the only part of a session that writes."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from byname.errors import first_line
from byname.memchunks import corrections, jobs, people, prints, reminders, schema, turns
from byname.memchunks.access import Company
from byname.memchunks.jobs import Kind
from byname.memchunks.records import Audience, Faceprint, Observation, StoredTurn, Voiceprint
from byname.memchunks.turns import Thread
from byname.models.loading import Faces, Hearing
from byname.processes import messages as m
from byname.processes.management import orders, reminding, work
from byname.processes.management.intake import new_turn
from byname.processes.management.learning import Sounding, Taggers, learn, observe
from byname.processes.process import Process
from byname.processes.retrieval.answering import Asking
from byname.processes.retrieval.voices import for_any_room
from byname.processes.scheduler import Priority, Scheduler
from byname.processes.store import Store

log = logging.getLogger(__name__)

WATCHED = 32  # of the session's latest turns, whose audiences it is kept told of
ENROLMENT = 15  # seconds of a voice


@dataclass(frozen=True)
class Spoken:
    """A request to remember, with the sound that it names."""

    request: m.Remember
    sounding: Sounding


class Management(Process[m.Writing | Spoken]):
    def __init__(
        self,
        post: Callable[[m.Result], None],
        scheduler: Scheduler,
        store: Store,
        session: str,
        hearing: Hearing | None,
        faces: Faces | None,
    ) -> None:
        super().__init__(post)
        self._scheduler = scheduler
        self._store = store
        self._thread = Thread(session, store.settings.agent.timing.dialog_gap)
        self._hearing = hearing
        self._dialogs = store.dialogs(hearing) if hearing else None
        self._begun = False  # a dialog that has no turn yet
        self._taggers = Taggers.of(hearing, faces)
        self._in_order, self._digesting = asyncio.Lock(), asyncio.Lock()
        self._audiences: dict[str, Audience | None] = {}

    async def serve(self, request: m.Writing | Spoken) -> None:
        match request:
            case m.Remember():
                await self._take(request, None)
            case Spoken():
                await self._take(request.request, request.sounding)
            case m.TrackTurn() | m.TrackReply() | m.TrackSilence():
                async with self._in_order:
                    for boundary in await asyncio.to_thread(self._track, request):
                        self._begun |= boundary.starts
                        self.post(boundary)
            case m.CheckReminders(source, company, at):
                async with self._in_order:
                    due = await asyncio.to_thread(reminding.take_due, self._store, company, at)
                if due:
                    self.post(m.Due(due[0].id, source, company, due[1]))
            case m.RememberReply() | m.ReleaseReminder() | m.NoteFace():
                async with self._in_order:
                    await asyncio.to_thread(self._note, request)

    async def _take(self, request: m.Remember, sounding: Sounding | None) -> None:
        """Only the writing keeps the reply waiting."""
        turn, observation = request.turn, Observation()
        try:
            async with self._in_order:
                stored, episode = await asyncio.to_thread(self._remember, request)
        except Exception:
            self.post(m.Stored(turn.id, None))
            raise
        self.post(stored)
        try:
            if sounding:
                listen = partial(self._observe, request, sounding)
                observation = await self._scheduler.run(Priority.PERCEPTION, listen)
        except Exception as error:  # the words matter more than how they sounded
            log.exception("A turn's sound could not be judged")
            self.post(m.Failed(f"A turn's tone and sounds were lost: {first_line(error)}"))
        if request.spoken:
            self.post(m.Observed(turn.id, observation))
        await self._digest(turn.id, episode)
        if sounding and request.voiceprints:
            await self._scheduler.run(Priority.MANAGEMENT, partial(self._widen, request, sounding))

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

    def _track(self, request: m.Tracking) -> list[m.Boundary]:
        if dialogs := self._dialogs:
            match request:
                case m.TrackTurn(turn, start, end, text, voice):
                    return dialogs.hear(turn, start, end, text, voice)
                case m.TrackReply(start, end):
                    dialogs.speak(start, end)
                case m.TrackSilence(until):
                    return dialogs.close() if until is None else dialogs.wait(until)
        return []

    def _remember(self, request: m.Remember) -> tuple[m.Stored, str]:
        store, turn = self._store, request.turn
        thread = self._thread.anew() if self._begun else self._thread
        (entry,) = store.indexer.entries([turn.text])
        with store.database.write() as db:
            person = learn(db, turn, request.voiceprints, request.face, self._taggers)
            owner = replace(person, id=people.successor(db, person.id))
            turn = replace(turn, speaker=replace(turn.speaker, person=owner))
            if request.patience is not None:
                people.set_patience(db, owner, request.patience)
            store.indexer.admit(db)
            theirs = schema.turns.c.speaker_id == (request.was.id if request.was else None)
            if request.was and (earlier := turns.load(db, theirs)):
                corrections.reassign(db, earlier, owner.id, store.language)
            (episode,) = turns.add_turns(db, [new_turn(store, turn, thread, entry)])
        self._begun = False
        if request.order is None:
            return m.Stored(turn.id, person), episode
        company = Company(turn.speaker)
        asking = Asking.by(store, company, turn.at, asked=True)
        outcome = orders.carry_out(request.order, self._load([turn.id])[0], company, asking)
        erased = outcome.erased
        gone = bool(erased and erased.person)
        return m.Stored(turn.id, person, outcome.saying, erased is not None, gone), episode

    def _observe(self, request: m.Remember, sounding: Sounding) -> Observation:
        assert self._hearing is not None
        turn, database = request.turn, self._store.database
        with database.read() as db:
            earlier = turns.manners(db, turn.speaker.person.id)
        observation = observe(self._hearing, sounding, earlier)
        with database.write() as db:
            turns.observe(db, turn.id, observation)
            jobs.add(db, Kind.DIGEST, (stored.episode for stored in turns.by_id(db, [turn.id])))
        return observation

    def _widen(self, request: m.Remember, sounding: Sounding) -> None:
        """A voice's first seconds are also heard as they would be in other rooms."""
        assert self._hearing is not None
        assert self._hearing.voiceprints is not None
        turn, model = request.turn, self._hearing.voiceprints
        known = {p.id: one for p, one in self._store.templates(Voiceprint, model.name).items()}
        if (template := known.get(turn.speaker.person.id)) and template.seconds < ENROLMENT:
            voice = for_any_room(model, request.voiceprints[0], sounding.own.audio)
            with self._store.database.write() as db:
                prints.revise(db, turn.speaker.person, model.name, voice, turn.at)

    def _note(self, request: m.RememberReply | m.ReleaseReminder | m.NoteFace) -> None:
        with self._store.database.write() as db:
            match request:
                case m.RememberReply(reply):
                    turns.add_replies(db, [reply])
                case m.ReleaseReminder(reminder, delivered):
                    reminders.release(db, reminder, delivered=delivered)
                case m.NoteFace(person):
                    prints.note_use(db, person, Faceprint, self._taggers.face)

    def _load(self, ids: list[str]) -> list[StoredTurn]:
        with self._store.database.read() as db:
            return turns.by_id(db, ids)
