"""The text embedder: a sentence transformer on ONNX Runtime, mean-pooled."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from byname.models.arrays import Vector, unit
from byname.models.onnx import open_session

LONGEST = 128  # tokens; what MiniLM was trained on


class Encoder:
    """A BERT. Each text runs alone, since a quantised batch would blur its members."""

    def __init__(self, model: Path, tokenizer: Path, longest: int) -> None:
        from tokenizers import Tokenizer

        self._session = open_session(model, threads=1)
        self._inputs = [one.name for one in self._session.get_inputs()]
        self._tokenizer = Tokenizer.from_file(str(tokenizer))
        self._tokenizer.enable_truncation(longest)
        self._tokenizer.no_padding()

    def encode(self, text: str) -> tuple[Any, NDArray[np.float32]]:
        """The tokens, and the last layer's state at each."""
        tokens = self._tokenizer.encode(text)
        ids = np.array([tokens.ids], np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        return tokens, self._session.run(None, {name: feed[name] for name in self._inputs})[0][0]


class Embedder:
    def __init__(self, name: str, model: Path, tokenizer: Path) -> None:
        self.name = name
        self.encoder = Encoder(model, tokenizer, LONGEST)

    def embed(self, texts: Sequence[str]) -> Vector:
        """One row a text."""
        return unit(np.stack([self.encoder.encode(text)[1].mean(axis=0) for text in texts]))
