import json
import stat
from dataclasses import replace

import msgpack
import numpy as np
import pytest

from byname.errors import BynameError
from byname.processes import messages as m
from byname.runtime.clock import RealClock
from byname.runtime.news import describe
from byname.runtime.recording import MAGIC, Recording
from byname.runtime.replay import differences, reproduce, write_played
from byname.runtime.stage import SOURCE
from byname.runtime.timeline import draw
from tests.home import scripted_agent


@pytest.fixture
async def recorded(home, tmp_path):
    await home.start(record=tmp_path / "talk.byname")
    await home.say("Ann", "Hello, my name is Ann. My bike is <b>green</b>.")
    await home.utter("Bo", "Can you hear me?")
    await home.pause(0.5)
    await home.say("Ann", "What colour is my bike?")
    await home.type("Thanks")
    await home.stop()
    return Recording(tmp_path / "talk.byname")


def test_every_decision_is_reproduced_from_the_log(home, recorded):
    assert list(reproduce(recorded)) == home.news
    assert [reply.interrupted for reply in home.replies] == [False, True, False, False]
    assert stat.S_IMODE(recorded.path.stat().st_mode) == 0o600


async def test_so_is_a_session_on_the_real_clock(home, tmp_path):
    await home.start(clock=RealClock, record=tmp_path / "live.byname")
    await home.say("Ann", "Who is there?")
    await home.stop()
    assert list(reproduce(Recording(tmp_path / "live.byname"))) == home.news
    assert home.replies


def test_the_command_needs_no_model_and_no_store(home, recorded, byname, tmp_path):
    folders = ("BYNAME_HOME", "BYNAME_CACHE", "BYNAME_MODELS", "HF_HOME")
    nowhere = dict.fromkeys(folders, tmp_path / "none")
    done = byname("replay", recorded.path, "--json", **nowhere)
    printed = [json.loads(line) for line in done.stdout.splitlines()]
    assert [one for one in printed if one["type"] == "reply"] == list(map(describe, home.replies))
    assert not (tmp_path / "none").exists()


def test_a_decision_that_comes_out_otherwise_is_reported(recorded):
    rules = recorded.setup.rules
    slower = rules.model_copy(
        update={"timing": rules.timing.model_copy(update={"after_question": 1})}
    )
    recorded.setup = replace(recorded.setup, rules=slower)
    with pytest.raises(BynameError, match=r"Event \d+ .* is decided otherwise"):
        list(reproduce(recorded))


def test_what_was_played_is_kept_on_the_sessions_timeline(home, recorded):
    frames = []
    write_played(recorded, frames.append)
    kept, played = np.concatenate(frames), np.concatenate(home.played)
    assert np.flatnonzero(kept)[0] == pytest.approx(np.flatnonzero(played)[0], abs=2)
    assert np.count_nonzero(kept) == pytest.approx(np.count_nonzero(played), rel=0.01)


async def test_a_rerun_shows_only_where_the_models_differ(home, recorded, tmp_path):
    before, said = home.news, home.senses._said
    said[1].text = "Can you fear me?"
    agent = scripted_agent(tmp_path / "another")
    agent.models.hearing.recogniser._said = said
    await home.start(agent=agent)
    home.session.leave(SOURCE)
    await home.stage.play_recorded(recorded)
    (difference,) = differences(before, home.news)
    assert (difference.recorded, difference.rerun) == (
        ["unknown: Can you hear me?"],
        ["unknown: Can you fear me?"],
    )


def test_the_timeline_shows_words_as_text(recorded):
    page = draw(recorded)
    assert "<b>green" not in page
    assert all(
        part in page
        for part in ("&lt;b&gt;green", "<meter", "Level 2", "recognition", '<path d="M')
    )


def test_a_recording_that_was_cut_short_gives_what_it_has_and_says_so(home, recorded, caplog):
    whole = recorded.path.read_bytes()
    recorded.path.write_bytes(whole[: len(whole) * 2 // 3])
    news = list(reproduce(Recording(recorded.path)))
    assert any(isinstance(item, m.TurnEnded) for item in news)
    assert news == home.news[: len(news)]
    assert "stops short" in caplog.text


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        (b"", "damaged"),
        (b"\xc1", "damaged"),
        (msgpack.packb({"version": 3}), "newer"),
        (msgpack.packb({"version": 1}), "damaged"),
    ],
)
def test_a_bad_header_is_refused(tmp_path, rest, cause):
    (tmp_path / "bad.byname").write_bytes(MAGIC + rest)
    with pytest.raises(BynameError, match=cause):
        Recording(tmp_path / "bad.byname")
