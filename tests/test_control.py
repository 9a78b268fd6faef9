"""What people can do to the memory: ask of it, correct it, and make it forget."""

import pytest

from byname.errors import BynameError
from byname.memchunks import reminders
from byname.memchunks.records import Voiceprint
from byname.processes.management.housekeeping import Housekeeping
from byname.runtime.recording import new_recording
from tests.home import flat, holding, rows, tell
from tests.scripted import marked

MARKER = "My [favourite place](thing) is [Zanzibar](value>place)."
ASK = "[What](value>place) is my [favourite place](thing)?"
LEEDS = "I live in [Leeds](home)."


def facts(memory, name):
    return [fact.text for fact in memory.profile(name).facts]


async def test_what_do_you_know_and_where_did_you_get_that(home):
    tell(home.memory, "Ann", LEEDS, "I like [tea](likes).")
    tell(home.memory, "Bo", "The ladder is in the attic.")
    await home.at("2026-03-09T09:00Z")
    await home.be("Ann")
    await home.type("profile|What do you know about me?")
    assert home.said == "You live in Leeds. You like tea."
    await home.type("Where is the ladder?")
    await home.type("source|Where did you get that?")
    assert home.said == 'Bo told me on Sunday 1 March: "The ladder is in the attic."'
    await home.type("What is the capital of Peru?")
    await home.type("source|Where did you get that?")
    assert home.said.startswith("Nobody told me")


@pytest.mark.parametrize("named", [True, False])
async def test_that_was_not_me(home, named):
    home.enrol("Ann")
    await home.say("Gus", "Hello there, my name is Gus.")
    await home.say("Ann", LEEDS)
    await home.say("Ann", "I really live in [Hull](home).")
    await home.say(
        "Ann", "disown|That was not me" + (", it was [Gus](person)." if named else " at all.")
    )
    assert ("Gus" in home.said, "Sorry" in home.said) == (named, True)
    assert facts(home.memory, "Ann") == ["I live in Leeds."]
    assert facts(home.memory, "Gus") == ["I really live in Hull."] * named
    assert "Hull" not in await home.say("Ann", "Where do I [live](home)?")


async def test_a_guest_can_neither_forget_nor_plant_a_members_words(home):
    home.enrol("Ann")
    await home.say("Ann", MARKER)
    await home.say("Gus", "Hello there, my name is Gus.")
    await home.say("Gus", "forget|Please forget about [Zanzibar](topic) now.")
    await home.say("Gus", LEEDS)
    await home.say("Gus", "disown|That was not me, it was [Ann](person).")
    assert facts(home.memory, "Ann") == [marked(MARKER)]


@pytest.mark.parametrize(
    "lines", [[ASK, "hush|Nobody else needs that."], ["hush|Say nothing about Zanzibar."]]
)
async def test_keep_that_private_reaches_all_that_was_told_long_ago(home, lines):
    tell(home.memory, "Ann", MARKER, "[Zanzibar](value>place) is my [favourite place](thing).")
    home.memory.digest()
    await home.be("Ann")
    for line in lines:
        await home.type(line)
    home.memory.vouch("Bo")
    assert home.memory.recall("Zanzibar", asker="Bo").hits == ()
    assert home.rows("SELECT DISTINCT audience FROM insights") == [("private",)]


@pytest.mark.parametrize(
    "orders",
    [
        ["forget|Forget that."],
        ["forget|Forget about [Zanzibar](topic)."],
        ["erase|Forget me.", "yes|Yes."],
    ],
    ids=["that", "a topic", "me"],
)
async def test_forgetting_by_voice_leaves_no_byte(home, orders):
    home.dialog.reply = lambda prompt: "Zanzibar!" if "Zanzibar" in flat(prompt) else "Well."
    tell(home.memory, "Bo", LEEDS)
    echo = home.dialog.reply
    for name, lines in [
        ("Bo", ["Where do I live?"]),
        ("Ann", [MARKER, MARKER, "Is Zanzibar far?"]),
        ("Bo", ["[What](value>place) is [Ann](person)'s [favourite place](thing>Ann)?"]),
        ("Ann", [ASK]),
    ]:
        await home.start(record=new_recording(home.folder))
        home.dialog.reply = echo
        await home.be(name)
        for line in lines:
            await home.type(line)
    home.memory.digest()
    keeping = Housekeeping(home.memory.store, home.agent.scheduler, home.agent.purge)
    await keeping.step()
    assert len(holding(home.folder, "zanzibar")) > 3
    for order in orders:
        await home.type(order)
    assert home.said.startswith("Done.")
    assert holding(home.folder, "zanzibar") == []
    await keeping.step()
    assert "Zanzibar" not in str(home.dialog.prefills), "the caches are purged"
    assert "Zanzibar" not in await home.type(ASK)
    await home.stop()
    assert holding(home.folder, "zanzibar") == []
    assert len(list((home.folder / "recordings").iterdir())) == 1, "Bo's first has nothing of it"


