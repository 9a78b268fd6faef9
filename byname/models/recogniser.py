"""Recognition: Whisper on CTranslate2, with an encoder window that fits the speech.

Whisper was trained on 30 s windows, and encoding one takes four times as long as the rest of a
short turn's recognition. A narrower window hears as well, but now and then the decoder misses
the end and starts over. That is easy to see, and the clip is then decoded at full width.
"""

import math
from pathlib import Path

from byname.models.arrays import RATE, Audio
from byname.models.mel import HOP, log_mel

NARROWEST, WIDEST = 8, 30  # seconds; below 8, loops become common
SILENCE = 2  # seconds after the speech, by which the decoder knows that it has ended
TOKENS_A_SECOND = 7  # faster than anyone talks
# Whisper writes "Thank you." for a fan, but it doubts both the speech and its own words. Set
# between one-word answers, clean and in noise, and the household sounds that pass the detector.
DOUBT = 0.6


class Whisper:
    def __init__(self, folder: Path, language: str, threads: int) -> None:
        import ctranslate2
        from faster_whisper.tokenizer import Tokenizer as WhisperTokenizer
        from tokenizers import Tokenizer

        self._view = ctranslate2.StorageView.from_array
        self._model = ctranslate2.models.Whisper(
            str(folder), compute_type="int8", intra_threads=threads
        )
        vocabulary = Tokenizer.from_file(str(folder / "tokenizer.json"))
        multilingual = self._model.is_multilingual
        self._tokenizer = WhisperTokenizer(vocabulary, multilingual, "transcribe", language)
        self._prompt = [*self._tokenizer.sot_sequence, self._tokenizer.no_timestamps]

    def transcribe(self, audio: Audio) -> str:
        """The words, or nothing where the sound was not speech."""
        seconds = len(audio) / RATE
        window = min(max(NARROWEST, math.ceil(seconds + SILENCE)), WIDEST)
        limit = min(12 + int(TOKENS_A_SECOND * seconds), 220)
        tokens = self._decode(audio, window, limit)
        if window < WIDEST and (len(tokens) >= limit or starts_over(tokens)):
            tokens = self._decode(audio, WIDEST, limit)
        return "" if len(tokens) >= limit else str(self._tokenizer.decode(tokens)).strip()

    def _decode(self, audio: Audio, window: int, limit: int) -> list[int]:
        (result,) = self._model.generate(
            self._view(log_mel(audio, window * RATE // HOP, self._model.n_mels)),
            [self._prompt],
            beam_size=1,
            max_length=2 * limit,  # CTranslate2 keeps half for a prompt
            return_scores=True,
            return_no_speech_prob=True,
        )
        tokens = list(result.sequences_ids[0])
        log_probability = result.scores[0] * len(tokens) / (len(tokens) + 1)  # the end counts too
        return tokens if result.no_speech_prob - log_probability / 4 < DOUBT else []


def starts_over(tokens: list[int]) -> bool:
    """Whether the transcript is its own beginning, said again."""
    return any(tokens[period:] == tokens[:-period] for period in range(2, len(tokens) * 2 // 3 + 1))
