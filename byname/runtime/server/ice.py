"""aiortc, made to connect at once and to touch no address that the user did not choose.

aiortc has no settings for most of this, so its private parts are reached here and nowhere else.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

from aiortc import RTCConfiguration, RTCIceServer, RTCPeerConnection, RTCSessionDescription

from byname.configs.settings import IceServer
from byname.runtime.server.jitter import Reorderer

CANDIDATES = ("a=candidate:", "a=end-of-candidates")
GATHERING = 1  # seconds to wait for a STUN or TURN server, where aioice would wait five


def new_connection(servers: Sequence[IceServer]) -> RTCPeerConnection:
    # Given no list at all, aiortc would call a public STUN server.
    listed = [RTCIceServer(server.url, server.username, server.password) for server in servers]
    return RTCPeerConnection(RTCConfiguration(iceServers=listed))


async def answer(
    connection: RTCPeerConnection, offer: str, address: str | None, *, direct: bool
) -> str:
    """Answer with media sockets on that one address, or on every interface if it is None."""
    # With a direct route the browser's own checks tell us where it is. Its candidates would only
    # have us send packets, and multicast queries, wherever an offer says.
    lines = offer.splitlines(keepends=True)
    offer = "".join(
        line
        for line in lines
        if not (line.startswith(CANDIDATES) and (direct or ".local " in line))
    )
    await connection.setRemoteDescription(RTCSessionDescription(offer, "offer"))
    tune(connection, address)
    await connection.setLocalDescription(await connection.createAnswer())
    return str(connection.localDescription.sdp)


def tune(connection: RTCPeerConnection, address: str | None) -> None:
    """Have the connection gather candidates quickly, on that address alone, and buffer little."""
    parts: list[Any] = [*connection.getReceivers(), connection.sctp]
    for ice in {part.transport.transport.iceGatherer._connection for part in parts if part}:
        ice.get_component_candidates = partial(_gather, ice.get_component_candidates, address)
    for transceiver in connection.getTransceivers():
        if transceiver.kind == "audio":
            vars(transceiver.receiver)["_RTCRtpReceiver__jitter_buffer"] = Reorderer()


async def _gather(gather: Any, only: str | None, component: int, addresses: list[str]) -> Any:
    return await gather(component, [only] if only else addresses, timeout=GATHERING)
