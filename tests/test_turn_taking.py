"""Who has the floor."""

import numpy as np
import pytest

from byname.errors import BynameError
from byname.models.arrays import RATE
from byname.processes import messages as m
from byname.runtime.stage import SOURCE
from tests.home import flat

COUNTING = (
    "One, two, three, four, five, six, seven, eight, nine, ten, eleven, twelve, thirteen, "
    "fourteen, fifteen, sixteen, seventeen, eighteen, nineteen, twenty."
)


async def start_counting(home):
    home.enrol("Ann")
    home.dialog.reply = COUNTING
    await home.utter("Ann", "Can you count to twenty?")
    while not home.all(m.Latency):
        await home.pause(0.02)
    home.dialog.reply = "At five."


async def test_a_question_is_answered_once_the_pause_has_ended_it(home):
    await home.say("Ann", "What time is it?")
    (turn,), (reply,) = home.all(m.TurnEnded), home.replies
    assert (turn.text, reply.text, reply.interrupted) == (
        "What time is it?",
        "All right then.",
        False,
    )
    assert reply.start - turn.end == pytest.approx(0.3, abs=0.05)


async def test_the_reply_is_made_during_the_pause_but_nothing_is_played_or_stored(home):
    await home.utter("Ann", "I live in Leeds.")
    await home.pause(0.2)
    assert home.agent.models.voice.spoken == ["All right then."]
    assert not np.any(home.played)
    assert home.rows("SELECT * FROM turns") == []


async def test_words_are_recognised_and_prefilled_while_the_person_talks(home):
    home.enrol("Ann")
    await home.utter("Ann", "Now let me think about what I would like to")
    assert home.all(m.Caption)[-1].name == "Ann"
    assert "Now let me think about" in home.dialog.prefills[-1][-1].content
    assert home.dialog.prompts == []


async def test_speech_that_resumes_joins_the_turn(home):
    await home.utter("John", "My name is John.")
    await home.pause(1.2)
    await home.say("John", "Doe.")
    assert home.turns == [("John Doe", "My name is John. Doe.")]
    assert len(home.replies) == 1
    assert [person.name for person in home.memory.people()] == ["John Doe"]


async def test_it_learns_to_wait_for_someone_whom_it_cuts_off_and_for_nobody_else(home):
    async def turns_of_a_halting_sentence(voice):
        home.news.clear()
        await home.utter(voice, "I went to see the doctor.")
        await home.pause(0.8)
        await home.say(voice, "And then I came home again.")
        await home.pause(2)
        return len(home.turns)

    home.enrol("Ann", "Bo")
    assert [await turns_of_a_halting_sentence("Ann") for _ in range(3)] == [2, 2, 1]
    await home.start()
    assert home.memory.profile("Ann").patience > 0.3
    assert [await turns_of_a_halting_sentence(voice) for voice in ("Ann", "Bo")] == [1, 2]


async def test_a_turn_that_stops_on_an_article_is_waited_for_however_it_sounds(home):
    await home.utter("Ann", "Where is the?")
    await home.pause(0.9)
    await home.say("Ann", "key?")
    assert len(home.turns) == 1


async def test_history_and_memory_hold_only_what_was_played(home):
    await start_counting(home)
    await home.pause(1.2)
    prompt = await home.say("Ann", "Where did you stop?")
    played = "One, two, three, four, five,"
    assert (home.replies[0].text, home.replies[0].interrupted) == (played, True)
    assert f"{played} [interrupted]" in prompt
    assert "six" not in prompt
    assert home.rows("SELECT text, interrupted FROM replies ORDER BY rowid") == [
        (played, 1),
        ("At five.", 0),
    ]


async def test_a_fragment_that_arrives_after_an_interruption_is_dropped(home):
    await start_counting(home)
    await home.say("Ann", "No, that is enough.")
    home.played.clear()
    for take in range(20):
        home.session.post(m.Voiced(take, "too late", 1, 0))
    await home.pause(1)
    assert not np.any(home.played)
    assert len(home.replies) == 2


