"""What becomes a fact, and what a later one does to it."""

from datetime import UTC, datetime, timedelta
from itertools import count

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from benchmarks.material import write_lines
from byname.models.reader import LABELS, Act, Reading, Span
from tests.home import rows, scripted_memory, tell
from tests.scripted import marked

LEEDS, YORK = "I live in [Leeds](home).", "I moved to [York](home)."


def values(facts):
    return [fact.value if fact.holds else f"not {fact.value}" for fact in facts]


def decisions(memory):
    return [decision for (decision,) in rows(memory, "SELECT decision FROM facts ORDER BY id")]


@pytest.mark.parametrize(
    ("told", "decided", "now", "earlier"),
    [
        ([LEEDS, YORK], ["new", "update"], ["York"], ["Leeds"]),
        (
            [LEEDS, "My home is in [Leeds](home)."],
            ["new", "duplicate"],
            ["Leeds"],
            [],
        ),
        ([LEEDS, "I left [Leeds](-home)."], ["new", "negation"], ["not Leeds"], ["Leeds"]),
        ([YORK, "I once lived in [Hull](-home)."], ["new", "older"], ["York", "not Hull"], []),
        (
            [YORK, "I moved to [New York](home) the other day."],
            ["new", "update"],
            ["New York"],
            ["York"],
        ),
        ([LEEDS, YORK, LEEDS], ["new", "update", "update"], ["Leeds"], ["Leeds", "York"]),
        (
            ["I'm allergic to [peanuts](allergy).", "I'm allergic to [shellfish](allergy)."],
            ["new", "addition"],
            ["peanuts", "shellfish"],
            [],
        ),
        (
            ["I'm a [nurse](job).", "I also [teach](job)."],
            ["new", "addition"],
            ["nurse", "teach"],
            [],
        ),
        (
            ["I'm a [nurse](job).", "I quit my [job](-job)."],
            ["new", "negation"],
            ["not job"],
            ["nurse"],
        ),
        (["I like [tea](likes).", "I hate [tea](dislikes)."], ["new", "update"], ["tea"], ["tea"]),
        (
            [
                f"My [favourite {t}](thing) is [{v}](value>{t})."
                for t, v in [("film", "Up"), ("pie", "fish")]
            ],
            ["new", "new"],
            ["Up", "fish"],
            [],
        ),
        (
            [f"My [boss](kin) is [{n}](name>boss)." for n in ("Al", "Di")],
            ["new", "update"],
            ["Di"],
            ["Al"],
        ),
        (
            [f"My [son](kin) is [{n}](name>son)." for n in ("Al", "Ed")],
            ["new", "addition"],
            ["Al", "Ed"],
            [],
        ),
    ],
)
def test_the_write_decision(memory, told, decided, now, earlier):
    tell(memory, "Ann", *told)
    profile = memory.profile("Ann")
    assert (decisions(memory), values(profile.facts), values(profile.history)) == (
        decided,
        now,
        earlier,
    )


def test_an_older_report_that_arrives_later_goes_into_history(memory):
    tell(memory, "Ann", YORK, day=9)
    tell(memory, "Ann", LEEDS, day=1)
    assert decisions(memory) == ["update", "older"]
    found = memory.recall(marked("Where do I [live](home)?"), asker="Ann")
    assert [(hit.text, hit.current) for hit in found.hits] == [
        (marked(YORK), True),
        (marked(LEEDS), False),
    ]


def test_only_the_same_subject_and_the_same_teller_replace_a_fact(memory):
    tell(memory, "Ann", LEEDS, "My [brother](kin) lives in [Hull](home>brother).")
    tell(memory, "Bo", YORK, "[Ann](person) lives in [Bath](home>Ann).", day=5)
    assert rows(memory, "SELECT count(*) FROM facts WHERE until IS NOT NULL") == [(0,)]


async def test_the_subject_is_whom_it_is_about_and_the_agents_words_are_no_source(home):
    await home.be("Ann")
    home.dialog.reply = marked("Try [yoga](hobby).")
    await home.type("[Jack](person) hates [football](dislikes>Jack).")
    (fact,) = home.memory.profile("Jack").facts
    assert (fact.subject, fact.predicate, fact.speaker) == ("Jack", "dislikes", "Ann")
    assert home.memory.profile("Ann").facts == ()
    assert home.memory.recall("yoga").hits == ()


async def test_greetings_wishes_and_recalling_add_nothing_to_one_fact(home, tmp_path):
    await home.be("Ann")
    for line in ["Hello there."] * 50 + [LEEDS, "chat|I wish I lived in Paris."]:
        await home.type(line)
    home.dialog.reply = "You live in Leeds."
    for _ in range(20):
        await home.type("Where do I [live](home)?")
    assert home.rows("SELECT text FROM facts") == [("I live in Leeds.",)]
    assert "Paris" not in home.all_chunks(2)[-1]
    file = write_lines(tmp_path / "a.jsonl", [{"speaker": "Ann", "text": "I live in Leeds."}])
    assert [home.memory.import_files(file).added for _ in range(2)] == [1, 0]
    (fact,) = home.memory.profile("Ann").facts
    assert len(fact.sources) == 2


async def test_tomorrow_is_by_the_turns_own_clock_and_the_words_are_kept(home):
    home.memory.add(marked("[Dentist](plan) tomorrow."), "Ann", at="2024-02-28T23:50-08:00")
    (fact,) = home.memory.profile("Ann").facts
    assert (fact.text, fact.when.isoformat()) == ("Dentist tomorrow.", "2024-02-29T00:00:00-08:00")
    await home.at("2024-03-04T09:00-08:00")
    await home.be("Ann")
    assert "Dentist on Thursday 29 February." in await home.type("When was the dentist?")


