"""Speech: Piper."""

import json
from pathlib import Path

import numpy as np

from byname.models.arrays import Audio
from byname.models.onnx import open_session

AUDIBLE = 0.01  # -40 dBFS
ONSET = 0.01  # seconds kept before the first audible sample, so that a soft consonant survives
VOLUME = 0.8  # headroom for resampling and Opus


class Piper:
    def __init__(self, model: Path, config: Path, threads: int) -> None:
        from piper import PiperConfig, PiperVoice

        settings = PiperConfig.from_dict(json.loads(config.read_bytes()))
        self._voice = PiperVoice(open_session(model, threads), settings)
        self.rate: int = settings.sample_rate

    def speak(self, text: str) -> Audio:
        """The text as sound, with no silence in front."""
        # Piper would read whatever stands in double brackets as phonemes.
        chunks = self._voice.synthesize(text.replace("[", " ").replace("]", " "))
        joined = np.concatenate([np.zeros(0), *(chunk.audio_float_array for chunk in chunks)])
        audio: Audio = (VOLUME * joined).astype(np.float32)
        loud = np.flatnonzero(np.abs(audio) > AUDIBLE)
        return audio[max(loud[0] - int(ONSET * self.rate), 0) :] if loud.size else audio[:0]
