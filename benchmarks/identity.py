"""Six people are enrolled. How often is a clean 3 s clip named rightly, and a stranger's at all?

The thresholds were fitted to every other speaker of each set, and those are left out here.

python -m benchmarks.identity
"""

import random
import tempfile
from collections import defaultdict
from pathlib import Path

from benchmarks.material import index, load, write_wav
from byname.configs.settings import load_settings
from byname.memchunks.people import blend
from byname.memchunks.records import Person
from byname.models.activity import Silero
from byname.models.arrays import RATE
from byname.models.loading import Loader
from byname.runtime.speech import identify, voiceprint_of

HOUSEHOLDS, ENROLLED, CLIP = 200, 6, 3 * RATE


def held_out():
    """Each speaker's files."""
    files = defaultdict(list)
    for part in ("speechocean", "multi", "cross_chapter", "single"):
        name = "speech_speechocean" if part == "speechocean" else "speech_librispeech"
        rows = [row for row in index(name) if row.get("part", part) == part]
        speakers = sorted({row["speaker"] for row in rows})
        fitted = speakers[::2] if part in ("speechocean", "multi") else []
        for row in rows:
            if row["speaker"] not in fitted:
                files[Person(f"{name} {row['speaker']}")].append(row["path"])
    return files


def main():
    activity, voiceprints = Silero(), Loader(load_settings()).voiceprints()
    whole, clips = {}, {}
    with tempfile.TemporaryDirectory() as folder:

        def middle(audio):
            start = (len(audio) - CLIP) // 2
            path = write_wav(Path(folder) / "clip.wav", audio[start : start + CLIP])
            return voiceprint_of(path, activity, voiceprints)

        for person, paths in held_out().items():
            enrolment = paths[:3] if len(paths) > 5 else []
            whole[person] = [voiceprint_of(path, activity, voiceprints) for path in enrolment]
            clips[person] = [
                middle(a) for a in map(load, paths[len(enrolment) :]) if len(a) >= CLIP
            ]

    candidates = [person for person in whole if whole[person]]
    print(f"{len(candidates)} speakers can be enrolled, and {len(clips)} can be strangers.")
    for files in (3, 1):
        rng, own, strangers = random.Random(1), [], []
        for _ in range(HOUSEHOLDS):
            templates = {p: blend(whole[p][:files]) for p in rng.sample(candidates, ENROLLED)}
            for person, voices in clips.items():
                for voice in voices:
                    match = identify(voice, templates, voiceprints.thresholds)[0]
                    if person in templates:
                        own.append(match is not None and match.person == person)
                    else:
                        strangers.append(match is not None)
        print(
            f"Enrolled from {files}: {sum(own) / len(own):.1%} named rightly,",
            f"{sum(strangers) / len(strangers):.2%} of strangers' clips taken for someone.",
        )


if __name__ == "__main__":
    main()
