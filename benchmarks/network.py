"""Does the delay recover from a bad network? Clicks go from an aiortc caller to Byname's receiver.

python -m benchmarks.network
"""

import asyncio
import random
import time

import numpy as np

from benchmarks.caller import Microphone
from byname.models.arrays import RATE
from byname.runtime.server import ice
from byname.runtime.server.jitter import Unbroken

LOST, LATE = 0.05, 0.05  # of the packets
CLICK = np.r_[0.5 * np.sin(np.arange(RATE // 20) / 3), np.zeros(RATE // 5)].astype(np.float32)


async def delays(clicks):
    """Milliseconds before, during and after the trouble, for so many clicks each."""
    caller, server, microphone = ice.new_connection([]), ice.new_connection([]), Microphone()
    caller.addTrack(microphone)
    ice.tune(caller, "127.0.0.1")
    await caller.setLocalDescription(await caller.createOffer())
    answer = await ice.answer(server, caller.localDescription.sdp, "127.0.0.1", direct=True)
    await caller.setRemoteDescription(type(caller.localDescription)(answer, "answer"))
    (receiver,), rng, heard, troubled = server.getReceivers(), random.Random(1), [], False
    deliver, late = receiver._handle_rtp_packet, []

    async def delayed(packet, arrival_time_ms):
        await asyncio.sleep(rng.uniform(0.02, 0.1))
        await deliver(packet, arrival_time_ms)

    async def network(packet, arrival_time_ms):
        luck = rng.random() if troubled else 1
        if luck > LOST + LATE:
            await deliver(packet, arrival_time_ms)
        elif luck > LOST:
            late.append(asyncio.create_task(delayed(packet, arrival_time_ms)))

    async def listen():
        unbroken = Unbroken()
        while True:
            if np.abs(unbroken.feed(await receiver.track.recv())).max(initial=0) > 0.1:
                heard.append(time.monotonic())

    async def click():
        heard.clear()
        began = await microphone.say(CLICK) - len(CLICK) / RATE
        return 1000 * (heard[0] - began) if heard else np.nan

    receiver._handle_rtp_packet, listening, found = network, asyncio.create_task(listen()), []
    try:
        await click()
        for phase in range(3):
            troubled = phase == 1
            found.append([await click() for _ in range(clicks)])
    finally:
        listening.cancel()
        await asyncio.gather(
            listening, *late, caller.close(), server.close(), return_exceptions=True
        )
    return found


if __name__ == "__main__":
    for when, some in zip(("Before", "During", "After"), asyncio.run(delays(40)), strict=True):
        print(when, "{:.0f} / {:.0f} ms".format(*np.nanpercentile(some, [50, 100])))
