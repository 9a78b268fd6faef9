"""The graph, the search, and what code works out."""

from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.material import write_lines
from byname.configs.language import load_language
from byname.memchunks import ranking
from byname.memchunks.times import find_time
from tests.home import scripted_memory, tell
from tests.scripted import Embedder, marked

SISTER = "My [sister](kin) is [Jo](name>sister)."
HUSBAND = "[Jo](person) is [married](kin>Jo) to [Tom](name>married)."
WORKS = "[Tom](person) works at the [library](employer>Tom)."
TWO_HOPS = "Where does my [sister](kin)'s [husband](kin>sister) [work](employer>husband)?"
SAMS = [
    "My [brother](kin) [Sam](name>brother) lives in [Hull](home>brother).",
    "My [colleague](kin) [Sam](name>colleague) lives in [Bath](home>colleague).",
]


def best(memory, question, asker="Ann"):
    return memory.recall(marked(question), asker=asker).hits[0].text


@pytest.mark.parametrize("order", [(SISTER, HUSBAND, WORKS), (WORKS, HUSBAND, SISTER)])
async def test_my_sisters_husband_is_found_from_the_speaker(home, order):
    tell(home.memory, "Ann", "My [husband](kin) works at the [docks](employer>husband).", *order)
    tell(
        home.memory,
        "Bo",
        "My [sister](kin)'s [husband](kin>sister) works at a [mill](employer>husband).",
    )
    await home.be("Ann")
    await home.type(TWO_HOPS)
    assert home.all_chunks(2)[-1].endswith(
        "Your sister's husband is Tom. Tom works at the library."
    )
    assert "mill" in best(home.memory, TWO_HOPS, "Bo")
    assert "library" in best(
        home.memory, "Where does my [brother-in-law](kin) [work](employer>law)?"
    )


async def test_a_relation_that_is_not_known_finds_nobody_elses_facts(home):
    tell(home.memory, "Ann", SISTER, "[Jo](person) works at the [docks](employer>Jo).")
    await home.be("Ann")
    await home.type(TWO_HOPS)
    assert "docks" not in home.all_chunks(2)[-1]


def test_someone_who_was_spoken_of_is_linked_up_when_they_appear(memory):
    tell(memory, "Ann", SISTER)
    assert memory.profile("Jo").person is None
    tell(memory, "Jo", "I live in [Bath](home).")
    tell(memory, "Ann", "I live in [Leeds](home).", day=5)
    assert "Bath" in best(memory, "Where does my [sister](kin) [live](home>sister)?")
    assert "Leeds" in best(memory, "Where does my [sister](kin) [live](home>sister)?", "Jo")
    assert memory.profile("Jo").relations == (("sibling", "Ann"),)


def test_nicknames_and_titles_lead_to_the_person(memory):
    tell(
        memory,
        "Ann",
        "My [grandmother](kin) is [Rose](name>grandmother).",
        "We call [Rose](person) [Queenie](nickname>Rose).",
        "[Queenie](person) lives in [Rye](home>Queenie).",
        "[Zhang Wei](person) lives in [Xian](home>Zhang).",
    )
    memory.vouch("Bo")
    assert "Rye" in best(memory, "Where does [Grandma](kin) [live](home>Grandma)?", "Bo")
    assert "Xian" in best(memory, "Where does [Director Zhang](person) [live](home>Zhang)?")


async def test_what_was_said_of_the_last_boss_is_not_about_this_one(home):
    boss = "My [boss](kin) is [{}](name>boss)."
    tell(
        home.memory,
        "Ann",
        boss.format("Al"),
        "My [boss](kin) lives in [Hull](home>boss).",
        boss.format("Di"),
    )
    await home.be("Ann")
    assert "Hull" not in await home.type("Where does my [boss](kin) [live](home>boss)?")
    assert "Your boss is Di." in await home.type("Who is my [boss](kin)?")
    assert "was Al, and is now Di" in await home.type("change|Who was my [boss](kin) before?")


async def test_two_sams_are_two_people_and_it_asks_which_when_that_matters(home):
    tell(home.memory, "Ann", *SAMS, "My [brother](kin) is a [vet](job>brother).")
    await home.be("Ann")
    await home.type("Where does [Sam](person) [live](home>Sam)?")
    assert home.said == "Which Sam do you mean: your brother or your colleague?"
    await home.type("My [colleague](kin).")
    assert ("Bath" in home.all_chunks(2)[-1], "Hull" in home.all_chunks(2)[-1]) == (True, False)
    assert "vet" in await home.type("What is [Sam](person)'s [job](job>Sam)?")
    assert home.said == "All right then."


