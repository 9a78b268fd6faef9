"""Real voices for a stream's listen track: clean and in made-up rooms, with noise and echo."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from tqdm import tqdm

from byname.errors import BynameError
from byname.memchunks.records import Voiceprint
from byname.models.acoustics import in_some_room, mixed
from byname.models.activity import Silero
from byname.models.arrays import RATE
from byname.models.loading import Voiceprints
from byname.processes.retrieval.voices import take_voiceprint
from byname.trainer.clips import Clip

PLACES = 3  # the first is clean
LENGTHS = (0.6, 0.9, 1.3, 1.3, 1.3, 1.6, 2.0, 2.6, 3.5)  # seconds
ECHOED = 0.2  # of the clips, which have what is left of the agent's voice under them
FEWEST = 4  # speakers

Voices = Callable[[str, float], Voiceprint]  # someone's, from about so many seconds


class Cast:
    def __init__(self, clips: Sequence[Clip], voiceprints: Voiceprints, seed: int) -> None:
        by_speaker, chance, activity = defaultdict(list), random.Random(seed), Silero()
        for clip in clips:
            by_speaker[clip.speaker].append(clip)
        speech = {
            name: np.concatenate([activity.excerpt(one.audio()).speech for one in own[:4]])
            for name, own in by_speaker.items()
        }
        speech = {name: one for name, one in speech.items() if len(one) >= max(LENGTHS) * RATE}
        if len(speech) < FEWEST:
            raise BynameError(f"It needs {FEWEST} speakers, with {max(LENGTHS)} s of speech each.")
        self._speakers = sorted(speech)
        self._prints: dict[tuple[str, int], list[Voiceprint]] = defaultdict(list)
        for name, audio in tqdm(speech.items(), "Voices", unit=" speakers", mininterval=1):
            for place, seconds in ((place, s) for place in range(PLACES) for s in LENGTHS):
                heard = audio[chance.randint(0, len(audio) - int(seconds * RATE)) :]
                heard = heard[: int(seconds * RATE)]
                if chance.random() < ECHOED:
                    heard = mixed(heard, chance.choice([*speech.values()]), chance.uniform(12, 25))
                if place:  # each is one room for everybody
                    heard = in_some_room(heard, np.random.default_rng([seed, place]))
                if voice := take_voiceprint(voiceprints, heard, seconds):
                    self._prints[name, place].append(voice)

    def assign(self, names: Iterable[str], chance: random.Random) -> Voices:
        """Gives each of these people a voice, and all of them one place."""
        people, place = sorted(set(names)), chance.randrange(PLACES)
        actors = dict(zip(people, chance.sample(self._speakers, len(people)), strict=True))
        return lambda name, seconds: self._voice(actors[name], place, seconds, chance)

    def _voice(self, speaker: str, place: int, seconds: float, chance: random.Random) -> Voiceprint:
        """Never one that was just given, which would be too like itself."""
        own = self._prints[speaker, place]
        chosen = min(own[:-2], key=lambda one: abs(one.seconds - seconds) + chance.random())
        own.append(own.pop(own.index(chosen)))
        return chosen
