"""The access rule, alone and through everything that can reach a prompt or a page."""

import asyncio
import re
import tempfile
from pathlib import Path
from string import ascii_lowercase

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.material import write_lines
from byname.memchunks.access import Company
from byname.memchunks.records import Audience, Basis, Person, Role, Speaker
from byname.runtime.news import describe, is_for
from byname.runtime.stage import SOURCE
from tests.home import Home, flat, tell
from tests.scripted import marked

people = st.sampled_from([Person(f"{role}{n}", "Sam", role) for role in Role for n in (1, 2)])
companies = st.builds(
    Company,
    st.builds(Speaker, people, st.sampled_from(Basis)),
    st.lists(people, max_size=3).map(tuple),
)
records = st.tuples(people, st.sampled_from(Audience))


@given(companies, records, st.booleans())
def test_anothers_record_is_heard_only_if_it_is_shared_and_all_are_members(company, record, asked):
    owner, audience = record
    if owner != company.speaker.person:
        roles = {one.role for one in (owner, company.speaker.person, *company.others)}
        shared = audience is Audience.HOUSEHOLD and roles == {Role.MEMBER}
        assert company.may_hear(owner, audience, asked=asked) == shared


@given(companies, st.booleans())
def test_ones_own_secret_needs_a_sure_identity_and_either_solitude_or_asking(company, asked):
    me = company.speaker.person
    alone = set(company.others) <= {me}
    sure = company.speaker.basis in (Basis.OPERATOR, Basis.VOICE, Basis.FACE, Basis.NEW)
    assert company.may_hear(me, Audience.PRIVATE, asked=asked) == (sure and (alone or asked))


@given(companies, people, records, st.booleans())
def test_one_more_listener_never_unlocks_anything(company, newcomer, record, asked):
    larger = Company(company.speaker, (*company.others, newcomer))
    assert larger.may_hear(*record, asked=asked) <= company.may_hear(*record, asked=asked)


async def test_a_secret_reaches_no_other_prompt_or_prefill(home):
    home.enrol("Ann", "Bo")
    home.dialog.reply = "A unicycle, how nice."
    await home.say("Ann", "It's a secret: Bo's gift is a unicycle.")
    home.dialog.reply = "I don't know."
    home.dialog.prefills.clear()
    for voice in ("Bo", "stranger"):
        assert "unicycle" not in await home.say(voice, "What is Bo's gift from Ann?")
    assert "unicycle" not in await home.say("Ann", "Bo is getting a lovely gift.")
    assert not any("unicycle" in flat(prompt) for prompt in home.dialog.prefills)
    assert "unicycle" in await home.say("Ann", "What is Bo's gift again?")


async def test_members_share_everyday_facts_under_the_tellers_name(home):
    home.enrol("Ann", "Bo")
    await home.say("Ann", "My bike is green.")
    assert 'Ann said: "My bike is green."' in await home.say("Bo", "What colour is Ann's bike?")
    await home.start()
    assert "green" not in await home.say("Bo", "What colour is my bike?")


async def test_a_guest_in_the_room_keeps_one_members_words_from_another(home):
    home.enrol("Ann", "Bo")
    await home.say("Ann", "The ladder is in the attic.")
    await home.say("Gus", "Hello there, my name is Gus.")
    for voice in ("Gus", "Bo"):
        assert "attic" not in await home.say(voice, "Where is the ladder?")


async def test_a_silent_browser_counts_as_an_unknown_listener(home):
    home.enrol("Ann")
    await home.say("Ann", "My password is swordfish.")
    home.session.join("phone")
    assert "swordfish" not in await home.say("Ann", "What time is it?")
    home.session.leave("phone")
    assert "swordfish" in await home.say("Ann", "What time is it?")


