"""How often is a voice or a face named rightly, how often wrongly, and how soon?

python -m benchmarks.identity [voices] [faces]
"""

import random
import sys
import tempfile
import time
from collections import defaultdict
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

HOUSEHOLDS, ENROLLED, CLIP = 200, 6, 3 * RATE
ROOMS = 2  # for each clip


def voices():
    """Speakers, rooms and noises are all ones that nothing was fitted to."""
    activity, model = Silero(), Loader(load_settings()).voiceprints()
    rooms = [load(row["path"]) for row in index("rir")[1::2]]
    noises = [load(row["path"]) for row in index("sounds_esc10")]
    rng, enrolment, clips = random.Random(1), {}, {"clean": {}, "in rooms at 15 dB": {}}
    with tempfile.TemporaryDirectory() as folder:

        def heard(audio):
            return voiceprint_of(write_wav(Path(folder) / "clip.wav", audio), activity, model)

        for name, paths in speakers(fitted=False).items():
            person, own = Person(name), paths[:3] if len(paths) > 5 else []
            enrolment[person] = [voiceprint_of(p, activity, model, enrolling=True) for p in own]
            whole = [audio for audio in map(load, paths[len(own) :]) if len(audio) >= CLIP]
            middles = [audio[(len(audio) - CLIP) // 2 :][:CLIP] for audio in whole]
            clips["clean"][person] = list(map(heard, middles))
            clips["in rooms at 15 dB"][person] = [
                heard(mixed(convolved(audio, rng.choice(rooms)), rng.choice(noises), 15))
                for audio in middles * ROOMS
            ]
    candidates = [person for person in enrolment if enrolment[person]]
    print(f"{len(candidates)} speakers can be enrolled, and {len(enrolment)} can be strangers.")
    for (place, tried), files in ((one, files) for one in clips.items() for files in (3, 1)):
        right, wrong, strangers = [], [], []
        for _ in range(HOUSEHOLDS):
            templates = {p: blend(enrolment[p][:files]) for p in rng.sample(candidates, ENROLLED)}
            for person, voice in ((p, voice) for p, own in tried.items() for voice in own):
                match = identify_voice(voice, templates, model.thresholds)[0]
                wrong.append(match is not None and match.person != person)
                if person in templates:
                    right.append(match is not None and match.person == person)
                else:
                    strangers.append(match is not None)
        print(
            f"{place}, enrolled from {files}: {np.mean(right):.1%} named rightly;",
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
