"""Messages, captions and the export; and what earlier releases stored."""

import io
import json
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from benchmarks.material import write_lines
from byname import AsyncMemory
from byname.errors import BynameError
from byname.memchunks.formats.transcript import read_transcript
from byname.memchunks.records import Voiceprint
from tests.home import holding, rows, scripted_memory, tell
from tests.scripted import marked

RELEASED = Path(__file__).parent / "released"
MESSAGES = [
    {"role": "system", "content": "Be kind."},
    {"role": "user", "name": "Ann", "content": [{"type": "text", "text": "My bike is green."}]},
    {"role": "assistant", "content": "Try yoga."},
    {"role": "tool", "content": "42"},
    {"role": "User", "content": "I like tea."},
]
VTT = """WEBVTT

NOTE made by hand

intro
00:01.000 --> 00:03.000 align:start
<v Ann>My bike

00:03.000 --> 00:04.000
<v Ann>is <i>green</i>.</v>

00:05.000 --> 00:06.000
[MUSIC]
I like tea.
"""
SRT = """1
00:00:01,000 --> 00:00:03,000
ANN: My bike
is green.
2
00:00:05,000 --> 00:00:06,000
{\\an8}I like tea.
"""


def exported(memory):
    memory.export(out := io.StringIO())
    return out.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", json.dumps(MESSAGES)),
        ("a.json", json.dumps({"messages": MESSAGES}, indent=2)),
        ("a.jsonl", json.dumps({"messages": MESSAGES})),
        ("a.jsonl", "\n".join(map(json.dumps, MESSAGES))),
        ("a.vtt", VTT),
        ("a.SRT", SRT),
    ],
)
@pytest.mark.parametrize(
    "saved", [str, lambda text: "\ufeff\n" + text.replace("\n", "\r\n") + "\r\n"]
)
def test_each_format_gives_the_same_turns_and_only_once(memory, tmp_path, name, content, saved):
    (tmp_path / name).write_bytes(saved(content).encode())
    assert [memory.import_files(tmp_path / name, person="Bo").added for _ in range(2)] == [2, 0]
    told = "SELECT name, text FROM facts JOIN people p ON p.id = speaker_id ORDER BY facts.at"
    assert rows(memory, told) == [("Ann", "My bike is green."), ("Bo", "I like tea.")]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (
            "b.jsonl",
            '{"speaker": "Cy", "text": "Hi"}\n\n{"speaker": "Cy"',
            "line 3: expected one JSON",
        ),
        ("b.json", '[\n{"role": "user"},\n{"role" "user"}]', "line 3"),
        ("b.srt", SRT.replace("00:00:05,000", "five"), "line 6: expected a cue's times"),
        ("b.vtt", "WEBVTT\n\nJust words.", "line 3"),
        ("b.jsonl", '{"type": "byname-export", "version": 3}', "newer Byname"),
        ("b.jsonl", '{"type": "byname-export", "version": 1}', "stops short"),
    ],
)
def test_a_fault_in_any_file_is_placed_and_nothing_is_imported(
    memory, tmp_path, name, content, cause
):
    good = write_lines(tmp_path / "a.jsonl", [{"speaker": "Ann", "text": "I like tea."}])
    (tmp_path / name).write_text(content)
    with pytest.raises(BynameError, match=cause):
        memory.import_files(good, tmp_path / name)
    assert (memory.people(), rows(memory, "SELECT * FROM turns")) == ([], [])


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=200)
@given(st.lists(st.sampled_from([*VTT.splitlines(), *SRT.splitlines(), "<v >", "-->"]) | st.text()))
def test_any_captions_are_read_or_refused_in_one_line(tmp_path, lines):
    (tmp_path / "a.vtt").write_text("\n".join(lines), errors="replace")
    try:
        outcome = all(line.text for line in read_transcript(tmp_path / "a.vtt"))
    except BynameError as error:
        outcome = "\n" not in str(error)
    assert outcome


def test_ids_are_kept_and_two_files_may_share_one(memory, tmp_path):
    for name, text in (("a", "I like tea."), ("b", "I like jam.")):
        lines = [
            {"speaker": "Ann", "text": text, "id": 1},
            *[{"speaker": "Bo", "text": "Yes."}] * 2,
        ]
        memory.import_files(write_lines(tmp_path / f"{name}.jsonl", lines))
    assert (memory.recall("jam").hits[0].sources, rows(memory, "SELECT count(*) FROM turns")) == (
        ("1",),
        [(6,)],
    )
    with pytest.raises(BynameError, match="2 turns have the id 1"):
        memory.keep_private("1")