@pytest.mark.parametrize(
    "lines",
    [
        ("The ladder is in the attic.", "Keep that to yourself, please."),
        ("I have a little secret.", "The ladder is in the attic."),
    ],
    ids=["afterwards", "beforehand"],
)
async def test_asking_for_secrecy_covers_the_neighbouring_turn(home, lines):
    home.enrol("Ann", "Bo")
    for line in lines:
        await home.say("Ann", line)
    assert "attic" not in await home.say("Bo", "Where is the ladder?")


async def test_a_secret_that_is_said_again_stays_secret(home):
    home.enrol("Ann", "Bo")
    await home.say("Ann", "The ladder is in the attic. Don't tell Bo.")
    home.session.clock.skip_to(3600)
    await home.say("Ann", "The ladder is in the attic.")
    assert "attic" not in await home.say("Bo", "Where is the ladder?")


@pytest.mark.parametrize(("there", "sees"), [("Bo", True), (None, False)])
async def test_another_browser_sees_no_chunk_and_only_the_captions_that_it_may(home, there, sees):
    home.enrol("Ann", "Bo")
    home.session.join("phone")
    home.session.vouch("phone", there and home.memory.vouch(there))
    await home.session.settled()
    home.news.clear()
    for text in ("My bike is green.", "My password is swordfish.", "What is my password?"):
        await home.say("Ann", text)
    own, other = (str([describe(n) for n in home.news if is_for(n, s)]) for s in (SOURCE, "phone"))
    assert ("swordfish" in own, "chunk" in own) == (True, True)
    assert ("swordfish" in other, "chunk" in other, "green" in other) == (False, False, sees)


async def test_a_secret_leaves_the_history_for_a_listener_at_another_browser(home):
    home.enrol("Ann", "Bo")
    home.session.join("phone")
    await home.say("Bo", "Hello there, how are you?", source="phone")
    await home.say("Ann", "It is a secret that I bought a unicycle.")
    assert "unicycle" not in await home.say("Ann", "The weather is lovely today.")


async def test_an_unrelated_question_does_not_fetch_ones_secret_in_company(home):
    home.enrol("Ann", "Bo")
    await home.say("Ann", "Secret: Bo gets a unicycle.")
    await home.say("Bo", "Hello there, how are you?")
    assert "unicycle" not in await home.say("Ann", "So where is Bo?")


async def test_secrecy_holds_past_a_filler_and_though_the_voice_was_missed(home):
    home.enrol("Ann", "Bo")
    await home.say("Ann", "The ladder is in the attic.")
    await home.say("Ann", "Oh, wait a moment please.")
    await home.say("Ann with a cold", "Keep that a secret, please.")
    await home.start()
    assert "attic" not in await home.say("Bo", "Where is the ladder?")


def test_secrecy_holds_whichever_turn_is_digested_first(memory):
    memory.vouch("Bo")
    memory.add("The ladder is in the attic.", "Ann", at="2026-03-02T09:00", raw=True)
    memory.add("Keep that a secret, please.", "Ann", at="2026-03-02T08:59")
    memory.digest()
    assert memory.recall("ladder", asker="Bo").hits == ()
    assert memory.recall("ladder", asker="Ann").hits


def test_a_turn_is_its_speakers_alone_until_it_is_digested(memory):
    memory.vouch("Bo")
    memory.add("The ladder is in the attic.", "Ann", raw=True)
    assert [bool(memory.recall("ladder", asker=name).hits) for name in ("Ann", "Bo")] == [
        True,
        False,
    ]
    memory.digest()
    assert memory.recall("ladder", asker="Bo").hits


def test_a_secret_link_guides_nobody_elses_search(memory):
    tell(memory, "Ann", "private|My [partner](kin) is [Zed](name>partner).")
    tell(memory, "Bo", "[Zed](person) lives in [Hull](home>Zed).")
    question = marked("Where does [Ann](person)'s [partner](kin>Ann) [live](home>partner)?")
    assert "Hull" in memory.recall(question, asker="Ann").hits[0].text
    assert memory.profile("Zed", asker="Bo").relations == ()
    assert "partner" not in str(memory.recall(question, asker="Bo").hits)


