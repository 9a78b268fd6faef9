"""Named rooms. Each is one session, which all of its browsers speak into and hear."""

import asyncio
import logging

from byname.errors import BynameError
from byname.processes.messages import News, Notice
from byname.runtime.agent import Agent
from byname.runtime.clock import RealClock
from byname.runtime.news import describe, is_for
from byname.runtime.recording import new_recording
from byname.runtime.server.peer import Peer
from byname.runtime.session import Session

log = logging.getLogger(__name__)

MOST_ROOMS = 8
MOST_PEERS = 8  # in one room
LINGER = 30  # seconds for which an empty room waits for a browser to come back


class Room:
    def __init__(self, agent: Agent, *, record: bool) -> None:
        path = new_recording(agent.memory.folder) if record else None
        if path:
            log.info("Recording to %s", path)
        self._memory = agent.memory
        self._session = Session(agent, RealClock(), self._tell, record=path)
        self._peers: dict[Peer, asyncio.Task[None]] = {}
        self._door = asyncio.Lock()
        self._occupied_at = 0.0
        self.open = True
        self.running = asyncio.create_task(self._run())

    async def admit(self, peer: Peer) -> None:
        async with self._door:
            # A browser that reconnects takes its own place, before its old call has timed out.
            for old in [old for old in self._peers if old.source == peer.source]:
                old.hang_up()
                await asyncio.wait([self._peers[old]])
            if len(self._peers) >= MOST_PEERS:
                raise BynameError(f"This room is full: it holds {MOST_PEERS} browsers.")
            self._peers[peer] = asyncio.create_task(self._host(peer))

    async def _host(self, peer: Peer) -> None:
        try:
            await peer.run(self._session, self._memory, self._count)
        finally:
            del self._peers[peer]
            self._count()

    async def _run(self) -> None:
        clock = self._session.clock
        async with self._session:
            try:
                while self._peers or clock.now() - self._occupied_at < LINGER:
                    await clock.beat()
                    frame = self._session.play()
                    for peer in self._peers:
                        peer.play(frame)
            finally:
                self.open = False
                for peer in self._peers:
                    peer.hang_up()
                await asyncio.gather(*self._peers.values())

    def _count(self) -> None:
        self._occupied_at = self._session.clock.now()
        for peer in self._peers:
            peer.tell({"type": "room", "browsers": len(self._peers)})

    def _tell(self, news: News) -> None:
        if isinstance(news, Notice):
            log.warning("%s", news.text)
        for peer in self._peers:
            if is_for(news, peer.source):
                peer.tell(describe(news))


class Rooms:
    def __init__(self, agent: Agent, *, record: bool) -> None:
        self._agent = agent
        self._record = record
        self._rooms: list[tuple[str, Room]] = []

    async def admit(self, name: str, peer: Peer) -> None:
        self._rooms = [(own, room) for own, room in self._rooms if not room.running.done()]
        room = next((room for own, room in self._rooms if own == name and room.open), None)
        if room is None:
            if len(self._rooms) >= MOST_ROOMS:
                raise BynameError(f"All {MOST_ROOMS} rooms are in use.")
            room = Room(self._agent, record=self._record)
            self._rooms.append((name, room))
        await room.admit(peer)

    async def close(self) -> None:
        for _, room in self._rooms:
            room.running.cancel()
        await asyncio.gather(*(room.running for _, room in self._rooms), return_exceptions=True)
