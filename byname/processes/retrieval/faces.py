"""Follows faces from frame to frame, and now and then asks whose each is."""

import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from byname.memchunks.prints import blend
from byname.memchunks.records import Faceprint, Person
from byname.models.arrays import Image
from byname.models.catalogue import FaceThresholds
from byname.models.faces import Face, aligned, steadiness
from byname.models.loading import Faces
from byname.processes.messages import Sighting
from byname.processes.retrieval.matches import Match, best_first

EVERY = 0.16  # seconds between two looks; lips cannot be read from fewer
SIDE = 400  # pixels, at which a frame is searched
MOST_FACES = 8
MOST_EMBEDDED = 3  # in one frame
AGAIN = 1.0  # seconds, after which a track is embedded again
LOST = 1.5  # seconds out of sight, which end a track
CUT = 0.75  # eyes that are less like the last frame's may be another's
VIEWS = 5  # of a track, the latest, that make its faceprint


@dataclass(eq=False)
class _Track:
    number: int
    face: Face
    crop: Image
    seen: float
    views: tuple[Faceprint, ...] = ()
    embedded: float = float("-inf")


def take_faceprint(faces: Faces, image: Image, face: Face) -> Faceprint:
    vector = faces.recogniser.embed(image, faces.detector.steadied(image, face))
    return Faceprint(tuple(vector.tolist()))


def compare_face(
    face: Faceprint, templates: Mapping[Person, Faceprint], thresholds: FaceThresholds
) -> tuple[Match, ...]:
    needed = round(thresholds.needed(len(templates)), 3)
    return best_first(
        Match(person, round(float(np.dot(face.vector, template.vector)), 3), needed)
        for person, template in templates.items()
    )


class Tracker:
    """One for each camera."""

    def __init__(self, faces: Faces, templates: Callable[[], Mapping[Person, Faceprint]]) -> None:
        self._faces = faces
        self._templates = templates
        self._numbers = itertools.count(1)
        self._tracks: list[_Track] = []
        self._looked = float("-inf")

    def look(self, image: Image, at: float) -> tuple[Sighting, ...]:
        lost = [track for track in self._tracks if at - track.seen < LOST]
        followed: dict[_Track, float | None] = {}
        for face in self._faces.detector.find(image, SIDE)[:MOST_FACES]:
            crop, lips = aligned(image, face.points), None
            if track := _nearest(face, lost):
                lost.remove(track)
                eyes, mouth = steadiness(track.crop, crop)
                if eyes >= CUT and track.seen == self._looked:
                    lips = round(eyes - mouth, 3)
                else:
                    track.embedded = float("-inf")
                track.face, track.crop, track.seen = face, crop, at
            followed[track or _Track(next(self._numbers), face, crop, at)] = lips
        self._tracks, self._looked = [*followed, *lost], at
        due = sorted((t for t in followed if at - t.embedded >= AGAIN), key=lambda t: t.embedded)
        named = {track: self._name(track, image, at) for track in due[:MOST_EMBEDDED]}
        height, width = image.shape[:2]
        return tuple(
            Sighting(
                track.number,
                tuple((np.array(track.face.box) / ([width, height] * 2)).round(3).tolist()),
                lips,
                *named.get(track, (None, ())),
            )
            for track, lips in followed.items()
        )

    def _name(self, track: _Track, image: Image, at: float) -> tuple[Faceprint, tuple[Match, ...]]:
        view, thresholds = take_faceprint(self._faces, image, track.face), self._faces.thresholds
        if track.views and np.dot(view.vector, blend(track.views).vector) < thresholds.base:
            track.number, track.views = next(self._numbers), ()  # someone has taken their place
        track.views, track.embedded = (*track.views, view)[-VIEWS:], at
        face = Faceprint(blend(track.views).vector)  # one sitting is one view, however long
        return face, compare_face(face, self._templates(), thresholds)


def _nearest(face: Face, tracks: list[_Track]) -> _Track | None:
    def widths_away(track: _Track) -> float:
        return float(np.abs(track.face.points - face.points).mean()) / face.box[2]

    return min(
        (track for track in tracks if widths_away(track) < 0.7), key=widths_away, default=None
    )