async def test_one_members_sam_is_not_anothers(home):
    tell(home.memory, "Ann", SAMS[0])
    tell(
        home.memory,
        "Bo",
        "My [brother](kin) [Sam](name>brother) lives in [Rye](home>brother).",
        day=5,
    )
    await home.be("Ann")
    prompt = await home.type("Where does my [brother](kin) [live](home>brother)?")
    assert ("Hull" in prompt, "Rye" in prompt) == (True, False)


async def test_she_is_whom_the_speaker_last_spoke_of(home):
    tell(home.memory, "Ann", "[Di](person) lives in [Rye](home>Di).")
    await home.be("Ann")
    await home.type(SISTER)
    await home.type("[She](person) lives in [Bath](home>She).")
    await home.type("Where does [she](person) [live](home>she)?")
    assert ("Bath" in home.all_chunks(2)[-1], "Rye" in home.all_chunks(2)[-1]) == (True, False)


async def test_where_two_members_differ_the_later_word_answers(home):
    key = "The [key](thing) is [in the {}](place>key)."
    tell(home.memory, "Bo", key.format("shed"))
    tell(home.memory, "Cy", key.format("porch"), day=2)
    await home.be("Ann")
    prompt = await home.type("[Where](place>key) is the [key](thing)?")
    assert ("porch" in prompt, "shed" in prompt) == (True, False)


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        (
            "count|How many times did I [go swimming](did)?",
            "3 times in all, the last on Thursday 5 March.",
        ),
        (
            "count|How often did I [swim](did) since 3 March?",
            "2 times in all, the last on Thursday 5 March.",
        ),
        (
            "first|When did I first [go swimming](did)?",
            "The first time was on Saturday 28 February.",
        ),
        ("latest|When did I last [swim](did)?", "The last time was on Thursday 5 March."),
        (
            "change|Where did I [live](home) before?",
            "Your home was Hull, then Leeds, and is now York.",
        ),
        (
            "first|Where was my first [home](home)?",
            "Your home was Hull, then Leeds, and is now York.",
        ),
        ("count|How many [brothers](kin) do I have?", "1 in all: Sam."),
        ("count|How many times did I [go riding](did)?", None),
    ],
)
def test_counts_firsts_and_changes_are_worked_out_in_code(memory, question, answer):
    tell(
        memory,
        "Ann",
        "I [went swimming](did) yesterday.",
        "I love [swimming](likes).",
        "I [swam](did) today.",
        "I [went swimming](did) yesterday.",
        "I [went swimming](did) today.",
        "I'm [going swimming](plan) tomorrow.",
        "I didn't [go swimming](-did) today.",
        "One day I would swim the Channel.",
        "My [brother](kin) [Sam](name>brother) [went swimming](did>brother) today.",
        "I moved from [Hull](-home) to [Leeds](home).",
        "I moved to [York](home).",
    )
    tell(memory, "Bo", "I [went swimming](did) today.", day=20)
    assert memory.recall(marked(question), asker="Ann", at="2026-03-25T09:00Z").answer == answer


async def test_a_dialog_is_recalled_by_its_summary(home):
    tell(home.memory, "Ann", "The gate squeaks.", "The roof leaks.")
    await home.at("2026-03-02T15:00Z")
    await home.be("Ann")
    await home.type("recap|What did we talk about yesterday?")
    assert home.all_chunks(2)[-1].endswith("Remembered: The gate squeaks.")


@pytest.mark.parametrize("query", ["花生", "过敏", "過敏", "CAFE"])
def test_chinese_is_found_in_either_script_and_accents_do_not_matter(memory, query):
    tell(memory, "Ann", "我女儿对花生过敏 café", "我儿子喜欢踢足球", "The gate squeaks.")
    assert [hit.text for hit in memory.recall(query).hits][:1] == ["我女儿对花生过敏 café"]


def test_access_applies_before_the_cut_in_a_memory_too_large_to_weigh_whole(memory, tmp_path):
    many = range(ranking.ALL_UP_TO + 200)
    lines = [{"speaker": "Bo", "text": f"The red ladder number {n}."} for n in many]
    lines += [{"speaker": "Ann", "text": f"Item{n} is in box{n}."} for n in many]
    lines.insert(
        1500, {"speaker": "Ann", "text": "Somewhere or other there is a ladder.", "id": "it"}
    )
    memory.import_files(write_lines(tmp_path / "many.jsonl", lines), raw=True)
    hits = memory.recall("Where is the red ladder?", asker="Ann").hits
    assert (hits[0].sources, {hit.speaker for hit in hits}) == (("it",), {"Ann"})


