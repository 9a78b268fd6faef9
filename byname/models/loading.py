"""Loads the models that the settings name, side by side."""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from byname.configs.settings import Settings
from byname.errors import BynameError, first_line
from byname.models.activity import Silero
from byname.models.adapter import SHIPPED
from byname.models.catalogue import (
    CATALOGUE,
    FACE_MODELS,
    READER_THRESHOLDS,
    VOICE_THRESHOLDS,
    FaceThresholds,
    VoiceThresholds,
)
from byname.models.completions import Completions
from byname.models.decoder import Decoder
from byname.models.dialog import DialogModel
from byname.models.embedder import Embedder
from byname.models.end_of_turn import SmartTurn
from byname.models.faces import FaceDetector, FaceRecogniser
from byname.models.fetch import MissingModelError, adapted, as_graph, fetch, fetch_sense, first_own
from byname.models.heap import one_heap
from byname.models.judge import Judge
from byname.models.llama import embedded, finds_gpu
from byname.models.reader import Reader
from byname.models.recogniser import Whisper
from byname.models.segmentation import Segmenter
from byname.models.sounds import Yamnet
from byname.models.tone import HEAD, Head, ToneEncoder, Tones
from byname.models.trigger import TRIGGER, TRIGGER_EMBEDDER, Trigger
from byname.models.voice import Piper
from byname.models.voiceprint import CamPlus

log = logging.getLogger(__name__)
T = TypeVar("T")

WITHOUT = {
    "voiceprint": "Knowing people by voice is off, so a name lasts for one session",
    "end_of_turn": "Hearing the end of a turn is off, so words and pauses decide",
    "segmenter": "Hearing one voice follow another is off, so only a pause parts two speakers",
    "tone_encoder": "Hearing tone is off",
    "sounds": "Hearing background sounds is off",
    "face_detector": "Knowing people by face is off",
    "face": "Knowing people by face is off",
}


@dataclass(frozen=True)
class Voiceprints:
    name: str
    model: CamPlus
    thresholds: VoiceThresholds


@dataclass(frozen=True)
class Faces:
    name: str
    detector: FaceDetector
    recogniser: FaceRecogniser
    thresholds: FaceThresholds


@dataclass(frozen=True)
class Hearing:
    activity: Silero
    recogniser: Whisper
    voiceprints: Voiceprints | None
    end_of_turn: SmartTurn | None
    segmenter: Segmenter | None = None
    tones: Tones | None = None
    sounds: Yamnet | None = None
    trigger: Trigger | None = None


@dataclass(frozen=True)
class Models:
    """What a session runs on. One with neither hearing nor voice is a typed chat."""

    dialog: DialogModel
    hearing: Hearing | None
    voice: Piper | None
    faces: Faces | None = None


@contextmanager
def load_models(
    settings: Settings, *, hears: bool = True, speaks: bool = True, sees: bool = False
) -> Iterator[Models]:
    loader = Loader(settings)
    with ExitStack() as stack:
        with one_heap(), ThreadPoolExecutor(1) as pool:
            voice = pool.submit(loader.voice) if speaks else None
            hearing = loader.hearing() if hears else None
            faces = loader.sight() if sees else None
            dialog = loader.dialog(stack)
        yield Models(dialog, hearing, voice.result() if voice else None, faces)


