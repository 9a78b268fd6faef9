"""Dialogs, as the shipped trigger parts them, in scripted voices."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.material import silence, write_wav
from byname.configs.settings import load_settings
from byname.models.loading import Loader
from byname.processes import messages as m
from tests.home import rows, scripted_agent

pytestmark = pytest.mark.models

SIZES = "SELECT size FROM episodes ORDER BY began"


@pytest.fixture
def agent(data_folder, embedder):
    scripted = scripted_agent(data_folder)
    scripted.memory.store.embedder = embedder
    hearing = replace(scripted.models.hearing, trigger=Loader(load_settings()).trigger())
    scripted.memory.store.hearing = hearing
    return replace(scripted, models=replace(scripted.models, hearing=hearing))


async def test_a_pause_stays_inside_a_dialog_and_a_long_silence_ends_it(home, agent):
    await home.start(agent=agent)
    await home.say("Ann", "The gate has started to squeak again.")
    await home.pause(14.5)
    await home.say("Ann", "And the roof leaks over the porch.")
    await home.pause(19.5)
    first, last = home.all(m.TurnEnded)[0], home.replies[-1]
    assert home.all(m.Boundary) == [m.Boundary(True, first.start), m.Boundary(False, last.end)]
    await home.say("Ann", "The tap drips as well.")
    assert home.rows(SIZES) == [(2,), (1,)]


async def test_a_goodbye_or_a_new_voices_greeting_parts_two_dialogs_with_no_pause(home, agent):
    await home.start(agent=agent)
    await home.say("Ann", "The gate has started to squeak again.")
    await home.say("Bo", "The roof leaks over the porch too.")
    await home.say("Ann", "That's all for now, goodbye.")
    await home.say("Bo", "What is the capital of France?")
    await home.say("Cy", "Hello Robin, are you there?")
    assert home.rows(SIZES) == [(3,), (1,), (1,)]
    await home.stop()
    assert [one.starts for one in home.all(m.Boundary)] == [True, False] * 3


async def test_a_start_is_decided_while_a_long_turn_goes_on(home, agent):
    await home.start(agent=agent)
    await home.stage.speak([home.senses.utter("Ann", "So then " * 15)[: 2 * 16_000]])
    assert ([one.starts for one in home.all(m.Boundary)], home.turns) == ([True], [])


async def test_she_is_still_the_sister_after_the_dialog_has_ended(home, agent):
    await home.start(agent=agent)
    home.enrol("Ann")
    await home.say("Ann", "My [sister](kin) is called [Jo](name>sister).")
    await home.pause(25)
    await home.say("Ann", "[She](person) lives in [York](home>She).")
    assert home.rows(SIZES) == [(1,), (1,)]
    assert [fact.value for fact in home.memory.profile("Jo").facts] == ["York"]


def test_an_imported_recording_is_split_into_dialogs(agent, tmp_path):
    utter = agent.models.hearing.recogniser.utter
    said = [
        (utter("Ann", "The gate has started to squeak again."), 12),
        (utter("Bo", "I will oil it in the morning."), 25),
        (utter("Ann", "The roof leaks over the porch."), 2),
        (utter("Ann", "Right, I'm off now, see you later."), 2),
        (utter("Bo", "The tap in the kitchen drips."), 1),
    ]
    audio = np.concatenate([part for speech, pause in said for part in (speech, silence(pause))])
    with agent.memory as memory:
        memory.import_files(write_wav(tmp_path / "talk.wav", audio))
        assert rows(memory, SIZES) == [(2,), (2,), (1,)]
