"""The memory on the real embedder and reader, through the commands as a user would run them."""

import json

import pytest

from benchmarks.material import write_lines
from byname import Memory
from byname.trainer.markup import EXAMPLES, read_examples
from tests.home import holding

pytestmark = pytest.mark.models

STORY = [
    ("Ann", "I live in Leeds."),
    ("Ann", "My sister Jo is married to Tom."),
    ("Bo", "Tom works at the library."),
    ("Ann", "I was told that I need a new hip."),
    ("Ann", "I moved to York."),
    ("Ann", "I wish I lived in Paris."),
    ("Bo", "My favourite island is Zanzibar."),
]


def printed(done):
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_import_recall_correct_forget_and_export(byname, tmp_path, data_folder):
    lines = [
        {"speaker": speaker, "text": text, "at": f"2026-03-0{n}T09:00Z", "id": n}
        for n, (speaker, text) in enumerate(STORY, 1)
    ]
    file = write_lines(tmp_path / "story.jsonl", lines)
    assert printed(byname("import", file, "--raw", "--json")) == [
        {"added": 7, "known": 0, "waiting": 0}
    ]
    assert len(printed(byname("jobs", "--json"))) == 7
    assert byname("digest").returncode == 0
    questions = "Where do I live?\r\n\r\nWhere does my sister's husband work?\r\nMy hip?\r\n"
    found = printed(byname("recall", "-", "--as", "ann", "--json", typed=f"\ufeff{questions}"))
    assert [one["hits"][0]["sources"] for one in found] == [["5"], ["3"], ["4"]]
    assert "hip" not in str(printed(byname("recall", "new hip", "--as", "Bo", "--json"))[0]["hits"])
    assert "Paris" not in byname("people", "show", "Ann").stdout

    refused = byname("forget", "--about", "zanzibar", typed="no\n")
    assert (refused.returncode, "Zanzibar" in refused.stdout) == (1, True)
    assert holding(data_folder, "zanzibar")
    assert byname("forget", "--about", "zanzibar", "--yes").returncode == 0
    assert holding(data_folder, "zanzibar") == []

    (tmp_path / "all.jsonl").write_text(whole := byname("export").stdout, encoding="utf-8")
    assert byname("import", tmp_path / "all.jsonl", BYNAME_HOME=tmp_path / "new").returncode == 0
    assert byname("export", BYNAME_HOME=tmp_path / "new").stdout == whole


def test_a_reminder_set_in_one_replay_is_said_first_in_the_next_and_once(byname, tmp_path):
    def replay(*lines):
        said = [
            {"speaker": who, "text": text, "at": f"2026-03-02T{at}Z"} for who, text, at in lines
        ]
        events = printed(
            byname("replay", write_lines(tmp_path / "a.jsonl", said), "--remember", "--json")
        )
        return [one["text"] for one in events if one["type"] == "reply"]

    replay(
        ("Ann", "Bo is my dad.", "09:00"),
        ("Ann", "Remind Dad this afternoon to buy vegetables.", "09:01"),
    )
    replies = replay(
        ("Bo", "Hello.", "11:00"), ("Bo", "Hello.", "14:00"), ("Bo", "Hello.", "15:00")
    )
    assert ["buy vegetables" in reply for reply in replies] == [False, True, False, False]


@pytest.mark.parametrize(
    ("text", "audience"),
    [
        ("I can't afford the car payments.", "private"),
        ("我的密码是1234", "private"),
        ("My favourite food is curry.", "household"),
        ("My dog is called Biscuit.", "household"),
    ],
)
def test_privacy_is_judged_by_meaning(text, audience):
    with Memory() as memory:
        assert memory.turns(memory.add(text, "Ann"))[0].audience == audience


def test_a_few_steps_of_training_give_a_reader_that_loads(byname, tmp_path):
    pytest.importorskip("torch", reason="needs the train extra")
    some = (EXAMPLES / "others.txt").read_text(encoding="utf-8").splitlines()[:200]
    (tmp_path / "some.txt").write_text("\n".join(some), encoding="utf-8")
    options = ("--examples", tmp_path / "some.txt", "--epochs", 1)
    assert "precision" in byname("train", "reader", tmp_path / "own", *options).stdout
    (tmp_path / "own.toml").write_text(f"[models]\nreader = {json.dumps(str(tmp_path / 'own'))}")
    with Memory(config=tmp_path / "own.toml") as memory:
        assert memory.turns(memory.add("I live in Leeds.", "Ann"))[0].digested


def test_no_benchmark_sentence_is_among_the_readers_examples():
    taught = {one.reading.sentence for one in read_examples(*EXAMPLES.glob("*.txt"))}
    held = read_examples(*(EXAMPLES.parents[2] / "benchmarks").glob("*.txt"))
    assert [one.reading.sentence for one in held if one.reading.sentence in taught] == []