class Loader:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._chosen = settings.models
        self._threads = settings.models.threads

    def embedder(self) -> Embedder:
        name = self._chosen.embedder
        return self._load("embedder", name, lambda *files: Embedder(name, *files))

    def trigger_embedder(self) -> Embedder:
        """The trigger reads this one's vectors, whichever the search uses."""
        return self._load("embedder", TRIGGER_EMBEDDER, partial(Embedder, TRIGGER_EMBEDDER))

    def trigger(self) -> Trigger | None:
        path = _chosen(self._chosen.trigger, TRIGGER)
        return _built(Trigger, [path]) if path else None

    def judge(self) -> Judge:
        return self._load("judge", self._chosen.judge, Judge)

    def reader(self) -> Reader:
        name = self._chosen.reader
        return self._load("reader", name, lambda folder: Reader(folder, READER_THRESHOLDS))

    def voice(self, name: str | None = None) -> Piper:
        name = name or self._chosen.voice
        return self._load("voice", name, lambda model, config: Piper(model, config, self._threads))

    def dialog(self, stack: ExitStack) -> DialogModel:
        if self._settings.endpoint:
            return Completions.at(self._settings.endpoint)
        name, context = self._chosen.dialog, self._settings.agent.budgets.context
        sizes = {"context": context, "slots": self._chosen.cache_slots, "threads": self._threads}
        lora, gpu = (
            _chosen(self._chosen.adapter, SHIPPED.get(name)),
            self._chosen.gpu and finds_gpu(),
        )

        def serve(path: Path) -> DialogModel:
            if name in CATALOGUE["dialog"] and not gpu:
                return Decoder(as_graph(path, lora), **sizes)
            return stack.enter_context(
                embedded(adapted(path, lora) if lora else path, gpu=gpu, **sizes)
            )

        return self._load("dialog", name, serve)

    def hearing(self, *, live: bool = True) -> Hearing:
        """Without what the settings turn off, or what cannot be had."""
        rules = self._settings.agent
        return Hearing(
            Silero(),
            self.recogniser(),
            _unless_missing("voiceprint", self.voiceprints) if rules.biometrics else None,
            _unless_missing("end_of_turn", self.end_of_turn) if live else None,
            _unless_missing("segmenter", self.segmenter),
            _unless_missing("tone_encoder", self.tones) if rules.tone else None,
            _unless_missing("sounds", self.sounds) if rules.sounds else None,
            self.trigger(),
        )

    def sight(self) -> Faces | None:
        rules = self._settings.agent
        return _unless_missing("face", self.faces) if rules.faces and rules.biometrics else None

    def recogniser(self) -> Whisper:
        name, language = self._chosen.recogniser, self._settings.agent.language
        return self._load(
            "recogniser",
            name,
            lambda path: Whisper(path, language, self._threads, gpu=self._chosen.gpu),
        )

    def voiceprints(self) -> Voiceprints:
        name = self._chosen.voiceprint
        model = self._load("voiceprint", name, lambda path: CamPlus(path, self._threads))
        return Voiceprints(name, model, VOICE_THRESHOLDS[name])

    def end_of_turn(self) -> SmartTurn:
        name = self._chosen.end_of_turn
        return self._load("end_of_turn", name, lambda path: SmartTurn(path, self._threads))

    def segmenter(self) -> Segmenter:
        name = first_own("segmenter")
        return self._load("segmenter", name, lambda path: Segmenter(path, self._threads))

    def tone_encoder(self) -> ToneEncoder:
        return self._load("tone_encoder", "whisper-base", ToneEncoder)

    def tones(self) -> Tones:
        path = self._chosen.tone.expanduser() if self._chosen.tone else HEAD
        return Tones(self.tone_encoder(), _built(Head.read, [path]))

    def sounds(self) -> Yamnet:
        return self._load("sounds", "yamnet", Yamnet)

    @property
    def face_model(self) -> str:
        """As its templates are tagged."""
        return Path(self._chosen.face or first_own("face")).name

    def faces(self) -> Faces:
        name = self._chosen.face or self.face_model
        mean, scale, thresholds = FACE_MODELS.get(name, FACE_MODELS["mobilefacenet"])
        recogniser = self._load("face", name, lambda path: FaceRecogniser(path, mean, scale))
        detector = self._load("face_detector", "yunet", FaceDetector)
        return Faces(self.face_model, detector, recogniser, thresholds)

    def _load(self, role: str, name: str, build: Callable[..., T]) -> T:
        find = fetch_sense if role in WITHOUT else fetch
        return _built(build, find(role, name, offline=self._chosen.offline))


def _chosen(setting: bool | Path, shipped: Path | None) -> Path | None:
    return setting.expanduser() if isinstance(setting, Path) else shipped if setting else None


def _built(build: Callable[..., T], paths: list[Path]) -> T:
    try:
        return build(*paths)
    except BynameError:
        raise
    except Exception as error:  # each engine has errors of its own for a damaged file
        raise BynameError(f"Cannot load {paths[0]}: {first_line(error)}") from error


def _unless_missing(role: str, load: Callable[[], T]) -> T | None:
    try:
        return load()
    except MissingModelError as error:
        log.warning("%s: %s", WITHOUT[role], error)
        return None
