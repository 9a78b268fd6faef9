"""The owner of the cores: one heavy model at a time, the most urgent first.

Two models that share two cores finish later than they would in turn. But a model in a thread
cannot be stopped, so urgent work waits only a moment for less urgent work, then runs beside it.
"""

import asyncio
import itertools
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from enum import IntEnum
from typing import TypeVar

T = TypeVar("T")

GRACE = 0.15  # seconds; about one recognition or two batches of prefill
QUIET = 0.4  # seconds without talk or a reply, after which a backlog may be worked on


class Priority(IntEnum):
    REPLY = 0
    PERCEPTION = 1
    MANAGEMENT = 2


@dataclass(order=True)
class _Claim:
    priority: Priority
    number: int
    granted: asyncio.Event = field(default_factory=asyncio.Event, compare=False)


class Scheduler:
    def __init__(self) -> None:
        self._numbers = itertools.count()
        self._claims: list[_Claim] = []
        self._talked = -QUIET

    @property
    def quiet(self) -> bool:
        return not self._claims and time.monotonic() - self._talked >= QUIET

    @property
    def replying(self) -> bool:
        return any(claim.priority is Priority.REPLY for claim in self._claims)

    def note_talk(self) -> None:
        self._talked = time.monotonic()

    @asynccontextmanager
    async def cores(self, priority: Priority) -> AsyncIterator[None]:
        claim = await self._acquire(priority)
        try:
            yield
        finally:
            self._release(claim)

    async def run(self, priority: Priority, model: Callable[[], T]) -> T:
        """Run in a thread. If the caller is cancelled, the cores stay taken until it returns."""
        claim = await self._acquire(priority)
        running = asyncio.get_running_loop().run_in_executor(None, model)
        running.add_done_callback(lambda _: self._release(claim))
        try:
            return await asyncio.shield(running)
        except asyncio.CancelledError:
            claim.priority = Priority.MANAGEMENT  # nobody waits for its result any more
            raise

    async def _acquire(self, priority: Priority) -> _Claim:
        claim = _Claim(priority, next(self._numbers))
        self._claims.append(claim)
        if len(self._claims) == 1:
            claim.granted.set()
        try:
            while not claim.granted.is_set():
                with suppress(TimeoutError):
                    async with asyncio.timeout(GRACE):
                        await claim.granted.wait()
                running = (other for other in self._claims if other.granted.is_set())
                if claim is min(self._claims) and all(r.priority > priority for r in running):
                    claim.granted.set()
        except asyncio.CancelledError:
            self._release(claim)
            raise
        return claim

    def _release(self, claim: _Claim) -> None:
        self._claims.remove(claim)
        if self._claims and not any(other.granted.is_set() for other in self._claims):
            min(self._claims).granted.set()
