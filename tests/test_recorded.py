"""Importing recordings, with scripted models."""

import io
import json
import os
import sys
from dataclasses import replace
from datetime import UTC, datetime
from types import SimpleNamespace

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.material import silence, write_wav
from byname.configs.settings import load_settings
from byname.errors import BynameError
from byname.memchunks.formats.media import read_audio
from byname.memchunks.records import Voiceprint
from byname.models.arrays import RATE
from byname.processes.management import listening
from byname.processes.retrieval.diarization import LONGEST, PER_SECOND, segments
from byname.runtime.audio import to_frame
from tests.home import configured, rows, scripted_memory
from tests.scripted import direction, scripted_models

AT = datetime(2026, 3, 2, 9, tzinfo=UTC)


class Tape:
    def __init__(self, memory, folder):
        self.memory, self._folder = memory, folder
        memory.store.hearing = scripted_models().hearing
        self.senses = memory.store.hearing.recogniser

    def enrol(self, *names):
        for name in names:
            self.memory.enrol(name, "scripted", [Voiceprint(tuple(direction(name).tolist()), 10)])

    def record(self, *lines, name="talk.wav"):
        """A number is a silence. Later lines are louder, by how the scripted speech is made."""
        parts = [
            np.append(self.senses.utter(*line), silence(0.5))
            if isinstance(line, tuple)
            else silence(line)
            for line in lines
        ]
        return write_wav(self._folder / name, np.concatenate(parts))

    @property
    def turns(self):
        named = "SELECT name, text, doubt FROM turns t LEFT JOIN people p ON p.id = speaker_id"
        return rows(self.memory, f"{named} ORDER BY t.at")


@pytest.fixture
def tape(memory, tmp_path):
    return Tape(memory, tmp_path)


def test_known_voices_get_their_facts_and_a_silence_ends_a_dialog(tape):
    tape.enrol("Ann", "Bo")
    path = tape.record(
        ("Ann", "My bike is dark green."),
        ("Bo", "My bike is bright red."),
        310,
        ("Ann", "My coat is very yellow."),
    )
    assert tape.memory.import_files(path, at=AT).added == 3
    assert [name for name, _, _ in tape.turns] == ["Ann", "Bo", "Ann"]
    assert rows(tape.memory, "SELECT size FROM episodes ORDER BY began") == [(2,), (1,)]
    hit = tape.memory.recall("coat", asker="Ann").hits[0]
    assert (bool(hit.facts), round((hit.at - AT).total_seconds())) == (True, 314)


def test_an_unknown_voice_makes_no_facts_until_it_is_assigned(tape, byname):
    tape.enrol("Ann")
    path = tape.record(
        ("Ann", "My bike is dark green."),
        ("Cy", "I live in a small tent."),
        ("Ann", "That is good to hear."),
        ("Cy", "My coat is very yellow."),
    )
    assert tape.memory.import_files(path).waiting == 2
    assert "tent" not in str(rows(tape.memory, "SELECT text FROM facts"))
    assert len(rows(tape.memory, "SELECT DISTINCT person_id FROM prints")) == 1

    waiting = [json.loads(line) for line in byname("jobs", "review", "--json").stdout.splitlines()]
    assert [(one["text"], one["reason"]) for one in waiting] == [
        ("I live in a small tent.", "unknown"),
        ("My coat is very yellow.", "unknown"),
    ]
    assert waiting[0]["voice"] == waiting[1]["voice"]
    assert "not waiting" in byname("jobs", "review", "nonsense", "--to", "Cy").stderr
    tape.memory.reassign(waiting[0]["id"], to="Cy")
    tape.memory.reassign(waiting[1]["id"], to=None)
    assert [fact.text for fact in tape.memory.profile("Cy").facts] == ["I live in a small tent."]
    assert tape.memory.review() == []


def test_overlapping_speech_keeps_its_words_and_makes_no_facts(tape):
    tape.enrol("Ann")
    alone = tape.senses.voices

    def with_another_over_its_end(audio):
        found = alone(audio)
        return np.column_stack([found, found[:, 0] & (np.arange(len(found)) > 1.5 * PER_SECOND)])

    tape.senses.voices = with_another_over_its_end
    tape.memory.import_files(tape.record(("Ann", "I live in a small tent by the river.")))
    assert tape.turns == [("Ann", "I live in a small tent by the river.", "overlap")]
    assert rows(tape.memory, "SELECT * FROM facts") == []


