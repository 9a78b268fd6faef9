"""Turn-taking, as a pure state machine: `(event, now) -> actions`.

Each turn and its reply is one *exchange*, which goes through these phases:

    SPEAKING  the person talks; their words so far are previewed
    HEARING   they have paused, and all of it is being recognised
    DRAFTING  a reply is being made, on the chance that they have finished
    STORING   they have: the pause was long enough, and the reply can start
    QUEUED    the turn is on disk, and the reply waits for nobody to be talking
    PLAYING   the reply has the floor
    LOWERED   someone makes a sound over it, and it goes on softly
    HELD      they keep talking, and it waits to learn why

Speech that resumes before STORING joins the same turn and starts a new take. Where another voice
proves to have taken over, the turn is split. What `Attention` finds not to be meant for the agent
is dismissed, and the reply carries on. Anything else interrupts it. Every phase has a deadline, so
no lost message can leave an exchange waiting.

The floor knows nothing of identity or memory. It asks for those with the four signals below.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

from byname.configs.language import load_language, words
from byname.configs.settings import Rules
from byname.models.activity import FRAME, OFFSET, ONSET
from byname.models.arrays import RATE
from byname.models.catalogue import VoiceThresholds
from byname.processes.interaction.attention import ECHO_TAIL, Attention, Meant
from byname.processes.interaction.endings import silence_needed
from byname.processes.interaction.exchange import (
    DEADLINES,
    OPEN,
    SOUNDING,
    Exchange,
    Phase,
)
from byname.processes.interaction.playback import Playback
from byname.processes.interaction.utterance import Utterance
from byname.processes.messages import (
    Action,
    Composed,
    Drop,
    Heard,
    Hold,
    Lower,
    Notice,
    Play,
    Played,
    Saying,
    Sound,
    Voiced,
)

SHORTEST = 0.06  # seconds of speech; less is a click
STARTLED = 0.25  # seconds that a sudden sound lowers a reply; the detector is slow to hear an "s"
HOLD_AFTER = 0.3  # seconds of speech over a reply, which most coughs do not reach
GOES_ON = 0.4  # seconds within which a sound that meant nothing may prove to be a first word
ASIDE_LONGEST, ASIDE_KEPT = 6, 4  # seconds of overheard talk that are searched for the wake name
MOST_EXCHANGES = 12


@dataclass(frozen=True)
class Understand:
    """There are words: prepare for them, and compose a reply if the exchange is DRAFTING."""

    exchange: Exchange


@dataclass(frozen=True)
class Store:
    """The turn has ended: store it, then call `release`."""

    exchange: Exchange


@dataclass(frozen=True)
class Sounded:
    """The reply has begun."""

    exchange: Exchange


@dataclass(frozen=True)
class Finished:
    """The exchange is over, in whatever phase it was."""

    exchange: Exchange


Steps = Iterator[Action | Understand | Store | Sounded | Finished]


class Floor:
    def __init__(self, session: str, rules: Rules, thresholds: VoiceThresholds | None) -> None:
        self._session = session
        self._attention = Attention(rules, thresholds)
        self._wakes = rules.wake_name is not None
        self._rules = rules
        self._language = load_language(rules.language)
        self._takes = itertools.count(1)
        self._exchanges: list[Exchange] = []
        self._consumed: dict[str, int] = {}  # the end of each source's last turn
        self._startled = -math.inf
        self._dismissed: Exchange | None = None
        self._last_reply = Playback(silent_since=-math.inf)

    @property
    def deadline(self) -> float | None:
        """When `advance` next has something to do."""
        drafted = (e.quiet_enough for e in self._exchanges if e.awaits_quiet)
        held = (self._dismissed.spoke + GOES_ON for _ in self._in(Phase.HELD) if self._dismissed)
        return min((*(e.deadline for e in self._exchanges), *drafted, *held), default=None)

    def new_take(self) -> int:
        return next(self._takes)

    def find(self, take: int) -> Exchange | None:
        return next((e for e in self._exchanges if e.take == take), None)

    def is_speaking(self, source: str) -> bool:
        return any(exchange.source == source for exchange in self._in(Phase.SPEAKING))

    def sound(self, sound: Sound, now: float) -> Steps:
        exchange = self._open_at(sound.source)
        if sound.sudden and not self._attention.is_crowded(now):
            self._startled = now
        speaking = exchange is not None and exchange.phase is Phase.SPEAKING
        if sound.speech < (OFFSET if speaking else ONSET):
            if exchange and speaking:
                yield from self._pause(exchange, sound.end, now)
            return
        if exchange is None:
            if len(self._exchanges) >= MOST_EXCHANGES:
                return
            exchange = self._begin_speech(sound, now)
        elif not speaking:
            yield from self._resume(exchange, sound.end)
        yield from self._extend(exchange, sound.end, now)

    def typed(self, source: str, text: str, now: float) -> Steps:
        if len(self._exchanges) >= MOST_EXCHANGES:
            yield Notice("Too many messages are waiting, so the last one was not taken.")
            return
        exchange = self._begin(source, now, now)
        exchange.text, exchange.sealed = text, True
        exchange.enter(Phase.DRAFTING, now)
        yield from self._interrupt(now)
        yield Understand(exchange)

    def announce(self, source: str, now: float) -> Exchange:
        """An exchange with no turn, for the agent to speak first."""
        exchange = self._begin(source, now, now)
        exchange.enter(Phase.QUEUED, now)
        self._attention.engage(None, anew=True)
        return exchange

    def left(self, source: str, now: float) -> Steps:
        if exchange := self._open_at(source):
            yield from self._seal(exchange, now)
        self._consumed.pop(source, None)
        self._dismissed = None

    def heard(self, heard: Heard, now: float) -> Steps:
        exchange = self.find(heard.take)
        if exchange is None or exchange.utterance is None or not exchange.listening:
            return
        exchange.listening = False
        if heard.handover is not None:
            yield from self._split(exchange, heard.handover, now)
            return
        paused = exchange.phase is Phase.HEARING
        text = f"{exchange.utterance.settled} {heard.text}".strip()
        if not words(text) and Phase.DRAFTING in exchange.entered:
            text = exchange.text  # noise that joined a turn must not wipe out its words
        meant, text = self._attention.judge(exchange, text, heard, now)
        if meant is not Meant.AS_NOTHING:
            exchange.aside = meant is Meant.FOR_OTHERS
        if meant is not Meant.FOR_AGENT:
            if exchange.aside:
                exchange.text = ""
            if paused:
                self._dismissed = None if exchange.aside or exchange.sealed else exchange
                yield from self._finish(exchange, now)
            return
        exchange.heard, exchange.text = heard, text
        if paused:
            exchange.wait = silence_needed(text, heard.finished or 0, self._rules, self._language)
            exchange.enter(Phase.DRAFTING, now)
        yield from self._interrupt(now)
        yield Understand(exchange)

    def composed(self, event: Voiced | Composed, now: float) -> None:
        if exchange := self.find(event.take):
            exchange.reply.add(event, now)

    def release(self, exchange: Exchange, now: float) -> None:
        exchange.enter(Phase.QUEUED, now)

    def retake(self, exchange: Exchange) -> Steps:
        """Discard the reply so far."""
        yield Drop(exchange.take)
        exchange.take, exchange.reply, exchange.listening = self.new_take(), Playback(), False
        exchange.ordered = False

    def played(self, played: Played, now: float) -> Steps:
        if exchange := self.find(played.take):
            before = exchange.reply.begun()
            exchange.reply.seconds = played.seconds
            exchange.deadline = now + DEADLINES[exchange.phase]
            if exchange.sounded is None:
                exchange.sounded = now
                yield Sounded(exchange)
            if exchange.reply.begun() != before:
                yield Saying(exchange.id, exchange.reply.begun())

    def close(self, now: float) -> Steps:
        """Keep the words that were recognised, and end every reply."""
        for exchange in list(self._exchanges):
            if exchange.phase in OPEN and exchange.text:
                yield from self._store(exchange, now)
            yield from self._finish(exchange, now)

    def advance(self, now: float) -> Steps:
        """Make the moves that follow from the state and the time. Called after every event."""
        if self._dismissed and now >= self._dismissed.spoke + GOES_ON:
            self._dismissed = None
        for exchange in list(self._exchanges):
            if exchange.deferred and exchange.has_ended(now):
                yield Understand(exchange)
            elif exchange.storable and exchange.has_ended(now):
                yield from self._store(exchange, now)
            elif now >= exchange.deadline:
                yield from self._expire(exchange, now)
        while True:
            yield from self._give_floor(now)
            over = [e for e in self._in(*SOUNDING) if e.reply.over]
            if not over:
                return
            yield from self._finish(over[0], now)

    def _in(self, *phases: Phase) -> list[Exchange]:
        return [exchange for exchange in self._exchanges if exchange.phase in phases]

    def _open_at(self, source: str) -> Exchange | None:
        return next((e for e in self._in(*OPEN) if e.source == source and not e.sealed), None)

    def _begin(self, source: str, began: float, now: float) -> Exchange:
        take = self.new_take()
        self._exchanges.append(Exchange(f"{self._session}-{take}", source, take, began, now))
        return self._exchanges[-1]

    def _begin_speech(self, sound: Sound, now: float) -> Exchange:
        exchange = self._begin(sound.source, max(now - FRAME / RATE, 0), now)
        earliest = self._consumed.get(sound.source, 0)
        exchange.utterance = Utterance.opening(sound.source, sound.end, earliest)
        exchange.aside = self._attention.is_crowded(now) and (
            self._wakes or bool(self._in(*SOUNDING))
        )
        if sounding := self._in(*SOUNDING):
            exchange.over = sounding[0].reply
        elif now < self._last_reply.silent_since + ECHO_TAIL:
            exchange.over = self._last_reply
        first, self._dismissed = self._dismissed, None
        if first and first.source == sound.source and now - first.spoke < GOES_ON:
            exchange.began, exchange.utterance = first.began, first.utterance
            exchange.over = first.over or exchange.over
        return exchange

    def _resume(self, exchange: Exchange, frame_end: int) -> Steps:
        if exchange.phase is Phase.DRAFTING and exchange.utterance:
            exchange.utterance.resume(exchange.text, frame_end)
        yield from self.retake(exchange)

    def _split(self, first: Exchange, at: int, now: float) -> Steps:
        """Someone else took over, so the turn ended there and theirs is a new one."""
        assert first.utterance is not None
        until, rest = first.utterance.listened_to, first.utterance.split(at)
        second = self._begin(first.source, first.spoke - rest.seconds, first.spoke)
        second.utterance, second.sealed, second.over = rest, first.sealed, first.over
        second.aside = self._wakes and self._attention.is_crowded(now)
        second.enter(Phase.SPEAKING, now)
        self._exchanges.insert(self._exchanges.index(first) + 1, self._exchanges.pop())
        first.spoke -= (rest.end - first.utterance.end) / RATE
        first.text, first.sealed, first.followed, first.called = "", True, True, False
        paused = first.phase is Phase.HEARING
        yield from self._pause(first, rest.start, now)
        if paused:
            yield from self._pause(second, until, now)

    def _extend(self, exchange: Exchange, frame_end: int, now: float) -> Steps:
        utterance = exchange.utterance
        assert utterance is not None
        utterance.frames.append(frame_end)
        exchange.spoke = now
        exchange.enter(Phase.SPEAKING, now)
        if exchange.aside and utterance.seconds > ASIDE_LONGEST and not exchange.listening:
            utterance.keep_last(ASIDE_KEPT)
            exchange.began = now - utterance.seconds
        if utterance.seconds >= self._rules.timing.longest_turn:
            yield from self._seal(exchange, now)
        elif utterance.wants_preview and not exchange.listening:
            exchange.listening = True
            yield utterance.listen(exchange.take, frame_end, paused=False, over=bool(exchange.over))

    def _pause(self, exchange: Exchange, until: int, now: float) -> Steps:
        assert exchange.utterance is not None
        if exchange.utterance.voiced < SHORTEST:
            yield from self._finish(exchange, now)
            return
        yield from self.retake(exchange)
        exchange.listening = True
        exchange.enter(Phase.HEARING, now)
        yield exchange.utterance.listen(exchange.take, until, paused=True, over=bool(exchange.over))

    def _seal(self, exchange: Exchange, now: float) -> Steps:
        assert exchange.utterance is not None
        exchange.sealed = True
        self._consumed[exchange.source] = exchange.utterance.end
        if exchange.phase is Phase.SPEAKING:
            yield from self._pause(exchange, exchange.utterance.end, now)

    def _interrupt(self, now: float) -> Steps:
        for exchange in self._in(*SOUNDING):
            yield from self._finish(exchange, now)

    def _store(self, exchange: Exchange, now: float) -> Steps:
        if exchange.utterance and not exchange.sealed:
            self._consumed[exchange.source] = exchange.utterance.end
        if exchange.heard or not self._wakes:
            voice = exchange.heard.voice if exchange.heard else None
            self._attention.engage(voice, anew=exchange.called or not self._wakes)
        exchange.enter(Phase.STORING, now)
        yield Store(exchange)

    def _expire(self, exchange: Exchange, now: float) -> Steps:
        if exchange.phase is Phase.SPEAKING and exchange.utterance:  # the frames have stopped
            yield from self._pause(exchange, exchange.utterance.end, now)
            return
        yield Notice(f"A reply was given up, having been stuck {exchange.phase.name.lower()}.")
        if exchange.phase in OPEN and exchange.text:
            yield from self._store(exchange, now)
        yield from self._finish(exchange, now)

    def _give_floor(self, now: float) -> Steps:
        if not (waiting := self._in(*SOUNDING) or self._in(Phase.QUEUED)):
            return
        talking = [e for e in self._in(Phase.SPEAKING, Phase.HEARING) if not e.aside]
        disturbed = talking or now - self._startled < STARTLED
        insistent = any(e.spoke - e.began >= HOLD_AFTER for e in talking)
        match (first := waiting[0]).phase:
            case Phase.PLAYING | Phase.LOWERED if insistent:
                first.enter(Phase.HELD, now)
                first.reply.silent_since = now
                yield Hold(first.take)
            case Phase.PLAYING if disturbed:
                first.enter(Phase.LOWERED, now)
                yield Lower(first.take)
            case Phase.LOWERED if not disturbed:
                yield self._play(first, now)
            case Phase.HELD if not (talking or self._dismissed):
                yield self._play(first, now)
            case Phase.QUEUED if not talking:
                yield self._play(first, now)

    def _play(self, exchange: Exchange, now: float) -> Play:
        exchange.enter(Phase.PLAYING, now)
        exchange.reply.silent_since = math.inf
        return Play(exchange.take)

    def _finish(self, exchange: Exchange, now: float) -> Steps:
        self._exchanges.remove(exchange)
        if exchange.phase in SOUNDING:
            exchange.reply.silent_since = min(exchange.reply.silent_since, now)
            self._last_reply = exchange.reply
        if exchange.phase not in OPEN:
            self._attention.rest(now)
        yield Drop(exchange.take)
        yield Finished(exchange)
