"""Speech: Piper."""

import json
import textwrap
from pathlib import Path

import numpy as np

from byname.models.arrays import Audio
from byname.models.onnx import open_session

AUDIBLE = 0.01  # -40 dBFS
ONSET = 0.01  # seconds kept before the first audible sample, so that a soft consonant survives
VOLUME = 0.8  # headroom for resampling and Opus
LONGEST = 80  # phonemes at a time, since synthesis takes about 30 MB for each second of speech


class Piper:
    def __init__(self, model: Path, config: Path, threads: int) -> None:
        from piper import PiperConfig, PiperVoice

        settings = PiperConfig.from_dict(json.loads(config.read_bytes()))
        self._voice = PiperVoice(open_session(model, threads), settings)
        self.rate: int = settings.sample_rate

    def speak(self, text: str, *, steady: bool = False) -> Audio:
        """The text as sound, with no silence in front. Steady speech is the same every time."""
        # Piper would read whatever stands in double brackets as phonemes.
        sentences = self._voice.phonemize(text.replace("[", " ").replace("]", " "))
        parts = (
            part for phonemes in sentences for part in textwrap.wrap("".join(phonemes), LONGEST)
        )
        audio = np.concatenate(
            [np.zeros(0, np.float32), *(self._synthesise(p, steady) for p in parts)]
        )
        loud = np.flatnonzero(np.abs(audio) > AUDIBLE)
        return audio[max(loud[0] - int(ONSET * self.rate), 0) :] if loud.size else audio[:0]

    def _synthesise(self, phonemes: str, steady: bool) -> Audio:
        from piper import SynthesisConfig

        options = SynthesisConfig(noise_scale=0, noise_w_scale=0) if steady else None
        ids = self._voice.phonemes_to_ids(list(phonemes))
        audio = np.asarray(self._voice.phoneme_ids_to_audio(ids, options), np.float32)
        return np.asarray(audio * VOLUME / max(np.abs(audio).max(), AUDIBLE))
