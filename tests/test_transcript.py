import json
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from byname.errors import BynameError
from byname.memchunks.formats.lines import Line
from byname.memchunks.formats.transcript import read_transcript

NINE = datetime(2026, 3, 2, 9, tzinfo=UTC)
CLEAN = '{"speaker": "Zoë", "text": "Hello", "at": "2026-03-02T09:00:00+00:00", "id": 1}\n'


@pytest.fixture
def read(tmp_path):
    def read(content, start=None):
        path = tmp_path / "talk.jsonl"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_transcript(path, start)

    return read


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        f"\ufeff{CLEAN}".replace("\n", "\r\n"),
        f"\n \n{CLEAN}\n\n",
        CLEAN.replace("speaker", "Speaker").replace("text", "TEXT"),
        CLEAN.replace("Zoë", " Zoe\u0308 "),
        CLEAN.replace("T09:00:00+00:00", " 10:00+01"),
        CLEAN.replace("2026-03-02T09:00:00+00:00", "2 March 2026, 9am UTC"),
        CLEAN.replace("2026-03-02T09:00:00+00:00", "2026/03/02 09:00Z"),
        CLEAN.replace('"at": "2026-03-02T09:00:00+00:00"', '"timestamp": 1772442000000'),
        CLEAN + '{"speaker": "Bo", "text": " "}',
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, content):
    assert read(content) == [Line("Zoë", "Hello", NINE)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.replace("2026-03-02T", "02/03/2026 "), "line 1: .*more than one day"),
        (CLEAN.replace("2026-03-02T", ""), "line 1: .*more than one day"),
        (CLEAN.replace("2026-03-02T", "soon "), "line 1: .*not a time"),
        (CLEAN + "Ann: hello", "line 2: expected one JSON object"),
        (CLEAN + '{"text": "Hello"}', "line 2: speaker"),
        (CLEAN.replace("Hello", "x" * 2001), "at most 2000 characters"),
        ("[" * 60_000, "line 1"),
        ("x" * 100_000, "at most 65536"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("", "no turns"),
    ],
    ids=range(10),
)
def test_a_bad_file_is_refused_with_its_cause(read, content, cause):
    with pytest.raises(BynameError, match=cause):
        read(content)


def test_lines_are_put_in_order_and_moved_to_the_start_given(read):
    later = CLEAN.replace("T09", "T11").replace("Hello", "Later")
    start = NINE + timedelta(days=7)
    lines = read(later + '{"speaker": null, "text": "Next"}\n' + CLEAN, start)
    two_hours = start + timedelta(hours=2)
    assert lines == [
        Line("Zoë", "Hello", start),
        Line("Zoë", "Later", two_hours),
        Line(None, "Next", two_hours + timedelta(milliseconds=1)),
    ]


values = st.none() | st.text() | st.integers() | st.text("0123456789-/:+ TZ")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=300)
@given(
    st.binary()
    | st.fixed_dictionaries({"speaker": values, "text": st.text(), "at": values}).map(json.dumps)
)
def test_any_file_is_read_or_refused_in_one_line(read, content):
    try:
        outcome = all(line.text and line.at.utcoffset() is not None for line in read(content))
    except BynameError as error:
        outcome = "\n" not in str(error)
    assert outcome
