"""A dialog model behind OpenAI's chat completions: the embedded llama.cpp, or anyone's server."""

import os
from collections.abc import AsyncGenerator, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, Self

from byname.configs.settings import Endpoint
from byname.errors import BynameError, first_line
from byname.models.dialog import DialogModel, Message

if TYPE_CHECKING:
    from openai import AsyncOpenAI

TIMEOUT = 20  # seconds without a byte


def api_key(endpoint: Endpoint) -> str:
    """Only the variable that the user names is read, so no key goes to the wrong server."""
    if key := os.environ.get(endpoint.key_variable) if endpoint.key_variable else "none":
        return key
    raise BynameError(f"Set {endpoint.key_variable} to the endpoint's API key.")


class Completions(DialogModel):
    def __init__(self, client: "AsyncOpenAI", model: str, *, where: str, slots: int = 0) -> None:
        super().__init__(slots)
        self._completions = client.chat.completions
        self._model = model
        self._where = where

    @classmethod
    def at(cls, endpoint: Endpoint) -> Self:
        from openai import AsyncOpenAI

        client = AsyncOpenAI(
            base_url=str(endpoint.url), api_key=api_key(endpoint), timeout=TIMEOUT, max_retries=0
        )
        where = f"The endpoint at {endpoint.url.host}:{endpoint.url.port}"
        return cls(client, endpoint.model, where=where)

    async def stream(
        self, prompt: Sequence[Message], cache: str, max_tokens: int, favoured: str = ""
    ) -> AsyncGenerator[str]:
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
        # The server learns that we have hung up when it next writes, so have it report progress.
        slot = self._slot(cache)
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