@pytest.mark.parametrize("answer", ["no|No.", "What time is it?"])
async def test_nobody_is_erased_without_saying_yes_straight_away(home, answer):
    tell(home.memory, "Ann", LEEDS)
    await home.be("Ann")
    for line in ("erase|Forget me.", answer, "yes|Yes."):
        await home.type(line)
    assert home.replies[0].text.endswith("Are you sure?")
    assert "I live in Leeds." in facts(home.memory, "Ann")


async def test_nothing_is_erased_on_the_models_word_alone_or_for_a_doubtful_voice(home):
    home.enrol("Ann")
    await home.say("Ann", LEEDS)
    await home.say("Ann", "forget|I have not told you about that.")
    await home.say("Ann", "forget|Please delete the shopping list.")
    await home.say("Ann", "forget|Forget that.", 0.4)
    assert home.said.startswith("I'm not sure who")
    assert "I live in Leeds." in facts(home.memory, "Ann")


async def test_forget_that_takes_the_last_thing_and_keeps_a_correction(home):
    await home.be("Ann")
    for line in ("I like [tea](likes).", "Do penguins live in Peru?", "forget|Forget that."):
        await home.type(line)
    await home.type("Where does Bo live?")
    await home.type(LEEDS)
    await home.type(marked("forget|Forget that.", "I live in [York](home)."))
    kept = [text for (text,) in home.rows("SELECT text FROM turns ORDER BY number")]
    assert kept == ["I like tea.", "Where does Bo live?", "Forget that. I live in York."]


async def test_what_another_process_forgets_leaves_the_live_history(home):
    await home.be("Ann")
    await home.type(MARKER)
    home.memory.forget(about="zanzibar")
    assert "Zanzibar" not in await home.type("How are you?")


def test_no_copy_of_a_word_survives_in_a_file_that_has_grown_around_it(memory, data_folder):
    for n in range(60):
        memory.add(f"Note {n} {'is zanzibar' if n % 7 == 0 else 'is dull'} {'x' * 20 * n}.", "Ann")
    memory.remind("Ann", "Book Zanzibar")
    assert len(memory.forget(about="ZANZIBARS").turns) == 9
    assert (holding(data_folder, "zanzibar"), rows(memory, "SELECT count(*) FROM turns")) == (
        [],
        [(51,)],
    )


def test_forgetting_a_name_unties_the_she_that_leaned_on_it(memory, data_folder):
    met = memory.add(marked("I met [Zanzibar](person) today."), "Ann", at="2026-03-02T09:00")
    memory.add(marked("[She](person) plays [golf](hobby>She)."), "Ann", at="2026-03-02T09:01")
    memory.add(marked("[She](person) owns a [van](owns>She)."), "Ann", at="2026-03-02T09:02")
    assert len(memory.erasure(about="Zanzibar").turns) == 3
    memory.forget(turns=[met])
    memory.digest()
    assert (holding(data_folder, "zanzibar"), facts(memory, "Ann")) == (
        [],
        ["She plays golf.", "She owns a van."],
    )


def test_someone_who_was_only_spoken_of_can_be_forgotten(memory, data_folder):
    tell(memory, "Ann", "My [boss](kin) is [Zanzibar](name>boss).", "My [boss](kin) snores.", LEEDS)
    memory.forget(person="zanzibar")
    assert rows(memory, "SELECT text FROM turns") == [("I live in Leeds.",)]


async def test_a_merge_joins_voices_and_facts_and_can_be_undone(home):
    home.enrol("Ann", "Annie")
    memory = home.memory
    tell(memory, "Ann", LEEDS)
    tell(memory, "Annie", "I moved to [York](home).", day=2)
    tell(memory, "Bo", "[Annie](person) likes [tea](likes>Annie).", day=3)
    before = memory.store.templates(Voiceprint, "scripted")
    memory.merge("Annie", "Ann")
    assert facts(memory, "Ann") == ["I moved to York.", "Annie likes tea."]
    assert len(memory.store.templates(Voiceprint, "scripted")) == 1
    memory.split("Ann")
    assert (facts(memory, "Ann"), memory.store.templates(Voiceprint, "scripted")) == (
        ["I live in Leeds."],
        before,
    )


