"""The session's two clocks: the real one, and one that stands still while the models work."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from byname.runtime.audio import BEAT

LATEST = 0.25  # seconds behind, past which beats are skipped and not hurried through


class RealClock:
    def __init__(
        self,
        read: Callable[[], float] = time.monotonic,
        sleep: Callable[[float], Awaitable[None]] = asyncio.sleep,
        at: float = 0,
    ) -> None:
        self._read, self._sleep = read, sleep
        self._zero = read() - at
        self._beats = round(at / BEAT)

    def now(self) -> float:
        return self._read() - self._zero

    async def beat(self) -> None:
        """Wait for the next frame's time. Deadlines are absolute, so lateness never adds up."""
        self._beats += 1
        if self.now() - self._beats * BEAT > LATEST:
            self._beats = int(self.now() / BEAT)
        await self._sleep(max(self._beats * BEAT - self.now(), 0))


class VirtualClock:
    def __init__(self) -> None:
        self._beats = 0

    def now(self) -> float:
        return self._beats * BEAT

    async def beat(self) -> None:
        self._beats += 1

    def skip_to(self, seconds: float) -> None:
        self._beats = max(self._beats, round(seconds / BEAT))


Clock = RealClock | VirtualClock
