"""Faces: YuNet finds them, and a 112 by 112 recogniser turns each into a vector."""

import threading
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from byname.models.arrays import Image, Vector, unit
from byname.models.onnx import open_session

SIDE = 112
# Where the eyes, the nose and the corners of the mouth lie in a recogniser's crop, as x + iy.
CROP = np.array([38.29 + 51.7j, 73.53 + 51.5j, 56.03 + 71.74j, 41.55 + 92.37j, 70.73 + 92.2j])
MIRRORED = [1, 0, 2, 4, 3]
CLOSE_UP, ZOOM = 192, 1.2  # the view in which a face's landmarks are looked for again
LIKELY = 0.75  # the detector's score from which it is a face
SMALLEST = 28  # pixels across; fewer say nothing of who it is
MOUTH, EYES = (78, 108, 36, 76), (40, 70, 30, 82)  # top, bottom, left and right, in the crop

Points = NDArray[np.complex128]


@dataclass(frozen=True)
class Face:
    box: tuple[float, float, float, float]  # left, top, width and height, in pixels
    points: Points


class FaceDetector:
    def __init__(self, path: Path) -> None:
        import cv2

        cv2.setNumThreads(1)
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
        self._model = cv2.FaceDetectorYN.create(str(path), "", (CLOSE_UP, CLOSE_UP), LIKELY)
        self._lock = threading.Lock()

    def find(self, image: Image, side: int) -> list[Face]:
        """Largest first. It looks at the image with its longer side shrunk to `side`."""
        import cv2

        shrink = max(max(image.shape) / side, 1)
        size = [max(round(pixels / shrink), 1) for pixels in image.shape[1::-1]]
        with self._lock:
            self._model.setInputSize(size)
            _, rows = self._model.detect(cv2.resize(image, size, interpolation=cv2.INTER_AREA))
        found = (
            Face(tuple(row[:4].tolist()), row[4:14].reshape(5, 2) @ np.array([1, 1j]))
            for row in ([] if rows is None else np.asarray(rows, float) * shrink)
            if row[2] >= SMALLEST
        )
        return sorted(found, key=lambda face: -face.box[2] * face.box[3])

    def steadied(self, image: Image, face: Face) -> Points:
        """Its landmarks, found again upright and in a mirror, which halves the wrong matches."""
        wanted = (CROP - (56 + 64j)) * ZOOM + CLOSE_UP / 2 * (1 + 1j)
        view, (turn, shift) = (
            aligned(image, face.points, wanted, CLOSE_UP),
            _fit(face.points, wanted),
        )
        seen = [one.points for one in self.find(view, CLOSE_UP)]
        mirrored = self.find(np.ascontiguousarray(view[:, ::-1]), CLOSE_UP)
        seen += [CLOSE_UP - 1 - one.points[MIRRORED].conj() for one in mirrored]
        same = [points for points in seen if np.abs(points - wanted).mean() < 20]
        return np.asarray((np.mean(same, axis=0) - shift) / turn) if same else face.points


class FaceRecogniser:
    def __init__(self, path: Path, mean: float, scale: float) -> None:
        self._session = open_session(path, threads=1)
        self._mean, self._scale = mean, scale

    def embed(self, image: Image, points: Points) -> Vector:
        rgb = aligned(image, points)[..., ::-1].transpose(2, 0, 1)[None]
        pixels = np.asarray((rgb - self._mean) / self._scale, np.float32)
        name = self._session.get_inputs()[0].name
        views = (self._session.run(None, {name: one})[0][0] for one in (pixels, pixels[..., ::-1]))
        return unit(next(views) + next(views))


def aligned(image: Image, points: Points, wanted: Points = CROP, side: int = SIDE) -> Image:
    import cv2

    turn, shift = _fit(points, wanted)
    if abs(turn) < 0.5:  # a warp alone would alias
        factor = 1.5 * abs(turn)
        image = np.asarray(cv2.resize(image, None, None, factor, factor, cv2.INTER_AREA))
        turn /= factor
    matrix = np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])
    return np.asarray(cv2.warpAffine(image, matrix, (side, side), borderMode=cv2.BORDER_REPLICATE))


def steadiness(before: Image, after: Image) -> tuple[float, float]:
    """How alike the eyes are in two crops, and how alike the mouth."""
    import cv2

    old, new = (cv2.GaussianBlur(one[..., 1], (0, 0), 1) for one in (before, after))

    def likeness(top: int, bottom: int, left: int, right: int) -> float:
        around = old[top - 3 : bottom + 3, left - 3 : right + 3]  # landmarks jitter
        part = new[top:bottom, left:right]
        return float(cv2.matchTemplate(around, part, cv2.TM_CCOEFF_NORMED).max())

    return likeness(*EYES), likeness(*MOUTH)


def _fit(points: Points, wanted: Points) -> tuple[complex, complex]:
    """The turn with scaling, and the shift, that take the points nearest to where they belong."""
    turn, shift = np.linalg.lstsq(np.column_stack([points, np.ones(5)]), wanted)[0]
    return complex(turn), complex(shift)