async def test_the_voice_drops_at_once_when_someone_talks_over_it_and_then_falls_silent(home):
    await start_counting(home)
    await home.pause(0.5)
    home.played.clear()
    await home.utter("Ann", "Well", 0.48)
    levels = np.abs(home.played).max(axis=1).round(2).tolist()
    assert levels[0] == pytest.approx(0.25)
    assert levels[4:14] == pytest.approx([0.05] * 10)
    assert levels[-2:] == [0, 0]


@pytest.mark.parametrize(
    "sound", ["Mm-hm.", "", "three four five"], ids=["backchannel", "cough", "echo"]
)
async def test_the_reply_carries_on_after(home, sound):
    await start_counting(home)
    await home.pause(1.5)
    await home.say("Robin" if "three" in sound else "Ann", sound, 0.4)
    assert [(reply.text, reply.interrupted) for reply in home.replies] == [(COUNTING, False)]
    assert len(home.turns) == 1


async def test_a_clap_after_a_question_does_not_cost_the_answer(home):
    home.dialog.reply = "It is noon and all is well."
    await home.utter("Ann", "What time is it?")
    await home.pause(0.3)
    await home.say("clap", "", 0.1)
    assert home.turns == [(None, "What time is it?")]
    assert [(r.text, r.interrupted) for r in home.replies] == [(home.dialog.reply, False)]


async def test_a_clap_before_the_reply_starts_does_not_cost_it_either(home):
    await home.utter("Ann", "I live in Leeds.")
    await home.pause(0.3)
    await home.say("clap", "", 0.1)
    assert home.turns == [(None, "I live in Leeds.")]
    assert len(home.replies) == 1


@pytest.mark.parametrize("answer", ["No.", "Yeah.", "Tea."])
async def test_a_very_short_answer_to_a_question_is_a_turn(home, answer):
    home.dialog.reply = "Would you like tea?"
    await home.utter("Ann", "What can I drink?")
    await home.stage.finish(SOURCE)
    await home.say("Ann", answer, 0.15)
    assert home.turns[-1][1] == answer


async def test_recognition_gets_the_sound_from_before_the_onset(home):
    await home.pause(2)
    await home.say("Ann", "Don't unlock it.")
    assert 0.3 <= np.argmax(home.senses.clips[-1] > 0) / RATE <= 0.5


async def test_speech_at_the_very_first_sample_is_whole(home):
    await home.say("Ann", "Don't unlock it.")
    assert home.turns == [(None, "Don't unlock it.")]


async def test_a_turn_ends_when_frames_stop_coming(home):
    await home.utter("Ann", "Is anyone there?", 1)
    await home.stage.finish()
    assert home.replies[0].start < 2


async def test_a_browser_that_leaves_in_mid_speech_keeps_its_turn(home):
    await home.utter("Ann", "I live in Leeds.")
    home.session.leave(SOURCE)
    await home.stage.finish()
    assert home.rows("SELECT text FROM turns") == [("I live in Leeds.",)]


async def test_closing_keeps_words_that_were_not_yet_answered(home):
    await home.utter("Ann", "I live in Leeds.")
    await home.pause(0.2)
    await home.start()
    assert home.rows("SELECT text FROM facts") == [("I live in Leeds.",)]


async def test_endless_speech_is_cut_into_turns_and_no_word_is_lost(home):
    said = [f"w{n}" for n in range(120)]
    for word in said:
        await home.utter("Ann", word, 0.36)
    await home.stage.finish(SOURCE)
    assert len(home.turns) == 2
    assert " ".join(text for _, text in home.turns).split() == said


async def test_a_long_sentence_is_not_recognised_again_after_its_pause(home):
    await home.utter("Ann", "This is a long first sentence.", 6)
    await home.pause(0.3)
    await home.say("Ann", "And a second?")
    assert home.turns == [(None, "This is a long first sentence. And a second?")]
    assert len(home.senses.clips[-1]) < 2 * RATE