async def test_an_export_imports_again_whole(home, tmp_path):
    memory = home.memory
    home.enrol("Ann", "Annie")
    swim = "I [went swimming](did) today."
    tell(memory, "Ann", "I live in [Leeds](home).", "I moved to [York](home).", swim, swim)
    tell(memory, "Annie", "private|My [sister](kin) [Zoë](name>sister) snores.", "我喜欢茶")
    await home.say("Gus", "Hello there, my name is Gus.")
    await home.say("Ann", "remind|Remind me tomorrow to [wash up](message).")
    await home.say("stranger", "The gate squeaks badly.")
    memory.merge("Annie", "Ann")
    memory.digest()
    memory.add("Not yet digested.", "Ann", raw=True)
    (tmp_path / "all.jsonl").write_text(whole := exported(memory), encoding="utf-8")
    kinds = {json.loads(line)["type"] for line in whole.splitlines()}
    assert kinds > {"person", "voiceprint", "turn", "fact", "summary", "pattern", "reminder"}
    with scripted_memory(tmp_path / "another") as another:
        for _ in range(2):
            another.import_files(tmp_path / "all.jsonl")
            assert exported(another) == whole
        assert another.split("Ann").name == "Annie"


def test_the_first_releases_database_opens_whole(data_folder):
    data_folder.mkdir()
    shutil.copy(RELEASED / "0.1.0/memory.db", data_folder)
    with scripted_memory(data_folder) as memory:
        assert [(p.name, p.role) for p in memory.people()] == [
            ("Ann", "member"),
            ("Bo", "member"),
            ("Gus", "guest"),
        ]
        assert len(memory.store.templates(Voiceprint, "scripted")) == 3
        assert rows(memory, "SELECT count(*) FROM turns JOIN replies ON id = turn_id") == [(5,)]
        for _ in range(2):  # before its turns are digested again, and after
            assert "swordfish" in memory.recall("password", asker="Ann").hits[0].text
            assert "swordfish" not in str(memory.recall("password", asker="Bo"))
            assert len(memory.profile("Ann").facts) == 2
            memory.digest()
        (data_folder / "recordings").mkdir()
        shutil.copy(RELEASED / "0.1.0/session.byname", data_folder / "recordings")
        memory.forget(about="Leeds")
    assert holding(data_folder, "leeds") == []


@pytest.mark.parametrize("stored", ["memory.db", "export.jsonl"])
@pytest.mark.parametrize("release", ["0.2.0", "0.3.0"])
def test_a_later_releases_memory_opens_whole(data_folder, release, stored):
    data_folder.mkdir()
    shutil.copy(RELEASED / release / stored, data_folder)
    with scripted_memory(data_folder) as memory:
        memory.import_files(*data_folder.glob("*.jsonl"))
        memory.export(now := io.StringIO())
    lines = (RELEASED / release / "export.jsonl").read_text(), now.getvalue()
    then, today = ([json.loads(line) for line in text.splitlines()[1:]] for text in lines)
    assert [{key: new[key] for key in old} for old, new in zip(then, today, strict=True)] == then


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0", "0.3.0"])
def test_an_earlier_releases_recording_replays(byname, release):
    done = byname("replay", RELEASED / release / "session.byname")
    assert done.stdout == "Ann: Where do I live?\nRobin: Leeds.\n"


async def test_the_library_also_works_asynchronously(data_folder):
    async with AsyncMemory() as memory:
        memory.sync = scripted_memory(data_folder)
        told = await memory.add(marked("I live in [Leeds](home)."), "Ann")
        assert (await memory.recall("Leeds", asker="Ann")).hits[0].sources == (told,)


def test_captions_as_meeting_tools_and_recognisers_write_them(tmp_path):
    cues = [
        "Anna van der Berg: One.",
        "Tom Lee (he/him): Two.",
        "john.smith: Three.",
        "[SPEAKER_00]: Four.",
        "Note: five.",
        " \nand<00:00:00.400><c> so</c>",
        "and so\non it rolls",
    ]
    timed = (f"00:0{n}.000 --> 00:0{n + 1}.000\n{cue}" for n, cue in enumerate(cues))
    (tmp_path / "a.vtt").write_text("\n\n".join(["WEBVTT", *timed]))
    assert [
        (line.speaker, line.text) for line in read_transcript(tmp_path / "a.vtt", None, "Ann")
    ] == [
        ("Anna van der Berg", "One."),
        ("Tom Lee", "Two."),
        ("john.smith", "Three."),
        (None, "Four."),
        ("Ann", "Note: five."),
        ("Ann", "and so on it rolls"),
    ]
