"""A network that loses, delays and reorders packets."""

import numpy as np
from aiortc.rtp import RtpPacket
from hypothesis import given
from hypothesis import strategies as st

from byname.models.arrays import RATE
from byname.runtime.audio import OUTPUT_FRAME, OUTPUT_RATE, to_frame
from byname.runtime.server.jitter import PATIENCE, WRAP, Reorderer, Unbroken


def passed(reorderer, number):
    packet = RtpPacket(sequence_number=number % WRAP, timestamp=number, payload=b"opus")
    return [frame.timestamp for frame in reorderer.add(packet)[1]]


@given(st.randoms(use_true_random=True), st.sampled_from([0, WRAP - 50]))
def test_order_is_kept_and_no_delay_outlasts_the_trouble(rng, first):
    sent = [n for n in range(first + 1, first + 100) for _ in range(rng.choice([0, *[1] * 8, 2]))]
    arrived = [first, *sorted(sent, key=lambda n: n + rng.expovariate(1))]
    calm, reorderer = range(first + 100, first + 120), Reorderer()
    frames = [passed(reorderer, number) for number in (*arrived, *calm)]
    heard = [number for some in frames for number in some]
    assert heard == sorted(set(heard))
    assert frames[PATIENCE + 1 - len(calm) :] == [[number] for number in calm[PATIENCE + 1 :]]


def test_a_packet_that_is_overtaken_is_not_lost():
    reorderer = Reorderer()
    assert [passed(reorderer, n) for n in (0, 2, 3, 1, 4)] == [[0], [], [], [1, 2, 3], [4]]


def test_a_sender_that_starts_its_numbers_afresh_is_followed():
    reorderer = Reorderer()
    heard = [one for n in (5000, *range(10)) for one in passed(reorderer, n)]
    assert heard == [5000, *range(10)]


def test_what_was_lost_keeps_its_time():
    unbroken, heard = Unbroken(), []
    for number in (*range(20), *range(25, 50)):
        frame = to_frame(np.full(OUTPUT_FRAME, 0.5, np.float32), OUTPUT_RATE)
        frame.pts = number * OUTPUT_FRAME
        heard.append(unbroken.feed(frame))
    assert abs(sum(map(len, heard)) - RATE) < 32
