"""The text embedder: a sentence transformer on ONNX Runtime, mean-pooled."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from byname.models.arrays import Vector, unit
from byname.models.onnx import open_session

LONGEST = 128  # tokens; what MiniLM was trained on


class Embedder:
    def __init__(self, name: str, model: Path, tokenizer: Path) -> None:
        from tokenizers import Tokenizer

        self.name = name
        self._session = open_session(model, threads=1)
        self._tokenizer = Tokenizer.from_file(str(tokenizer))
        self._tokenizer.enable_truncation(LONGEST)
        self._tokenizer.no_padding()

    def embed(self, texts: Sequence[str]) -> Vector:
        """One row a text. Each runs alone, since a quantised batch would blur its members."""
        return unit(np.stack([self._embed(text) for text in texts]))

    def _embed(self, text: str) -> Vector:
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        return np.asarray(self._session.run(None, feed)[0][0].mean(axis=0))
