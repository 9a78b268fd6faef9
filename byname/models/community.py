"""pyannote's Community-1 pipeline, for those who have accepted its terms and have the extra."""

import os

import numpy as np

from byname.errors import BynameError, first_line
from byname.models.activity import FRAME
from byname.models.arrays import RATE, Audio
from byname.models.segmentation import Activity

REPO = "pyannote/speaker-diarization-community-1"


class Community:
    def __init__(self, source: str) -> None:
        source = REPO if source.lower() in ("pyannote", "community-1") else source
        os.environ["PYANNOTE_METRICS_ENABLED"] = "0"  # it reports each use unless told not to
        try:
            from pyannote.audio import Pipeline
        except ImportError as error:
            raise BynameError("That diarizer needs pip install 'byname[pyannote]'.") from error
        advice = f"Accept the terms at huggingface.co/{REPO}, and run `hf auth login`."
        try:
            self._pipeline = Pipeline.from_pretrained(source)
        except Exception as error:  # the hub's, the transport's or torch's
            raise BynameError(f"Cannot load {source}: {first_line(error)}. {advice}") from error
        if self._pipeline is None:
            raise BynameError(f"Cannot load {source}. {advice}")

    def voices(self, audio: Audio) -> Activity:
        import torch

        sound = {"waveform": torch.from_numpy(audio)[None], "sample_rate": RATE}
        found = self._pipeline(sound).speaker_diarization
        speakers = found.labels()
        activity = np.zeros((len(audio) // FRAME, len(speakers)), bool)
        for span, _, speaker in found.itertracks(yield_label=True):
            start, end = (max(round(time * RATE / FRAME), 0) for time in (span.start, span.end))
            activity[start:end, speakers.index(speaker)] = True
        return activity
