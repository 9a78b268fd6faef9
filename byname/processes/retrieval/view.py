"""Who is in view of one camera, and whether one of them is the one speaking. Pure."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import mean, median

from byname.memchunks.records import Faceprint, Person
from byname.models.catalogue import FaceThresholds
from byname.processes.messages import Sighting
from byname.processes.retrieval.matches import Match, winner

STILL_THERE = 3.0  # seconds after a face was last seen
LOOKS = 200  # that are kept, which span the longest turn
# Set on ten talking faces, between their speech and both their silence and a shaken still.
MOVING = 0.02
OVER_REST = 1.5  # times a face's motion while nobody speaks, as when it chews
FEWEST_LOOKS = 3
WATCHED = 0.55  # of a turn, at least, or the face was only glimpsed


@dataclass(frozen=True)
class Onlooker:
    track: int
    face: Faceprint | None = None
    matches: tuple[Match, ...] = ()
    person: Person | None = None  # by their face
    certain: bool = False
    voice: Person | None = None  # whose words have come from its lips
    silent_for: frozenset[str] = frozenset()  # who has spoken while they were still


Alone = tuple[Onlooker | None, bool]  # the only face in view of some speech, and whether it spoke
NOBODY: Alone = (None, False)


@dataclass
class _Track:
    onlooker: Onlooker
    seen: float
    at_rest: deque[float] = field(default_factory=lambda: deque(maxlen=12))


class View:
    def __init__(self, source: str, thresholds: FaceThresholds) -> None:
        self._source = source
        self._thresholds = thresholds
        self._tracks: dict[int, _Track] = {}
        self._in_speech: deque[tuple[float, Sequence[Sighting]]] = deque(maxlen=LOOKS)

    def see(self, sightings: Sequence[Sighting], now: float, *, speech: bool) -> None:
        self._tracks = {n: t for n, t in self._tracks.items() if now - t.seen < STILL_THERE}
        for one in sightings:
            track = self._tracks.setdefault(one.track, _Track(Onlooker(one.track), now))
            track.seen = now
            if one.face:
                track.onlooker = replace(track.onlooker, face=one.face, matches=one.matches)
            if one.lips is not None and not speech:
                track.at_rest.append(one.lips)
        if speech:
            self._in_speech.append((now, sightings))
        self._name([self._tracks[one.track] for one in sightings])

    def people(self, now: float) -> list[Person]:
        """Everyone in view. An unknown face is a stranger, unless it has been heard to speak."""
        return [
            track.onlooker.person or track.onlooker.voice or self.unknown(number)
            for number, track in self._tracks.items()
            if now - track.seen < STILL_THERE
        ]

    def unknown(self, track: int) -> Person:
        return Person(f"face {track} at {self._source}")

    def recognised(self, now: float) -> list[Person]:
        """Those in view of whom it is certain."""
        there = (t.onlooker for t in self._tracks.values() if now - t.seen < STILL_THERE)
        return [one.person for one in there if one.person and one.certain]

    def name(self, track: int) -> str | None:
        person = self._tracks[track].onlooker.person
        return person.name if person else None

    def alone(self, start: float, end: float) -> Alone:
        during = [(at, one) for at, seen in self._in_speech if start <= at <= end for one in seen]
        numbers = {one.track for _, one in during}
        if len(numbers) != 1 or (track := self._tracks.get(numbers.pop())) is None:
            return NOBODY
        lips = [one.lips for _, one in during if one.lips is not None]
        if len(lips) < FEWEST_LOOKS or during[-1][0] - during[0][0] < WATCHED * (end - start):
            return NOBODY
        resting = median(track.at_rest) if len(track.at_rest) >= FEWEST_LOOKS else 0
        steady = sum(motion >= MOVING for motion in lips) >= len(lips) / 3  # and not one yawn
        return track.onlooker, steady and mean(lips) >= max(MOVING, OVER_REST * resting)

    def heard(self, number: int, person: Person, *, from_it: bool) -> None:
        if track := self._tracks.get(number):
            silent_for = track.onlooker.silent_for | {person.id}
            own = track.onlooker
            track.onlooker = (
                replace(own, voice=person) if from_it else replace(own, silent_for=silent_for)
            )

    def stored(self, person: Person) -> None:
        for number, track in self._tracks.items():
            if track.onlooker.voice and track.onlooker.voice.id == person.id:
                self.heard(number, person, from_it=True)

    def forget(self, person: Person) -> None:
        for track in self._tracks.values():
            old = track.onlooker
            if person.id in (one.id for one in (old.person, old.voice) if one):
                track.onlooker = Onlooker(old.track, old.face, silent_for=old.silent_for)

    def _name(self, together: list[_Track]) -> None:
        """Nobody is in one frame twice. Of two like faces, only a clear leader is named."""
        margin = self._thresholds.margin
        best = [winner(track.onlooker.matches, margin) for track in together]
        for track, match in zip(together, best, strict=True):
            rivals = [
                other.score
                for other in best
                if match and other and other is not match and other.person == match.person
            ]
            named = match if match and match.score >= max(rivals, default=-1) + margin else None
            certain = named is not None and named.clears(margin) and not rivals
            track.onlooker = replace(
                track.onlooker, person=named.person if named else None, certain=certain
            )
