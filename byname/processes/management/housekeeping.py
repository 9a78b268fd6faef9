"""Works through the queue in the background, and stands still whenever anyone talks."""

import asyncio
import logging
import threading
from collections.abc import Awaitable, Callable

from byname.errors import BynameError
from byname.memchunks import jobs, prints, state
from byname.processes.management import work
from byname.processes.scheduler import Scheduler
from byname.processes.store import Store

log = logging.getLogger(__name__)

LOOK_EVERY = 1.0  # seconds
WAIT = 0.05


class Housekeeping:
    def __init__(
        self, store: Store, scheduler: Scheduler, purge: Callable[[], Awaitable[None]]
    ) -> None:
        """`purge` empties the dialog model's caches, after anything has been forgotten."""
        self._store = store
        self._scheduler = scheduler
        self._purge = purge
        self._retractions: int | None = None
        self._stopping = threading.Event()

    async def run(self) -> None:
        while True:
            try:
                if await self.step():
                    continue
            except BynameError as error:
                log.warning("%s", error)
            except Exception:
                log.exception("A job failed")
            await asyncio.sleep(LOOK_EVERY)

    async def step(self) -> bool:
        """Run one job, if one is due and nobody is talking."""
        retractions, job = await asyncio.to_thread(self._look)
        if self._retractions not in (None, retractions):
            await self._purge()
        self._retractions = retractions
        if job is None or not self._scheduler.quiet:
            return False
        running = asyncio.create_task(asyncio.to_thread(work.run, self._store, job, self._give_way))
        try:
            await asyncio.shield(running)
        except asyncio.CancelledError:
            self._stopping.set()
            await asyncio.gather(running, return_exceptions=True)
            raise
        return True

    def _look(self) -> tuple[int, jobs.Job | None]:
        with self._store.database.read() as db:
            found, expired = (state.read(db).retractions, jobs.next_due(db)), prints.any_expired(db)
        if expired:
            with self._store.database.write() as db:
                prints.expire(db)
        return found

    def _give_way(self) -> None:
        while not (self._scheduler.quiet or self._stopping.wait(WAIT)):
            pass
        if self._stopping.is_set():
            raise jobs.StaleError
