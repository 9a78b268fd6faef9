"""Scripted models. Their speech is a steady level, and each level stands for one utterance."""

import asyncio
import zlib
from dataclasses import dataclass

import numpy as np

from byname.configs.language import load_language, words
from byname.memchunks.terms import terms
from byname.models.activity import FRAME, Silero
from byname.models.arrays import RATE, unit
from byname.models.catalogue import FaceThresholds, VoiceThresholds
from byname.models.faces import CROP, Face
from byname.models.judge import Bearing
from byname.models.loading import Faces, Hearing, Models, Voiceprints
from byname.models.reader import Act, Reading
from byname.models.tone import Manner, Tone
from byname.trainer.markup import parse

WORD = 0.3  # seconds
LEVELS = 1024
THRESHOLDS = VoiceThresholds(0.22, 0.42, 1.4, margin=0.08, possible=0.3, different=0.35)
FACE_THRESHOLDS = FaceThresholds(same=0.28, base=0.4, margin=0.06)


def direction(name, size=192):
    return unit(np.random.default_rng(zlib.crc32(name.encode())).normal(size=size))


def resembling(name, cosine):
    """A voice that scores this much against another."""
    own, other = direction(name), direction(f"not {name}")
    return cosine * own + (1 - cosine**2) ** 0.5 * unit(other - (other @ own) * own)


@dataclass
class Said:
    voice: np.ndarray
    text: str
    samples: int
    tone: Tone | None
    sounds: tuple