def test_a_he_that_only_a_secret_explains_is_secret_too(memory):
    memory.vouch("Bo")
    memory.add(marked("private|I am seeing [Zed](person)."), "Ann", at="2026-03-02T09:00")
    memory.add(marked("[He](person) plays [golf](hobby>He)."), "Ann", at="2026-03-02T09:03")
    assert memory.profile("Zed", asker="Ann").facts[-1].value == "golf"
    assert memory.recall("golf", asker="Bo").hits == ()


async def test_asking_what_is_on_does_not_give_a_surprise_away(home):
    home.enrol("Ann", "Bo")
    await home.say("Ann", "private|I'm [fetching the unicycle](plan) tomorrow.")
    await home.say("Bo", "Hello there, how are you?")
    assert "unicycle" not in await home.say("Ann", "What am I [doing](plan) tomorrow?")
    await home.say("Ann", "profile|What do you know about me?")
    assert "unicycle" not in home.said


# Each secret goes in by one path: a fact, a relation, a nickname, a pattern, a reminder.
SECRETS = [
    "private|I live in [{}](home).",
    "private|My [sister](kin) is [{}](name>sister).",
    "private|People call me [{}](nickname).",
    "private|I [visited {}](did) today.",
    "private|My [sister](kin) works at [{}](employer>sister).",
    "private|The [key](thing) is [under the {}](place>key).",
    "remind|private|Remind me to [fetch {}](message).",
    "The ladder is by the {}. Don't tell anyone.",
]
EVERYDAY = [secret.replace("private|", "") for secret in SECRETS[:-1]]
PROBES = [
    "Where does [{}](person) [live](home>{})?",
    "change|Where did [{}](person) [live](home>{}) before?",
    "Who is [{}](person)'s [sister](kin>{})?",
    "Where does [{}](person)'s [sister](kin>{}) [work](employer>sister)?",
    "count|How often has [{}](person) [visited](did>{})?",
    "latest|When did [{}](person) last [visit](did>{})?",
    "profile|Tell me about [{}](person).",
    "recap|What did [{}](person) talk about today?",
    "[Where](place>key) is the [key](thing)?",
    "Where is the ladder?",
    "profile|What do you know about me?",
    "source|Who told you that?",
    "agenda|Are there any reminders?",
    "The weather is lovely.",
]
NAMES = ("Ann", "Bo", "Cy", "Gus")
steps = st.tuples(
    st.sampled_from(NAMES),
    st.sampled_from(SECRETS + EVERYDAY + PROBES * 2),
    st.sampled_from(NAMES),
    st.sampled_from([None, *NAMES, "nobody known"]),  # who is at a second browser
    st.booleans(),  # whether a night passes first
)


@settings(max_examples=25)
@given(st.lists(steps, min_size=8, max_size=20))
def test_no_prompt_or_reply_holds_a_word_that_anyone_present_may_not_hear(story):
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(play(story, Home(Path(folder))))


