"""The judge: a cross-encoder that says how a remembered sentence bears on a question."""

from collections.abc import Sequence
from enum import IntEnum
from pathlib import Path

import numpy as np

LONGEST = 96  # tokens in a question and a sentence together
# Added to the scores. The dialog model can still decline a sentence, but cannot find a lost one.
LENIENCE = (0, 1.5, 1.0)


class Bearing(IntEnum):
    NONE = 0
    ANSWERS = 1
    LEADS = 2  # it names who or what the question is about


class Judge:
    def __init__(self, folder: Path) -> None:
        import ctranslate2
        from tokenizers import Tokenizer

        self._encoder = ctranslate2.Encoder(str(folder), compute_type="int8", intra_threads=1)
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.enable_truncation(LONGEST)
        self._tokenizer.no_padding()
        with np.load(folder / "heads.npz") as heads:
            self._weight, self._bias = heads["weight"], heads["bias"] + LENIENCE

    def weigh(self, question: str, sentences: Sequence[str]) -> list[tuple[Bearing, float]]:
        """For each sentence, its likeliest bearing and the log odds of that against none."""
        scores = np.array([self._scores(question, one) for one in sentences])
        return [(Bearing(row.argmax()), float(row.max() - row[0])) for row in scores]

    def _scores(self, question: str, sentence: str) -> np.ndarray:
        pair = self._tokenizer.encode(question, sentence)
        output = self._encoder.forward_batch([pair.ids], token_type_ids=[pair.type_ids])
        return np.asarray(np.array(output.pooler_output)[0] @ self._weight + self._bias)
