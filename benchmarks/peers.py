"""Installs each peer on its own, and runs Pipecat and LiveKit Agents on Byname's models."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from multiprocessing import get_context
from pathlib import Path

from benchmarks.material import SHARED
from byname.models.fetch import fetch

RIGS = SHARED / "peers"
DRIVER = Path(__file__).with_name("peer_rig.py")
COMMON = ["faster-whisper", "piper-tts", "soxr", "pydantic"]
PEERS = {
    "pipecat": ["pipecat-ai==1.15.0"],
    "livekit": ["livekit-agents==1.8.10", "livekit-plugins-openai"],
}
MEM0 = ["mem0ai==2.2.1", "onnxruntime", "tokenizers<1"]
# Importing Byname sets these for its own engines. The peers run as their users would run them.
OURS = ("OMP_WAIT_POLICY", "GOMP_SPINCOUNT", "OPENBLAS_NUM_THREADS")


def install(peer, work):
    """The Python of the peer's environment."""
    folder = work / peer
    if not (folder / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        packages = MEM0 if peer == "mem0" else [*COMMON, *PEERS[peer]]
        subprocess.run([folder / "bin/pip", "install", "--quiet", *packages], check=True)
        (folder / "ready").touch()
    return folder / "bin/python"


def rig_clips(python, settings, folder):
    """The rig's own questions, in the voice of the benchmark's speaker."""
    voice, _ = fetch("voice", "en_US-john-medium", offline=settings.models.offline)
    subprocess.run(
        [python, "-B", RIGS / "make_wavs.py", voice, folder], check=True, capture_output=True
    )
    return sorted(folder.glob("question-*.wav"))


def measure(peer, python, settings, clips, *, ours):
    """Milliseconds from the end to the first sound, for each question-*.wav but the first."""
    (whisper,), (voice, _), (dialog,) = (
        fetch(role, getattr(settings.models, role), offline=True)
        for role in ("recogniser", "voice", "dialog")
    )
    environment = {name: value for name, value in os.environ.items() if name not in OURS}
    with _llama(dialog, settings.models.threads) as url:
        options = ["--whisper", whisper, "--voice", voice, "--llm-url", url, "--wavs", clips]
        script = [RIGS / f"{peer}_latency.py", *["ours"] * ours]
        command = [python, "-B", DRIVER, *script, *options, "--max-wait", "1.0"]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
    trials = [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]
    if done.returncode or not any("done" in trial for trial in trials):
        sys.exit(f"{peer} did not finish:\n{done.stderr[-2000:]}")
    return [trial["total"] for trial in trials if "clip" in trial]


@contextmanager
def _llama(model, threads):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    context = get_context("spawn")
    ready = context.Event()
    server = context.Process(target=_serve, args=(str(model), port, threads, ready))
    server.start()
    try:
        ready.wait(60)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        server.kill()


def _serve(model, port, threads, ready):
    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path, params.hostnames, params.port = model, ["127.0.0.1"], port
    params.n_ctx, params.verbosity = 4096, 0
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = threads
    _server = xllamacpp.Server(params)
    ready.set()
    time.sleep(3600)
