"""The server over real HTTP and WebRTC, on loopback, with scripted models."""

import asyncio
import gc
import socket
from contextlib import asynccontextmanager, closing
from dataclasses import replace

import httpx2
import psutil
import pytest
from aiortc import VideoStreamTrack

from benchmarks.caller import calling
from byname.configs.settings import IceServer, load_settings
from byname.runtime.echo import EchoCanceller
from byname.runtime.server import ice
from byname.runtime.server.app import create_app
from byname.runtime.server.gate import Gate
from byname.runtime.server.listener import Listener
from byname.runtime.server.peer import Peer
from tests.home import scripted_agent


@asynccontextmanager
async def running(folder, *, faces=True, **server):
    settings = load_settings()
    chosen = settings.server.model_copy(update={"port": 0} | server)
    agent = scripted_agent(folder, settings.model_copy(update={"server": chosen}))
    agent = agent if faces else replace(agent, models=replace(agent.models, faces=None))
    gate = Gate.of(chosen, folder)
    with closing(Listener(chosen)) as listener, closing(agent.memory):
        server = listener.server(create_app(agent, gate))
        serving = asyncio.create_task(listener.serve(server))
        try:
            async with httpx2.AsyncClient(base_url=listener.url, trust_env=False) as http:
                http.agent, http.gate, http.url = agent, gate, listener.url
                yield http
        finally:
            server.should_exit = True
            await serving


@pytest.fixture
async def server(data_folder):
    async with running(data_folder, names=("robot.example",)) as http:
        yield http


async def eventually(condition):
    for _ in range(500):
        if condition():
            return True
        await asyncio.sleep(0.02)
    return False


async def test_every_browser_in_a_room_hears_the_reply_and_another_room_does_not(server):
    async with (
        calling(server.url, room="Kitchen") as ann,
        calling(server.url, room="kitchen") as bo,
        calling(server.url, room="attic") as cy,
    ):
        ann.send("Is it raining?")
        own, other = await ann.until("reply"), await bo.until("reply")
        assert await eventually(lambda: ann.sounds and bo.sounds)
    assert {"turn", "chunk", "latency"} <= {news["type"] for news in own}
    assert [news["text"] for news in other if news["type"] == "overheard"] == [None]
    assert cy.sounds == []


@pytest.mark.parametrize("cancels_echo", [True, False])
async def test_the_server_cancels_echo_only_for_a_browser_that_does_not(
    server, monkeypatch, cancels_echo
):
    cleaned, clean = [], EchoCanceller.clean
    monkeypatch.setattr(EchoCanceller, "clean", lambda *call: cleaned.append(1) or clean(*call))
    async with calling(server.url, cancels_echo=cancels_echo) as caller:
        caller.send("Hello")
        await caller.until("reply")
    assert len(cleaned) == 0 if cancels_echo else len(cleaned) > 10


async def test_only_the_operator_says_who_is_speaking(server):
    for token, name in ((server.gate.guest_token, None), (server.gate.operator_token, "Ann")):
        async with calling(server.url, token=token) as caller:
            caller.send("Ann", "speaker")
            caller.send("Hello")
            assert (await caller.until("turn"))[-1]["speaker"] == name


async def test_a_bad_message_gets_a_notice_and_the_call_goes_on(server):
    async with calling(server.url) as caller:
        caller.send("x" * 2001)
        assert "at most 2000" in (await caller.until("notice"))[-1]["text"]
        caller.send("x", "shout")
        assert "type" in (await caller.until("notice"))[-1]["text"]
        caller.send("Hello")
        assert (await caller.until("reply"))[-1]["text"] == "All right then."


async def test_a_browser_that_reconnects_takes_its_own_place_and_keeps_its_name(server):
    async with calling(server.url, client="same-browser") as first:
        first.send("My name is Ann.")
        await first.until("reply")
        async with calling(server.url, client="same-browser") as second:
            second.send("Who am I?")
            assert (await second.until("turn"))[-1]["speaker"] == "Ann"
            assert await eventually(lambda: first.connection.connectionState == "closed")


def peers():
    gc.collect()
    return [thing for thing in gc.get_objects() if type(thing) is Peer]


