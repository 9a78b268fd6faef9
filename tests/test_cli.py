"""The commands, run as a user runs them."""

import json
import socket
import subprocess
import sys
import threading
import wave
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest

from benchmarks.material import index, say, silence, write_wav
from byname.runtime.audio import from_pcm

TRANSCRIPT = [
    {"speaker": "Ann", "text": "My bike is green.", "at": "2026-03-02T09:00:00+00:00"},
    {"speaker": "Bo", "text": "My bike is yellow.", "at": "2026-03-02T09:01:00+00:00"},
    {"speaker": "ann", "text": "What colour is my bike?", "at": "2026-03-09T18:30:00+01:00"},
    {"speaker": None, "text": "What colour is Ann's bike?", "at": "2026-03-09T18:31:00+01:00"},
]

# Runs the command with every attempt to reach a network address noted and refused.
OFFLINE = """
import socket, sys
def watch(event, arguments):
    connects = event == "socket.connect" and arguments[0].family != socket.AF_UNIX
    if connects or event == "socket.getaddrinfo":
        print("TRIED THE NETWORK")
        raise OSError("no network")
sys.addaudithook(watch)
from byname.cli import main
main()
"""


def events(done, kind):
    assert done.returncode == 0, done.stderr
    return [one for one in map(json.loads, done.stdout.splitlines()) if one.get("type") == kind]


def assert_one_line(done, *parts):
    assert done.returncode == 1
    (line,) = done.stderr.splitlines()
    assert all(str(part) in line for part in parts), line


def offline(*arguments):
    return subprocess.run(
        [sys.executable, "-c", OFFLINE, *map(str, arguments)], capture_output=True, text=True
    )


@pytest.fixture
def file(tmp_path):
    def write(name, text):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("[agent\n", "line 1"),
        ("[agent]\nnmae = 'Al'", "agent.nmae"),
        ("[agent.timing]\npatience = -1", "agent.timing.patience"),
        ("[agent.budgets]\nhistory = 5000", "context must be at least"),
        ("[models]\ndialog = 'nothing.gguf'", "models.dialog"),
        (
            "[endpoint]\nurl = 'http://127.0.0.1:1'\nmodel = 'm'\nkey_variable = 'NO_SUCH_KEY'",
            "NO_SUCH_KEY",
        ),
    ],
)
def test_a_bad_setting_gets_one_line(byname, file, settings, cause):
    assert_one_line(byname("chat", "--config", file("my.toml", settings), typed=""), cause)


@pytest.mark.parametrize("name", ["noise.wav", "noise.jsonl", "missing.wav"])
def test_an_unreadable_file_gets_one_line(byname, file, tmp_path, name):
    file("noise.wav", "not sound")
    file("noise.jsonl", "not JSON")
    assert_one_line(byname("replay", tmp_path / name), name)


def test_a_busy_port_gets_one_line(byname):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert_one_line(byname("serve", "--port", taken.getsockname()[1]), "in use", "--port")


def test_a_damaged_memory_gets_one_line_and_is_left_alone(byname, data_folder):
    data_folder.mkdir()
    (data_folder / "memory.db").write_text("precious " * 100)
    assert_one_line(byname("people", "list"), "memory.db")
    assert (data_folder / "memory.db").read_text() == "precious " * 100


def test_offline_a_missing_model_is_named_at_once(file, tmp_path, monkeypatch):
    for variable in ("BYNAME_CACHE", "BYNAME_MODELS", "HF_HUB_CACHE"):
        monkeypatch.setenv(variable, str(tmp_path / "empty"))
    done = offline("serve", "--port", 0, "--config", file("my.toml", "models.offline = true"))
    assert_one_line(done, "whisper-base", "BYNAME_MODELS")
    assert done.stdout == ""


@pytest.mark.models
def test_once_cached_it_tries_no_network_and_replays_audio_onto_its_timeline(models, tmp_path):
    question = np.concatenate([silence(1), say("john", "What is the capital of France?")])
    out, page = tmp_path / "out.wav", tmp_path / "timeline.html"
    done = offline(
        "replay", write_wav(tmp_path / "q.wav", question), "--json", "--out", out, "--html", page
    )
    assert "TRIED" not in done.stdout
    (turn,), (reply,) = events(done, "turn"), events(done, "reply")
    assert (turn["start"], turn["end"]) == pytest.approx((1, len(question) / 16_000), abs=0.2)
    with wave.open(str(out)) as wav:
        loud = np.flatnonzero(np.abs(from_pcm(wav.readframes(-1))) > 0.01) / wav.getframerate()
    assert loud[0] == pytest.approx(reply["start"], abs=0.03)
    assert "Paris" in reply["text"]
    assert "Paris" in page.read_text()


