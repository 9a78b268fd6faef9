"""What every dialog model does, and which speaker has which of its KV caches."""

import re
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Sequence
from dataclasses import dataclass
from typing import Literal

UNUSED = "unused "

# What opens the control tokens of chat templates: <|im_end|>, <start_of_turn>, </s> and [INST].
_CONTROL = re.compile(r"<(?=[^\s\d])|\[(?=/?[A-Z_]+\])")


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant"]
    content: str


def as_text(words: str) -> str:
    """A server would read a control token in people's words as the template's own."""
    return _CONTROL.sub(r"\g<0> ", words)


class DialogModel(ABC):
    def __init__(self, slots: int) -> None:
        """`slots` counts the KV caches of an embedded model. Other servers manage their own."""
        self._slots = {f"{UNUSED}{slot}": slot for slot in range(slots)}  # least recent first
        self.embedded = slots > 0

    @abstractmethod
    def stream(
        self, prompt: Sequence[Message], cache: str, max_tokens: int, favoured: str = ""
    ) -> AsyncGenerator[str]:
        """The reply, piece by piece. Closing the generator stops the model.

        One whose scores can be read leans towards opening with the favoured word.
        """

    async def prefill(self, prompt: Sequence[Message], cache: str) -> None:
        """Have the start of a coming prompt ready in the named cache."""
        if self.embedded:
            async for _ in self.stream(prompt, cache, max_tokens=0):
                pass

    async def prime(self, opening: Sequence[Message]) -> None:
        """Prefill, with how every prompt opens, each cache that nobody has used yet."""
        for cache in [cache for cache in self._slots if cache.startswith(UNUSED)]:
            if cache in self._slots:
                await self.prefill(opening, cache)

    async def purge(self, opening: Sequence[Message]) -> None:
        """Leave nothing in any cache but how every prompt opens."""
        self._slots = {f"{UNUSED}{slot}": slot for slot in self._slots.values()}
        await self.prime(opening)

    def _slot(self, cache: str) -> int:
        spare = min(self._slots, key=lambda name: not name.startswith(UNUSED))  # else the oldest
        slot = self._slots.pop(cache if cache in self._slots else spare)
        self._slots[cache] = slot
        return slot
