"""What the three processes share: a bounded inbox, and work that can be dropped by its take."""

import asyncio
import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from byname.errors import BynameError, first_line
from byname.processes.messages import Failed, Result

log = logging.getLogger(__name__)
R = TypeVar("R")

INBOX = 64


class Process(ABC, Generic[R]):
    def __init__(self, post: Callable[[Result], None]) -> None:
        self.post = post
        self._inbox: asyncio.Queue[tuple[R | None, Hashable]] = asyncio.Queue(INBOX)
        self._working: dict[asyncio.Task[None], Hashable] = {}

    @abstractmethod
    async def serve(self, request: R) -> None:
        """Do the work, and post what comes of it."""

    def send(self, request: R, key: Hashable = None) -> None:
        self._enqueue(request, key)

    def drop(self, key: Hashable) -> None:
        """Cancel the work that was sent under this key."""
        self._enqueue(None, key)

    @property
    def idle(self) -> bool:
        return self._inbox.empty() and not self._working

    async def settled(self) -> None:
        while not self.idle:
            await (asyncio.wait(self._working) if self._working else asyncio.sleep(0))

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            while True:
                request, key = await self._inbox.get()
                if request is None:
                    for task in [task for task, own in self._working.items() if own == key]:
                        task.cancel()
                elif len(self._working) >= INBOX:
                    self._refuse()
                else:
                    task = tasks.create_task(self._serve_safely(request))
                    self._working[task] = key
                    task.add_done_callback(self._working.pop)

    def _enqueue(self, request: R | None, key: Hashable) -> None:
        try:
            self._inbox.put_nowait((request, key))
        except asyncio.QueueFull:
            asyncio.get_running_loop().call_soon(self._refuse)

    def _refuse(self) -> None:
        self.post(Failed(f"{type(self).__name__} is too far behind to take more work."))

    async def _serve_safely(self, request: R) -> None:
        """One failed request must not end the session; the floor's deadlines cover for it."""
        try:
            await self.serve(request)
        except BynameError as error:
            self.post(Failed(str(error)))
        except Exception as error:
            log.exception("%s failed", type(self).__name__)
            self.post(Failed(f"{type(self).__name__} failed: {first_line(error)}"))