def test_a_sense_that_the_hub_did_not_give_is_asked_for_once(tmp_path, monkeypatch):
    for variable in ("BYNAME_CACHE", "BYNAME_MODELS", "HF_HUB_CACHE"):
        monkeypatch.setenv(variable, str(tmp_path / "empty"))
    clip = write_wav(tmp_path / "a.wav", silence(1))
    first, second = (offline("people", "identify", clip) for _ in range(2))
    assert ("TRIED" in first.stdout, "TRIED" in second.stdout) == (True, False)
    assert_one_line(second, "campplus", "BYNAME_MODELS", "doctor")


@pytest.mark.models
def test_a_transcript_runs_on_its_own_clock_and_is_kept_only_if_asked(byname, file, data_folder):
    path = file("talk.jsonl", "\n".join(map(json.dumps, TRANSCRIPT)))
    done = byname("replay", path, "--json")
    assert [turn["speaker"] for turn in events(done, "turn")] == ["Ann", "Bo", "Ann", None]
    *_, ann, stranger = (chunk["text"] for chunk in events(done, "chunk") if chunk["level"] == 2)
    assert ann == "It is Monday 9 March 2026, 18:30.\nRemembered: Your bike is green."
    assert "bike" not in stranger
    assert not data_folder.exists()

    byname("replay", path, "--remember")
    done = byname("chat", "--as", "Bo", "--json", typed="What colour is my bike?\n")
    assert "Remembered: Your bike is yellow." in str(events(done, "chunk"))


class Endpoint(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.requests.append(
            json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        )
        self.send_response(200)
        self.end_headers()
        chunk = {"choices": [{"index": 0, "delta": {"content": "From afar."}}]}
        self.wfile.write(f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode())


@pytest.mark.models
def test_a_dead_endpoint_gets_one_line_and_what_was_said_reaches_it_once_it_is_up(
    byname, file, embedder
):
    endpoint = HTTPServer(("127.0.0.1", 0), Endpoint, bind_and_activate=False)
    endpoint.server_bind()
    endpoint.requests, port = [], endpoint.server_port
    settings = file("my.toml", f"[endpoint]\nurl = 'http://127.0.0.1:{port}/v1'\nmodel = 'far'")
    chat = ("chat", "--as", "Ann", "--config", settings)
    assert_one_line(byname(*chat, typed="My bike is green.\n"), port, "did not answer")

    endpoint.server_activate()
    threading.Thread(target=endpoint.handle_request, daemon=True).start()
    assert byname(*chat, typed="What colour is my bike?\n").stdout == "Robin: From afar.\n"
    endpoint.server_close()
    (request,) = endpoint.requests
    assert [message["role"] for message in request["messages"]] == [
        "system",
        "user",
        "assistant",
        "user",
    ]
    assert "green" in request["messages"][-1]["content"]
    assert "id_slot" not in request


@pytest.mark.models
def test_enrolled_people_are_identified_and_a_stranger_is_not(byname, data, voiceprints, tmp_path):
    rows = [row for row in index("speech_librispeech") if row["part"] == "multi"]
    ann, bo, stranger = ([row["path"] for row in rows[start : start + 3]] for start in (0, 30, 60))
    byname("people", "enrol", "Ann", *ann[:2])
    byname("people", "enrol", "Bo", *bo[:2])
    quiet = write_wav(tmp_path / "quiet.wav", silence(3))
    assert_one_line(byname("people", "enrol", "Cy", quiet), "no speech")
    done = byname("people", "identify", ann[2], bo[2], stranger[2], quiet, "--json")
    assert [json.loads(line)["person"] for line in done.stdout.splitlines()] == [
        "Ann",
        "Bo",
        None,
        None,
    ]
    listed = byname("people", "list").stdout.splitlines()
    assert [line.split()[:2] for line in listed] == [["Ann", "member"], ["Bo", "member"]]


@pytest.mark.models
def test_the_demo_gives_each_person_their_own_fact_on_a_memory_of_its_own(byname, data_folder):
    done = byname("demo", "--json")
    found = [chunk["text"] for chunk in events(done, "chunk") if chunk["level"] == 2]
    assert any("appointment is on Friday" in text and "on Wednesday" not in text for text in found)
    assert any("appointment is on Wednesday" in text and "on Friday" not in text for text in found)
    assert not data_folder.exists()


@pytest.mark.models
def test_the_doctor_tries_each_model(byname):
    done = byname("doctor")
    assert done.returncode == 0, done.stdout
    assert "Paris" in done.stdout
