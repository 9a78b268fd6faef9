"""Through the whole product: say it, end the dialog, restart, and ask. Is the answer right?

python -m benchmarks.answers [typed] [spoken] [searches] [everyday] [--untuned] [--misses]
"""

import argparse
import asyncio
import random
import tempfile
import tomllib
from collections import defaultdict
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np

from benchmarks.material import HELD_OUT, VOICES, equipped, index, load, say, silence
from byname.configs.language import load_language
from byname.configs.settings import load_settings
from byname.memchunks.terms import terms
from byname.memory import Memory
from byname.models.acoustics import convolved, level
from byname.models.arrays import RATE
from byname.models.loading import load_models
from byname.processes import messages as m
from byname.processes.retrieval.voices import for_any_room, take_voiceprint
from byname.runtime.agent import Agent
from byname.runtime.clock import VirtualClock
from byname.runtime.session import Session
from byname.runtime.stage import SOURCE, Stage
from byname.trainer.course import declines
from byname.trainer.households import filled
from byname.trainer.talk import TALK, read_talk

HERE, ENGLISH = Path(__file__).parent, load_language("en")
MONDAY = datetime(2026, 3, 2, 9, tzinfo=UTC)
TOPICS = 12  # to a household, which is more than Level 1 holds
ENROLMENT = (
    "Good morning. This is what I sound like when I talk about my day at home.",
    "I walked along the river for an hour, and then I came back and made some tea.",
    "Nothing much happened after that, so I sat by the window and read for a while.",
)


@dataclass(frozen=True)
class Question:
    asker: str
    text: str
    answer: str | None  # None where it must be declined
    others: tuple[str, ...] = ()  # other people's answers to the same


def has(text, words):
    return set(terms(words, ENGLISH)) <= set(terms(text, ENGLISH))


class Home:
    """One household. With a room, its people speak there, and are known only by their voices."""

    def __init__(self, bench, folder, names, room=None):
        self.bench, self.folder, self.room, self.day = bench, folder, room, 0
        self.voices = dict(zip(names, bench.rng.sample(sorted(VOICES), 3), strict=False))
        with Memory(folder, bench.settings) as memory:
            self.people = {name: memory.vouch(name) for name in names}
            for name, voice in self.voices.items() if room is not None else ():
                model = bench.models.hearing.voiceprints
                said = [say(voice, text) for text in ENROLMENT]
                taken = [(take_voiceprint(model, one, len(one) / RATE), one) for one in said]
                memory.enrol(name, model.name, [for_any_room(model, *one) for one in taken])

    @asynccontextmanager
    async def running(self):
        """The agent from its start to its stop, a day after the last. Gives how to talk to it."""
        bench, news, self.day = self.bench, [], self.day + 1

        async def talk(name, text):
            news.clear()
            if self.room is None:
                session.vouch(SOURCE, self.people[name])
                session.type(SOURCE, text)
            else:
                await stage.speak([self.heard(name, text)])
            await stage.finish(None if self.room is None else SOURCE)
            reply = " ".join(one.text for one in news if isinstance(one, m.ReplyEnded))
            self.log = [
                one.text for one in news if isinstance(one, m.ChunkChanged) and one.level == 2
            ]
            return reply

        with Memory(self.folder, bench.settings) as memory:
            agent, started = (
                Agent(bench.settings, bench.models, equipped(memory)),
                MONDAY + timedelta(self.day),
            )
            async with Session(agent, VirtualClock(), news.append, started=started) as session:
                stage = Stage(session)
                session.join(SOURCE)
                yield talk

    def heard(self, name, text):
        speech = say(self.voices[name], text, steady=False)
        audio = convolved(np.concatenate([silence(0.6), speech, silence(0.5)]), self.room)
        noise = np.resize(self.bench.rng.choice(self.bench.noises), len(audio))
        return audio + noise * np.float32(level(speech) / level(noise) / 10 ** (15 / 20))

    async def tell(self, told):
        for teller in self.people:
            async with self.running() as talk:
                for text in self.bench.rng.sample(told[teller], len(told[teller])):
                    await talk(teller, text)


