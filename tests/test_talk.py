"""`byname talk` on a virtual sound card whose microphone hears its speaker."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time

import pytest

from benchmarks.material import say, write_wav
from byname.errors import BynameError
from byname.runtime.device import portaudio

pytestmark = [
    pytest.mark.models,
    pytest.mark.skipif(not shutil.which("pulseaudio"), reason="needs PulseAudio"),
]

QUESTIONS = {
    "What is the capital of France?": "france",
    "Can you tell me a joke about animals?": "joke",
    "How many days are there in a week?": "days",
}


@pytest.fixture
def room():
    """The environment in which the default microphone is the default speaker's own output."""
    try:
        portaudio()
    except BynameError as error:
        pytest.skip(str(error))
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {
            "PULSE_SERVER": f"unix:{folder}/socket",
            "PULSE_RUNTIME_PATH": folder,
            "PULSE_STATE_PATH": folder,
        }
        modules = [
            f"--load=module-native-protocol-unix socket={folder}/socket auth-anonymous=1",
            "--load=module-null-sink sink_name=room rate=48000 channels=1 norewinds=1",
        ]
        command = ["pulseaudio", "-n", "--exit-idle-time=-1", "--use-pid-file=no", *modules]
        with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as daemon:
            try:
                for _ in range(100):
                    if (
                        subprocess.run(
                            ["pactl", "info"], env=environment, capture_output=True
                        ).returncode
                        == 0
                    ):
                        break
                    time.sleep(0.1)
                yield environment
            finally:
                daemon.terminate()


def test_it_holds_a_conversation_and_never_answers_itself(room, tmp_path, models):
    clips = [
        write_wav(tmp_path / f"{word}.wav", say("john", text)) for text, word in QUESTIONS.items()
    ]
    command = [sys.executable, "-m", "byname", "talk", "--json", "--record"]
    news = []
    with subprocess.Popen(
        command, env=room, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as talk:
        watchdog = threading.Timer(120, talk.kill)
        watchdog.start()
        assert any(line.startswith("Listening") for line in talk.stderr)
        for clip in clips:
            time.sleep(2)
            subprocess.run(["paplay", clip], env=room, check=True)
            news.append(json.loads(talk.stdout.readline()))
            while news[-1]["type"] != "reply":
                news.append(json.loads(talk.stdout.readline()))
        time.sleep(3)
        talk.terminate()
        news += map(json.loads, talk.stdout)
        watchdog.cancel()
    turns, replies = ([one for one in news if one["type"] == kind] for kind in ("turn", "reply"))
    assert len(turns) == len(QUESTIONS), turns
    assert all(
        word in turn["text"].lower() for turn, word in zip(turns, QUESTIONS.values(), strict=True)
    )
    assert [reply["interrupted"] for reply in replies] == [False] * len(QUESTIONS)
    assert talk.returncode == 0
    assert len(list((tmp_path / "home/recordings").iterdir())) == 1