async def test_two_browsers_that_talk_at_once_are_each_heard_and_answered_in_turn(home):
    home.enrol("Ann", "Bo")
    home.session.join("phone")
    ann = home.senses.utter("Ann", "Where is my coat?", 1.2)
    bo = home.senses.utter("Bo", "When is my train?", 2)
    for start in range(0, 3 * RATE, 320):
        home.session.hear("phone", np.pad(bo, (0, RATE))[start : start + 320])
        await home.stage.beat(np.pad(ann, (0, 2 * RATE))[start : start + 320])
    await home.stage.finish()
    assert home.turns == [("Ann", "Where is my coat?"), ("Bo", "When is my train?")]
    first, second = home.replies
    assert 2 <= first.start < first.end <= second.start
    assert (first.interrupted, second.interrupted) == (False, False)


async def test_typing_interrupts_the_reply(home):
    await start_counting(home)
    await home.type("Stop")
    assert [reply.interrupted for reply in home.replies] == [True, False]


async def test_a_dialog_model_that_fails_is_reported_and_the_turn_is_kept(home):
    home.dialog.reply = BynameError("The endpoint did not answer.")
    await home.say("Ann", "I live in Leeds.")
    assert home.all(m.Notice) == [m.Notice("The endpoint did not answer.")]
    assert home.replies[0].text == "Sorry, I can't answer right now."
    assert home.rows("SELECT text FROM facts") == [("I live in Leeds.",)]


async def test_a_turn_that_cannot_be_written_is_not_acknowledged(home):
    with home.memory.store.database.write() as db:
        db.exec_driver_sql(
            "CREATE TRIGGER full BEFORE INSERT ON turns BEGIN SELECT RAISE(ABORT, 'full'); END"
        )
    await home.say("Ann", "Hello, my name is Ann.")
    assert [reply.text for reply in home.replies] == ["Sorry, I couldn't save that."]
    assert home.turns == home.memory.people() == []


async def test_the_history_ends_with_the_dialog(home):
    home.enrol("Ann")
    await home.say("Ann", "Do you like opera?")
    assert "opera" in await home.say("Ann", "And what about jazz?")
    home.session.clock.skip_to(3600)
    assert "opera" not in await home.say("Ann", "What time is it?")


async def test_the_next_prompt_is_prefilled_between_turns(home):
    home.enrol("Ann")
    await home.say("Ann", "I live in Leeds.")
    ready = flat(home.dialog.prefills[-1][:-2])
    assert "Leeds" in ready
    assert (await home.say("Ann", "What time is it?")).startswith(ready)


@pytest.mark.parametrize("voice", ["Ann", "stranger"])
async def test_an_answer_in_the_questions_own_words_is_not_taken_for_echo(home, voice):
    home.enrol("Ann")
    home.dialog.reply = "Do you live in Leeds?"
    await home.utter(voice, "Can you ask me something?")
    await home.stage.finish(SOURCE)
    await home.say(voice, "I live in Leeds.")
    assert home.turns[-1][1] == "I live in Leeds."


async def test_nor_is_a_correction_in_a_known_voice(home):
    home.enrol("Ann")
    home.dialog.reply = "Your piano lesson is on Monday at ten, in the town hall."
    await home.utter("Ann", "When is my piano lesson?")
    await home.pause(3)
    await home.say("Ann", "My piano lesson is on Friday at ten.")
    assert home.turns[-1] == ("Ann", "My piano lesson is on Friday at ten.")


async def test_the_latest_speakers_prompts_are_ready_before_they_speak(home):
    home.enrol("Ann", "Bo", "Cy")
    await home.say("Cy", "I live in Leeds.")
    await home.start()
    await home.agent.warm_up()
    _, cy, ann = home.dialog.prefills
    assert "you are Ann" in flat(ann)
    assert (await home.say("Cy", "What time is it?")).startswith(flat(cy[:3]))