def test_another_process_is_seen_to_add_and_to_forget(memory, data_folder):
    assert memory.recall("ladder").hits == ()
    with scripted_memory(data_folder) as another:
        another.add("The ladder is in the attic.", "Ann")
        assert memory.recall("ladder").hits
        another.forget(about="attic")
    assert memory.recall("ladder").hits == ()


def test_another_embedder_of_the_same_size_embeds_everything_again(memory, data_folder):
    class Synonyms(Embedder):
        def _embed(self, text):
            return super()._embed(text.replace("bicycle", "bike"))

    tell(memory, "Ann", "The bike squeaks.", "The roof leaks.")
    with scripted_memory(data_folder) as another:
        another.store.embedder = Synonyms("another")
        assert best(another, "bicycle") == "The bike squeaks."
        memory.add("The bike is green.", "Ann")  # in the old embedder's vectors
        assert len(another.recall("bicycle").hits) >= 2
        assert "roof" not in str(another.recall("bicycle", k=2).hits)


WEDNESDAY = datetime.fromisoformat("2024-02-28T13:50-08:00")


@pytest.mark.parametrize(
    ("text", "future", "start"),
    [
        ("at five", True, "2024-02-28 17:00"),
        ("at 9", True, "2024-02-28 21:00"),
        ("tomorrow at half past nine", True, "2024-02-29 09:30"),
        ("in half an hour", True, "2024-02-28 14:20"),
        ("in an hour and a half", True, "2024-02-28 15:20"),
        ("in 2 hours and 30 minutes", True, "2024-02-28 16:20"),
        ("Friday next week", True, "2024-03-08 00:00"),
        ("a week on Friday", True, "2024-03-08 00:00"),
        ("two weeks from tomorrow", True, "2024-03-14 00:00"),
        ("at 12 tonight", True, "2024-02-29 00:00"),
        ("this evening", True, "2024-02-28 18:00"),
        ("next Wednesday", True, "2024-03-06 00:00"),
        ("on the 3rd of MARCH at 4 p.m.", True, "2024-03-03 16:00"),
        ("on Friday", False, "2024-02-23 00:00"),
        ("last week", False, "2024-02-19 00:00"),
        ("in June", False, "2023-06-01 00:00"),
        ("October 13, 2021", False, "2021-10-13 00:00"),
        ("every Friday", True, None),
        ("I may look at a book", True, None),
        ("February 30", True, None),
    ],
)
def test_times(text, future, start):
    when = find_time(text, WEDNESDAY, load_language("en"), future=future)
    assert (when and f"{when.start:%F %R}") == start


pieces = "at in on the next last ago past to half 0 5 31 999 9999 may years friday pm since night"


@given(st.lists(st.sampled_from(pieces.split()), max_size=7).map(" ".join), st.booleans())
def test_any_words_give_a_time_that_runs_forwards_or_none(text, future):
    when = find_time(text, WEDNESDAY, load_language("en"), future=future)
    assert when is None or when.start <= when.end


async def test_a_link_that_the_reader_missed_orders_the_hits_and_no_more(home):
    others = [f"[P{n}](person) works at a [mill{n}](employer>P{n})." for n in range(8)]
    tell(home.memory, "Ann", SISTER, "[Jo](person) came with Tom, the husband.", WORKS, *others)
    assert "library" in best(home.memory, TWO_HOPS)
    await home.be("Ann")
    assert "library" not in await home.type(TWO_HOPS)


def test_a_relation_may_be_told_across_two_sentences(memory):
    tell(memory, "Ann", marked("Do you know [Di](person)?", "That's my [aunt](kin)."))
    assert memory.profile("Ann").relations == (("aunt", "Di"),)


@pytest.mark.parametrize(("heard", "found"), [("grandpart", True), ("plumber", False)])
async def test_a_misheard_relation_still_finds_what_was_told_of_it(home, heard, found):
    tell(home.memory, "Ann", "My [grandfather](kin) works as a [pilot](job>grandfather).")
    await home.be("Ann")
    assert ("pilot" in await home.type(f"Who [works](job>{heard}) as my [{heard}](kin)?")) == found
