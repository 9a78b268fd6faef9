"""How often is a voice or a face named rightly, how often wrongly, and how soon?

python -m benchmarks.identity [voices] [faces]
"""

import random
import sys
import tempfile
import time
from collections import defaultdict
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.material import index, load, speakers, write_wav
from byname.configs.settings import load_settings
from byname.memchunks.formats.media import as_image, read_frames
from byname.memchunks.prints import blend
from byname.memchunks.records import Person
from byname.models.acoustics import convolved, mixed
from byname.models.activity import Silero
from byname.models.arrays import RATE
from byname.models.loading import Loader
from byname.processes.retrieval.faces import Tracker
from byname.processes.retrieval.voices import compare, take_voiceprint
from byname.runtime.samples import faceprint_of, identify_face, identify_voice, voiceprint_of

HOUSEHOLDS, ENROLLED, CLIP = 100, 6, 3 * RATE
ROOMS = 2  # for each clip


def voices():
    """Speakers, rooms and noises are all ones that nothing was fitted to."""
    activity, model = Silero(), Loader(load_settings()).voiceprints()
    rooms = [load(row["path"]) for row in index("rir")[1::2]]
    noises = [load(row["path"]) for row in index("sounds_esc10")]
    rng, files = random.Random(1), speakers(fitted=False)
    home = rng.choice(rooms)
    places = {
        "clean": lambda audio: audio,
        "any room": lambda audio: mixed(
            convolved(audio, rng.choice(rooms)), rng.choice(noises), 15
        ),
        "one room": lambda audio: mixed(convolved(audio, home), rng.choice(noises), 15),
    }
    enrolment, clips = defaultdict(dict), defaultdict(dict)
    with tempfile.TemporaryDirectory() as folder:

        def heard(audio, **options):
            path = write_wav(Path(folder) / "clip.wav", audio)
            return voiceprint_of(path, activity, model, **options)

        for name, paths in files.items():
            own = paths[:3] if len(paths) > 5 else []
            whole = [audio for audio in map(load, paths[len(own) :]) if len(audio) >= CLIP]
            middles = [audio[(len(audio) - CLIP) // 2 :][:CLIP] for audio in whole]
            for place, move in places.items():
                tried = middles * (ROOMS if place == "any room" else 1)
                clips[place][Person(name)] = [heard(move(audio)) for audio in tried]
                if own and place != "any room":
                    enrolment[place][Person(name)] = [
                        heard(move(load(p)), enrolling=True) for p in own
                    ]
    print(f"{len(enrolment['clean'])} speakers can be enrolled, and {len(files)} can be strangers.")
    trials = [("clean", "clean"), ("clean", "any room"), ("one room", "one room")]
    for (learned, place), count in product(trials, (3, 1)):
        right, wrong, strangers = [], [], []
        for _ in range(HOUSEHOLDS):
            household = rng.sample([*enrolment[learned].items()], ENROLLED)
            templates = {person: blend([v for v in own if v][:count]) for person, own in household}
            for person, voice in ((p, voice) for p, own in clips[place].items() for voice in own):
                match = identify_voice(voice, templates, model.thresholds)[0]
                wrong.append(match is not None and match.person != person)
                if person in templates:
                    right.append(match is not None and match.person == person)
                else:
                    strangers.append(match is not None)
        print(
            f"Enrolled from {count}, {learned}; tried {place}: {np.mean(right):.1%} named rightly;",
            f"a wrong name for {np.mean(wrong):.2%} of all clips",
            f"and {np.mean(strangers):.2%} of strangers'.",
        )
    times = [
        timed(lambda a=a: compare(take_voiceprint(model, a, 3), templates, model.thresholds))
        for a in middles * 5
    ]
    print(f"A 3 s clip is named in {np.median(times):.0f} ms, and {max(times):.0f} at worst.")


def faces():
    model, photos = Loader(load_settings()).faces(), defaultdict(list)
    for row in index("faces_lfw"):
        photos[Person(row["person"])].append(faceprint_of(row["path"], model))
    vectors = np.array([face.vector for own in photos.values() for face in own])
    whose = np.array([person.id for person, own in photos.items() for _ in own])
    pairs = np.triu_indices(len(whose), 1)
    same, alike = (whose[:, None] == whose)[pairs], (vectors @ vectors.T)[pairs]
    alike = alike >= model.thresholds.same
    accuracy = (alike[same].mean() + (~alike[~same]).mean()) / 2
    print(f"{model.name}: {accuracy:.2%} of {len(same)} pairs, with both kinds weighed alike.")
    rng, candidates = random.Random(1), [person for person in photos if len(photos[person]) > 3]
    for size, views in ((ENROLLED, 3), (ENROLLED, 1), (len(candidates), 3)):
        right, strangers = [], []
        for _ in range(50):
            known = {
                p: blend(rng.sample(photos[p][:5], views)) for p in rng.sample(candidates, size)
            }
            for person, own in photos.items():
                for face in own[5:] if person in known else own:
                    match = identify_face(face, known, model.thresholds)[0]
                    if person in known:
                        right.append(match is not None and match.person == person)
                    else:
                        strangers.append(match is not None)
        print(
            f"{size} enrolled from {views}: {np.mean(right):.1%} named rightly,",
            f"{np.mean(strangers):.2%} of strangers taken for someone.",
        )
    frames = [as_image(next(read_frames(row["path"]))[1]) for row in index("video_grid")]
    times = [timed(lambda f=f: Tracker(model, lambda: known).look(f, 0)) for f in frames]
    print(f"A new face is named in {np.median(times):.0f} ms, and {max(times):.0f} at worst.")


def timed(work):
    began = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - began)


if __name__ == "__main__":
    for part in sys.argv[1:] or ("voices", "faces"):
        {"voices": voices, "faces": faces}[part]()
