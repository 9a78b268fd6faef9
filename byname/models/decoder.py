"""The catalogue's dialog models on ONNX Runtime.

A reply waits mostly for its prompt to be read. llama.cpp's wheels stop at AVX2, and on a processor
with 8-bit dot products this reads the same weights three times as fast.
"""

import asyncio
import mmap
from collections.abc import AsyncGenerator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np

from byname.errors import BynameError
from byname.models.arrays import Vector
from byname.models.dialog import DialogModel, Message
from byname.models.onnx import open_session

FAVOUR = 3.0  # log odds
BATCH = 48  # tokens; a prefill can be cancelled only between batches


@dataclass
class _Cache:
    tokens: list[int]
    binding: Any  # of its keys and values, which the graph reads and writes in place


class Decoder(DialogModel):
    def __init__(self, folder: Path, *, context: int, slots: int, threads: int) -> None:
        from jinja2.sandbox import SandboxedEnvironment
        from tokenizers import Tokenizer

        super().__init__(slots)
        template = (folder / "template.jinja").read_text(encoding="utf-8")
        self._template = SandboxedEnvironment().from_string(template)
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._controls = set(self._tokenizer.get_added_tokens_decoder())
        self._embeddings = np.load(folder / "embeddings.npy", mmap_mode="r")
        self._session = open_session(folder / "model.onnx", threads)
        self._context = context
        self._caches: dict[int, _Cache] = {}
        self._worker = ThreadPoolExecutor(1)  # so that a step which nobody awaits still ends first

    async def purge(self, opening: Sequence[Message]) -> None:
        await asyncio.wrap_future(self._worker.submit(self._caches.clear))
        await super().purge(opening)

    async def stream(
        self, prompt: Sequence[Message], cache: str, max_tokens: int, favoured: str = ""
    ) -> AsyncGenerator[str]:
        from tokenizers.decoders import DecodeStream

        text = self._template.render(messages=prompt, add_generation_prompt=max_tokens > 0)
        tokens, slot, pieces = self._tokenizer.encode(text).ids, self._slot(cache), DecodeStream()
        if len(tokens) >= self._context:
            raise BynameError("The dialog model did not answer: the prompt outgrew its context.")
        leaning = self._tokenizer.encode(favoured).ids[:1]
        for _ in range(max(min(max_tokens, self._context - len(tokens)), 1)):
            scores = None
            while scores is None:
                scores = await asyncio.wrap_future(self._worker.submit(self._step, slot, tokens))
            scores[leaning] += FAVOUR
            if not max_tokens or (token := int(scores.argmax())) in self._controls:
                return
            tokens, leaning = [*tokens, token], []
            if piece := pieces.step(self._tokenizer, token):
                yield piece

    def _step(self, slot: int, tokens: list[int]) -> Vector | None:
        """Reads a batch of what the cache lacks. After the last, scores the next token."""
        if (cache := self._caches.get(slot)) is None:
            cache = self._caches[slot] = _Cache([], self._bound())
        pairs = zip(cache.tokens, tokens[:-1], strict=False)
        kept = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
        length, cache.tokens = min(kept + BATCH, len(tokens)), tokens[:kept]
        done = length == len(tokens)
        inputs = {
            "states": self._embeddings[tokens[kept:length]].astype(np.float32)[None],
            "last": np.array([length - 1], np.int32),
            "length": np.array(length, np.int32),
            "scored": np.array([-1] * done, np.int32),
        }
        for name, value in inputs.items():
            cache.binding.bind_cpu_input(name, value)
        cache.binding.bind_output(self._session.get_outputs()[0].name)
        self._session.run_with_iobinding(cache.binding)
        cache.tokens = tokens[:length]
        return cache.binding.get_outputs()[0].numpy().ravel() if done else None

    def _bound(self) -> Any:
        from onnxruntime import OrtValue

        binding, (scores, *caches) = self._session.io_binding(), self._session.get_outputs()
        binding.bind_output(scores.name)
        binding.held = []  # a binding does not keep its memory alive
        for output in caches:
            shape = [self._context if size == "context" else size for size in output.shape]
            # Mapped, so that it takes memory only as far as it is used, and gives all of it back.
            array = np.ndarray(shape, np.float32, mmap.mmap(-1, 4 * int(np.prod(shape))))
            binding.held.append(value := OrtValue.ortvalue_from_numpy(array))
            binding.bind_ortvalue_input(output.name.rstrip("'"), value)
            binding.bind_ortvalue_output(output.name, value)
        return binding
