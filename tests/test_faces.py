"""Who is in view, and what a face and a voice make of each other."""

import asyncio
import time

import numpy as np
import pytest

from byname.memchunks.records import Basis, Faceprint
from byname.models.arrays import unit
from byname.processes import messages as m
from byname.runtime.clock import RealClock
from byname.runtime.recording import Picture, Recording
from byname.runtime.replay import reproduce
from byname.runtime.stage import SOURCE
from tests.home import configured, tell
from tests.scripted import direction, resembling


def known(home):
    """How many prints of each sense each person has."""
    counted = "SELECT name, sense, count(*) FROM prints JOIN people p ON p.id = person_id"
    return {(name, sense): n for name, sense, n in home.rows(f"{counted} GROUP BY 1, 2")}


def named(home):
    return [name for name, _ in home.all(m.InView)[-1].faces]


async def appear(home, *faces, **options):
    home.show(*faces, **options)
    await home.pause(3)


async def test_a_known_face_is_greeted_once_and_a_stranger_is_not(home):
    home.enrol_faces("Ann")
    await appear(home, "Cy")
    assert home.replies == []
    for faces in (["Ann"], [], ["Ann", "Cy"]):
        await appear(home, *faces)
    assert [reply.text for reply in home.replies] == ["Hello, Ann."]

    await appear(home, seconds=1)
    home.session.clock.skip_to(7200)
    await appear(home, "Ann")
    assert len(home.replies) == 2


async def test_someone_who_has_just_been_talking_is_not_greeted(home):
    home.enrol("Ann")
    home.enrol_faces("Ann")
    await home.say("Ann", "What is the time now?")
    await appear(home, "Ann")
    assert len(home.replies) == 1


async def test_a_voice_is_learned_from_the_only_face_in_view_as_it_speaks(home):
    home.enrol_faces("Ann")
    await appear(home, "Ann", speaking=0)
    await home.say("Ann", "My bike is dark green.")
    assert home.all(m.TurnEnded)[0].speaker.basis is Basis.FACE
    await home.start()
    assert "green" in await home.say("Ann", "What colour is my bike?")


async def test_a_face_is_learned_from_a_certain_voice(home):
    home.enrol("Ann")
    await appear(home, "Ann", speaking=0)
    await home.say("Ann", "What is the time now?")
    await home.start()
    await appear(home, "Ann")
    assert home.said == "Hello, Ann."


async def test_an_introduction_before_the_camera_stores_both_and_says_so(home):
    await appear(home, "Ann", speaking=0)
    assert known(home) == {}
    await home.say("Ann", "Hello there, my name is Ann.")
    await home.pause(3)
    assert [reply.text.partition(".")[0] for reply in home.replies] == [
        "I'll remember your voice and face, Ann"
    ]
    assert known(home) == {("Ann", "voice"): 1, ("Ann", "face"): 1}


@pytest.mark.parametrize("speaking", [None, 0], ids=["lips still", "lips moving"])
@pytest.mark.parametrize("enrolled", [["Bo"], ["Ann", "Bo"], ["Ann"]])
async def test_a_voice_from_off_camera_is_never_tied_to_the_face_in_view(home, enrolled, speaking):
    home.enrol(*enrolled)
    home.enrol_faces("Ann")
    before = known(home)
    await appear(home, "Ann", speaking=speaking)
    await home.say("Bo", "I have a red bike at home.")
    assert home.turns[0][0] == ("Bo" if "Bo" in enrolled else None)
    after = known(home)
    if speaking is None:  # nothing disagrees, so Bo's own voice may be refined
        after.pop(("Bo", "voice"), None), before.pop(("Bo", "voice"), None)
    assert after == before


async def test_a_voice_that_spoke_while_she_sat_silent_is_not_hers_when_she_then_chews(home):
    home.enrol_faces("Ann")
    await appear(home, "Ann")
    await home.say("Bo", "I have a red bike at home.")
    home.show("Ann", speaking=0)
    await home.say("Bo", "It is in the shed for now.")
    assert ([name for name, _ in home.turns], known(home)) == ([None, None], {("Ann", "face"): 1})


async def test_nothing_is_learned_across_senses_with_two_faces_in_view_or_by_manual_enrolment(home):
    home.enrol_faces("Ann")
    await appear(home, "Ann", "Cy", speaking=0)
    await home.say("Ann", "My bike is dark green.")
    await home.start(settings=configured(enrolment="manual"))
    await appear(home, "Ann", speaking=0)
    await home.say("Ann", "My bike is dark green.")
    assert (home.turns[0][0], known(home)) == ("Ann", {("Ann", "face"): 1})


async def test_two_like_faces_in_one_frame_are_never_one_person(home):
    home.enrol("Ann")
    home.enrol_faces("Ann")
    ann, sister, twin = (resembling("Ann's face", cosine) for cosine in (0.9, 0.6, 0.88))
    await appear(home, sister, ann)
    assert named(home) == [None, "Ann"]
    await home.start()
    await appear(home, ann, twin)
    assert (named(home), home.replies) == ([None, None], [])


async def test_a_doubtful_face_teaches_nothing(home):
    home.enrol_faces("Ann")
    await appear(home, resembling("Ann's face", 0.42), speaking=0)
    await home.say("sister", "My bike is dark green.")
    assert known(home) == {("Ann", "face"): 1}


async def test_a_face_that_takes_anothers_place_does_not_inherit_the_name(home):
    home.enrol_faces("Ann")
    await appear(home, "Ann")
    await appear(home, "Cy", speaking=0)
    await home.say("Cy", "My bike is dark green.")
    assert (named(home), home.turns[0][0]) == ([None], None)


