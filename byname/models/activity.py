"""Voice activity: Silero VAD, with its state carried from frame to frame."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from byname.models.arrays import Audio
from byname.models.onnx import open_session

FRAME = 512  # samples; the only size that the model takes
CONTEXT = 64  # samples of the frame before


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
