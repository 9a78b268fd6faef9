"""Every model that Byname knows by name: where it comes from and what its scores mean."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from byname.models import convert_judge
from byname.models.convert_reader import convert_reader, product_name
from byname.models.convert_smollm import convert_smollm
from byname.models.convert_whisper import TONE_LAYERS, convert_tone_encoder, convert_whisper
from byname.models.reader import ReaderThresholds


@dataclass(frozen=True)
class Conversion:
    """How published weights become what the engine loads, and the name of the result."""

    product: str
    run: Callable[[Mapping[str, Path], Path], None]


@dataclass(frozen=True)
class Entry:
    repo: str  # on the hub, or the address of a folder; empty if only the user can supply it
    files: tuple[str, ...]
    conversion: Conversion | None = None
    sha256: str = ""  # of a file that does not come from the hub


@dataclass(frozen=True)
class VoiceThresholds:
    """What a score between a clip's voiceprint and a person's template must reach.

    One speaker's scores rise with the speech on both sides and with the clip's clarity, so the
    threshold rises with those too.
    """

    base: float
    slope: float
    half_reliable: float  # seconds of speech at which a voiceprint is half signal, half noise
    margin: float  # the lead that names a person, and the excess that is safe to learn from
    possible: float  # a short clip that scores less is not the last speaker's
    different: float  # of the expected score; two stretches that score less are two people's
    space: str = ""  # in which scores are normalised; with none, they are plain cosines
    least: float = 0  # strangers reach this by chance, however poor the clip
    same_room: float = 0  # more, against a template that has a room in it, which strangers share

    def expected(self, seconds: float, other_seconds: float) -> float:
        """What one speaker scores against themselves, with this much speech on either side."""
        return math.sqrt(math.prod(s / (s + self.half_reliable) for s in (seconds, other_seconds)))

    def needed(self, clip_seconds: float, template_seconds: float, clarity: float = 1) -> float:
        expected = clarity * self.expected(clip_seconds, template_seconds)
        return max(self.least, self.base + self.slope * expected)


@dataclass(frozen=True)
class FaceThresholds:
    """What a cosine between a face and a person's template must reach."""

    same: float  # the best line between one person's photos and two people's
    base: float  # to name someone, where one person is known
    margin: float  # the lead that names a person, and the excess that is safe to learn from

    def needed(self, known: int) -> float:
        """Each further person is one more whom a stranger may happen to resemble."""
        return self.base + 0.03 * math.log(max(known, 1))


def _whisper(size: str) -> Entry:
    files = ("model.safetensors", "config.json", "generation_config.json", "tokenizer.json")
    conversion = Conversion(f"whisper-{size}-int8", convert_whisper)
    return Entry(f"openai/whisper-{size}", files, conversion)


def _smollm(size: str) -> Entry:
    files = ("model.safetensors", "config.json", "tokenizer.json", "tokenizer_config.json")
    conversion = Conversion(f"SmolLM2-{size}-Instruct-Q8_0.gguf", convert_smollm)
    return Entry(f"HuggingFaceTB/SmolLM2-{size}-Instruct", files, conversion)


def _piper(name: str) -> Entry:
    model = f"{name[:2]}/{name.replace('-', '/')}/{name}.onnx"
    return Entry("rhasspy/piper-voices", (model, f"{model}.json"))


MINILM = ("Xenova/all-MiniLM-L6-v2", ("onnx/model_quantized.onnx", "tokenizer.json"))
CROSS_ENCODER = (
    "cross-encoder/ms-marco-MiniLM-L6-v2",
    ("model.safetensors", "config.json", "tokenizer.json"),
)
_JUDGE = Conversion(convert_judge.product_name(), convert_judge.convert_judge)

CATALOGUE: Mapping[str, Mapping[str, Entry]] = {
    "recogniser": {f"whisper-{size}": _whisper(size) for size in ("tiny", "base", "small")},
    "dialog": {f"SmolLM2-{size}-Instruct": _smollm(size) for size in ("135M", "360M")},
    "voice": {
        name: _piper(name)
        for name in ("en_US-ljspeech-medium", "en_US-john-medium", "en_GB-cori-high")
    },
    "voiceprint": {
        "campplus": Entry(
            "csukuangfj/speaker-embedding-models",
            ("3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx",),
        )
    },
    "end_of_turn": {"smart-turn": Entry("pipecat-ai/smart-turn-v3", ("smart-turn-v3.2-cpu.onnx",))},
    "segmenter": {
        "segmentation-3.0": Entry("onnx-community/pyannote-segmentation-3.0", ("onnx/model.onnx",))
    },
    "tone_encoder": {
        "whisper-base": Entry(
            "openai/whisper-base",
            ("model.safetensors", "config.json"),
            Conversion(f"whisper-base-{TONE_LAYERS}-layers-int8", convert_tone_encoder),
        )
    },
    "sounds": {
        "yamnet": Entry(
            "https://storage.googleapis.com/mediapipe-models/audio_classifier/yamnet/float32/1",
            ("yamnet.tflite",),
            sha256="4d8b4a53282dc83ef04e3e7dbc4fbc98082e34e44ed798e16c3a0cdd4c584faf",
        )
    },
    "face_detector": {
        "yunet": Entry("opencv/face_detection_yunet", ("face_detection_yunet_2023mar.onnx",))
    },
    "face": {
        "sface": Entry("opencv/face_recognition_sface", ("face_recognition_sface_2021dec.onnx",)),
        "mobilefacenet": Entry("", ("mobilefacenet.onnx",)),
    },
    "embedder": {"all-MiniLM-L6-v2": Entry(*MINILM)},
    "reader": {"reader": Entry(*MINILM, Conversion(product_name(), convert_reader))},
    "judge": {"judge": Entry(*CROSS_ENCODER, _JUDGE)},
}

# Chosen on the twelfth of its examples that `byname train reader` holds back, and on 400 more
# utterances. The network is overconfident, so a fair doubt is a tiny probability.
READER_THRESHOLDS = ReaderThresholds(private=0.0025, telling=0.2, order=0.8)

# Fitted by cross-validation on every other speaker of speechocean762 and LibriSpeech in the test
# data: clean, in other rooms than they enrolled in, and in the same one. In each, about one
# stranger's clip in 400 passes for one person. `benchmarks.identity` reports on the rest.
VOICE_THRESHOLDS = {
    "campplus": VoiceThresholds(
        base=0,
        slope=0.62,
        half_reliable=1.4,
        margin=0.08,
        possible=0.2,
        different=0.35,
        space="campplus",
        least=0.31,
        same_room=0.13,
    )
}

# A face model's pixels are less this mean, over this scale. SFace's `same` is OpenCV's figure, and
# the rest follows MobileFaceNet's, which was set with the whole of the LFW sample in view. A
# model of the user's own is taken to be of MobileFaceNet's family, as InsightFace's are.
FACE_MODELS = {
    "sface": (0.0, 1.0, FaceThresholds(same=0.363, base=0.46, margin=0.06)),
    "mobilefacenet": (127.5, 128.0, FaceThresholds(same=0.28, base=0.38, margin=0.06)),
}