async def test_a_silent_face_in_view_counts_as_company(home):
    home.enrol("Ann")
    home.enrol_faces("Ann")
    tell(home.memory, "Ann", "private|I am allergic to [peanuts](allergy).")
    await appear(home, "Ann", speaking=0)
    assert "peanuts" in await home.say("Ann", "Is it going to rain?")
    await appear(home, "Ann", "Cy", speaking=0)
    assert "peanuts" not in await home.say("Ann", "Is it going to rain?")


async def test_a_face_alone_gets_its_reminders_but_no_private_one(home):
    home.enrol_faces("Ann")
    home.memory.remind("Ann", "feed the cat")
    home.memory.remind("Ann", "take the pills", private=True)
    home.show("Ann")
    await home.pause(12)
    assert [reply.text for reply in home.replies] == [
        "Hello, Ann.",
        "Ann, here is your reminder: Feed the cat.",
    ]


async def test_forgetting_a_person_takes_their_face(home):
    home.enrol_faces("Ann")
    await appear(home, "Ann")
    home.memory.forget(person="Ann")
    await home.pause(2)
    face = np.asarray(direction("Ann's face"), "<f4").tobytes()
    assert named(home) == [None]
    assert not any(face in path.read_bytes() for path in home.folder.iterdir() if path.is_file())


def test_a_merge_joins_faces_and_a_split_parts_them_again(memory):
    for name in ("Ann", "Beth"):
        memory.enrol(name, "scripted", [Faceprint(tuple(unit(direction(name)).tolist()))])
    before = memory.store.templates(Faceprint, "scripted")
    memory.merge("Beth", "Ann")
    assert [face.views for face in memory.store.templates(Faceprint, "scripted").values()] == [2]
    memory.split("Ann")
    assert memory.store.templates(Faceprint, "scripted") == before


async def test_a_slow_model_is_always_given_the_newest_frame(home):
    await home.start(clock=RealClock)
    eyes, offered, behind = home.agent.models.faces.detector, [], []
    find = eyes.find

    def slowly(image, side):
        behind.append(len(offered) - 1 - next(n for n, one in enumerate(offered) if one is image))
        time.sleep(0.2)
        return find(image, side)

    eyes.find = slowly
    for _ in range(45):
        offered.append(image := eyes.frame("Ann"))
        home.session.see(SOURCE, lambda image=image: image)
        await asyncio.sleep(1 / 30)
    await home.session.settled()
    assert 2 < len(behind) < 15
    assert max(behind) <= 1


async def test_a_session_with_a_camera_is_recorded_and_reproduced(home, tmp_path):
    home.enrol_faces("Ann")
    await home.start(record=tmp_path / "talk.byname")
    await appear(home, "Ann", speaking=0)
    await home.say("Ann", "My bike is dark green.", tone="happy", sounds=("rain",))
    await home.stop()
    recording = Recording(tmp_path / "talk.byname")
    assert list(reproduce(recording)) == home.news
    assert next(one for one in recording if isinstance(one, Picture)).image().shape == (112, 112, 3)


async def test_a_doubtful_face_gets_no_greeting_no_reminder_and_no_secret(home):
    home.enrol_faces("Ann")
    tell(home.memory, "Ann", "private|I am allergic to [peanuts](allergy).")
    home.memory.remind("Ann", "feed the cat")
    await appear(home, resembling("Ann's face", 0.42), speaking=0)
    assert home.replies == []
    assert "peanuts" not in await home.say("sister", "What am I allergic to?")


async def test_a_photo_at_another_browser_is_not_taken_for_who_is_there(home):
    home.enrol("Ann")
    home.enrol_faces("Ann")
    home.session.join("other")
    home.session.see("other", lambda: home.agent.models.faces.detector.frame("Ann"))
    await home.session.settled()
    await home.say("Ann", "private|My code is one two.", 1.2)
    assert [news.text for news in home.all(m.Overheard)] == [None]


async def test_a_face_that_has_sat_silent_for_a_voice_or_has_its_own_is_never_learned_as_that(home):
    home.enrol("Bo")
    for first, speaking in (("Bo", None), ("Cy", 0)):
        await home.start()
        await appear(home, "Cy", speaking=speaking)
        await home.say(first, "It is a fine day today.")
        home.show("Cy", speaking=0)
        await home.say("Bo", "It is in the shed for now.")
    assert ("Bo", "face") not in known(home)


async def test_a_glimpse_of_moving_lips_does_not_own_a_long_turn(home):
    home.enrol_faces("Ann")
    await appear(home, "Ann")
    home.show("Ann", speaking=0, seconds=0.9)
    await home.say("Bo", "I have a red bike at home.", 2.8)
    assert (home.turns[0][0], known(home)) == (None, {("Ann", "face"): 1})


async def test_a_voice_that_a_face_took_wrongly_goes_when_its_turn_is_reassigned(home):
    home.enrol_faces("Ann")
    await appear(home, "Ann", speaking=0)
    await home.say("Bo", "I have a red bike at home.")
    assert ("Ann", "voice") in known(home)
    home.memory.reassign(home.all(m.TurnEnded)[0].turn, to="Bo")
    assert known(home) == {("Ann", "face"): 1}


async def test_what_she_said_before_her_face_named_her_is_hers(home):
    home.enrol_faces("Ann")
    await home.say("Ann", "My bike is dark green.")
    await appear(home, "Ann", speaking=0)
    await home.say("Ann", "It is a fine day today.")
    assert "green" in home.memory.recall("bike", asker="Ann").hits[0].text


async def test_a_frame_that_arrives_after_its_browser_has_left_is_ignored(home):
    home.session.join("other")
    home.session.leave("other")
    home.session.see("other", lambda: home.agent.models.faces.detector.frame("Cy"))
    await home.say("Ann", "It is a fine day today.")
    assert (home.all(m.InView), len(home.replies)) == ([], 1)