def test_a_renamed_person_keeps_what_was_said_of_them_and_a_split_makes_a_namesake(memory):
    _, york = tell(memory, "Sam", LEEDS, "I live in [York](home).")
    tell(memory, "Bo", "[Sam](person) likes [tea](likes>Sam).", day=5)
    memory.rename("sam", "Samuel")
    assert "Sam likes tea." in facts(memory, "Samuel")
    other = memory.split("Samuel", york, into="Samuel")
    assert "I live in York." in facts(memory, other.id)
    with pytest.raises(BynameError, match="2 people are called Samuel"):
        memory.recall("tea", asker="Samuel")


REMIND = "remind|Remind [Dad](kin) this afternoon to [buy vegetables](message>Dad)."
TOLD = "Bo, Ann asked me to remind you: buy vegetables."


async def test_a_reminder_is_said_once_when_it_is_due_and_they_are_there(home):
    tell(home.memory, "Ann", "My [father](kin) is [Bo](name>father).")
    home.memory.vouch("Bo")
    await home.at("2026-03-02T09:00Z")
    await home.be("Ann")
    await home.type(REMIND)
    assert home.said == "All right, I'll remind Dad today at 12:00 PM."
    said = []
    for name, time in [("Bo", "11:00"), ("Ann", "13:00"), ("Bo", "13:10"), ("Bo", "13:20")]:
        await home.start()
        await home.at(f"2026-03-02T{time}Z")
        await home.be(name)
        said.append([reply.text for reply in home.replies])
    assert said == [[], [], [TOLD], []]


async def test_it_speaks_up_in_a_lull_and_tries_again_if_it_is_cut_off(home):
    home.enrol("Ann")
    await home.say(
        "Ann", "remind|Remind me in ten seconds to [take my cake out of the oven](message)."
    )
    await home.pause(9)
    await home.utter("Ann", "Wait, what time is it?")
    await home.stage.finish("microphone")
    await home.pause(5)
    heard = [
        (r.text.endswith("oven."), r.interrupted) for r in home.replies if r.text.startswith("Ann")
    ]
    assert heard == [(False, True), (True, False)]
    assert home.memory.reminders() == []


async def test_a_message_for_someone_not_yet_met_waits_for_a_member_of_that_name(home):
    home.enrol("Ann")
    await home.say("Ann", "remind|Tell [Zoe](person) that [the key is in the shed](message>Zoe).")
    await home.start()
    await home.say("Zoe", "Hello there, my name is Zoe.")
    assert "shed" not in str(home.replies), "a guest has only her own word for who she is"
    home.enrol("Zoe")
    await home.start()
    await home.be("Zoe")
    assert "shed" in home.said


async def test_a_private_reminder_waits_until_they_are_alone(home):
    home.enrol("Ann", "Bo")
    await home.say("Bo", "Hello there, how are you?")
    home.memory.remind("Ann", "Wrap the unicycle", private=True)
    await home.say("Ann", "Hello there, how are you?")
    assert "unicycle" not in str(home.replies)
    home.session.clock.skip_to(600)
    await home.say("Ann", "Hello there, how are you?")
    assert "unicycle" in home.said


async def test_reminders_are_listed_and_cancelled_by_voice(home):
    await home.at("2026-03-02T09:00Z")
    await home.be("Ann")
    for errand in ("feed the cat", "ring the plumber"):
        await home.type(f"remind|Remind me at five to [{errand}](message).")
    await home.type("cancel|Cancel the reminder about the [cat](topic).")
    await home.type("agenda|What are my reminders?")
    assert home.said == "For you, today at 5:00 PM: ring the plumber."


async def test_a_reminder_that_the_store_refuses_is_not_promised(home, monkeypatch):
    def refuse(db, _):
        db.exec_driver_sql("INSERT INTO nowhere VALUES (1)")

    await home.be("Ann")
    monkeypatch.setattr(reminders, "add", refuse)
    await home.type("remind|Remind me at five.")
    assert (home.said, home.dialog.prompts) == ("Sorry, I couldn't save that.", [])


@pytest.mark.parametrize(
    "asked",
    [
        "Remind me every Monday to [water the ferns](message).",
        "Remind me on 30 February to [water the ferns](message).",
        "Remind me an hour before dinner to [water the ferns](message).",
        "Remind [Bo](person) and me at noon to [water the ferns](message>Bo).",
        "Change the reminder to 3 pm.",
    ],
)
async def test_a_reminder_that_cannot_be_set_as_asked_is_not_set(home, asked):
    await home.be("Ann")
    await home.type(f"remind|{asked}")
    assert (home.said.startswith("I can only set"), home.memory.reminders()) == (True, [])


async def test_a_turn_is_not_disowned_on_the_readers_word_alone(home):
    home.enrol("Ann")
    await home.say("Ann", "I live in [Leeds](home).")
    await home.say("Ann", "disown|That's what the mechanic said.")
    assert home.memory.profile("Ann").facts
