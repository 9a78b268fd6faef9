"""Recognition: Whisper on CTranslate2, with an encoder window that fits the speech.

Whisper was trained on 30 s windows, and encoding one takes six times as long as the rest of a
short turn's recognition. A narrow window hears as well, but the decoder needs some silence to know
that the speech has ended. So silence that was encoded once is put after it. Where the decoder still
starts over, which is easy to see, the clip is decoded at full width.
"""

import logging
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from byname.errors import first_line
from byname.models.arrays import RATE, Audio
from byname.models.mel import HOP, log_mel
from byname.models.spelling import likely_names, respelt

log = logging.getLogger(__name__)

STATES = 50  # of the encoder, for each second
MARGIN, SILENCE, WIDEST = 1, 4, 30  # seconds: encoded after the speech, put after that, and at most
SECOND_OPINION = 8  # seconds; in a narrow window, Whisper doubts many a lone "stop"
TOKENS_A_SECOND = 7  # faster than anyone talks
# Whisper writes "Thank you." for a fan, but it doubts both the speech and its own words. Set
# between one-word answers, clean and in noise, and the household sounds that pass the detector.
DOUBT = 0.6


class Whisper:
    def __init__(self, folder: Path, language: str, threads: int, *, gpu: bool) -> None:
        import ctranslate2
        from faster_whisper.tokenizer import Tokenizer as WhisperTokenizer
        from tokenizers import Tokenizer

        self._view = ctranslate2.StorageView.from_array
        threads = max(threads // 2, 1)  # its decoder is slower on two than on one
        for device in ("cuda", "cpu") if gpu and ctranslate2.get_cuda_device_count() else ("cpu",):
            try:
                self._model = ctranslate2.models.Whisper(
                    str(folder), device, compute_type="int8", intra_threads=threads
                )
                burst = np.random.default_rng(0).normal(0, 0.08, RATE // 2).astype(np.float32)
                self._silence = self._encode(burst, WIDEST * STATES)
                break
            except (RuntimeError, ValueError) as error:  # a GPU, but not CUDA's libraries
                if device == "cpu":
                    raise
                log.warning("Recognition stays on the CPU: %s", first_line(error))
        vocabulary = Tokenizer.from_file(str(folder / "tokenizer.json"))
        multilingual = self._model.is_multilingual
        self._tokenizer = WhisperTokenizer(vocabulary, multilingual, "transcribe", language)
        self._prompt = [*self._tokenizer.sot_sequence, self._tokenizer.no_timestamps]

    def transcribe(self, audio: Audio, names: Sequence[str] = ()) -> str:
        """The words, or nothing where the sound was not speech.

        A prompt would put its names into noise too. So they are offered only in a second pass, and
        only take the place of words that the first pass heard.
        """
        seconds = len(audio) / RATE
        width = min(math.ceil((seconds + MARGIN) * STATES), WIDEST * STATES)
        limit = min(12 + int(TOKENS_A_SECOND * seconds), 220)
        after = self._silence[:, width : width + SILENCE * STATES]
        states = np.concatenate([self._encode(audio, width), after], axis=1)
        tokens = self._decode(states, limit)
        if not tokens and width < SECOND_OPINION * STATES:
            tokens = self._decode(states := self._encode(audio, SECOND_OPINION * STATES), limit)
        if after.size and (len(tokens) >= limit or starts_over(tokens)):
            tokens = self._decode(states := self._encode(audio, WIDEST * STATES), limit)
        text = "" if len(tokens) >= limit else str(self._tokenizer.decode(tokens)).strip()
        if offered := likely_names(text, names, self._is_common):
            hint = [self._tokenizer.sot_prev, *self._tokenizer.encode(f" {', '.join(offered)}.")]
            return respelt(text, self._tokenizer.decode(self._decode(states, limit, hint)), offered)
        return text

    def _is_common(self, word: str) -> bool:
        return len(self._tokenizer.encode(f" {word}")) == 1

    def _encode(self, audio: Audio, width: int) -> Any:
        import ctranslate2

        features = log_mel(audio, width * RATE // STATES // HOP, self._model.n_mels)
        states = self._model.encode(self._view(features), to_cpu=True)
        return np.array(states.to(ctranslate2.DataType.float32))

    def _decode(self, states: Any, limit: int, hint: Sequence[int] = ()) -> list[int]:
        (result,) = self._model.generate(
            self._view(states),
            [[*hint, *self._prompt]],
            beam_size=1,
            max_length=min(2 * (limit + len(hint)), 448),  # CTranslate2 keeps half for a prompt
            return_scores=True,
            return_no_speech_prob=True,
        )
        tokens = list(result.sequences_ids[0])
        log_probability = result.scores[0] * len(tokens) / (len(tokens) + 1)  # the end counts too
        return tokens if result.no_speech_prob - log_probability / 4 < DOUBT else []


def starts_over(tokens: list[int]) -> bool:
    """Whether the transcript is its own beginning, said again."""
    return any(tokens[period:] == tokens[:-period] for period in range(2, len(tokens) * 2 // 3 + 1))