def test_the_wearer_is_the_loud_one_and_the_partner_the_other_and_both_are_learned(tape):
    path = tape.record(("Bo", "My bike is bright red."), ("Ann", "My bike is dark green."))
    tape.memory.import_files(path, person="Bo", wearer="Ann")
    later = tape.record(
        ("Ann", "My coat is very yellow."), ("Bo", "My hat is rather blue."), name="b.wav"
    )
    tape.memory.import_files(later)
    assert {text: name for name, text, _ in tape.turns} == {
        "My bike is bright red.": "Bo",
        "My bike is dark green.": "Ann",
        "My coat is very yellow.": "Ann",
        "My hat is rather blue.": "Bo",
    }


def test_the_operators_word_is_not_forced_on_a_voice_that_it_cannot_tell_or_that_is_not_theirs(
    tape,
):
    for _ in range(20):  # which makes the next two about as loud as each other
        tape.senses.utter("nobody", "")
    two = tape.record(("Cy", "My bike is bright red."), ("Di", "My bike is dark green."))
    assert tape.memory.import_files(two, person="Cy", wearer="Di").waiting == 2
    tape.enrol("Ann")
    assert (
        tape.memory.import_files(
            tape.record(("Ed", "I live in a tent."), name="b.wav"), person="Ann"
        ).waiting
        == 1
    )


@pytest.mark.parametrize(("enrolment", "name"), [("introduction", "Cy"), ("manual", None)])
def test_a_voice_that_gives_its_name_minutes_later_gets_its_earlier_turns(
    tmp_path, enrolment, name
):
    with scripted_memory(tmp_path / "home", configured(enrolment=enrolment)) as memory:
        tape = Tape(memory, tmp_path)
        memory.import_files(
            tape.record(
                ("Cy", "My bike is bright red."), 200, ("Cy", "Hello there, my name is Cy.")
            )
        )
        assert [who for who, _, _ in tape.turns] == [name, name]
        assert len(rows(memory, "SELECT * FROM facts")) == bool(name)


def test_an_interrupted_import_resumes_and_a_finished_one_adds_nothing(tape):
    tape.enrol("Ann")
    path = tape.record(
        *(one for n in range(3) for one in (("Ann", f"I have {n} big apples."), 160))
    )
    transcribe = tape.senses.transcribe

    def until_the_last(audio):
        if "2" in (text := transcribe(audio)):
            raise KeyboardInterrupt
        return text

    tape.senses.transcribe = until_the_last
    with pytest.raises(KeyboardInterrupt):
        tape.memory.import_files(path)
    tape.senses.transcribe = transcribe
    assert len(tape.turns) == 2
    tape.senses.clips.clear()
    path.rename(moved := path.with_name("moved.wav")).touch()
    imported = tape.memory.import_files(moved)
    assert (imported.added, imported.known, len(tape.senses.clips)) == (1, 2, 1)
    assert np.diff([at for (at,) in rows(tape.memory, "SELECT at FROM turns")]) == pytest.approx(
        [162, 162], abs=0.1
    )
    assert len(rows(tape.memory, "SELECT * FROM facts")) == 3
    assert tape.memory.import_files(moved).added == 0


@pytest.mark.parametrize("content", [b"", b"RIFF\0\0\0\0WAVEjunk", b"not sound at all"])
def test_a_damaged_recording_is_named_and_nothing_is_imported(tape, tmp_path, content):
    (tmp_path / "bad.wav").write_bytes(content)
    with pytest.raises(BynameError, match=r"bad\.wav"):
        tape.memory.import_files(
            tape.record(("Ann", "My bike is dark green.")), tmp_path / "bad.wav", person="Ann"
        )
    assert (tape.turns, tape.memory.people()) == ([], [])


