"""Which words are meant for the agent. Pure, like the floor that asks it.

Three things are not: its own echo, a listener's noises, and talk that it merely overhears. With a
wake name, all talk is overheard until someone says that name. They may then go on without it, for
as long as the follow-up window is open.
"""

import math
from enum import Enum, auto

from byname.configs.language import load_language, words
from byname.configs.settings import Rules
from byname.memchunks.records import Voiceprint
from byname.models.catalogue import VoiceThresholds
from byname.processes.interaction import cues
from byname.processes.interaction.exchange import Exchange, Phase
from byname.processes.interaction.playback import Playback
from byname.processes.messages import Heard
from byname.processes.retrieval.voices import SHORT, SHORTEST_TO_NAME, likeness

ECHO_TAIL = 0.4  # seconds for which a room and a network still carry a voice that has stopped
BRIEF = 0.55  # seconds of speech; less is a backchannel, however it was spelt, unless it objects
CROWDED = 3  # seconds after overheard talk, in which any new speech is presumed to be more of it
UNLIKE = 0.2  # a likeness that the same voice does not fall to, even over an echo
FOLLOWS = 0.5  # the likeness to whoever called the agent that a follow-up needs


class Meant(Enum):
    FOR_AGENT = auto()
    FOR_OTHERS = auto()
    AS_NOTHING = auto()


class Attention:
    def __init__(self, rules: Rules, thresholds: VoiceThresholds | None) -> None:
        self._rules, self._thresholds = rules, thresholds
        self._language = load_language(rules.language)
        self._caller: Voiceprint | None = None  # whom the agent is answering
        self._bystander: Voiceprint | None = None
        self._open_until = self._overheard_at = -math.inf

    def is_crowded(self, now: float) -> bool:
        return now - self._overheard_at < CROWDED

    def engage(self, voice: Voiceprint | None, *, anew: bool) -> None:
        """A follow-up's voice is not taken for the caller's, or one mistake would breed more."""
        if anew:
            self._caller = voice if voice and voice.seconds >= SHORTEST_TO_NAME else None
        self._open_until = math.inf

    def rest(self, now: float) -> None:
        self._open_until = min(self._open_until, now + self._rules.timing.follow_up)

    def judge(self, exchange: Exchange, text: str, heard: Heard, now: float) -> tuple[Meant, str]:
        """Also gives the turn's words, which begin with the sentence that has the wake name."""
        reply, wake_name = exchange.over, self._rules.wake_name
        if not words(text) or (reply and self._is_nothing(exchange, reply, text, heard)):
            if reply and exchange.phase is Phase.HEARING:
                reply.echoes |= heard.own or not words(text)
            return Meant.AS_NOTHING, text
        if wake_name:
            follows = self._follows(exchange, heard.voice, now)
            if called := cues.from_call(text, wake_name, self._language):
                exchange.called = True
                return Meant.FOR_AGENT, text if follows else called
            meant = follows or exchange.called
        elif reply is None or reply.over or cues.addresses(text, self._rules.name, self._language):
            meant = True
        elif exchange.phase is Phase.SPEAKING and exchange.spoke - exchange.began < SHORT:
            return Meant.AS_NOTHING, text  # the reply is held, so there is time to learn the voice
        else:
            meant = not self._is_bystander(heard)
        if meant:
            return Meant.FOR_AGENT, text
        self._overheard_at = now
        if heard.voice and heard.voice.seconds >= SHORTEST_TO_NAME:
            self._bystander = heard.voice
        return Meant.FOR_OTHERS, text

    def _is_nothing(self, exchange: Exchange, reply: Playback, text: str, heard: Heard) -> bool:
        language, own = self._language, reply.begun()
        if cues.objects(text, own, self._rules.wake_name or self._rules.name, language):
            return False
        # The end of a question invites a "yeah", or one of its own words, as the answer.
        asked = reply.complete and own.endswith("?")
        if asked and reply.over and len(words(text)) == 1 and not heard.own:
            return False
        if cues.is_backchannel(text, language) and not (asked or reply.over):
            return True
        assert exchange.utterance is not None
        if exchange.utterance.voiced < BRIEF and exchange.began < reply.silent_since and not asked:
            return True
        # A person talks on once the reply is held, and an echo dies away.
        if exchange.spoke > reply.silent_since + ECHO_TAIL * (2 if reply.echoes else 1):
            return heard.own and cues.is_echo(text, own)
        known = any(match.clears() for match in heard.matches)
        return heard.own or not (known or (asked and not cues.is_echo(text, own)))

    def _is_bystander(self, heard: Heard) -> bool:
        """A stranger, and surely not the one who is being answered."""
        score = self._likeness(heard.voice, self._caller)
        unlike = score is not None and score < UNLIKE
        return unlike and not any(match.clears() for match in heard.matches)

    def _follows(self, exchange: Exchange, voice: Voiceprint | None, now: float) -> bool:
        if exchange.began > self._open_until:
            return False
        caller, bystander = (self._likeness(voice, one) for one in (self._caller, self._bystander))
        if caller is None:  # too little voice to tell
            return not self.is_crowded(now) and (bystander or 0) < FOLLOWS
        return caller >= max(FOLLOWS, bystander or 0)

    def _likeness(self, voice: Voiceprint | None, other: Voiceprint | None) -> float | None:
        if voice and other and self._thresholds and voice.seconds >= SHORTEST_TO_NAME:
            return likeness(voice, other, self._thresholds)
        return None
