"""`doctor`: checks the memory, the models, their speed and the sound devices."""

import asyncio
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import TypeVar

import numpy as np
from typer import Exit

from byname.cli.options import Config
from byname.configs.settings import DEFAULT_PROFILE, Settings, load_settings
from byname.errors import BynameError
from byname.memory import Memory
from byname.models.activity import Silero
from byname.models.arrays import RATE, Audio
from byname.models.dialog import DialogModel, Message
from byname.models.fetch import forget_refusals
from byname.models.loading import Loader
from byname.processes.retrieval.faces import SIDE
from byname.runtime.audio import resample
from byname.runtime.device import portaudio

T = TypeVar("T")

QUESTION = "What is the capital of France?"


def doctor(config: Config = DEFAULT_PROFILE) -> None:
    """Check the memory, the models and the devices. Asks the hub again for what it refused."""
    forget_refusals()
    checks = _Checks(load_settings(config))
    needed = [
        _report("Memory", checks.memory),
        _report("Search", checks.embedder),
        _report("Reading", checks.reader),
        _report("Judging", checks.judge),
        _report("Speech", checks.voice),
        _report("Recognition", checks.recogniser),
        _report("Dialog", checks.dialog),
    ]
    _report("Voiceprint", checks.voiceprint, otherwise="off")
    _report("End of turn", checks.end_of_turn, otherwise="off")
    _report("Speakers", checks.segmenter, otherwise="off")
    _report("Tone", checks.tones, otherwise="off")
    _report("Sounds", checks.sounds, otherwise="off")
    _report("Faces", checks.faces, otherwise="off")
    _report("Devices", checks.devices, otherwise="off")
    raise Exit(int(not all(needed)))


def _report(what: str, check: Callable[[], str], otherwise: str = "FAIL") -> bool:
    try:
        verdict, detail = "ok", check()
    except BynameError as error:
        verdict, detail = otherwise, str(error)
    print(f"{verdict:<5}{what:<13}{detail}", flush=True)
    return verdict == "ok"


def _timed(run: Callable[[], T]) -> tuple[T, str]:
    run()  # the first run is slow
    began = time.perf_counter()
    return run(), f"{1000 * (time.perf_counter() - began):.0f} ms"


class _Checks:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._names = settings.models
        self._loader = Loader(settings)
        self._spoken: Audio | None = None

    def memory(self) -> str:
        with Memory(config=self._settings) as memory:
            return f"{memory.store.database.path}, people: {len(memory.people())}"

    def embedder(self) -> str:
        embedder = self._loader.embedder()
        return f"{embedder.name}, {_timed(lambda: embedder.embed([QUESTION]))[1]}"

    def judge(self) -> str:
        judge = self._loader.judge()
        return f"{self._names.judge}, {_timed(lambda: judge.weigh(QUESTION, [QUESTION]))[1]}"

    def reader(self) -> str:
        reader = self._loader.reader()
        return f"{self._names.reader}, {_timed(lambda: reader.read(QUESTION))[1]}"

    def voice(self) -> str:
        voice = self._loader.voice()
        audio, took = _timed(lambda: voice.speak(QUESTION, steady=True))
        self._spoken = resample(audio, voice.rate, RATE)
        return f"{self._names.voice}, {took} for {len(audio) / voice.rate:.1f} s of speech"

    def recogniser(self) -> str:
        recogniser = self._loader.recogniser()
        text, took = _timed(lambda: recogniser.transcribe(self._question))
        if "france" not in text.lower():
            raise BynameError(f"{self._names.recogniser} heard {text!r} for {QUESTION!r}")
        return f"{self._names.recogniser}, {took}"

    def dialog(self) -> str:
        async def ask(model: DialogModel) -> str:
            began = time.perf_counter()
            pieces = [piece async for piece in model.stream([Message("user", QUESTION)], "", 16)]
            return f"{''.join(pieces).strip()!r} in {1000 * (time.perf_counter() - began):.0f} ms"

        endpoint = self._settings.endpoint
        with ExitStack() as stack:
            answer = asyncio.run(ask(self._loader.dialog(stack)))
        return f"{endpoint.model if endpoint else self._names.dialog}, {answer}"

    def voiceprint(self) -> str:
        voiceprints = self._loader.voiceprints()
        return f"{voiceprints.name}, {_timed(lambda: voiceprints.model.embed(self._question))[1]}"

    def end_of_turn(self) -> str:
        model = self._loader.end_of_turn()
        return f"{self._names.end_of_turn}, {_timed(lambda: model.finished(self._question))[1]}"

    def segmenter(self) -> str:
        model = self._loader.segmenter()
        return f"segmentation-3.0, {_timed(lambda: model.voices(self._question))[1]}"

    def tones(self) -> str:
        self._insist_on(self._settings.agent.tone)
        model, turn = self._loader.tones(), Silero().excerpt(self._question)
        return f"{', '.join(model.head.tones)}, {_timed(lambda: model.measure(turn))[1]}"

    def sounds(self) -> str:
        self._insist_on(self._settings.agent.sounds)
        model, turn = self._loader.sounds(), Silero().excerpt(self._question)
        return f"yamnet, {_timed(lambda: model.labels(turn))[1]}"

    def faces(self) -> str:
        self._insist_on(self._settings.agent.faces and self._settings.agent.biometrics)
        faces, blank = self._loader.faces(), np.zeros((480, 640, 3), np.uint8)
        return (
            f"yunet and {faces.name}, {_timed(lambda: faces.detector.find(blank, SIDE))[1]} a frame"
        )

    def devices(self) -> str:
        devices = portaudio().query_devices()
        if not any(device["max_input_channels"] for device in devices):
            raise BynameError("There is no microphone here. Only `byname talk` needs one.")
        return "; ".join(f"{device['index']} {device['name']}" for device in devices)

    @staticmethod
    def _insist_on(setting: bool) -> None:
        if not setting:
            raise BynameError("The settings turn it off.")

    @property
    def _question(self) -> Audio:
        if self._spoken is None:
            raise BynameError("It loads, but cannot be tried until speech works.")
        return self._spoken
