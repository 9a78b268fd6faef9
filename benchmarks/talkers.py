"""What people say to the agent and over it, in real and synthetic voices.

With `fitted`, the speakers, rooms and words are those that things were tuned on. Without, the rest.
"""

import random
from itertools import cycle

import numpy as np

from benchmarks.material import DATA, HELD_OUT, index, load, say, silence, speakers
from byname.configs.language import load_language
from byname.models.acoustics import level
from byname.models.activity import FRAME, Silero
from byname.models.arrays import RATE
from byname.trainer.households import utterances
from byname.trainer.talk import TALK, read_talk

SPEECH, FLOOR = 0.08, 0.0015  # levels: -22 and -56 dBFS
INTERRUPTIONS = (
    [
        "Stop.",
        "No, wait.",
        "That's not what I meant.",
        "Can you say that again?",
        "Hold on a second.",
    ],
    [
        "Wait.",
        "No, stop.",
        "I meant next week.",
        "What about tomorrow?",
        "Sorry, I have to go now.",
    ],
)
BACKCHANNELS = (
    ["Mm-hm.", "Yeah.", "Okay.", "I see.", "Oh."],
    ["Uh-huh.", "Right.", "Hmm.", "Yes, yes.", "Got it."],
)


def _hum(seconds):
    spectrum = np.fft.rfft(np.random.default_rng(0).normal(size=seconds * RATE))
    noise = np.fft.irfft(spectrum / np.sqrt(np.arange(len(spectrum)).clip(100 * seconds)))
    return at_level(noise.astype(np.float32), FLOOR)


def at_level(audio, wanted=SPEECH):
    return audio * np.float32(wanted / level(audio))


HUM = _hum(30)  # a noise floor that falls towards the treble


class Talkers:
    def __init__(self, *, fitted, seed=1):
        self.fitted, self.rng, self._detector = fitted, random.Random(seed), Silero()
        talk = read_talk(*sorted(TALK.glob("*.toml"))).split()[1] if fitted else read_talk(HELD_OUT)
        self.talk, self._texts = (
            talk,
            [one for one in utterances(talk, seed) if one.count(" ") >= 4],
        )
        theirs = {path for paths in speakers(fitted=fitted).values() for path in paths}
        self.readers, self.learners = (
            [row for row in index(name) if row["path"] in theirs and row["transcript"]]
            for name in ("speech_librispeech", "speech_speechocean")
        )
        self.rooms = [load(row["path"]) for row in index("rir")[not fitted :: 2]]
        self._voices = cycle(("john", "john", "cori"))

    def some(self, entries, count):
        return self.rng.sample(entries, min(count, len(entries)))

    def real(self, row):
        """From its first sound to its last: the first and last 10 ms within 25 dB of its speech."""
        audio = at_level(self._detector.excerpt(load(row["path"])).trimmed().audio)
        tens = audio[: len(audio) // 160 * 160].reshape(-1, 160)
        loud = np.flatnonzero(tens.std(axis=1) > SPEECH / 18)
        return tens[loud[0] : loud[-1] + 1].ravel()

    def synthetic(self, text, voice=None):
        return at_level(say(voice or next(self._voices), text, steady=False))

    def real_questions(self):
        language = load_language("en")
        rows = (row for row in self.learners + self.readers if float(row["duration_s"]) < 6.5)
        return [self.real(row) for row in rows if language.told(row["transcript"]) is None]

    def halves(self, count):
        """Sentences in two parts, by kind of voice. A real one is parted at a gap between words."""
        found = {"synthetic": [], "real": []}
        for text in self.some(
            [one for one in self._texts if not set(".?!") & set(one[:-1])], count
        ):
            said, voice = text.split(), next(self._voices)
            cut = self.rng.randrange(2, len(said))
            parts = (" ".join(said[:cut]).rstrip(",") + ",", " ".join(said[cut:]))
            found["synthetic"].append([self.synthetic(part, voice) for part in parts])
        short = [row for row in self.learners + self.readers if float(row["duration_s"]) < 6.5]
        for audio in map(self.real, self.some(short, len(short))):
            speaking = self._detector.excerpt(audio).speaking
            quiet = audio[: len(speaking) * FRAME].reshape(-1, FRAME).std(axis=1) < SPEECH / 8
            gaps = np.convolve(quiet, np.ones(5), "same") >= 5  # longer than a consonant's closure
            if len(within := np.flatnonzero(gaps[20:-15]) + 20):
                first = last = self.rng.choice(within.tolist())
                first -= np.argmin(quiet[first::-1]) - 1
                last += np.argmin(quiet[last:])
                found["real"].append([audio[: first * FRAME], audio[last * FRAME :]])
            if len(found["real"]) == count:
                break
        return found

    def with_pause(self, halves):
        return np.concatenate([halves[0], silence(self.rng.uniform(0.3, 1)), halves[1]])

    def wholes(self, count):
        return {
            "synthetic": [*map(self.synthetic, self.some(self._texts, count))],
            "real": [*map(self.real, self.some(self.learners, count))],
        }

    def interruptions(self, count):
        texts = cycle(INTERRUPTIONS[not self.fitted])
        return [self.synthetic(next(texts)) for _ in range(count)]

    def backchannels(self, count):
        texts = cycle(BACKCHANNELS[not self.fitted])
        real = [{"path": path} for path in sorted((DATA / "turn_taking").glob("*/backchannel*"))]
        return [*(self.synthetic(next(texts)) for _ in range(count)), *map(self.real, real)]

    def noises(self, count):
        rows = [*index("sounds_home"), *index("sounds_esc10")][not self.fitted :: 2]
        return [at_level(load(row["path"])[: 2 * RATE]) for row in self.some(rows, count)]
