"""Tone and sounds: what is stored of them, and the questions that are answered from that."""

import io

import pytest

from byname.configs.language import load_language
from byname.models.sounds import LABELS
from byname.models.tone import Tone
from byname.processes import messages as m
from byname.runtime.news import describe
from tests.home import configured, holding, scripted_memory
from tests.scripted import marked

DOG = ("dog barking",)


@pytest.fixture
async def week(home):
    """It is Friday 6 March, and Ann is alone."""
    home.enrol("Ann", "Bo")
    said = [
        (2, "Ann", "The lamp in the hall is broken.", "neutral", ("rain",)),
        (2, "Bo", "I will buy some milk later on.", "angry", DOG),
        (3, "Ann", "I lost my umbrella again.", "angry", DOG),
        (3, "Bo", "The lamp needs a brighter bulb.", "happy", ()),
        (4, "Ann", "The lamp is still not mended.", "angry", ("music",)),
        (4, "Bo", "private|My salary has been cut in half.", "sad", ("siren",)),
    ]
    for number, (day, who, text, tone, sounds) in enumerate(said):
        await home.start()
        await home.at(f"2026-03-0{day}T{9 + number:02}:00+00:00")
        await home.say(who, text, tone=tone, sounds=sounds)
    await home.start()
    await home.at("2026-03-06T09:00+00:00")
    return home


async def level2(home, question, who="Ann"):
    await home.say(who, question, 2)
    return home.all_chunks(2)[-1].rpartition("Remembered: ")[2]


ANSWERS = {
    "What did I say while the [dog was barking](sound)?": (
        'You said on Tuesday, with a dog barking in the background: "I lost my umbrella again."'
    ),
    "[Who](who) brought up the [lamp](topic)?": "First you spoke of the lamp, and then Bo.",
    "[Who](who) mentioned [milk](topic)?": "Bo spoke of milk on Monday.",
    "count|How many [people](who) spoke of the [lamp](topic)?": (
        "2 people spoke of the lamp: you and Bo."
    ),
    "latest|[Who](who) last mentioned the [lamp](topic)?": (
        "First you spoke of the lamp, and then Bo, then you."
    ),
    "What did [Bo](person) say about the [lamp](topic)?": (
        'Bo said on Tuesday: "The lamp needs a brighter bulb."'
    ),
    "count|How many times did I sound [cross](tone) this week?": (
        "You sounded angry 2 times, the last on Wednesday."
    ),
    "first|When did I first sound [angry](tone)?": "You first sounded angry on Tuesday.",
    "How did [Bo](person) [sound](how) on Tuesday?": "Bo sounded happy on Tuesday.",
    "How did [Boe](person) [sound](how) on Monday?": "Bo sounded angry on Monday.",
    "change|Have I sounded [different](how) since Monday?": (
        "You sounded calm on Monday, then angry on Tuesday."
    ),
    "change|Has my [mood](how) changed since Tuesday?": "No change: you sounded angry throughout.",
    "change|How did the [noise](audible) change when I spoke of the [lamp](topic)?": (
        "I heard rain on Monday, then music on Wednesday."
    ),
    "count|How often have you heard a [dog](sound)?": (
        "I heard a dog barking 2 times, the last on Tuesday."
    ),
    "[Who](who) sounded [angry](tone) with the [dog barking](sound) on Monday?": (
        "Bo sounded angry with a dog barking in the background on Monday."
    ),
}
REFUSALS = {
    "What did I say while the [baby was crying](sound)?": "no record that you spoke with a baby",
    "What did I say in a [whisper](tone)?": "no record that you sounded hushed",
    "What did [Bo](person) say about the [umbrella](topic)?": "no record that Bo spoke of the um",
    "[Who](who) brought up the [piano](topic)?": "no record that anyone spoke of the piano",
    "What [noise](audible) was there when [Bo](person) spoke of the [lamp](topic)?": "no record",
    "How did I [sound](how) on Thursday?": "can't tell how you sounded",
    "What did I say during the [bagpipes](sound)?": "not something that I can pick out",
    "When did [Bo](person) sound [sad](tone)?": "no record that Bo sounded low",
    "[Who](who) spoke during the [siren](sound)?": "no record that anyone spoke",
}


async def test_each_question_gets_its_evidence_in_level_2(week):
    assert {question: await level2(week, question) for question in ANSWERS} == ANSWERS


