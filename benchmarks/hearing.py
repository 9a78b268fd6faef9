"""The recogniser beside stock Whisper, and the spelling of names that the agent knows.

python -m benchmarks.hearing [--fitted]
"""

import argparse
from collections import Counter

import numpy as np
from faster_whisper import WhisperModel

from benchmarks.material import load, silence
from benchmarks.talkers import HUM, Talkers
from byname.configs.language import words
from byname.configs.settings import load_settings
from byname.models.fetch import fetch
from byname.models.loading import Loader

NAMES = (  # those that things were tuned on, and the rest
    "Siobhan Kaveh Jon Niamh Tariq Mereani Kathryn Ngozi Bishal Zoe",
    "Saoirse Dmitri Anneke Xavier Priyanka Geoff Oluwaseun Caitlyn Yusuf Marguerite",
)
OTHERS = ("Sharon Kevin Joan Neil Derek Marianne", "Sarah Timothy Annika Gavin Bianca Jess Joseph")
FORMS = ("When is {}'s birthday?", "Remind {} to water the plants.", "I had lunch with {} today.")


def errors(said, heard):
    """The edit distance between two lists of words."""
    row = np.arange(len(heard) + 1)
    for number, word in enumerate(said, 1):
        kept = np.minimum(row[1:] + 1, row[:-1] + [word != other for other in heard])
        places = np.arange(len(row))
        row = np.minimum.accumulate(np.r_[number, kept] - places) + places
    return int(row[-1])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fitted", action="store_true", help="on what things were tuned on")
    parser.add_argument("--count", type=int, default=60)
    parser.add_argument("--config", default="edge")
    options = parser.parse_args()
    settings, talkers = load_settings(options.config), Talkers(fitted=options.fitted)
    (folder,) = fetch("recogniser", settings.models.recogniser, offline=settings.models.offline)
    ours = Loader(settings).recogniser()
    stock = WhisperModel(
        str(folder), "cpu", compute_type="int8", cpu_threads=settings.models.threads
    )
    known, others = (names[not options.fitted].split() for names in (NAMES, OTHERS))

    def as_heard(speech):
        return (audio := np.concatenate([silence(0.4), speech, silence(0.06)])) + HUM[: len(audio)]

    for kind, rows in {"LibriSpeech": talkers.readers, "speechocean": talkers.learners}.items():
        tally = Counter()
        for row in talkers.some(rows, options.count):
            audio, said = as_heard(load(row["path"])), words(row["transcript"])
            segments, _ = stock.transcribe(audio, language="en", beam_size=1)
            tally.update(stock=errors(said, words("".join(one.text for one in segments))))
            tally.update(said=len(said), ours=errors(said, words(ours.transcribe(audio, known))))
        rates = (f"{name} {tally[name] / tally['said']:.1%}" for name in ("ours", "stock"))
        print(f"Word errors in {tally['said']} words of {kind}:", ", ".join(rates))

    def spelt(clips, offered):
        return sum(any(n in ours.transcribe(one, offered) for n in names) for one, names in clips)

    def saying(name):
        return [as_heard(talkers.synthetic(form.format(name))) for form in FORMS]

    theirs = [(one, [name]) for name in known for one in saying(name)]
    print(
        f"Of {len(theirs)} known names, {spelt(theirs, known)} are spelt rightly; unaided,",
        spelt(theirs, ()),
    )
    alike = [(one, known) for name in others for one in saying(name)]
    print(f"Of {len(alike)} other names, chosen to be like them, {spelt(alike, known)} become one.")
    noises = [(as_heard(one), known) for one in talkers.noises(options.count)]
    print(f"Of {len(noises)} noises, {spelt(noises, known)} do.")


if __name__ == "__main__":
    main()
