"""Every decision of a session, as a pure function of its events: `(event, now) -> actions`.

Nothing here reads a clock, a model or the store, which is why a recorded log replays exactly.
`Floor` decides when, `Presence` decides who, and this joins them to the memory and the prompt.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import pairwise

from byname.configs.language import load_language
from byname.memchunks.access import Company, may_see
from byname.memchunks.people import is_unnamed
from byname.memchunks.records import Audience, Observation, Person, Reply, Speaker, Turn, narrowest
from byname.models.dialog import Message
from byname.models.trigger import GLIMPSE
from byname.processes import messages as m
from byname.processes.interaction.cues import refers_back
from byname.processes.interaction.exchange import Exchange, Phase
from byname.processes.interaction.floor import Finished, Floor, Sounded, Steps, Store, Understand
from byname.processes.interaction.greetings import Greetings
from byname.processes.interaction.history import Entry, History
from byname.processes.interaction.patience import Patience
from byname.processes.interaction.prompt import build_prompt
from byname.processes.retrieval.naming import Naming
from byname.processes.retrieval.presence import Presence
from byname.processes.retrieval.view import NOBODY

Actions = Iterator[m.Action]

SHARED_CACHE = "anyone"  # for those whose prompt holds little, and who may not speak again
LAG = 0.05  # seconds by which a look may follow the last frame of speech


@dataclass
class _Draft:
    """What is known of an exchange, besides its place on the floor."""

    exchange: Exchange
    naming: Naming
    company: Company
    chunks: m.Recalled | None = None
    recalled: float = 0
    sources: Audience = Audience.PRIVATE
    saved: bool = False
    unobserved: m.TurnEnded | None = None  # which waits for its tone and sounds
    searched: bool = False  # by the dialog model, which may once


class Conversation:
    def __init__(self, setup: m.Setup) -> None:
        self._started = setup.started
        self._rules = rules = setup.rules
        self._language = load_language(rules.language)
        self._sayings = self._language.sayings
        self._floor = Floor(setup.id, rules, setup.thresholds)
        self._patience = Patience(rules.timing)
        self._presence = Presence(setup)
        self._greetings = Greetings()
        self._history = History(rules.budgets.history, rules.timing.dialog_gap)
        self._drafts: dict[str, _Draft] = {}
        self._unclassified: dict[str, m.TurnEnded] = {}
        self._between_turns: tuple[int, str, Company] | None = None  # the recall that is under way
        self._announcing: dict[str, str | None] = {}  # the exchanges with no turn: their reminders
        self._retractions: int | None = None
        self._in_dialog = False

    @property
    def deadline(self) -> float | None:
        """When a `Tick` is next due. None if nobody is talking or waiting."""
        return self._floor.deadline

    def awaits(self, take: int) -> bool:
        """Whether anything made for this take is still wanted."""
        return self._floor.find(take) is not None

    def handle(self, event: m.Event, now: float) -> list[m.Action]:
        return [
            *self._follow(self._react(event, now), now),
            *self._follow(self._floor.advance(now), now),
        ]

    def _react(self, event: m.Event, now: float) -> Steps:
        match event:
            case m.Joined(source):
                self._presence.join(source)
            case m.Vouched(source, person):
                self._presence.vouch(source, person)
                if person:
                    naming = self._presence.identify(source, "", "", None, now)
                    yield self._look_ahead(naming.speaker, source, now)
                    yield from self._check_reminders(now)
            case m.Left(source):
                yield from self._floor.left(source, now)
                self._presence.leave(source)
            case m.Sound():
                yield from self._floor.sound(event, now)
            case m.Typed(source, text):
                yield from self._floor.typed(source, text, now)
            case m.Heard():
                yield from self._floor.heard(event, now)
            case m.Seen():
                yield from self._seen(event, now)
            case m.Observed(turn, observation):
                if draft := self._drafts.get(turn):
                    yield from _observed(draft, observation)
            case m.Recalled():
                yield from self._recalled(event, now)
            case m.Queried():
                yield from self._queried(event, now)
            case m.Boundary(starts):
                self._in_dialog = starts
                yield event
            case m.Lull():
                if self._in_dialog:
                    yield m.TrackSilence(now)
                yield from self._check_reminders(now)
            case m.Due():
                yield self._announce(event, now)
            case m.Voiced() | m.Composed():
                self._floor.composed(event, now)
            case m.Stored():
                yield from self._stored(event, now)
            case m.Classified():
                yield from self._classified(event, now)
            case m.Played():
                yield from self._floor.played(event, now)
            case m.Dated(at):
                self._started = at - timedelta(seconds=now)
            case m.Failed(reason):
                yield m.Notice(reason)
            case m.Closing():
                yield from self._floor.close(now)
                if self._in_dialog:
                    yield m.TrackSilence(None)

    def _follow(self, steps: Steps, now: float) -> Actions:
        for step in steps:
            match step:
                case Understand(exchange):
                    yield from self._understand(exchange, now)
                case Store(exchange):
                    yield from self._store(self._drafts[exchange.id], now)
                case Sounded(exchange):
                    if draft := self._drafts.get(exchange.id):
                        yield _latency(draft, now)
                case Finished(exchange):
                    if self._in_dialog and exchange.sounded is not None:
                        yield m.TrackReply(exchange.sounded, now)
                    if draft := self._drafts.pop(exchange.id, None):
                        yield from self._finished(draft, now)
                    elif exchange.id in self._announcing:
                        yield _ended(exchange, now)
                        if reminder := self._announcing.pop(exchange.id):
                            yield m.ReleaseReminder(reminder, exchange.reply.mostly_heard)
                    if exchange.reply.over:
                        yield from self._check_reminders(now)
                case _:
                    yield step

    def _understand(self, exchange: Exchange, now: float) -> Actions:
        source, text = exchange.source, exchange.text
        view = self._presence.views.get(source) if exchange.heard else None
        alone = view.alone(exchange.began, exchange.spoke + LAG) if view else NOBODY
        naming = self._presence.identify(source, exchange.id, text, exchange.heard, now, alone)
        company = self._presence.company(naming, source, now)
        if exchange.followed:  # by a voice that has yet to be named
            company = replace(company, others=(*company.others, Person(f"after {exchange.id}")))
        self._drafts[exchange.id] = _Draft(exchange, naming, company)
        yield m.Caption(exchange.id, source, naming.speaker.person.name, text)
        early = exchange.phase is Phase.SPEAKING and not exchange.tracked
        if early and exchange.spoke - exchange.began >= GLIMPSE:
            yield from _tracked(exchange)
        # Work ahead only when sure whose prompt it is. More speech would soon tell.
        exchange.deferred = naming.faint and not exchange.has_ended(now)
        if not exchange.deferred:
            yield m.Recall(exchange.take, text, company, self._wall_time(now))

    def _recalled(self, chunks: m.Recalled, now: float) -> Actions:
        if chunks.retractions is not None:
            if self._retractions not in (None, chunks.retractions):
                self._history.clear()
            self._retractions = chunks.retractions
        if self._between_turns and self._between_turns[0] == chunks.take:
            _, source, company = self._between_turns
            if chunks.gone:
                self._presence.forget(company.speaker.person)
                return
            yield m.ChunkChanged(source, 1, chunks.level1.text)
            yield m.Prefill(self._prompt(chunks, company, "", now)[0], _cache(company.speaker))
            return
        exchange = self._floor.find(chunks.take)
        if exchange is None or (draft := self._drafts.get(exchange.id)) is None:
            return
        company, cache = draft.company, _cache(draft.company.speaker)
        if chunks.gone:
            self._history.clear()
            self._presence.forget(company.speaker.person)
            if exchange.heard:
                exchange.heard = replace(exchange.heard, matches=())
            yield from self._understand(exchange, now)
        elif exchange.phase is Phase.SPEAKING:
            if not (chunks.order or chunks.saying):
                settled = exchange.text.rpartition(" ")[0]  # the last word is often cut in half
                yield m.Prefill(self._prompt(chunks, company, settled, now)[0], cache)
        elif exchange.phase is Phase.DRAFTING:
            if draft.searched and draft.chunks:  # the query may quote what was found first
                chunks = replace(chunks, level2=chunks.level2.leaning_on(draft.chunks.level2))
            prompt, draft.sources = self._prompt(chunks, company, exchange.text, now)
            draft.chunks, draft.recalled = chunks, now
            exchange.ordered, exchange.patience = chunks.order is not None, chunks.patience
            opening = f"{self._opening(draft)} {chunks.saying}".strip()
            if not exchange.ordered:
                may_search = not (opening or draft.searched)
                follows = bool(self._history.for_prompt(company, now)) and not chunks.level2.sources
                back = may_search and follows and refers_back(exchange.text, self._language)
                prompt = () if chunks.saying else prompt
                yield m.Compose(exchange.take, prompt, cache, opening, may_search, back)

    def _opening(self, draft: _Draft) -> str:
        naming, sayings = draft.naming, self._sayings
        if not naming.enrols:
            return ""
        kept = sayings.voice_and_face if naming.face else sayings.voice
        form = sayings.enrolled_unnamed if is_unnamed(naming.speaker.person) else sayings.enrolled
        return form.format(kept=kept, name=naming.speaker.person.name)

    def _seen(self, seen: m.Seen, now: float) -> Actions:
        source = seen.source
        if (view := self._presence.view(source)) is None:
            return
        view.see(seen.faces, now, speech=self._floor.is_speaking(source))
        known = view.recognised(now)
        yield m.InView(source, tuple((view.name(one.track), one.box) for one in seen.faces))
        yield from map(m.NoteFace, self._greetings.seen(known, now))
        if self._floor.deadline is None and (come := self._greetings.take(known)):
            exchange = self._floor.announce(source, now)
            self._announcing[exchange.id] = None
            named = ", ".join(str(person.name) for person in come if not is_unnamed(person))
            text = self._sayings.greeting.format(names=named) if named else self._sayings.hello
            yield m.Compose(exchange.take, (), SHARED_CACHE, text)

    def _queried(self, queried: m.Queried, now: float) -> Actions:
        if (exchange := self._floor.find(queried.take)) and (
            draft := self._drafts.get(exchange.id)
        ):
            draft.searched, at = True, self._wall_time(now)
            yield m.Recall(exchange.take, exchange.text, draft.company, at, queried.query)

    def _check_reminders(self, now: float) -> Actions:
        if self._floor.deadline is None:
            for source, speaker in self._presence.within_earshot(now):
                company = self._presence.company(Naming(speaker), source, now)
                yield m.CheckReminders(source, company, self._wall_time(now))

    def _announce(self, due: m.Due, now: float) -> m.Action:
        """Unless someone has begun to talk, or has come in, since it was looked for."""
        speaker = due.company.speaker
        there = (due.source, speaker) in self._presence.within_earshot(now)
        company = self._presence.company(Naming(speaker), due.source, now)
        if self._floor.deadline is not None or not there or company != due.company:
            return m.ReleaseReminder(due.reminder, delivered=False)
        exchange = self._floor.announce(due.source, now)
        self._announcing[exchange.id] = due.reminder
        return m.Compose(exchange.take, (), SHARED_CACHE, due.text)

    def _prompt(
        self, chunks: m.Recalled, company: Company, text: str, now: float
    ) -> tuple[tuple[Message, ...], Audience]:
        """The prompt, and the narrowest audience of what it holds besides the turn."""
        entries = self._history.for_prompt(company, now)
        history = [message for entry in entries for message in entry.messages()]
        prompt = build_prompt(self._rules, chunks, history, company.speaker.person.name, text)
        audiences = (chunks.level1.audience, chunks.level2.audience, *(e.widest for e in entries))
        return prompt, narrowest(*audiences)

    def _store(self, draft: _Draft, now: float) -> Actions:
        exchange, speaker = draft.exchange, draft.naming.speaker
        self._presence.note(exchange.source, draft.naming, now)
        self._greetings.spoke(speaker.person, now)
        beside = self._presence.listeners(now).get(exchange.source, ())
        witnesses = frozenset(person.id for person in beside)
        self._history.add(
            Entry(exchange.id, speaker.person.id, exchange.text, now, witnesses, draft.sources)
        )
        turn = Turn(exchange.id, speaker, exchange.text, self._wall_time(exchange.began))
        order, said = draft.chunks.order if draft.chunks else None, exchange.utterance
        spoken = (said.source, said.onset, said.end) if said else None
        yield from _tracked(exchange)
        naming = draft.naming
        patience = self._patience.after(exchange, speaker.person) if said and draft.chunks else None
        yield m.Remember(turn, naming.learn, order, naming.face, spoken, naming.was, patience)
        if draft.chunks:
            yield m.ChunkChanged(exchange.source, 1, draft.chunks.level1.text)
            yield m.ChunkChanged(exchange.source, 2, draft.chunks.level2.text)

    def _stored(self, stored: m.Stored, now: float) -> Steps:
        if stored.erased:
            self._history.clear()
        if stored.gone and stored.person:
            self._presence.forget(stored.person)
        if (draft := self._drafts.get(stored.turn)) is None:
            return
        exchange = draft.exchange
        if stored.person is None:
            yield from self._floor.retake(exchange)
            yield m.Compose(exchange.take, (), SHARED_CACHE, self._sayings.not_saved)
        else:
            saying = f"{self._opening(draft)} {stored.saying}".strip()
            draft.unobserved = self._acknowledge(draft, stored.person)
            if exchange.utterance is None:
                yield from _observed(draft, None)
            if stored.erased:  # and as a rule the turn with it
                draft.saved = False
                del self._unclassified[exchange.id]
            if stored.saying:
                yield m.Compose(exchange.take, (), SHARED_CACHE, saying)
        self._floor.release(exchange, now)

    def _acknowledge(self, draft: _Draft, person: Person) -> m.TurnEnded:
        if person != draft.naming.speaker.person:
            self._presence.stored(person)
        exchange, speaker = draft.exchange, replace(draft.naming.speaker, person=person)
        draft.saved, draft.naming = True, replace(draft.naming, speaker=speaker)
        ended = m.TurnEnded(
            exchange.id,
            exchange.source,
            speaker,
            draft.naming.matches,
            exchange.text,
            exchange.began,
            exchange.spoke,
        )
        self._unclassified[exchange.id] = ended
        return ended

    def _classified(self, classified: m.Classified, now: float) -> Actions:
        self._history.classify(classified.turn, classified.audience)
        if turn := self._unclassified.pop(classified.turn, None):
            owner = turn.speaker.person
            for source, there in self._presence.listeners(now).items():
                if source != turn.source:
                    shown = all(may_see(one, owner, classified.audience) for one in there)
                    yield m.Overheard(turn.turn, source, owner.name, turn.text if shown else None)
            if not self._drafts:  # its reply is over already
                yield self._look_ahead(turn.speaker, turn.source, now)

    def _finished(self, draft: _Draft, now: float) -> Actions:
        exchange = draft.exchange
        if Phase.STORING not in exchange.entered:
            yield m.Caption(exchange.id, exchange.source, None, "")
            return
        yield from _observed(draft, None)
        played, interrupted = exchange.reply.heard(), not exchange.reply.over
        self._history.answer(exchange.id, played, interrupted=interrupted)
        yield _ended(exchange, now)
        if draft.saved and played:
            entry = self._history.find(exchange.id)
            audience = entry.widest if entry else Audience.PRIVATE
            sources = draft.chunks.level2.sources if draft.chunks else ()
            yield m.RememberReply(Reply(exchange.id, played, interrupted, audience, sources))
        if draft.saved and not interrupted and exchange.id not in self._unclassified:
            yield self._look_ahead(draft.naming.speaker, exchange.source, now)

    def _look_ahead(self, speaker: Speaker, source: str, now: float) -> m.Recall:
        """Refresh Level 1 and prefill it with the history, while nobody is waiting."""
        company = self._presence.company(Naming(speaker), source, now)
        take = self._floor.new_take()
        self._between_turns = (take, source, company)
        return m.Recall(take, "", company, self._wall_time(now))

    def _wall_time(self, now: float) -> datetime:
        return self._started + timedelta(seconds=now)


def _cache(speaker: Speaker) -> str:
    return speaker.person.id if speaker.sure and speaker.person.name else SHARED_CACHE


def _tracked(exchange: Exchange) -> Actions:
    if heard := exchange.heard:
        exchange.tracked = True
        yield m.TrackTurn(exchange.id, exchange.began, exchange.spoke, exchange.text, heard.voice)


def _observed(draft: _Draft, observation: Observation | None) -> Actions:
    ended, draft.unobserved = draft.unobserved, None
    if ended:
        yield replace(ended, observation=observation)


def _ended(exchange: Exchange, now: float) -> m.ReplyEnded:
    start = now if exchange.sounded is None else exchange.sounded
    return m.ReplyEnded(exchange.id, exchange.reply.heard(), start, now, not exchange.reply.over)


def _latency(draft: _Draft, now: float) -> m.Latency:
    exchange = draft.exchange
    voiced = exchange.reply.ready_at
    marks = {
        "": exchange.spoke,
        "pause": exchange.entered.get(Phase.HEARING, exchange.spoke),
        "recognition": exchange.entered[Phase.DRAFTING],
        "memory": draft.recalled,
        # Replayed faster than life, the models take none of the session's time.
        "model": max(voiced - exchange.reply.fragments[0].synthesis, draft.recalled),
        "speech": voiced,
        "release": now,
    }
    stages = {
        stage: round(1000 * (end - start)) for (_, start), (stage, end) in pairwise(marks.items())
    }
    return m.Latency(exchange.id, stages)