async def test_what_was_replaced_reaches_neither_chunk(home):
    tell(home.memory, "Ann", "I live in [Leeds](home) and work as a [nurse](job).", YORK)
    await home.be("Ann")
    for question in ("Where do I [live](home)?", "What is my [job](job)?"):
        prompt = await home.type(question)
        assert ("York" in prompt, "nurse" in prompt, "Leeds" in prompt) == (True, True, False)


LINES = [
    *(f"I live in [{town}](home)." for town in ("Leeds", "York", "Hull")),
    *(f"I left [{town}](-home)." for town in ("Leeds", "York")),
    "I like [tea](likes).",
    "I hate [tea](dislikes).",
    "I can't eat [eggs](allergy).",
    "I can eat [eggs](-allergy).",
]
FOLDERS = count()


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(LINES), min_size=2, max_size=7), st.randoms())
def test_the_outcome_is_the_same_in_any_order_of_arrival_and_after_forgetting(tmp_path, lines, rng):
    said = [
        (marked(line), datetime(2026, 3, 1, tzinfo=UTC) + timedelta(n))
        for n, line in enumerate(lines)
    ]
    extra = (marked("I live in [Zennor](home)."), rng.choice(said)[1] + timedelta(hours=1))
    outcomes = []
    for arriving in (said, rng.sample([*said, extra], len(said) + 1)):
        with scripted_memory(tmp_path / str(next(FOLDERS))) as memory:
            for text, at in arriving:
                memory.add(text, "Ann", at=at)
            memory.forget(about="Zennor")
            outcomes.append(rows(memory, "SELECT at, text, until, rank FROM facts ORDER BY at"))
    assert outcomes[0] == outcomes[1]


def test_a_pattern_needs_two_episodes_and_goes_when_its_evidence_does(memory):
    swim = "I [went swimming](did) today."
    tell(memory, "Ann", swim, day=3)
    memory.digest()
    assert memory.profile("Ann").patterns == ()
    (second,) = tell(memory, "Ann", swim, day=10)
    memory.digest()
    assert memory.profile("Ann").patterns == ('"went swimming" on 2 days, always a Tuesday',)
    memory.forget(turns=[second])
    memory.digest()
    assert memory.profile("Ann").patterns == ()


def test_reconsolidation_settles_a_conflict_between_two_names_for_one_person(memory):
    tell(
        memory,
        "Ann",
        "My [sister](kin) lives in [Leeds](home>sister).",
        "[Jo](person) moved to [York](home>Jo).",
        "My [sister](kin) is [Jo](name>sister).",
    )
    assert values(memory.profile("Jo").facts) == ["Leeds", "York"]
    memory.digest()
    assert (values(memory.profile("Jo").facts), values(memory.profile("Jo").history)) == (
        ["York"],
        ["Leeds"],
    )


def test_reconsolidation_merges_notes_that_say_the_same_and_no_others(memory):
    told = "The old oak gate behind our north barn {}squeaks loudly."
    tell(memory, "Ann", told.format(""), told.format("still "), told.format("never "))
    memory.digest()
    assert sorted(len(fact.sources) for fact in memory.profile("Ann").facts) == [1, 2]


async def test_the_profile_drops_past_plans_and_keeps_what_matters_within_its_budget(home):
    likes = [f"I like [dish{n}](likes)." for n in range(30)]
    tell(home.memory, "Ann", "I can't eat [eggs](allergy).", "[Picnic](plan) tomorrow.")
    tell(home.memory, "Ann", "I play the [cello](hobby).", *likes, day=3)
    home.memory.digest()
    assert home.rows("SELECT rank FROM facts WHERE predicate = 'plan'") == [(0,)]
    await home.be("Ann")
    await home.type("Hello there.")
    profile = home.all_chunks(1)[-1]
    assert [word in profile for word in ("eggs", "cello", "dish29", "dish0.")] == [
        True,
        True,
        True,
        False,
    ]


def test_what_holds_answers_before_what_once_did_however_each_is_worded(memory):
    tell(memory, "Ann", YORK, "I used to live in [Hull](-home).")
    assert memory.recall(marked("Where do I [live](home)?"), asker="Ann").hits[0].text == marked(
        YORK
    )


WORDS = st.sampled_from(
    ["she", "that", "I", "my", "Jo", "Dad", "sister", "tomorrow", "=", "/", "forget"]
)


@st.composite
def readings(draw):
    """Any labels on any words, with heads that close no circle, as the reader guarantees."""
    said, spans = draw(st.lists(WORDS, min_size=2, max_size=6)), []
    order = draw(st.permutations(range(len(said))))
    for n, word in enumerate(said):
        label = draw(st.sampled_from(["kin", "name", "person"]) | st.sampled_from(LABELS[1:]))
        head = draw(st.sampled_from([None, *order[: order.index(n)]]))
        spans.append(Span(word, len(" ".join([*said[:n], ""])), label, head, draw(st.booleans())))
    return Reading(" ".join(said), draw(st.just(Act.TELL) | st.sampled_from(Act)), False, (*spans,))


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(readings(), min_size=1, max_size=4))
def test_however_a_sentence_is_misread_it_is_stored_and_only_its_words_make_facts(memory, misread):
    for reading in misread:
        memory.store.reader.read = lambda _, reading=reading: reading
        assert memory.turns(memory.add(reading.sentence, "Ann"))[0].digested
        hits = memory.recall(reading.sentence, asker="Ann").hits
        told = [(hit, fact) for hit in hits for fact in hit.facts if fact.predicate == "home"]
        assert all(fact.value in hit.text for hit, fact in told)
    memory.digest()
