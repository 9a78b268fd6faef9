"""Background sounds: YAMNet's 521 classes, as everyday labels.

Under speech YAMNet says little but "speech", and a dog behind it scores a few percent. So a label
is weighed by how far its log score stands above what clean speech gives it, over the whole turn
and over its pauses alone.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from byname.models.acoustics import level
from byname.models.activity import FRAME, Excerpt
from byname.models.arrays import Audio

WINDOW = 15_600  # samples; the only size that the model takes
MOST_WINDOWS = 40
FADE = np.sqrt(np.linspace(0, 1, 80, dtype=np.float32))  # a hard join would sound like a tick
MOST = 3  # labels

# Fitted to every other clip of ESC-10, the household sounds and the clean speech in the test data.
PAUSES = 0.3  # of the evidence
HIDDEN = 2  # the most that empty pauses can take from what was heard under the speech
PER_DECIBEL = 0.08  # of the quietest frames, since a loud floor means that something is there
ENOUGH, BESIDES = -0.2, -1.2  # to say that there is a sound at all, and then to name another
RIVAL = 2.5  # a label this far behind the best is most likely the same sound, misheard

# Each label's AudioSet classes, and the evidence that one clean turn in thirty gives it.
LABELS: dict[str, tuple[tuple[int, ...], float]] = {
    "dog barking": ((69, 70, 71, 72, 73, 75), -5.3),
    "cat": ((76, 77, 78, 80), -6.2),
    "rooster": ((93, 94, 95, 96), -7.2),
    "birds": ((106, 107, 108, 109, 110, 112, 114), -6.0),
    "baby crying": ((19, 20), -5.8),
    "laughter": ((13, 14, 15, 17, 18), -5.1),
    "cough": ((42,), -6.5),
    "sneeze": ((44,), -5.4),
    "snoring": ((38,), -6.8),
    "applause": ((58, 61, 62), -8.3),
    "music": ((132,), -2.8),
    "singing": ((24, 25), -4.4),
    "television": ((518, 519), -4.9),
    "rain": ((283, 284, 285), -7.3),
    "thunder": ((280, 281), -10.2),
    "wind": ((277, 278), -6.5),
    "sea waves": ((288, 289), -8.7),
    "running water": ((282, 286, 364, 365, 366, 443, 444), -5.6),
    "crackling fire": ((292, 293), -6.6),
    "traffic": ((300, 301, 308, 310, 315, 320, 321), -6.2),
    "car horn": ((302, 303, 312), -8.2),
    "siren": ((316, 317, 318, 319, 390, 391), -8.1),
    "train": ((322, 323, 324, 325, 328), -7.2),
    "aeroplane": ((330, 331, 334), -9.2),
    "helicopter": ((333,), -8.6),
    "chainsaw": ((341,), -9.7),
    "power tools": ((413, 414, 415, 418, 419), -7.9),
    "doorbell": ((349, 350), -9.1),
    "knocking": ((353,), -9.0),
    "door": ((348, 351, 352), -5.8),
    "phone ringing": ((383, 384, 385), -5.7),
    "alarm": ((304, 382, 389, 393, 394), -5.9),
    "beeping": ((362, 475), -6.8),
    "clock ticking": ((400, 401, 402), -5.6),
    "typing": ((378, 379, 380), -6.2),
    "dishes": ((358, 359), -6.3),
    "frying": ((361, 484), -6.9),
    "vacuum cleaner": ((371,), -8.8),
    "breaking glass": ((437,), -10.5),
    "footsteps": ((46, 48), -6.6),
    "bells": ((195, 196), -7.6),
}


class Yamnet:
    def __init__(self, path: Path) -> None:
        from ai_edge_litert.interpreter import Interpreter

        with _hushed():
            self._model = Interpreter(str(path), num_threads=1)
            self._model.allocate_tensors()
        self._input = self._model.get_input_details()[0]["index"]
        self._output = self._model.get_output_details()[0]["index"]
        self._lock = threading.Lock()

    def labels(self, turn: Excerpt) -> tuple[str, ...]:
        """Likeliest first."""
        frames = turn.audio.reshape(-1, FRAME)
        live = frames.any(axis=1)  # a muted microphone is no pause
        if not live.any():
            return ()
        frames = frames[live] * np.float32(0.1 / level(frames[live].ravel()))
        floor = np.percentile(10 * np.log10(np.square(frames).mean(axis=1) + 1e-12) + 20, 10)
        clean = np.array([usual for _, usual in LABELS.values()])
        evidence = self._evidence(frames, ~turn.speaking[live])
        excess = evidence - clean + PER_DECIBEL * np.clip(floor, -35, -10)
        if excess.max() < ENOUGH:
            return ()
        # Ranked by its excess alone, a label that speech never evokes would beat a likelier one.
        ranks = np.where(excess >= BESIDES, evidence - clean / 2, -np.inf)
        best = np.argsort(-ranks)[:MOST]
        return tuple(list(LABELS)[n] for n in best if ranks[n] >= ranks.max() - RIVAL)

    def _evidence(self, frames: Audio, pausing: NDArray[np.bool_]) -> NDArray[np.float64]:
        whole, pauses = self._scores(frames.ravel()), _joined(frames, pausing)
        alone = self._scores(pauses) if len(pauses) >= 4 * FRAME else whole - HIDDEN
        return np.asarray((1 - PAUSES) * whole + PAUSES * np.maximum(alone, whole - HIDDEN))

    def _scores(self, audio: Audio) -> NDArray[np.float64]:
        """Each label's log score, in its three best windows."""
        windows = sliding_window_view(np.resize(audio, max(len(audio), WINDOW)), WINDOW)
        found = []
        with self._lock:
            for window in windows[:: max(WINDOW // 4, len(windows) // MOST_WINDOWS)]:
                self._model.set_tensor(self._input, window)
                self._model.invoke()
                found.append(self._model.get_tensor(self._output)[0])
        classes = np.array(found, float)
        labels = np.array([classes[:, own].max(axis=1) for own, _ in LABELS.values()])
        return np.asarray(np.sort(np.log(labels + 1e-5))[:, -3:].mean(axis=1))


def _joined(frames: Audio, wanted: NDArray[np.bool_]) -> Audio:
    joined, overlap = np.zeros(len(FADE), np.float32), len(FADE)
    for start, end in np.flatnonzero(np.diff(wanted, prepend=False, append=False)).reshape(-1, 2):
        if end - start > 1:
            run = frames[start:end].ravel()
            seam = joined[-overlap:] * FADE[::-1] + run[:overlap] * FADE
            joined = np.concatenate([joined[:-overlap], seam, run[overlap:]])
    return joined


@contextmanager
def _hushed() -> Iterator[None]:
    """LiteRT announces its delegate on standard error, and has no switch for that."""
    with Path(os.devnull).open("wb") as nowhere, os.fdopen(os.dup(2), "wb") as standard:
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(standard.fileno(), 2)
