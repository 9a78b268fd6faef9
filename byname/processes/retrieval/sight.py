"""Retrieval's eyes: takes each camera's newest frame, and says who is in it."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from byname.memchunks.records import Faceprint
from byname.models.arrays import Image
from byname.models.loading import Faces
from byname.processes.messages import Result, Seen, Sighting
from byname.processes.process import Process
from byname.processes.retrieval.faces import EVERY, Tracker
from byname.processes.scheduler import Scheduler
from byname.processes.store import Store

AT_LEAST = 1.5  # seconds, or someone who is still there would be taken to have gone

Frame = Callable[[], Image]  # most frames are never looked at, so none is converted before it is


@dataclass(eq=False)
class _Camera:
    source: str
    tracker: Tracker
    newest: tuple[Frame, float] | None = None
    looked: float = float("-inf")
    looking: bool = False
    empty: bool = True


class Sight(Process[_Camera]):
    def __init__(
        self, post: Callable[[Result], None], scheduler: Scheduler, faces: Faces, store: Store
    ) -> None:
        super().__init__(post)
        self._scheduler = scheduler
        self._tracker = partial(Tracker, faces, partial(store.templates, Faceprint, faces.name))
        self._cameras: dict[str, _Camera] = {}

    def offer(self, source: str, frame: Frame, now: float) -> None:
        if source not in self._cameras:
            self._cameras[source] = _Camera(source, self._tracker())
        camera = self._cameras[source]
        camera.newest = frame, now
        # A look takes milliseconds on one core, so it does not queue. A reply puts it off.
        due = now - camera.looked >= (AT_LEAST if self._scheduler.replying else EVERY - 0.01)
        if due and not camera.looking:
            camera.looked, camera.looking = now, True
            self.send(camera)

    def close(self, source: str) -> None:
        self._cameras.pop(source, None)

    async def serve(self, request: _Camera) -> None:
        try:
            sightings = await asyncio.to_thread(_look, request)
        finally:
            request.looking = False
        if (sightings or not request.empty) and self._cameras.get(request.source) is request:
            self.post(Seen(request.source, sightings))
        request.empty = not sightings


def _look(camera: _Camera) -> tuple[Sighting, ...]:
    assert camera.newest is not None
    frame, at = camera.newest
    return camera.tracker.look(frame(), at)