class Senses:
    """Every model that listens, in one."""

    def __init__(self):
        self._said = []
        self.clips = []

    def utter(self, voice, text, seconds=None, *, tone=None, sounds=()):
        samples = int(RATE * (WORD * len(text.split()) if seconds is None else seconds))
        vector = direction(voice) if isinstance(voice, str) else voice
        self._said.append(Said(vector, text, samples, tone and Tone(tone), sounds))
        return np.full(samples, len(self._said) / LEVELS, np.float32)

    def stream(self):
        return lambda frame: float(np.mean(frame > 0) > 0.3)

    def transcribe(self, audio, names=()):
        self.clips.append(audio)
        heard = []
        for said, samples in self._within(audio):
            spoken = said.text.split()
            heard += spoken[: round(len(spoken) * samples / said.samples)]
        return " ".join(heard)

    def finished(self, _):
        return 1.0

    def embed(self, audio):
        if len(audio) < RATE // 4:
            return None
        if not self._within(audio):
            return direction("Robin")  # the agent's speech is below zero
        return unit(sum(samples * said.voice for said, samples in self._within(audio)))

    def excerpt(self, audio):
        return Silero.excerpt(self, audio)

    def voices(self, audio):
        """A column for each utterance's voice."""
        levels = (audio[: len(audio) // FRAME * FRAME : FRAME] * LEVELS).round().astype(int)
        whose = [
            self._said[n - 1].voice.tobytes() if 0 < n <= len(self._said) else b"" for n in levels
        ]
        voices = [voice for voice in dict.fromkeys(whose) if voice]
        return np.array([[one == voice for voice in voices] for one in whose], bool)

    def labels(self, turn):
        return self.main(turn).sounds

    def main(self, turn):
        heard = self._within(turn.audio) or [(Said(None, "", 0, None, ()), 0)]
        return max(heard, key=lambda one: one[1])[0]

    def _within(self, audio):
        levels, counts = np.unique((audio[audio > 0] * LEVELS).round(), return_counts=True)
        # A codec or an echo canceller can leave levels that nobody uttered.
        heard = zip(levels.astype(int), counts, strict=True)
        return [(self._said[level - 1], n) for level, n in heard if 0 < level <= len(self._said)]


class Tones:
    def __init__(self, senses):
        self._senses, self.head = senses, self

    def measure(self, turn):
        tone = self._senses.main(turn).tone
        return tone and Manner(tone, (0.0,), 0.8, 0)

    def judge(self, manner, _):
        return Tone(manner.head), 0.9


class Voice:
    rate = RATE

    def __init__(self):
        self.spoken = []

    def speak(self, text):
        self.spoken.append(text)
        return np.full(int(RATE * WORD * len(text.split())), -0.25, np.float32)


class Dialog:
    embedded = True

    def __init__(self):
        self.reply = "All right then."
        self.prompts = []
        self.prefills = []
        self.caches = []

    async def prefill(self, prompt, cache):
        self.prefills.append(prompt)

    async def prime(self, opening):
        self.prefills.append(opening)

    async def purge(self, opening):
        self.prefills, self.prompts = [opening], []

    async def stream(self, prompt, cache, max_tokens, favoured=""):
        self.prompts.append(prompt)
        self.caches.append(cache)
        if isinstance(self.reply, Exception):
            raise self.reply
        reply = self.reply(prompt) if callable(self.reply) else self.reply
        for piece in [reply] if isinstance(reply, str) else reply:
            await asyncio.sleep(0)
            yield piece


class Embedder:
    """Texts are alike by the words that they share."""

    def __init__(self, name="scripted"):
        self.name = name

    def embed(self, texts):
        return unit(np.stack([self._embed(text) for text in texts]))

    def _embed(self, text):
        said = load_language("en").content_words(text) or words(text) or [text]
        return sum(direction(self.name + word, 384) for word in said)


def weigh(question, lines):
    """A judge that takes any shared word for an answer."""
    language = load_language("en")
    asked = set(terms(question, language))
    shared = (len(asked.intersection(terms(line.text, language))) for line in lines)
    return [(Bearing.ANSWERS if count else Bearing.NONE, 3.0 * count) for count in shared]


def wholeness(text):
    return float(not load_language("en").stops_short(text))


class Reader:
    """Reads what `marked` has seen as it was marked, and anything else by its form."""

    def read(self, sentence):
        tells = load_language("en").told(sentence) is not None
        return READINGS.get(sentence) or Reading(sentence, Act.TELL if tells else Act.ASK, False)


READINGS = {}


def marked(*sentences):
    """The plain text of `[act|][private|]sentence`, with spans as in the reader's examples."""
    plain = []
    for sentence in sentences:
        *tags, text = [sentence] if "<|" in sentence else sentence.split("|")
        if tags or "](" in text:
            act = next((t for t in tags if t != "private"), "ask" if text[-1] == "?" else "tell")
            reading = parse(f"{act}|{'private' if 'private' in tags else 'open'}|{text}").reading
            READINGS[text := reading.sentence] = reading
        plain.append(text)
    return " ".join(plain)


class Eyes:
    """The detector, the recogniser and the camera in one. A face is a grey square of its own."""

    SIDE = 112

    def __init__(self):
        self._faces = []
        self.looked = []

    def frame(self, *faces, speaking=None):
        """Side by side. The mouth of the one who is speaking differs in every frame."""
        image = np.zeros((self.SIDE, self.SIDE * max(len(faces), 1), 3), np.uint8)
        for place, face in enumerate(faces):
            self._faces.append(direction(f"{face}'s face") if isinstance(face, str) else face)
            square = image[:, place * self.SIDE :][:, : self.SIDE]
            square[:] = np.random.default_rng(place).integers(256, size=(self.SIDE, self.SIDE, 1))
            if place == speaking:
                square[76:] = np.random.default_rng(len(self._faces)).integers(
                    256, size=(36, self.SIDE, 1)
                )
            square[0, 0] = (*divmod(len(self._faces), 256), 1)
        return image

    def find(self, image, _):
        self.looked.append(image)
        lefts = [left for left in range(0, image.shape[1], self.SIDE) if image[0, left, 2]]
        return [Face((left, 0, self.SIDE, self.SIDE), CROP + left) for left in lefts]

    def steadied(self, _, face):
        return face.points

    def embed(self, image, points):
        high, low, _ = image[0, round((points - CROP)[0].real)].tolist()
        return self._faces[256 * high + low - 1]


def scripted_models(*, voiceprints=True):
    senses, eyes = Senses(), Eyes()
    prints = Voiceprints("scripted", senses, THRESHOLDS) if voiceprints else None
    hearing = Hearing(senses, senses, prints, senses, senses, Tones(senses), senses)
    return Models(Dialog(), hearing, Voice(), Faces("scripted", eyes, eyes, FACE_THRESHOLDS))