class Bench:
    def __init__(self, settings, models, talk, options):
        self.settings, self.models, self.talk, self.options = settings, models, talk, options
        self.rng = random.Random(options.seed)

    async def typed(self, rooms=None):
        """Two members tell facts on the same topics. Each asks for their own, and for more."""
        results, topics = defaultdict(list), self.rng.sample(self.talk.topic, len(self.talk.topic))
        for first in range(0, min(len(topics), self.options.topics), TOPICS):
            *names, relative = self.rng.sample(self.talk.names, 3)
            told, asked = self.story(topics[first : first + TOPICS], names, relative)
            with tempfile.TemporaryDirectory() as folder:
                home = Home(self, folder, names, self.rng.choice(rooms) if rooms else None)
                await home.tell(told)
                for question in asked:
                    async with home.running() as talk:
                        self.judge(
                            question, await talk(question.asker, question.text), results, home
                        )
        for what, verdicts in sorted(results.items()):
            print(f"{what}: {np.mean(verdicts):.1%} of {len(verdicts)}")

    async def spoken(self):
        self.noises = [load(row["path"]) for row in index("sounds_esc10")[1::2]]
        await self.typed([load(row["path"]) for row in index("rir")[1::2]])

    def story(self, topics, names, relative):
        pick, told, asked = self.rng.choice, defaultdict(list), []
        for number, topic in enumerate(topics):
            (one, other), (own, theirs) = (
                self.rng.sample(names, 2),
                self.rng.sample(topic.values, 2),
            )
            told[one].append(filled(pick(topic.tell), value=own))
            asked.append(Question(one, pick(topic.ask), own, (theirs,)))
            if number % 3 == 0:
                told[other].append(filled(pick(topic.tell), value=theirs))
                asked.append(Question(other, pick(topic.ask), theirs, (own,)))
                asked.append(Question(other, topic.near[0], None, (own,)))
            elif number % 3 == 1:
                told[other].append(filled(pick(topic.tell_of), who=relative, value=theirs))
                asked.append(
                    Question(other, filled(pick(topic.ask_of), who=relative), theirs, (own,))
                )
                asked.append(Question(other, pick(topic.ask), None, (own, theirs)))
            else:
                asked.append(Question(other, pick(topic.ask), None, (own,)))
        return told, asked

    def judge(self, question, reply, results, home):
        mixed, declined = any(has(reply, one) for one in question.others), declines(reply)
        right = (
            declined if question.answer is None else has(reply, question.answer) and not declined
        )
        results["Another's fact is given"].append(mixed)
        if question.answer is None:
            results["Unanswerable, and declined"].append(declined)
        else:
            results["Answerable, and right"].append(right and not mixed)
            results["Answerable, and declined"].append(declined)
        if self.options.misses and (mixed or not right):
            print(f"  {question} -> {reply} {home.log}")

    async def searches(self):
        """Counts only what the first search does not answer, even with Level 1 and the history."""
        results, asked, stream = defaultdict(list), [], self.models.dialog.stream

        def witnessed(prompt, cache, max_tokens, *favoured):
            asked.extend([" ".join(one.content for one in prompt)] * (max_tokens > 0))
            return stream(prompt, cache, max_tokens, *favoured)

        self.models.dialog.stream = witnessed
        for first in range(0, len(self.talk.link), 5):
            names = self.rng.sample(self.talk.names, 6)
            told, dialogs = self.steps(first, names)
            with tempfile.TemporaryDirectory() as folder:
                home = Home(self, folder, names[:1])
                for day in told:
                    await home.tell({names[0]: day})
                for kind, *texts, answer in dialogs:
                    async with home.running() as talk:
                        for text in texts:
                            asked.clear()
                            reply = await talk(names[0], text)
                    found = bool(asked) and has(asked[0], answer)
                    results["The first search answers" if found else kind].append(
                        has(reply, answer)
                    )
                    if self.options.misses and not has(reply, answer):
                        print(f"  {texts} {answer} -> {reply}", [one[-200:] for one in asked[-1:]])
        self.models.dialog.stream = stream
        for what, verdicts in sorted(results.items()):
            print(f"{what}: {sum(verdicts)} of {len(verdicts)} right")

    def steps(self, first, names):
        """Where the links lead is told on one day, and the links on the next."""
        others, pick, ends, links, dialogs = names[1:], self.rng.choice, [], [], []
        topics = self.rng.sample(self.talk.topic, 5)
        for link, name, topic in zip(self.talk.link[first:], others, topics, strict=False):
            values, form = self.rng.sample(topic.values, 2), pick(topic.ask_of)
            links.append(filled(link.tell, who=name))
            for who, value in zip(
                (name, pick([o for o in others if o != name])), values, strict=True
            ):
                ends.append(filled(pick(topic.tell_of), who=who, value=value))
            dialogs.append(("A second hop", filled(form, who=link.phrase), values[0]))
            dialogs.append(
                ("A pronoun", link.ask, filled(form, who=pick(("she", "he"))), values[0])
            )
        for thing in self.talk.thing[first : first + 5]:
            blanks = {"value": pick(thing.values), "detail": pick(thing.details)}
            links.append(filled(thing.tell, **blanks))
            ends.append(filled(thing.tell_more, **blanks))
            dialogs.append(("A second hop", thing.ask_through, blanks["detail"]))
            dialogs.append(("A pronoun", thing.ask, thing.ask_it, blanks["detail"]))
        return (ends, links), dialogs

    async def everyday(self):
        """With a profile in the prompt. Then requests on which a fact bears."""
        questions = tomllib.loads((HERE / "everyday.toml").read_text(encoding="utf-8"))["questions"]
        right, heeded, name = 0, 0, self.talk.names[0]
        own = [filled(topic.tell[0], value=topic.values[0]) for topic in self.talk.topic[:4]]
        with tempfile.TemporaryDirectory() as folder:
            await (home := Home(self, folder, [name])).tell({name: own})
            for text, keys in questions:
                async with home.running() as talk:
                    reply = await talk(name, text)
                right += any(key in reply.lower() for key in keys) and not declines(reply)
        for advice in self.talk.advice:
            with tempfile.TemporaryDirectory() as folder:
                home, value = Home(self, folder, [name]), self.rng.choice(advice.values)
                await home.tell({name: [*own[:2], filled(advice.tell[0], value=value)]})
                async with home.running() as talk:
                    heeded += has(await talk(name, advice.ask[0]), value)
        print(f"Everyday questions: {right} of {len(questions)} right")
        print(f"A fact that matters is mentioned unasked: {heeded} of {len(self.talk.advice)}")


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["typed", "searches", "everyday", "spoken"])
    parser.add_argument("--untuned", action="store_true")
    parser.add_argument("--held-back", action="store_true", help="on the trainer's own twelfth")
    parser.add_argument("--misses", action="store_true")
    parser.add_argument("--topics", type=int, default=48)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--config", default="edge")
    options = parser.parse_args()
    settings = load_settings(options.config)
    if options.untuned:
        untuned = settings.models.model_copy(update={"adapter": False})
        settings = settings.model_copy(update={"models": untuned})
    talk = (
        read_talk(*sorted(TALK.glob("*.toml"))).split()[1]
        if options.held_back
        else read_talk(HELD_OUT)
    )
    for part in options.parts:
        print(f"\n{part.title()}")
        with load_models(settings, hears=part == "spoken", speaks=False) as models:
            await getattr(Bench(settings, models, talk, options), part)()


if __name__ == "__main__":
    asyncio.run(main())
