"""Two people tell the agent like things. After a restart, whose fact reaches whose prompt?

python -m benchmarks.stories [--count 20] [--seed 1]
"""

import argparse
import asyncio
import random
import tempfile
from collections import Counter
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial

from benchmarks.material import STORIES, say, silence
from byname.configs.language import load_language
from byname.configs.settings import load_settings
from byname.memory import Memory
from byname.models.loading import load_models
from byname.processes import messages as m
from byname.runtime.agent import Agent
from byname.runtime.clock import VirtualClock
from byname.runtime.session import Session
from byname.runtime.stage import SOURCE, Stage

ENGLISH = load_language("en")
INTRODUCTIONS = [
    "Hello, my name is {}, nice to meet you.",
    "Hi, I'm {}, and it's good to be here.",
    "Good morning, my name is {}.",
    "Hello there, you can call me {}.",
]


class Witness:
    """Notes every prompt that the dialog model is given, prefills included."""

    def __init__(self, dialog):
        self.prompts = []
        self._stream = dialog.stream
        dialog.stream = self.stream

    def stream(self, prompt, cache, max_tokens):
        self.prompts.append(
            (max_tokens > 0, " ".join(message.content for message in prompt).lower())
        )
        return self._stream(prompt, cache, max_tokens)


@dataclass
class Exchange:
    turns: list  # as they were heard
    prompt: str  # that the reply was made from
    every_prompt: str  # prefills and dropped drafts too
    reply: str


@asynccontextmanager
async def one_run(settings, models, witness, folder):
    """The agent from its start to its stop. Gives the function that speaks to it."""
    news = []

    async def speak(voice, text):
        witness.prompts.clear()
        news.clear()
        await stage.speak([silence(0.6), say(voice, text, steady=False)])
        await stage.finish(SOURCE)
        # What is prefilled after the reply holds the reply, in which the model may guess anything.
        while witness.prompts and not witness.prompts[-1][0]:
            witness.prompts.pop()
        return Exchange(
            [item for item in news if isinstance(item, m.TurnEnded)],
            "".join(prompt for _, prompt in witness.prompts[-1:]),
            " ".join(prompt for _, prompt in witness.prompts),
            " ".join(item.text for item in news if isinstance(item, m.ReplyEnded)).lower(),
        )

    with Memory(folder, settings) as memory:
        async with Session(Agent(settings, models, memory), VirtualClock(), news.append) as session:
            stage = Stage(session)
            session.join(SOURCE)
            yield speak


async def tell(speak, voice, topic, value, rng, score):
    """Give a name, the fact and an aside. Returns the telling, and its key words as heard."""
    name = rng.choice(STORIES["men" if voice == "john" else "women"])
    if (
        "remember your voice"
        not in (await speak(voice, rng.choice(INTRODUCTIONS).format(name))).reply
    ):
        score["introductions said twice"] += 1
        await speak(voice, f"Sorry, my name is {name}.")
    told = await speak(voice, topic["tell"].format(value))
    aside = rng.choice([other for other in STORIES["topic"] if other is not topic])
    await speak(voice, aside["tell"].format(rng.choice(aside["values"])))
    heard = set(ENGLISH.content_words(" ".join(turn.text for turn in told.turns)))
    misheard = heard - set(ENGLISH.content_words(f"{topic['tell']} {topic['ask']}"))
    return told, {value} if value in heard or not misheard else misheard


async def story(run, topic, rng, score):
    *voices, stranger = rng.sample(["john", "cori", "lj"], 3)
    values = dict(zip(voices, map(str.lower, rng.sample(topic["values"], 2)), strict=True))
    told, heard = {}, {}
    with tempfile.TemporaryDirectory() as folder:
        async with run(folder) as speak:
            for voice, value in values.items():
                told[voice], heard[voice] = await tell(speak, voice, topic, value, rng, score)
        async with run(folder) as speak:
            asked = {v: await speak(v, topic["ask"]) for v in rng.sample([*voices, stranger], 3)}

    def has(text, marks):
        return marks <= set(ENGLISH.content_words(text))

    own = all(has(asked[voice].prompt, heard[voice]) for voice in voices)
    mixed = any(has(asked[a].every_prompt, heard[b]) for a, b in (voices, voices[::-1]))
    leaked = any(has(asked[stranger].every_prompt, marks) for marks in heard.values())
    exact = all(heard[voice] == {value} for voice, value in values.items())
    score["stories with the asker's fact, as heard, and no other"] += own and not mixed
    score["the same, with both key words heard rightly"] += own and not mixed and exact
    score["stories with another's fact in any prompt"] += mixed
    score["stories where the stranger gets neither"] += not leaked
    score["right answers, of two a story"] += sum(values[v] in asked[v].reply for v in voices)
    if mixed or leaked or not own:
        turns = [
            (v, t.speaker.person.name, t.speaker.basis.value, t.text)
            for v, exchange in (*told.items(), *asked.items())
            for t in exchange.turns
        ]
        print(f"Missed: {own=} {mixed=} {leaked=} {heard=}", *turns, sep="\n  ")


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    settings, rng, total = load_settings(), random.Random(options.seed), Counter()
    with load_models(settings) as models:
        run = partial(one_run, settings, models, Witness(models.dialog))
        for topic in rng.sample(STORIES["topic"], options.count):
            await story(run, topic, rng, total)
    for what, count in total.items():
        print(f"{count:>3} {what}")


if __name__ == "__main__":
    asyncio.run(main())