async def test_without_evidence_or_the_right_to_it_the_agent_itself_declines(week):
    for question, refusal in REFUSALS.items():
        week.dialog.prompts.clear()
        assert refusal in await level2(week, question), question
        assert refusal in week.said
        assert "salary" not in str(week.dialog.prompts + week.dialog.prefills)


async def test_asking_who_spoke_of_something_is_not_speaking_of_it(week):
    for _ in range(2):
        assert "no record" in await level2(week, "[Who](who) brought up the [piano](topic)?")


async def test_a_cue_does_not_ask_for_ones_own_secret_in_company(week):
    question = "What did I say during the [siren](sound)?"
    assert "salary" in await level2(week, question, "Bo")
    await week.start()
    await week.say("Cy", "Good morning to you all.")
    assert "salary" not in await level2(week, question, "Bo")


async def test_a_stranger_learns_nothing_of_anyone(week):
    for question in ANSWERS:
        await level2(week, question, "Cy")
    assert [chunk for chunk in week.all_chunks(2) if "Remembered" in chunk] == []


async def test_the_library_answers_the_same_and_an_export_keeps_it_all(week, tmp_path):
    question = marked("What did I say while the [dog was barking](sound)?")
    found = week.memory.recall(question, asker="Ann")
    assert [(hit.text, hit.tone, hit.sounds) for hit in found.hits] == [
        ("I lost my umbrella again.", "angry", DOG)
    ]
    (turn,) = week.memory.turns(*found.hits[0].sources)
    assert week.memory.episode(turn.episode).sounds == DOG

    week.enrol_faces("Ann")
    week.memory.export(first := io.StringIO())
    (path := tmp_path / "export.jsonl").write_text(first.getvalue())
    with scripted_memory(tmp_path / "other") as other:
        other.import_files(path)
        other.export(second := io.StringIO())
    assert '"change"' in first.getvalue()
    assert second.getvalue() == first.getvalue()


def changes(memory, name, asker=None):
    found = memory.profile(name, asker=asker).changes
    return [(change.before, change.after) for change in found if change.aspect == "tone"]


async def test_changes_are_recorded_and_follow_their_turns(week):
    memory = week.memory
    assert changes(memory, "Ann") == [("neutral", "angry")]
    assert changes(memory, "Bo") == [("angry", "happy"), ("happy", "sad")]
    assert changes(memory, "Bo", asker="Ann") == [("angry", "happy")]
    memory.reassign(*memory.recall("brighter bulb").hits[0].sources, to="Ann")
    assert changes(memory, "Bo") == [("angry", "sad")]
    assert changes(memory, "Ann") == [("neutral", "angry"), ("angry", "happy"), ("happy", "angry")]
    memory.forget(about="salary")
    assert (changes(memory, "Bo"), holding(week.folder, "siren")) == ([], [])


async def test_a_tone_is_an_observation_until_it_has_lasted_and_then_only_while_it_does(home):
    home.enrol("Ann", "Bo")

    async def level1(day, tone, *company):
        await home.start()
        await home.at(f"2026-03-{day:02}T09:00+00:00")
        for who in (*company, "Ann"):
            await home.say(who, "The weather is the same as ever.", tone=tone)
        return home.all_chunks(1)[-1]

    assert ["sounded" in await level1(day, "sad") for day in (2, 3)] == [False, False]
    turn = describe(home.all(m.TurnEnded)[-1])
    assert (turn["tone"], turn["confidence"], turn["sounds"]) == ("sad", 0.9, [])
    assert "You have sounded low for 3 days." in await level1(4, "sad")
    assert "sounded" not in await level1(5, "sad", "Bo")
    assert "sounded" not in await level1(12, None)
    assert home.rows("SELECT text FROM facts WHERE text LIKE '%sad%' OR text LIKE '%low%'") == []


async def test_a_listener_that_fails_costs_neither_the_turn_nor_its_reply(home, caplog):
    home.senses.labels = lambda _: 1 / 0
    await home.say("Ann", "My bike is dark green.")
    assert (len(home.turns), home.said) == (1, "All right then.")
    assert home.rows("SELECT text FROM facts") == [("My bike is dark green.",)]
    caplog.clear()


def test_every_tone_and_every_sound_can_be_said_and_asked_for():
    language = load_language("en")
    assert (list(language.tones), list(language.sounds)) == (list(Tone), list(LABELS))
    assert len(LABELS) >= 40


async def test_with_tone_off_what_was_stored_of_it_is_not_used_either(week):
    await week.start(settings=configured(tone=False))
    assert "set not to" in await level2(week, "count|How often did I sound [angry](tone)?")
