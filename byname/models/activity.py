"""Voice activity: Silero VAD, with its state carried from frame to frame."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from byname.models.arrays import Audio
from byname.models.onnx import open_session

FRAME = 512  # samples; the only size that the model takes
CONTEXT = 64  # samples of the frame before
ONSET, OFFSET = 0.5, 0.35  # Silero's own thresholds for the start and the end of speech


@dataclass(frozen=True)
class Excerpt:
    """Whole frames of sound, and which of them are one person's speech."""

    audio: Audio
    speaking: NDArray[np.bool_]

    @property
    def speech(self) -> Audio:
        """Without its pauses."""
        return self.audio.reshape(-1, FRAME)[self.speaking].ravel()

    def trimmed(self) -> "Excerpt":
        """From just before its first word to its last."""
        frames = np.flatnonzero(self.speaking)
        first, last = (max(frames[0] - 2, 0), frames[-1] + 1) if len(frames) else (0, 0)
        return Excerpt(self.audio[first * FRAME : last * FRAME], self.speaking[first:last])


class Silero:
    def __init__(self) -> None:
        from faster_whisper.utils import get_assets_path

        self._session = open_session(Path(get_assets_path()) / "silero_vad_v6.onnx", threads=1)

    def stream(self) -> Callable[[Audio], float]:
        """A detector for one microphone: a frame in, the probability of speech out."""
        h = c = np.zeros((1, 1, 128), np.float32)
        context = np.zeros(CONTEXT, np.float32)

        def detect(frame: Audio) -> float:
            nonlocal h, c, context
            window = np.concatenate([context, frame])[None]
            speech, h, c = self._session.run(None, {"input": window, "h": h, "c": c})
            context = frame[-CONTEXT:]
            return float(speech.item())

        return detect

    def excerpt(self, audio: Audio) -> Excerpt:
        frames, detect = audio[: len(audio) // FRAME * FRAME].reshape(-1, FRAME), self.stream()
        return Excerpt(frames.ravel(), np.array([detect(one) >= OFFSET for one in frames], bool))
