"""Four kinds of evidence by four operations: does the right evidence reach Level 2, and the reply?

python -m benchmarks.grid [--weeks 8] [--phrasings FILE --fitted] [--misses]
"""

import argparse
import asyncio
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

from benchmarks.grid_stories import LANGUAGE, ME, OTHERS, Week
from benchmarks.material import equipped, index, load, say, silence, write_lines, write_wav
from byname.configs.settings import load_settings
from byname.memchunks import turns
from byname.memchunks.access import Company
from byname.memchunks.records import Basis, Person, Speaker, Voiceprint
from byname.memchunks.terms import terms
from byname.memory import Memory, scratch_memory
from byname.models.acoustics import level
from byname.models.arrays import RATE
from byname.models.loading import load_models
from byname.processes.messages import Recall, ReplyEnded
from byname.processes.retrieval.recall import recall
from byname.runtime.agent import Agent
from byname.runtime.clock import VirtualClock
from byname.runtime.samples import identify_voice, voiceprint_of
from byname.runtime.session import Session
from byname.runtime.stage import SOURCE, Stage
from byname.trainer.course import declines

MONDAY = datetime(2026, 3, 2, 8, tzinfo=UTC)
ASKED = MONDAY + timedelta(days=5)
EVIDENCE, OPERATIONS = (
    ("words", "speaker", "tone", "sounds"),
    ("find", "combine", "change", "decline"),
)
TEXT, SPOKEN = "transcripts alone", "the spoken answers"
ACTED = "Kids are talking, or dogs are sitting, by the door."  # the actors say one of the two

speech = cache(say)


class Studio:
    """Records the histories, and has them remembered."""

    def __init__(self, folder, phrasings, fitted, settings, models):
        self.folder, self.phrasings, self.settings = folder, phrasings, settings
        self.models, self.hearing = models, models.hearing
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
        return equipped(memory)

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

    async def reply(self, memory, text):
        """Of the whole agent, on a copy of the memory, so that no question hears of another."""
        news = []
        with scratch_memory(self.settings, memory.folder) as copy:
            agent = Agent(self.settings, self.models, equipped(copy))
            async with Session(agent, VirtualClock(), news.append, started=ASKED) as session:
                session.join(SOURCE)
                await (stage := Stage(session)).speak([silence(0.5), speech(ME, text)])
                await stage.finish(SOURCE)
        return " ".join(one.text for one in news if isinstance(one, ReplyEnded))

    def transcript_of(self, memory):
        """The same recognised words, all taken for the one user's."""
        with memory.store.database.read() as db:
            said = [
                {"speaker": self.names[ME], "text": t.text, "at": t.at.isoformat()}
                for t in turns.load(db)
            ]
        return write_lines(self.folder / "words.jsonl", said)


def says(question, text):
    text = text.casefold()
    ordered = re.search(".*".join(re.escape(part.casefold()) for part in question.has), text)
    return bool(ordered) and not any(part.casefold() in text for part in question.lacks)


def is_of(line, turn, times):
    return 0 <= (turn.at - times[line]).total_seconds() < 60


def is_found(question, chunks, memory, times):
    cited = set(memory.turns(*chunks.level2.sources))
    if not (question.has or question.cites):
        return not cited
    meant = [{turn for turn in cited if is_of(line, turn, times)} for line in question.cites]
    exact = not question.cites or (all(meant) and cited == set().union(*meant))
    found = chunks.saying or chunks.level2.text.partition("\n")[2]
    return bool(cited and exact) and says(question, found)


def is_answered(question, reply):
    """Where only a line is wanted, the reply must have two of its words that the question lacks."""
    if declines(reply) or not (question.has or question.cites):
        return declines(reply) and not (question.has or question.cites)
    if question.has:
        return says(question, reply)
    (line,) = question.cites
    said = ACTED if line.who not in (ME, *OTHERS) else line.text
    new = set(terms(said, LANGUAGE)) - set(terms(question.text, LANGUAGE))
    return len(new & set(terms(reply, LANGUAGE))) >= min(len(new), 2)


async def run(studio, week, fillers, misses):
    """By history: whether each question came out right."""
    name, results = f"{week.seed} {week.twin}", {}
    with (
        studio.memory(name, "enrolled") as memory,
        studio.memory(f"{name} text", "enrolled") as plain,
    ):
        times, seconds = studio.remember(memory, week)
        heard = [studio.hear(memory, question.text) for question in week.questions]

        def found(store):
            for question, (text, company) in zip(week.questions, heard, strict=True):
                chunks = recall(Recall(0, text, company, ASKED), store.store, studio.settings.agent)
                yield is_found(question, chunks, store, times)

        results[0] = list(found(memory))
        for number, (export, _) in enumerate(fillers, 1):
            memory.import_files(export)
            results[number] = list(found(memory))
        plain.import_files(studio.transcript_of(memory))
        results[TEXT], results[SPOKEN] = list(found(plain)), []
        for question, (text, _) in zip(week.questions, heard, strict=True):
            reply = await studio.reply(memory, question.text)
            results[SPOKEN].append(is_answered(question, reply))
            if misses and not results[SPOKEN][-1]:
                print(question.cell, text, question.has, [x.text for x in question.cites], reply)
    return results, seconds


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weeks", type=int, default=8)
    parser.add_argument("--phrasings", type=Path, default=Path(__file__).with_suffix(".toml"))
    parser.add_argument("--fitted", action="store_true", help="with the data that was fitted to")
    parser.add_argument("--short", action="store_true", help="with no filler")
    parser.add_argument("--misses", action="store_true")
    parser.add_argument("--config", default="edge")
    options = parser.parse_args()
    scores, lengths = defaultdict(lambda: defaultdict(list)), []
    settings = load_settings(options.config)
    with tempfile.TemporaryDirectory() as folder, load_models(settings, speaks=False) as models:
        phrasings = tomllib.loads(options.phrasings.read_text(encoding="utf-8"))
        studio = Studio(Path(folder), phrasings, options.fitted, settings, models)
        fillers = [] if options.short else list(studio.filler())
        for seed, twin in ((seed, twin) for seed in range(options.weeks) for twin in (False, True)):
            actors = random.Random(seed).sample(studio.actors, 4)
            week = Week(phrasings, studio.names, actors, seed, twin)
            results, seconds = await run(studio, week, fillers, options.misses)
            lengths.append(seconds)
            for history, verdicts in results.items():
                for question, right in zip(week.questions, verdicts, strict=True):
                    scores[history][question.cell].append(right)
    minutes = [(min(lengths) + more) / 60 for more in (0, *(seconds for _, seconds in fillers))]
    for history, cells in scores.items():
        title = history if history in (TEXT, SPOKEN) else f"{minutes[history]:.0f} minutes"
        every = np.array(list(cells.values()))
        both = every.reshape(len(every), -1, 2).all(axis=2).mean()
        print(f"\n{title}: {every.mean():.1%} of {every.size}, and both twins for {both:.1%}")
        for evidence in EVIDENCE:
            row = (cells.get((evidence, operation)) for operation in OPERATIONS)
            print(
                f"{evidence:<9}", *(f"{np.mean(cell):>8.0%}" if cell else " " * 8 for cell in row)
            )


if __name__ == "__main__":
    asyncio.run(main())
