"""Voiceprints: CAM++ turns speech into a vector that says who spoke it."""

from pathlib import Path

import numpy as np

from byname.models.arrays import RATE, Audio, Vector, unit
from byname.models.onnx import open_session

SHORTEST = RATE // 4  # below this the model's pooling has too few frames to mean anything
LONGEST = 10 * RATE  # more adds time and no accuracy


class CamPlus:
    def __init__(self, path: Path, threads: int) -> None:
        import kaldi_native_fbank

        self._fbank = kaldi_native_fbank.OnlineFbank
        self._options = kaldi_native_fbank.FbankOptions()
        self._options.frame_opts.dither = 0
        self._options.mel_opts.num_bins = 80
        self._session = open_session(_as_published(path), threads)

    def embed(self, audio: Audio) -> Vector | None:
        """The voiceprint, or None where there is too little sound to take one."""
        if len(audio) < SHORTEST:
            return None
        fbank = self._fbank(self._options)
        fbank.accept_waveform(RATE, audio[-LONGEST:].tolist())
        fbank.input_finished()
        features = np.stack([fbank.get_frame(i) for i in range(fbank.num_frames_ready)])
        features -= features.mean(axis=0)
        (vectors,) = self._session.run(None, {self._session.get_inputs()[0].name: features[None]})
        return unit(vectors[0])


def _as_published(path: Path) -> bytes:
    """The network without the closing ReLU that some exports add and 3D-Speaker's own lacks.

    It zeroes half of every voiceprint, and lifts strangers' scores from about 0.1 to 0.4.
    """
    import onnx

    model = onnx.load(path)
    if model.graph.node[-1].op_type == "Relu":
        model.graph.node[-1].op_type = "Identity"
    return bytes(model.SerializeToString())