@pytest.mark.parametrize("faces", [True, False])
async def test_video_is_drained_whether_or_not_anyone_looks_at_it(data_folder, faces):
    async with (
        running(data_folder, faces=faces) as server,
        calling(server.url, tracks=[VideoStreamTrack()]),
    ):
        await asyncio.sleep(1.5)
        (video,) = (
            r for p in peers() for r in p._connection.getReceivers() if r.track.kind == "video"
        )
        assert (
            sum(getattr(one, "packetsReceived", 0) for one in (await video.getStats()).values())
            > 10
        )
        assert video.track._queue.qsize() <= 2
        assert not faces or 2 < len(server.agent.models.faces.detector.looked) < 15


async def test_fifty_reconnections_leave_nothing_behind(server):
    def usage():
        return len(asyncio.all_tasks()), psutil.Process().num_fds()

    for count in range(55):
        if count == 5:
            await asyncio.sleep(0.3)
            tasks, files = usage()
        async with calling(server.url):
            pass
    assert await eventually(lambda: usage()[0] <= tasks and usage()[1] <= files + 2)
    assert len(peers()) <= 1


async def test_by_default_no_stun_server_is_asked_and_media_stays_on_loopback(server):
    assert (await server.get("/api/hello")).json()["iceServers"] == []
    async with calling(server.url) as caller:
        gatherer = peers()[-1]._connection.sctp.transport.transport.iceGatherer
        assert gatherer._connection.stun_server is None
        sdp = caller.connection.remoteDescription.sdp
    assert {line.split()[4] for line in sdp.splitlines() if line.startswith("a=candidate")} == {
        "127.0.0.1"
    }


async def test_a_silent_stun_server_is_asked_and_then_given_up_on(data_folder):
    with socket.socket(type=socket.SOCK_DGRAM) as silent:
        silent.bind(("127.0.0.1", 0))
        silent.setblocking(False)
        stun = IceServer(url=f"stun:127.0.0.1:{silent.getsockname()[1]}")
        async with running(data_folder, ice_servers=(stun,)) as server, calling(server.url):
            asked = []
            with pytest.raises(BlockingIOError):
                asked.extend(iter(lambda: silent.recv(2048), None))
    # aioice asks at 0, 0.5, 1.5 and 3.5 s, and waits for five unless it is cut short.
    assert 1 <= len(asked) <= 2
    assert ice.GATHERING <= 1


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "localhost:1", "Origin": "http://localhost:1"}, 200),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "rebound.example"}, 403),
        ({"Host": "robot.example"}, 401),
        ({"Host": "robot.example", "Authorization": "Bearer wrong"}, 401),
    ],
)
async def test_host_and_origin(server, headers, status):
    assert (await server.get("/api/hello", headers=headers)).status_code == status


async def test_only_the_operator_learns_who_lives_here(server):
    server.agent.memory.vouch("Ann")
    for token, people in ((server.gate.guest_token, []), (server.gate.operator_token, ["Ann"])):
        headers = {"Host": "robot.example", "Authorization": f"Bearer {token}"}
        assert (await server.get("/api/hello", headers=headers)).json()["people"] == people


def test_on_any_other_address_everyone_needs_a_token(tmp_path):
    gate = Gate.of(load_settings().server.model_copy(update={"host": "0.0.0.0"}), tmp_path)
    assert [gate.admits("localhost", token) for token in ("", "é", gate.guest_token)] == [
        False,
        False,
        True,
    ]
    assert Gate.of(gate.settings, tmp_path) == gate


@pytest.mark.parametrize(
    ("change", "status"),
    [
        ({"sdp": "hello"}, 400),
        ({"sdp": "v=0\r\nm=audio x"}, 400),
        ({"room": "<b>"}, 422),
        ({"sdp": "x" * 70_000}, 413),
    ],
    ids=["no audio", "malformed", "bad room", "too large"],
)
async def test_a_bad_offer_is_refused_with_a_reason(server, change, status):
    answer = await server.post("/api/offer", json={"sdp": "", "client": "a-browser"} | change)
    assert (answer.status_code, type(answer.json()["detail"])) == (status, str)
    assert (await server.get("/health")).status_code == 200
