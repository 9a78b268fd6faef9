"""Who is speaking, and whose memory is read and written."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from byname.memchunks import prints
from byname.memchunks.records import Basis, Role, Voiceprint
from byname.models.arrays import unit
from byname.processes import messages as m
from byname.runtime.stage import SOURCE
from tests.home import configured
from tests.scripted import direction, resembling


def roles(home):
    return [(person.name, person.role) for person in home.memory.people()]


async def test_two_people_are_known_by_voice_after_a_restart_and_get_their_own_facts(home):
    await home.say("Ann", "Hello, my name is Ann. My train leaves on Friday.")
    await home.say("Bo", "Hi, I'm Bo and my train leaves on Monday.")
    assert home.replies[0].text.startswith("I'll remember your voice, Ann.")
    assert roles(home) == [("Ann", Role.MEMBER), ("Bo", Role.GUEST)]

    await home.start()
    ann, bo, stranger = [
        await home.say(who, "When does my train leave?") for who in ("Ann", "Bo", "Cy")
    ]
    assert [name for name, _ in home.turns] == ["Ann", "Bo", None]
    assert ("leaves on Friday" in ann, "leaves on Monday" in ann) == (True, False)
    assert ("leaves on Monday" in bo, "leaves on Friday" in bo) == (True, False)
    assert "leaves on" not in stranger


async def test_after_twenty_turns_of_one_person_each_speaker_is_still_themselves(home):
    home.enrol("Ann", "Bo")
    for n in range(20):
        await home.say("Ann", f"I have {n} apples.")
    for who, other in [("Bo", "Ann"), ("Ann", "Bo")] * 2:
        prompt = await home.say(who, "Who am I?")
        assert f"you are {who}." in prompt
        assert other not in prompt
    await home.say("Bo", "I have some pears.")
    owners = (
        "SELECT DISTINCT name FROM facts, people p WHERE p.id = speaker_id AND text LIKE '%{}%'"
    )
    assert home.rows(owners.format("apples")) == [("Ann",)]
    assert home.rows(owners.format("pears")) == [("Bo",)]
    assert len(set(home.dialog.caches)) == 2


async def test_a_voice_between_two_people_is_unknown(home):
    home.enrol("Ann", "Bo")
    await home.say(direction("Ann") + direction("Bo"), "What do you know about me?")
    (turn,) = home.all(m.TurnEnded)
    assert turn.speaker.person.name is None
    assert all(match.score > match.needed for match in turn.matches)


async def test_a_known_name_in_another_voice_unlocks_nothing(home):
    await home.say("Ann", "Hello, my name is Ann. My bike is green.")
    await home.say("impostor", "Hello there, my name is Ann.")
    assert "green" not in await home.say("impostor", "What colour is my bike?")
    assert roles(home) == [("Ann", Role.MEMBER), ("Ann", Role.GUEST)]


async def test_a_known_voice_that_claims_another_name_stays_itself(home):
    home.enrol("Ann", "Bo")
    await home.say("Bo", "Hello there, my name is Ann.")
    assert home.turns[0][0] == "Bo"
    assert len(home.memory.people()) == 2


async def test_a_like_voice_with_a_new_name_is_a_new_person(home):
    home.enrol("Ann")
    await home.say(resembling("Ann", 0.55), "Hello there, my name is Beth.")
    assert roles(home) == [("Ann", Role.MEMBER), ("Beth", Role.GUEST)]


async def test_a_near_miss_who_gives_their_own_name_is_not_enrolled_twice(home):
    home.enrol("Ann")
    await home.say(resembling("Ann", 0.46), "Hello there, my name is Anne.")
    assert roles(home) == [("Ann", Role.MEMBER)]


async def test_what_a_stranger_said_is_theirs_once_they_give_a_name(home):
    await home.say("Ann", "My bike is dark green.")
    assert home.rows("SELECT * FROM prints") == []
    await home.say("Ann", "I'm Ann.")
    await home.start()
    assert "green" in await home.say("Ann", "What colour is my bike?")


@pytest.mark.parametrize("seconds", [0, 0.025, 0.3, 0.9])
async def test_a_short_clip_enrols_nobody(home, seconds):
    await home.say("Ann", "I'm Ann.", seconds)
    assert home.memory.people() == home.all(m.Notice) == []


async def test_a_short_introduction_is_enrolled_once_there_is_enough_voice(home):
    await home.say("Ann", "I'm Ann.", 0.8)
    await home.say("Ann", "I live in Leeds.")
    assert roles(home) == [("Ann", Role.MEMBER)]


@pytest.mark.parametrize(
    ("voice", "seconds"),
    [("Ann", 0.1), ("Ann", 0.3), (resembling("Ann", 0.35), 0.9), (np.full(192, np.nan), 2)],
    ids=["100 ms", "300 ms", "900 ms", "NaN"],
)
async def test_an_identity_that_is_carried_over_unlocks_nothing_private(home, voice, seconds):
    home.enrol("Ann")
    await home.say("Ann", "My password is swordfish.")
    templates = home.rows("SELECT * FROM prints")
    prompt = await home.say(voice, "Password?", seconds)
    speaker = home.all(m.TurnEnded)[-1].speaker
    assert (speaker.person.name, speaker.basis) == ("Ann", Basis.DOUBTFUL)
    assert "swordfish" not in prompt
    await home.say(voice, "I smoke.", seconds)
    assert home.rows("SELECT text FROM facts") == [("My password is swordfish.",)]
    assert home.rows("SELECT * FROM prints") == templates


async def test_a_short_clip_in_another_voice_is_not_carried_over(home):
    home.enrol("Ann")
    await home.say("Ann", "My bike is green.")
    assert "green" not in await home.say("Cy", "My bike?", 0.7)


async def test_only_a_certain_match_is_learned_from(home):
    home.enrol("Ann")
    await home.say(resembling("Ann", 0.55), "What is the time now?")
    assert (home.turns[0][0], len(home.rows("SELECT * FROM prints"))) == ("Ann", 1)
    await home.say("Ann", "What is the time now?")
    assert len(home.rows("SELECT * FROM prints")) == 2


async def test_another_models_voiceprints_are_not_compared(home):
    home.memory.enrol("Ann", "other", [Voiceprint(tuple(direction("Ann").tolist()), 10)])
    await home.say("Ann", "Do you know me?")
    assert home.turns[0][0] is None


async def test_with_no_voiceprint_a_name_lasts_for_the_session(home):
    await home.start(voiceprints=False)
    await home.say("Ann", "My name is Ann. My bike is green.")
    assert "green" in await home.say("Ann", "What colour is my bike?")
    assert "green" not in await home.say("Bo", "I'm Bo. What colour is my bike?")
    assert "green" in await home.say("Ann", "I'm Ann. What colour is my bike?")
    assert "remember your voice" not in home.replies[0].text
    await home.start(voiceprints=False)
    assert "green" not in await home.say("Ann", "My name is Ann. What colour is my bike?")
    assert home.memory.people() == []


async def test_the_operators_word_needs_no_voiceprint(home):
    for text in ("My password is swordfish.", "What is my password?"):
        await home.start(voiceprints=False)
        home.session.vouch(SOURCE, home.memory.vouch("Ann"))
        prompt = await home.say("anyone", text)
    assert "swordfish" in prompt


async def test_a_typed_name_is_not_the_stored_person(home):
    await home.say("Ann", "Hello, my name is Ann. My bike is green.")
    await home.start()
    assert "green" not in await home.type("my name is ann. what colour is my bike?")


async def test_typing_after_speaking_is_remembered_but_unlocks_nothing_private(home):
    home.enrol("Ann")
    await home.say("Ann", "My bike is green.")
    await home.say("Ann", "My password is swordfish.")
    assert "swordfish" not in await home.type("What is my password?")
    await home.type("My coat is yellow.")
    await home.start()
    assert "yellow" in await home.say("Ann", "What colour is my coat?")


async def test_manual_enrolment_stores_no_voice_from_talk(home):
    await home.start(settings=configured(enrolment="manual"))
    await home.say("Ann", "Hello there, my name is Ann.")
    assert (home.turns[0][0], home.memory.people()) == ("Ann", [])


async def test_no_prompt_is_drafted_for_the_last_speaker_on_anothers_first_word(home):
    home.enrol("Ann")
    await home.say("Ann", "My bike is green.")
    home.dialog.prompts.clear()
    home.dialog.prefills.clear()
    await home.utter("Cy", "What", 0.1)
    await home.pause(0.3)
    await home.say("Cy", "colour is my bike?")
    assert home.turns[-1] == (None, "What colour is my bike?")
    assert "green" not in str(home.dialog.prompts + home.dialog.prefills)


@pytest.mark.parametrize("seconds", [0.9, 3], ids=["seen at the end", "seen in a preview"])
async def test_another_voice_after_a_pause_is_another_turn(home, seconds):
    home.enrol("Ann")
    await home.say("Ann", "My password is swordfish.")
    await home.utter("Ann", "I think that I will go for a walk in the park.")
    await home.pause(0.3)
    prompt = await home.say("Cy", "What is my password?", seconds)
    assert home.turns[1:] == [
        ("Ann", "I think that I will go for a walk in the park."),
        (None, "What is my password?"),
    ]
    assert "swordfish" not in prompt
    assert len(home.replies) == 3


@pytest.mark.parametrize(("first", "gap"), [("My name is Mark.", 0), ("Hello there.", 7200)])
async def test_with_no_voiceprint_a_new_name_inherits_nothing(home, first, gap):
    await home.start(voiceprints=False)
    await home.say("Mark", f"{first} My password is swordfish.")
    home.session.clock.skip_to(gap)
    await home.say("Mary", "My name is Mary.")
    assert "swordfish" not in await home.say("Mary", "What is my password?")


async def test_another_voice_with_no_pause_before_it_is_another_turn(home):
    home.enrol("Ann")
    await home.say("Ann", "My password is swordfish.")
    await home.utter("Ann", "I think that I will go for a walk.")
    prompt = await home.say("Cy", "What is my password then?")
    assert home.turns[1:] == [
        ("Ann", "I think that I will go for a walk."),
        (None, "What is my password then?"),
    ]
    assert "swordfish" not in prompt


def in_a_room(name, cosine, turn):
    """Like them by this much, and otherwise the room's sound and a little of the moment's."""
    own, rest = direction(name), 0.7 * direction("room") + 0.7 * direction(f"turn {turn}")
    return cosine * own + (1 - cosine**2) ** 0.5 * unit(rest - (rest @ own) * own)


async def test_turns_that_name_nobody_alone_do_so_together(home):
    home.enrol("Ann", "Bo")
    for turn in range(4):
        await home.say(in_a_room("Ann", 0.5, turn), "It is a fine day today.", 2)
    assert (home.turns[0][0], home.turns[-1][0]) == (None, "Ann")
    assert len(home.rows("SELECT * FROM prints")) == 2


async def test_a_stranger_does_not_become_someone_by_talking_for_long(home):
    home.enrol("Ann")
    for turn in range(10):
        await home.say(in_a_room("Ann", 0.35, turn), "It is a fine day today.", 2)
    assert {name for name, _ in home.turns} == {None}


async def test_thirty_turns_by_two_voices_some_of_them_distorted_make_two_people(home):
    await home.start(settings=configured(enrolment="automatic"))
    for turn in range(30):
        who = ("Ann", "Bo")[turn % 2]
        shouted = unit(direction(who) + 1.4 * direction(f"shout {turn}"))
        await home.say(shouted if turn % 5 == 4 else who, "This is just some more talk, you know.")
    assert [role for _, role in roles(home)] == [Role.GUEST, Role.GUEST]


async def test_automatic_enrolment_says_so_and_takes_the_name_when_it_comes(home):
    await home.start(settings=configured(enrolment="automatic"))
    await home.say("Ann", "My bike is dark green and rather old.", 7)
    assert home.said.startswith("I'll remember your voice.")
    await home.start(settings=configured(enrolment="automatic"))
    assert "green" in await home.say("Ann", "My name is Ann. What colour is my bike?")
    assert roles(home) == [("Ann", Role.MEMBER)]


def age(memory, years):
    with memory.store.database.write() as db:
        db.exec_driver_sql("UPDATE prints SET used = used - ?", (years * 366 * 86_400,))


async def test_a_template_that_is_unused_for_three_years_expires_and_one_in_use_does_not(home):
    home.enrol("Ann", "Bo")
    await home.say("Bo", "My bike is green.")
    age(home.memory, 2)
    await home.say(resembling("Ann", 0.55), "What is the time now?")
    age(home.memory, 2)
    await home.start()
    for who in ("Ann", "Bo"):
        await home.say(who, "What is the time now?")
    assert [name for name, _ in home.turns] == ["Ann", None]
    vector = np.asarray(direction("Bo"), "<f4").tobytes()
    home.memory.digest()
    assert not any(vector in path.read_bytes() for path in home.folder.iterdir() if path.is_file())
    assert "green" in home.memory.recall("bike", asker="Bo").hits[0].text


def test_a_full_template_follows_its_voice_by_a_print_a_day_and_stays_bounded(memory):
    ann, start = memory.vouch("Ann"), datetime(2026, 1, 1, tzinfo=UTC)
    with memory.store.database.write() as db:
        for hour in range(0, 24 * 200, 8):
            voice = Voiceprint(tuple(direction("child" if hour < 480 else "grown").tolist()), 10)
            prints.adapt(db, ann, "scripted", voice, start + timedelta(hours=hour))
    (template,) = memory.store.templates(Voiceprint, "scripted").values()
    assert np.dot(template.vector, direction("grown")) > 0.8
    assert template.seconds <= 10 * (prints.FIRST + prints.NEWEST + 1)


async def test_a_reply_heeds_whoever_took_over_from_its_turn(home):
    home.enrol("Ann")
    await home.say("Ann", "private|I am allergic to [peanuts](allergy).")
    home.dialog.prompts.clear()
    await home.utter("Ann", "Is it going to rain today?")
    await home.say("Cy", "I hope that it is not.")
    assert (len(home.replies), "peanuts" in str(home.dialog.prompts)) == (3, False)
