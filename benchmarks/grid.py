"""Four kinds of evidence by four operations: does the right evidence, or a refusal, reach Level 2?

python -m benchmarks.grid [--weeks 8] [--phrasings FILE --fitted] [--misses]
"""

import argparse
import random
import re
import shutil
import tempfile
import tomllib
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.grid_stories import ME, OTHERS, Week
from benchmarks.material import index, load, say, silence, write_lines, write_wav
from byname.configs.settings import load_settings
from byname.memchunks import turns
from byname.memchunks.access import Company
from byname.memchunks.records import Basis, Person, Speaker, Voiceprint
from byname.memory import Memory
from byname.models.acoustics import level
from byname.models.arrays import RATE
from byname.models.loading import Loader
from byname.processes.messages import Recall
from byname.processes.retrieval.recall import recall
from byname.runtime.samples import identify_voice, voiceprint_of

MONDAY = datetime(2026, 3, 2, 8, tzinfo=UTC)
ASKED = MONDAY + timedelta(days=5)
EVIDENCE, OPERATIONS = (
    ("words", "speaker", "tone", "sounds"),
    ("find", "combine", "change", "decline"),
)
TEXT = "transcripts alone"

speech = cache(say)


class Studio:
    """Records the histories, and has them remembered."""

    def __init__(self, folder, phrasings, fitted):
        self.folder, self.phrasings, self.settings = folder, phrasings, load_settings()
        self.hearing = Loader(self.settings).hearing(live=False)
        self.acted, self.noises = defaultdict(list), defaultdict(list)
        for row in index("emotion_ravdess"):
            if (row["speaker"] <= "actor08") == fitted:
                self.acted[row["speaker"], row["emotion"]].append(row["path"])
        for row in index("sounds_esc10")[not fitted :: 2]:
            self.noises[row["label"]].append(load(row["path"]))
        self.actors = sorted({actor for actor, _ in self.acted})
        self.names = dict(zip((ME, *OTHERS, *self.actors), phrasings["names"], strict=False))
        with self.memory("enrolled") as memory:
            for voice in (ME, *OTHERS):
                words = "Good morning. This is what I sound like when I talk about my day at home."
                self.enrol(memory, voice, [self.wav(speech(voice, words))])

    def memory(self, name, copy_of=None):
        if copy_of:
            shutil.copytree(self.folder / copy_of, self.folder / name)
        memory = Memory(self.folder / name, self.settings)
        memory.store.hearing = self.hearing
        return memory

    def wav(self, audio):
        return write_wav(self.folder / "clip.wav", audio)

    def enrol(self, memory, who, paths):
        activity, model = self.hearing.activity, self.hearing.voiceprints
        taken = [voiceprint_of(path, activity, model, enrolling=True) for path in paths]
        memory.enrol(self.names[who], model.name, [one for one in taken if one])

    def filler(self):
        """Exports with more and more of it, each with its length in seconds."""
        rng, seconds = random.Random(0), 0
        lines = [(voice, text) for text in self.phrasings["filler"] for voice in (ME, *OTHERS)]
        rng.shuffle(lines)
        dialogs = [lines[n : n + 9] for n in range(0, len(lines), 9)]
        with self.memory("filler", "enrolled") as memory:
            for number, dialog in enumerate(dialogs, 1):
                audio = np.concatenate([p for line in dialog for p in (say(*line), silence(0.7))])
                at = MONDAY + timedelta(days=number % 5, hours=9, minutes=10 * number)
                memory.import_files(self.wav(audio), at=at)
                seconds += len(audio) / RATE
                if number in (len(dialogs) // 3, len(dialogs)):
                    with (path := self.folder / f"{number}.jsonl").open("w") as file:
                        memory.export(file)
                    yield path, seconds

    def remember(self, memory, week):
        """Each line is a dialog of its own. Returns when each was, and their length in all."""
        for actor in week.actors:
            self.enrol(
                memory, actor, [own[0] for (who, _), own in self.acted.items() if who == actor]
            )
        unused = {
            key: random.Random(week.seed).sample(own[1:], 3) for key, own in self.acted.items()
        }
        times, seconds = {}, 0
        for number, line in enumerate(week.lines):
            if line.who in self.actors:
                audio = load(unused[line.who, line.text].pop())
            else:
                audio = np.pad(said := speech(line.who, line.text), RATE)
            if line.sound:
                noise = self.noises[line.sound][(week.seed + line.day) % 3]
                audio += np.resize(noise, len(audio)) * level(said) / level(noise) / 10**0.5
            times[line] = MONDAY + timedelta(days=line.day, minutes=10 * number)
            memory.import_files(self.wav(audio), at=times[line])
            seconds += len(audio) / RATE
        return times, seconds

    def hear(self, memory, text):
        """The question's words as recognised, and who is taken to ask it."""
        audio, model = np.pad(speech(ME, text), RATE // 4), self.hearing.voiceprints
        voice = voiceprint_of(self.wav(audio), self.hearing.activity, model)
        known = memory.store.templates(Voiceprint, model.name)
        match, _ = identify_voice(voice, known, model.thresholds)
        asker = Speaker(match.person, Basis.VOICE) if match else Speaker(Person("new"), Basis.NEW)
        return self.hearing.recogniser.transcribe(audio), Company(asker)

    def transcript_of(self, memory):
        """The same recognised words, all taken for the one user's."""
        with memory.store.database.read() as db:
            said = [
                {"speaker": self.names[ME], "text": t.text, "at": t.at.isoformat()}
                for t in turns.load(db)
            ]
        return write_lines(self.folder / "words.jsonl", said)


def is_right(question, chunks, memory, times):
    found = (chunks.saying or chunks.level2.text.partition("\n")[2]).casefold()
    cited = {turn.at for turn in memory.turns(*chunks.level2.sources)}
    if not (question.has or question.cites):
        return not cited
    meant = [
        {at for at in cited if 0 <= (at - times[line]).total_seconds() < 60}
        for line in question.cites
    ]
    exact = not question.cites or (all(meant) and cited == set().union(*meant))
    ordered = re.search(".*".join(re.escape(part.casefold()) for part in question.has), found)
    return bool(cited and exact and ordered) and not any(
        x.casefold() in found for x in question.lacks
    )


def run(studio, week, fillers, misses):
    """By history: whether each question came out right."""
    name, results = f"{week.seed} {week.twin}", {}
    with (
        studio.memory(name, "enrolled") as memory,
        studio.memory(f"{name} text", "enrolled") as plain,
    ):
        times, seconds = studio.remember(memory, week)
        heard = [studio.hear(memory, question.text) for question in week.questions]

        def answered(store):
            for question, (text, company) in zip(week.questions, heard, strict=True):
                chunks = recall(Recall(0, text, company, ASKED), store.store, studio.settings.agent)
                yield (right := is_right(question, chunks, store, times))
                if misses and not right and not results:
                    print(
                        question.cell,
                        week.twin,
                        text,
                        question.has,
                        [(one.text, one.sound) for one in question.cites],
                        chunks.level2.text[-130:].split("\n")[-1],
                    )

        results[0] = list(answered(memory))
        for number, (export, _) in enumerate(fillers, 1):
            memory.import_files(export)
            results[number] = list(answered(memory))
        plain.import_files(studio.transcript_of(memory))
        results[TEXT] = list(answered(plain))
    return results, seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weeks", type=int, default=8)
    parser.add_argument("--phrasings", type=Path, default=Path(__file__).with_suffix(".toml"))
    parser.add_argument("--fitted", action="store_true", help="with the data that was fitted to")
    parser.add_argument("--short", action="store_true", help="with no filler")
    parser.add_argument("--misses", action="store_true")
    options = parser.parse_args()
    scores, lengths = defaultdict(lambda: defaultdict(list)), []
    with tempfile.TemporaryDirectory() as folder:
        phrasings = tomllib.loads(options.phrasings.read_text(encoding="utf-8"))
        studio = Studio(Path(folder), phrasings, options.fitted)
        fillers = [] if options.short else list(studio.filler())
        for seed, twin in ((seed, twin) for seed in range(options.weeks) for twin in (False, True)):
            actors = random.Random(seed).sample(studio.actors, 4)
            week = Week(phrasings, studio.names, actors, seed, twin)
            results, seconds = run(studio, week, fillers, options.misses)
            lengths.append(seconds)
            for history, verdicts in results.items():
                for question, right in zip(week.questions, verdicts, strict=True):
                    scores[history][question.cell].append(right)
    minutes = [(min(lengths) + more) / 60 for more in (0, *(seconds for _, seconds in fillers))]
    for history, cells in scores.items():
        title = TEXT if history == TEXT else f"{minutes[history]:.0f} minutes"
        every = np.array(list(cells.values()))
        both = every.reshape(len(every), -1, 2).all(axis=2).mean()
        print(f"\n{title}: {every.mean():.1%} of {every.size}, and both twins for {both:.1%}")
        for evidence in EVIDENCE:
            row = (cells.get((evidence, operation)) for operation in OPERATIONS)
            print(
                f"{evidence:<9}", *(f"{np.mean(cell):>8.0%}" if cell else " " * 8 for cell in row)
            )


if __name__ == "__main__":
    main()
