"""Every model that Byname knows by name: where it comes from and what its scores mean."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from byname.models.convert_reader import convert_reader, product_name
from byname.models.convert_smollm import convert_smollm
from byname.models.convert_whisper import convert_whisper
from byname.models.reader import ReaderThresholds


@dataclass(frozen=True)
class Conversion:
    """How published weights become what the engine loads, and the name of the result."""

    product: str
    run: Callable[[Mapping[str, Path], Path], None]


@dataclass(frozen=True)
class Entry:
    repo: str
    files: tuple[str, ...]
    conversion: Conversion | None = None


@dataclass(frozen=True)
class VoiceThresholds:
    """What a cosine between a clip's voiceprint and a person's template must reach.

    One speaker's scores rise with the speech on both sides, so the threshold rises with it too.
    """

    base: float
    slope: float
    half_reliable: float  # seconds of speech at which a voiceprint is half signal, half noise
    margin: float  # the lead that names a person, and the excess that is safe to learn from
    possible: float  # a short clip that scores less is not the last speaker's
    different: float  # of the expected score; two stretches that score less are two people's

    def expected(self, seconds: float, other_seconds: float) -> float:
        """What one speaker scores against themselves, with this much speech on either side."""
        return math.sqrt(math.prod(s / (s + self.half_reliable) for s in (seconds, other_seconds)))

    def needed(self, clip_seconds: float, template_seconds: float) -> float:
        return self.base + self.slope * self.expected(clip_seconds, template_seconds)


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
    "embedder": {"all-MiniLM-L6-v2": Entry(*MINILM)},
    "reader": {"reader": Entry(*MINILM, Conversion(product_name(), convert_reader))},
}

# Chosen on the twelfth of its examples that `byname train reader` holds back, and on 400 more
# utterances. The network is overconfident, so a fair doubt is a tiny probability.
READER_THRESHOLDS = ReaderThresholds(private=0.0009, telling=0.2, order=0.8)

# Fitted to every other speaker of speechocean762 and LibriSpeech in the test data, and to three
# Piper voices, with clips of 0.4 to 3 s: about one stranger's clip in 500 passes for one person.
# `benchmarks.identity` reports on the remaining speakers.
VOICE_THRESHOLDS = {
    "campplus": VoiceThresholds(
        base=0.22, slope=0.42, half_reliable=1.4, margin=0.08, possible=0.3, different=0.35
    )
}
