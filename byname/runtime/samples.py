"""The voice and the face in a whole file, for enrolling and identifying outside a session."""

from collections import deque
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from byname.memchunks.formats.media import as_image, read_audio, read_frames
from byname.memchunks.prints import blend
from byname.memchunks.records import Faceprint, Person, Voiceprint
from byname.models.activity import FRAME, OFFSET, Silero
from byname.models.arrays import RATE, SILENCE, Audio
from byname.models.catalogue import FaceThresholds, VoiceThresholds
from byname.models.faces import Face
from byname.models.loading import Faces, Voiceprints
from byname.models.voiceprint import LONGEST
from byname.processes.retrieval.faces import compare_face, take_faceprint
from byname.processes.retrieval.matches import Match, winner
from byname.processes.retrieval.voices import compare, for_any_room, recognise, take_voiceprint
from byname.runtime.audio import Framer

ENOUGH = 60 * RATE // FRAME  # frames of speech, after which a file is not read further
BESIDE = 16  # frames on either side of speech; in a room, the detector misses its quiet parts
SIDE = 640  # pixels, at which a picture is searched
VIEWS = 8  # from a video, half a second apart

Verdict = tuple[Match | None, float]  # who it is, if anyone, and the best score


def voiceprint_of(
    path: Path, activity: Silero, voiceprints: Voiceprints, *, enrolling: bool = False
) -> Voiceprint | None:
    """None where the file holds next to no speech."""
    speech, seconds = _speech(path, activity)
    parts = np.array_split(speech, len(speech) // LONGEST + 1) if seconds >= 0.25 else []
    taken = ((take_voiceprint(voiceprints, part, seconds / len(parts)), part) for part in parts)
    found = [for_any_room(voiceprints, v, part) if enrolling else v for v, part in taken if v]
    return blend(found) if found else None


def faceprint_of(path: Path, faces: Faces) -> Faceprint | None:
    """Of the most prominent face. In a video, of whoever has that place most often."""
    views, due = list[Faceprint](), float("-inf")
    for at, frame in read_frames(path):
        if len(views) >= VIEWS or at > 60:
            break
        if at >= due and (found := faces.detector.find(image := as_image(frame), SIDE)):
            main = max(found, key=lambda face: _prominence(face, image.shape[1], image.shape[0]))
            views.append(take_faceprint(faces, image, main))
        due = max(due, at + 0.5) if at >= due else due
    if not views:
        return None
    vectors = np.array([view.vector for view in views])
    same = vectors @ vectors.T >= faces.thresholds.base
    theirs = same[same.sum(axis=1).argmax()]
    return Faceprint(blend([view for view, kept in zip(views, theirs, strict=True) if kept]).vector)


def identify_voice(
    voice: Voiceprint | None, templates: Mapping[Person, Voiceprint], thresholds: VoiceThresholds
) -> Verdict:
    if voice is None or not templates:
        return None, 0.0
    matches = compare(voice, templates, thresholds)
    return recognise(voice, matches, thresholds), matches[0].score


def identify_face(
    face: Faceprint | None, templates: Mapping[Person, Faceprint], thresholds: FaceThresholds
) -> Verdict:
    if face is None or not templates:
        return None, 0.0
    matches = compare_face(face, templates, thresholds)
    return winner(matches, thresholds.margin), matches[0].score


def _prominence(face: Face, width: int, height: int) -> float:
    """Large, and near the middle."""
    middle = complex(face.points.mean())
    return face.box[2] * (1 - abs(complex(middle.real / width, middle.imag / height) - 0.5 - 0.5j))


def _speech(path: Path, activity: Silero) -> tuple[Audio, float]:
    """Without its long silences, and how many seconds of it are speech."""
    detect, framer = activity.stream(), Framer(FRAME)
    kept, waiting, voiced = list[Audio](), deque[Audio](maxlen=BESIDE), 0
    since = BESIDE
    for frame in (frame for audio in read_audio(path) for frame in framer.feed(audio)):
        waiting.append(frame)
        speaking = detect(frame) >= OFFSET
        since, voiced = (0, voiced + 1) if speaking else (since + 1, voiced)
        if since < BESIDE:
            kept += waiting
            waiting.clear()
        if voiced >= ENOUGH:
            break
    return np.concatenate(
        [SILENCE, *(frame for frame in kept if frame.any())]
    ), voiced * FRAME / RATE