@given(st.lists(st.integers(1, 200 * RATE), max_size=4))
def test_stretches_do_not_depend_on_how_the_sound_arrives_and_lose_none_of_it(sizes):
    audio = np.resize(np.sin(np.arange(99_991, dtype=np.float32) ** 1.1), sum(sizes))
    whole = list(listening.stretches([audio]))
    parts = list(listening.stretches(np.split(audio, np.cumsum(sizes, dtype=int))))
    assert [(one.start, one.end) for one in parts] == [(one.start, one.end) for one in whole]
    assert len(audio) - sum(len(one.audio) for one in parts) < 512


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(1, 1500)), max_size=12))
def test_a_turn_fits_the_recogniser_and_one_voices_turns_never_overlap(runs):
    codes = np.repeat([code for code, _ in runs], [length for _, length in runs]).astype(int)
    found = segments(np.column_stack([codes & 1 > 0, codes & 2 > 0]))
    assert all(0 < one.end - one.start <= LONGEST * PER_SECOND for one in found)
    for voice in (0, 1):
        edges = [edge for one in found if one.voice == voice for edge in (one.start, one.end)]
        assert edges == sorted(edges)


def test_pyannotes_pipeline_is_given_the_sound_with_its_telemetry_off(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    calls = []

    def pipeline(sound):
        calls.append((tuple(sound["waveform"].shape), os.environ["PYANNOTE_METRICS_ENABLED"]))
        tracks = [
            (SimpleNamespace(start=0, end=1.5), "", "A"),
            (SimpleNamespace(start=2, end=3.5), "", "B"),
        ]
        found = SimpleNamespace(labels=lambda: ["A", "B"], itertracks=lambda yield_label: tracks)
        return SimpleNamespace(speaker_diarization=found)

    package = SimpleNamespace(Pipeline=SimpleNamespace(from_pretrained=lambda _: pipeline))
    monkeypatch.setitem(sys.modules, "pyannote.audio", package)
    monkeypatch.setenv("PYANNOTE_METRICS_ENABLED", "1")
    (tmp_path / "my.toml").write_text("models.diarizer = 'pyannote'")
    with scripted_memory(tmp_path / "home", load_settings(str(tmp_path / "my.toml"))) as memory:
        tape = Tape(memory, tmp_path)
        tape.enrol("Ann", "Bo")
        memory.import_files(
            tape.record(("Ann", "My bike is dark green."), ("Bo", "My bike is bright red."))
        )
        assert [name for name, _, _ in tape.turns] == ["Ann", "Bo"]
    assert calls == [((1, 4 * RATE), "0")]


def test_a_lone_voice_is_the_named_persons_only_once_nobody_else_has_come(tape):
    doctor, ann = ("Doc", "I have been a doctor for years."), ("Ann", "My knee is very sore.")
    tape.memory.import_files(
        tape.record(doctor, 200, ann, ("Doc", "Let me have a look.")), wearer="Ann"
    )
    assert tape.turns[0] == (None, doctor[1], "unknown")
    alone = tape.record(
        ("Bo", "My bike is bright red."), 200, ("Bo", "My hat is very old."), name="b.wav"
    )
    assert tape.memory.import_files(alone).waiting == 2
    assert tape.memory.import_files(alone, person="Bo").waiting == 0
    assert len(tape.memory.profile("Bo").facts) == 2


def test_a_like_name_does_not_take_over_someone_who_is_there(tape):
    tape.enrol("Ann")
    path = tape.record(("Ann", "My bike is dark green."), ("Cy", "Hello there, my name is Anne."))
    tape.memory.import_files(path, wearer="Ann")
    assert [name for name, _, _ in tape.turns] == ["Ann", "Anne"]


def test_with_no_voiceprints_only_a_lone_voice_can_be_named(tape):
    tape.memory.store.hearing = replace(tape.memory.store.hearing, voiceprints=None)
    ann, bo = ("Ann", "My bike is dark green."), ("Bo", "My bike is bright red.")
    assert tape.memory.import_files(tape.record(ann, bo), wearer="Ann").waiting == 2
    assert tape.memory.import_files(tape.record(ann, name="b.wav"), wearer="Ann").waiting == 0


def test_damage_in_the_middle_of_a_file_costs_only_that_part(tmp_path):
    def encoded(rate):
        with av.open(buffer := io.BytesIO(), "w", "mp3") as media:
            stream = media.add_stream("libmp3lame", rate, layout="mono")
            tone = np.sin(np.arange(5 * rate, dtype=np.float32) / 9) / 2
            media.mux([*stream.encode(to_frame(tone, rate)), *stream.encode(None)])
        return buffer.getvalue()

    first = encoded(16_000)
    (path := tmp_path / "joined.mp3").write_bytes(
        first[:6000] + b"\xff" * 600 + first[6600:] + encoded(44_100)
    )
    assert sum(map(len, read_audio(path))) / RATE == pytest.approx(10, abs=0.6)
