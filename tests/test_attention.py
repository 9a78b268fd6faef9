"""What is meant for the agent, and what it only overhears."""

import pytest

from byname.configs.language import load_language
from byname.models.spelling import respelt
from byname.processes.interaction.cues import from_call
from byname.runtime.stage import SOURCE
from tests.home import configured, holding, tell
from tests.test_turn_taking import COUNTING, start_counting

SHOW = "I'm diabetic and my name is Zed and so on."


@pytest.fixture
async def waking(home):
    return await home.start(settings=configured(wake_name="Robin", enrolment="automatic"))


@pytest.mark.parametrize(
    ("text", "turn"),
    [
        ("Robin, what time is it?", "Robin, what time is it?"),
        ("hey robyn what time is it", "hey robyn what time is it"),
        ("Okay, Robin. I moved.", "Okay, Robin. I moved."),
        ("What time is it Robin?", "What time is it Robin?"),
        ("I moved to York, Robin.", "I moved to York, Robin."),
        ("I'm diabetic. Robin, what time is it?", "Robin, what time is it?"),
        ("and I'm diabetic, Robin, what time is it?", "Robin, what time is it?"),
        ("I saw a robin in the garden.", None),
        ("I spoke to Robin.", None),
        ("Is that a robin?", None),
        ("Robot, come here.", None),
    ],
)
def test_a_name_calls_only_where_it_addresses(text, turn):
    assert from_call(text, "Robin", load_language("en")) == turn


async def test_with_a_wake_name_overheard_talk_leaves_nothing(waking):
    for _ in range(3):
        await waking.say("Zed", "Hello, my name is Zed, and I'm diabetic. Is that so odd?")
    assert waking.news == waking.memory.people() == waking.dialog.prompts == []
    assert holding(waking.folder, "diabetic") == []


async def test_only_the_caller_may_go_on_without_the_name_and_not_for_ever(waking):
    await waking.say("Ann", "Robin, what time is it?")
    await waking.say("Bo", "I think that I am diabetic.")
    await waking.say("Ann", "And what day is it?")
    await waking.pause(9)
    await waking.say("Ann", "Shall we go out then?")
    assert [text for _, text in waking.turns] == ["Robin, what time is it?", "And what day is it?"]


async def test_the_name_alone_waits_for_what_follows(waking):
    await waking.utter("Ann", "Hey Robin.")
    await waking.pause(1)
    await waking.say("Ann", "What time is it?")
    assert [text for _, text in waking.turns] == ["Hey Robin. What time is it?"]


async def test_a_request_ends_though_the_television_goes_on(waking):
    for _ in range(10):
        await waking.utter("TV", SHOW)
    await waking.utter("Ann", "Robin, what is the time in Paris just now, please?")
    ended = waking.session.clock.now()
    for _ in range(10):
        await waking.utter("TV", SHOW)
    await waking.stage.finish(SOURCE)
    ((_, text),), (reply,) = waking.turns, waking.replies
    assert text == "Robin, what is the time in Paris just now, please?"
    assert reply.start - ended < 2
    assert (reply.interrupted, round(reply.end - reply.start, 1)) == (False, 0.9)
    assert waking.memory.people() == holding(waking.folder, "diabetic") == []
    assert max(map(len, waking.senses.clips)) < 10 * 16000


async def test_the_caller_can_still_interrupt_without_the_name(waking):
    waking.dialog.reply = COUNTING
    await waking.utter("Ann", "Robin, can you count to twenty?")
    await waking.pause(2)
    await waking.say("Ann", "Stop.")
    assert waking.replies[0].interrupted


async def test_a_strangers_remark_leaves_the_reply_to_finish_and_their_question_does_not(home):
    await start_counting(home)
    await home.say("TV", "Rain is expected in the north.")
    assert [(one.text, one.interrupted) for one in home.replies] == [(COUNTING, False)]
    assert len(home.turns) == 1
    home.news.clear()
    await start_counting(home)
    await home.say("Zed", "Can you count in French?")
    assert home.replies[0].interrupted


async def test_each_backchannel_is_judged_alone_and_an_objection_stops_it(home):
    await start_counting(home)
    for sound in ("Mm-hm.", "I see.", "M.H.M."):
        await home.utter("Ann", sound, 0.3)
        await home.pause(1.2)
    assert home.replies == []
    await home.say("Ann", "No, stop.", 0.3)
    assert [text for _, text in home.turns[1:]] == ["No, stop."]
    assert home.replies[0].interrupted


async def test_its_own_voice_is_echo_whatever_words_are_made_of_it(home):
    await start_counting(home)
    await home.pause(1)
    await home.say("Robin", "My name is Sven.", 0.7)
    assert (len(home.turns), home.replies[0].interrupted) == (1, False)


async def test_the_speaking_state_follows_a_client_that_buffers(home):
    home.session.lag(SOURCE, 2)
    await start_counting(home)
    await home.pause(3.8)  # all six seconds have been sent
    await home.utter("Robin", "thirteen, fourteen.")
    await home.pause(0.5)
    assert home.replies == []
    await home.say("Ann", "Stop.")
    assert [text for _, text in home.turns[1:]] == ["Stop."]
    assert home.replies[0].text.endswith("seventeen,")


async def test_the_names_of_people_and_of_those_openly_spoken_of_are_listened_for(home):
    tell(home.memory, "Ann", "My [sister](kin) is [Siobhan](name>sister).")
    tell(home.memory, "Ann", "private|My [therapist](kin) is [Kaveh](name>therapist).", day=9)
    await home.be("Ann")
    assert set(home.memory.store.mirror.names) == {"Ann", "Siobhan"}


def test_a_prompted_name_only_takes_the_place_of_words_that_were_heard():
    assert respelt("Is she von's bag here?", "Is Siobhan's bag near?", ["Siobhan"]) == (
        "Is Siobhan's bag here?"
    )
    assert respelt("Thank you.", "Thank you, Siobhan.", ["Siobhan"]) == "Thank you."
