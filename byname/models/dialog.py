"""The dialog model: one OpenAI client, for the embedded server and for anyone else's."""

import os
import re
from collections.abc import AsyncGenerator, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, Literal

from byname.configs.settings import Endpoint
from byname.errors import BynameError, first_line

if TYPE_CHECKING:
    from openai import AsyncOpenAI

TIMEOUT = 20  # seconds without a byte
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


def api_key(endpoint: Endpoint) -> str:
    """Only the variable that the user names is read, so no key goes to the wrong server."""
    if key := os.environ.get(endpoint.key_variable) if endpoint.key_variable else "none":
        return key
    raise BynameError(f"Set {endpoint.key_variable} to the endpoint's API key.")


class DialogModel:
    def __init__(self, client: "AsyncOpenAI", model: str, *, where: str, slots: int = 0) -> None:
        """`slots` counts the KV caches of the embedded server. Other servers manage their own."""
        self._completions = client.chat.completions
        self._model = model
        self._where = where
        self._slots = {f"{UNUSED}{slot}": slot for slot in range(slots)}  # least recent first
        self.embedded = slots > 0

    @classmethod
    def at(cls, endpoint: Endpoint) -> "DialogModel":
        from openai import AsyncOpenAI

        client = AsyncOpenAI(
            base_url=str(endpoint.url), api_key=api_key(endpoint), timeout=TIMEOUT, max_retries=0
        )
        where = f"The endpoint at {endpoint.url.host}:{endpoint.url.port}"
        return cls(client, endpoint.model, where=where)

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

    async def stream(
        self, prompt: Sequence[Message], cache: str, max_tokens: int
    ) -> AsyncGenerator[str]:
        """The reply, piece by piece. Closing the generator stops the model."""
        import httpx2
        import openai

        messages: Any = [asdict(m) for m in (prompt if self.embedded else _alternating(prompt))]
        try:
            async with await self._completions.create(
                model=self._model,
                messages=messages,
                max_tokens=max_tokens,
                temperature=0,
                stream=True,
                extra_body=self._cache_options(cache, replying=max_tokens > 0),
            ) as chunks:
                streamed = False
                async for chunk in chunks:
                    streamed = True
                    # The client does not validate a stream, so any field may be missing.
                    for choice in getattr(chunk, "choices", None) or ():
                        if isinstance(text := getattr(choice.delta, "content", None), str):
                            yield text
                if not streamed:
                    raise ValueError("what it sent is not a stream of chat completions")
        except (openai.OpenAIError, httpx2.HTTPError, ValueError) as error:
            reason = first_line(error).rstrip(".")
            raise BynameError(f"{self._where} did not answer: {reason}.") from error

    def _cache_options(self, cache: str, *, replying: bool) -> dict[str, Any]:
        if not self.embedded:
            return {}
        spare = min(self._slots, key=lambda name: not name.startswith(UNUSED))  # else the oldest
        slot = self._slots.pop(cache if cache in self._slots else spare)
        self._slots[cache] = slot
        # The server learns that we have hung up when it next writes, so have it report progress.
        return {"id_slot": slot, "return_progress": True, "add_generation_prompt": replying}


def _alternating(prompt: Sequence[Message]) -> list[Message]:
    """Many chat templates refuse a second system message, or two from the user in a row."""
    merged = [prompt[0]]
    for message in prompt[1:]:
        if message.role == "assistant":
            merged.append(message)
        else:
            before = f"{merged.pop().content}\n\n" if merged[-1].role == "user" else ""
            merged.append(Message("user", before + message.content))
    return merged