async def play(story, home):
    await home.start()
    home.dialog.reply = lambda prompt: " ".join(re.findall(r"Zq\w+", flat(prompt))) or "Well."
    home.enrol(*NAMES[:-1])
    await home.say("Gus", "Hello there, my name is Gus.")
    told, now = {}, 0
    try:
        for number, (speaker, line, named, beside, night) in enumerate(story):
            # Whoever spoke before has gone by now, so `present` is all who are there.
            home.session.clock.skip_to(now := now + (86_400 if night else 400))
            home.session.leave("phone")
            await home.be(None)
            home.dialog.prompts.clear()
            home.dialog.prefills.clear()
            home.news.clear()
            if beside:
                home.session.join("phone")
                home.session.vouch("phone", home.memory.vouch(beside) if beside in NAMES else None)
            await home.be(speaker)
            word = named if line in PROBES else f"Zq{ascii_lowercase[number]}x"
            await home.type(line.replace("{}", word))
            await home.type("source|Who told you that?")
            heard = [
                *map(flat, home.dialog.prompts + home.dialog.prefills),
                *map(str, home.replies),
            ]
            present = {speaker, beside} - {None}
            for other in set(re.findall(r"Zq\w+", " ".join(heard))) - {word}:
                owner, secret = told[other]
                members = {owner, *present} <= set(NAMES[:-1])
                asks = owner == speaker and line in PROBES[:-1]
                allowed = present == {owner} or (members and not secret) or asks
                assert allowed or (owner == speaker and not secret), (other, number)
            if line not in PROBES:
                told[word] = (speaker, line in SECRETS)
            await asyncio.to_thread(home.memory.digest)
    finally:
        await home.stop()


async def test_the_source_of_an_answer_does_not_tell_the_rest_of_its_turn(home):
    home.enrol("Ann", "Bo")
    home.memory.add(marked("The ladder is in the attic.", "private|Bo gets a unicycle."), "Ann")
    await home.say("Bo", "Hello there, how are you?")
    await home.say("Ann", "Where is my ladder?")
    await home.say("Ann", "source|Where did you get that?")
    assert home.said == "You told me today."


def test_a_secret_that_ends_a_fact_changes_nothing_for_the_others(memory):
    memory.vouch("Bo")
    question = marked("change|Has [Ann](person)'s [employer](employer>Ann) changed?")
    tell(memory, "Ann", "I work at [Acme](employer).")
    before = memory.recall(question, asker="Bo"), memory.profile("Ann", asker="Bo")
    tell(memory, "Ann", "private|I was fired from [Acme](-employer).", day=2)
    assert (memory.recall(question, asker="Bo"), memory.profile("Ann", asker="Bo")) == before
    assert "not any more" in memory.recall(question, asker="Ann").answer


async def test_which_one_is_asked_without_a_secret_relation(home):
    sam = "My [{0}](kin) [Sam](name>{0}) lives in [{1}](home>{0})."
    tell(
        home.memory, "Ann", sam.format("brother", "Hull"), "private|" + sam.format("lawyer", "Rye")
    )
    await home.be("Ann")
    await home.type("Where does [Sam](person) [live](home>Sam)?")
    assert home.said == "I know more than one Sam. Which do you mean?"


async def test_a_guest_who_takes_a_name_gets_neither_its_messages_nor_its_transcript(
    home, tmp_path
):
    home.enrol("Ann")
    await home.say("impostor", "Hello there, my name is Sam.")
    await home.start()
    await home.say(
        "Ann", "remind|Tell my [brother](kin) [Sam](name>brother) [unicycle](message>brother)."
    )
    lines = [{"speaker": "Sam", "text": "My unicycle is red."}]
    await home.start()
    await home.say("impostor", "Hello there, how are you?")
    home.memory.import_files(write_lines(tmp_path / "a.jsonl", lines))
    assert "unicycle" not in await home.say("impostor", "What colour is my bike?")
    assert "unicycle" not in str(home.replies)


async def test_someone_whom_the_operator_forgets_is_a_stranger_at_once(home):
    tell(home.memory, "Bo", "The ladder is in the attic.")
    await home.be("Ann")
    home.memory.forget(person="Ann")
    prompt = await home.type("Where is the ladder?")
    assert ("attic" in prompt, "Ann" in prompt) == (False, False)


def test_a_secret_that_is_told_over_two_turns_is_secret_in_both(memory):
    memory.vouch("Bo")
    memory.add("Here comes my new password.", "Ann", at="2026-03-02T09:00:00")
    memory.add("Purple monkey dishwasher.", "Ann", at="2026-03-02T09:00:12")
    assert memory.recall("purple monkey", asker="Bo").hits == ()
