"""Where do dialogs begin and end? The trigger, beside the best silence timeout.

python -m benchmarks.boundaries [--streams 12]
"""

import argparse
import random
import time
from collections import Counter
from functools import cache
from itertools import pairwise

import numpy as np

from benchmarks.material import HELD_OUT, index, load, speakers
from byname.configs.settings import load_settings
from byname.models.acoustics import convolved, level
from byname.models.activity import FRAME, Silero
from byname.models.arrays import RATE
from byname.models.loading import Loader
from byname.processes.management.boundaries import Dialogs
from byname.processes.messages import Boundary
from byname.processes.retrieval.voices import take_voiceprint
from byname.trainer import trial
from byname.trainer.streams import synthesise
from byname.trainer.tagging import condensed
from byname.trainer.talk import read_talk

MARGIN = RATE  # of the room's own sound, on either side of a turn


class Studio:
    """Real readers stand in for the speakers. Their own words are not the text track's."""

    def __init__(self, voiceprints, rng):
        self.activity, self.voiceprints, self.rng = Silero(), voiceprints, rng
        self.files = [paths for paths in speakers(fitted=False).values() if len(paths) > 5]
        self.rooms = [load(row["path"]) for row in index("rir")[1::2]]
        self.noises = [load(row["path"]) for row in index("sounds_esc10")[1::2]]
        self.speech = cache(lambda path: self.activity.excerpt(load(path)).speech)

    def takes(self, stream, noisy):
        moments, room = [*condensed(stream)], self.rng.choice(self.rooms) if noisy else None
        names = sorted({one.speaker for one in moments})
        actors = dict(zip(names, self.rng.sample(self.files, len(names)), strict=True))
        return [self.take(one.listen, actors[one.speaker], room) for one in moments]

    def take(self, listen, paths, room):
        start, length = listen[0], int((listen[1] - listen[0]) * RATE)
        speech = np.resize(np.concatenate([*map(self.speech, self.rng.sample(paths, 3))]), length)
        audio = np.pad(speech, MARGIN)
        if room is not None:
            noise = np.resize(self.rng.choice(self.noises), len(audio))
            audio = convolved(audio, room) + noise * np.float32(
                level(speech) / level(noise) / 10**0.75
            )
        frames = np.flatnonzero(self.activity.excerpt(audio).speaking) * FRAME
        first, last = (frames[0], frames[-1] + FRAME) if len(frames) else (MARGIN, MARGIN + length)

        def voice(until):
            heard = audio[first : MARGIN + int((until - start) * RATE)]
            return take_voiceprint(self.voiceprints, heard, len(heard) / RATE)

        return trial.Take(tuple(start + (edge - MARGIN) / RATE for edge in (first, last)), voice)


class Timed(Dialogs):
    seconds = 0

    def _tag(self, now):
        began = time.perf_counter()
        tag = super()._tag(now)
        Timed.seconds += time.perf_counter() - began
        return tag


def by_timeout(stream, takes, timeout):
    starts, ends = [one.detected[0] for one in takes], [one.speak[1] for one in condensed(stream)]
    for end, start in zip([None, *ends], [*starts, None], strict=True):
        if end is None or start is None or start - end >= timeout:
            yield from [trial.Decided(Boundary(False, end), end + timeout)] if end else []
            yield from [trial.Decided(Boundary(True, start), start)] if start is not None else []


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--streams", type=int, default=12)
    parser.add_argument("--config", default="edge")
    options, rng = parser.parse_args(), random.Random(1)
    loader, talk = (
        Loader(load_settings(options.config)),
        read_talk(HELD_OUT),
    )
    embedder, trigger, studio = (
        loader.trigger_embedder(),
        loader.trigger(),
        Studio(loader.voiceprints(), rng),
    )

    def embed(text):
        began = time.perf_counter()
        (vector,) = embedder.embed([text])
        Timed.seconds += time.perf_counter() - began
        return vector

    streams = [synthesise(talk, rng) for _ in range(options.streams)]
    pairs = [pair for stream in streams for pair in pairwise(condensed(stream))]
    gaps = [(after.opens, after.listen[0] - before.speak[1]) for before, after in pairs]
    print(
        f"{len(gaps)} turns. {sum(opens and gap <= 2 for opens, gap in gaps)}",
        "dialogs follow another within 2 s, and",
        f"{sum(not opens and gap >= 12 for opens, gap in gaps)} pauses last over 12 s.",
    )
    for noisy in (False, True):
        recorded, tally = [(stream, studio.takes(stream, noisy)) for stream in streams], Counter()
        for stream, takes in recorded:
            dialogs = Timed(trigger, embed, studio.voiceprints.thresholds)
            tally += trial.score(stream, [*trial.play(stream, takes, dialogs, rng)])
        print("In rooms with noise at 15 dB." if noisy else "Clean.", trial.report(tally))
        timeouts = {
            seconds: sum(
                (trial.score(s, [*by_timeout(s, t, seconds)]) for s, t in recorded), Counter()
            )
            for seconds in range(1, 20)
        }
        best = max(timeouts, key=lambda s: timeouts[s]["placed"] - timeouts[s]["false"])
        print(f"The best timeout for these very streams, {best} s.", trial.report(timeouts[best]))
    lasting = 2 * sum([*condensed(stream)][-1].speak[1] for stream in streams)
    print(f"With the embedding of its text, it takes {Timed.seconds / lasting:.2%} of a core.")


if __name__ == "__main__":
    main()
