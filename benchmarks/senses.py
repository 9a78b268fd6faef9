"""Tone and background sounds, by the same calls that a turn goes through.

python -m benchmarks.senses [tone] [manner] [sounds] [--fitted]
"""

import argparse
import random
from collections import Counter, defaultdict

import numpy as np

from benchmarks.material import DATA, ESC10, halting, index, load, speakers, whispered
from byname.configs.settings import load_settings
from byname.models.acoustics import convolved, level, mixed
from byname.models.activity import Silero
from byname.models.arrays import RATE
from byname.models.loading import Loader
from byname.models.tone import SURE, Tone
from byname.trainer import tone as training
from byname.trainer.clips import read_clips

AROUSED = (Tone.HAPPY, Tone.ANGRY)


def tone(_):
    """A clip with too little speech to judge counts as wrong."""
    tones, activity, actors = Loader(load_settings()).tones(), Silero(), defaultdict(list)
    clips = read_clips(DATA / "emotion_ravdess/index.tsv", labelled=True)
    for clip in clips:
        actors[clip.speaker].append((clip.tone, tones.measure(activity.excerpt(clip.audio()))))
    for group, chosen in (("All actors", sorted(actors)), ("Actors 9 to 16", sorted(actors)[8:])):
        for baseline in (True, False):
            found = [
                (
                    wanted,
                    *judged(tones, manner, [m for _, m in own if m and m is not manner] * baseline),
                )
                for own in map(actors.get, chosen)
                for wanted, manner in own
            ]
            sure = [got is wanted for wanted, got, confidence in found if confidence >= SURE]
            aroused = [bool(g) and (g in AROUSED) == (w in AROUSED) for w, g, _ in found]
            print(
                f"{group}, {'with their other clips for a' if baseline else 'with no'} baseline:",
                f"two-way {np.mean(aroused):.1%},",
                f"four-way {np.mean([got is wanted for wanted, got, _ in found]):.1%};",
                f"it abstains on {1 - len(sure) / len(found):.0%},",
                f"and {np.mean(sure):.1%} of the rest are right.",
            )
    accuracy = training.held_out_accuracy(training.samples_of(clips, tones.encoder, seed=0))
    print(f"Trained on twelve actors' own labels, and tried on the other four: {accuracy:.1%}.")


def judged(tones, manner, earlier):
    return tones.head.judge(manner, earlier) if manner else (None, 0)


def manner(fitted):
    """Read speech as it is, with its pitch taken out, and with pauses put in."""
    tones, activity, rng = Loader(load_settings()).tones(), Silero(), random.Random(1)
    rooms = [load(row["path"]) for row in index("rir")[not fitted :: 2]]
    changes = {
        "As read": lambda audio: audio,
        "In rooms": lambda audio: convolved(audio, rng.choice(rooms)),
        "Whispered": whispered,
        "Halting": lambda audio: halting(activity.excerpt(audio).trimmed().audio),
    }
    found = defaultdict(Counter)
    for paths in (paths for paths in speakers(fitted=fitted).values() if len(paths) > 8):
        clips = [load(path)[: 6 * RATE] for path in paths[:9]]
        usual = [one for audio in clips[:5] if (one := tones.measure(activity.excerpt(audio)))]
        for (name, change), audio in ((one, a) for one in changes.items() for a in clips[5:]):
            got, confidence = judged(tones, tones.measure(activity.excerpt(change(audio))), usual)
            found[name][got if confidence >= SURE else "abstains"] += 1
    for name, counts in found.items():
        print(
            f"{name}:",
            ", ".join(f"{got} {n / counts.total():.0%}" for got, n in counts.most_common()),
        )


def sounds(fitted):
    model, activity, rng = Loader(load_settings()).sounds(), Silero(), random.Random(1)
    paths = [path for own in speakers(fitted=fitted).values() for path in own]
    speech = [audio for audio in map(load, paths) if len(audio) >= 5 * RATE]
    rows = index("sounds_esc10")[not fitted :: 2]

    def a_turn(sound):
        said = rng.choice(speech)[RATE // 2 :][: 3 * RATE]
        return (
            np.pad(said, RATE) + np.resize(sound, 5 * RATE) * level(said) / level(sound) / 10**0.5
        )

    ways = {
        "3 s of speech within the 5 s clip": a_turn,
        "speech over all of it": lambda sound: mixed(rng.choice(speech)[: 5 * RATE], sound, 10),
    }
    for name, mix in ways.items():
        found = [
            (ESC10[row["label"]], model.labels(activity.excerpt(mix(load(row["path"])))))
            for row in rows * 5
        ]
        missed = Counter(label for label, got in found if label not in got)
        print(
            f"With {name}: the label is there for {1 - missed.total() / len(found):.1%},",
            f"and first for {np.mean([got[:1] == (label,) for label, got in found]):.1%},",
            f"among {np.mean([len(got) for _, got in found]):.1f}. Missed: {dict(missed)}",
        )
    clean = [model.labels(activity.excerpt(load(path)[: 8 * RATE])) for path in paths]
    heard = Counter(label for got in clean for label in got)
    print(
        f"{np.mean(list(map(bool, clean))):.1%} of {len(clean)} clean turns get one: {dict(heard)}"
    )


def main():
    parts = {part.__name__: part for part in (tone, manner, sounds)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=parts)
    parser.add_argument("--fitted", action="store_true", help="on the half that was fitted to")
    options = parser.parse_args()
    for part in options.parts:
        parts[part](options.fitted)


if __name__ == "__main__":
    main()
