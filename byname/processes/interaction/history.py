"""The live history: each speaker's own turns in this dialog, and what was played in reply.

Keeping speakers apart keeps one's words out of another's prompt, and lets each have a KV cache
that nobody else disturbs. What one member told the household reaches another through Level 2.
"""

from dataclasses import dataclass, replace

from byname.memchunks.access import Company
from byname.memchunks.records import Audience, narrowest
from byname.memchunks.tokens import count_tokens
from byname.models.dialog import Message
from byname.processes.interaction.prompt import OVERHEAD

CUT_OFF = " [interrupted]"


@dataclass
class Entry:
    turn: str
    speaker_id: str
    text: str
    at: float
    witnesses: frozenset[str]  # who was at the same microphone, and so has heard it already
    sources: Audience  # of what the reply's prompt held
    audience: Audience | None = None  # until management has classified the turn
    reply: str = ""

    @property
    def widest(self) -> Audience:
        return narrowest(self.audience or Audience.PRIVATE, self.sources)

    def messages(self) -> list[Message]:
        asked = Message("user", self.text)
        return [asked, Message("assistant", self.reply)] if self.reply else [asked]

    def tokens(self) -> int:
        return sum(count_tokens(message.content) + OVERHEAD for message in self.messages())


class History:
    def __init__(self, budget: int, dialog_gap: float) -> None:
        self._budget = budget
        self._dialog_gap = dialog_gap
        self._entries: dict[str, list[Entry]] = {}

    def add(self, entry: Entry) -> None:
        self._entries = {who: own for who in self._entries if (own := self._of(who, entry.at))}
        self._entries.setdefault(entry.speaker_id, []).append(entry)
        self._trim(entry.speaker_id)

    def find(self, turn: str) -> Entry | None:
        return next((e for own in self._entries.values() for e in own if e.turn == turn), None)

    def classify(self, turn: str, audience: Audience) -> None:
        """A turn that proves private may have been repeated in any reply since."""
        if entry := self.find(turn):
            entry.audience, own = audience, self._entries[entry.speaker_id]
            for later in own[own.index(entry) + 1 :]:
                later.sources = narrowest(later.sources, audience)

    def clear(self) -> None:
        self._entries = {}

    def answer(self, turn: str, played: str, *, interrupted: bool) -> None:
        if played and (entry := self.find(turn)):
            entry.reply = played + CUT_OFF * interrupted
            self._trim(entry.speaker_id)

    def for_prompt(self, company: Company, now: float) -> list[Entry]:
        def audible(entry: Entry) -> bool:
            since = tuple(one for one in company.others if one.id not in entry.witnesses)
            return replace(company, others=since).may_hear(company.speaker.person, entry.widest)

        return list(filter(audible, self._of(company.speaker.person.id, now)))

    def _of(self, speaker_id: str, now: float) -> list[Entry]:
        own = self._entries.get(speaker_id, [])
        return own if own and now - own[-1].at < self._dialog_gap else []

    def _trim(self, speaker_id: str) -> None:
        """Any trimming costs a prefill of all that is left, so trim seldom and to half."""
        own = self._entries[speaker_id]
        if sum(entry.tokens() for entry in own) > self._budget:
            while own and sum(entry.tokens() for entry in own) > self._budget / min(len(own), 2):
                del own[0]
