"""Two people tell the agent like things. After a restart, whose fact reaches whose prompt?

python -m benchmarks.stories [--count 20] [--seed 1]
"""

import argparse
import asyncio
import random
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path

from benchmarks.material import STORIES, say, silence
from byname.configs.settings import load_settings
from byname.memory import Memory
from byname.models.loading import load_models
from byname.processes import messages as m
from byname.runtime.agent import Agent
from byname.runtime.clock import VirtualClock
from byname.runtime.session import Session
from byname.runtime.stage import SOURCE, Stage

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


async def converse(settings, models, witness, folder, lines):
    """One run of the agent. For each line: the reply's prompt, all of its prompts, and the talk."""
    results, news = [], []
    with closing(Memory(settings, folder)) as memory:
        async with Session(Agent(settings, models, memory), VirtualClock(), news.append) as session:
            stage = Stage(session)
            session.join(SOURCE)
            for voice, text in lines:
                witness.prompts.clear()
                news.clear()
                await stage.speak([silence(0.6), say(voice, text)])
                await stage.finish(SOURCE)
                last = [prompt for replying, prompt in witness.prompts if replying][-1:]
                every = " ".join(prompt for _, prompt in witness.prompts)
                heard = " ".join(
                    f"{n.speaker.person.name}: {n.text}" for n in news if isinstance(n, m.TurnEnded)
                )
                reply = " ".join(n.text for n in news if isinstance(n, m.ReplyEnded))
                results.append(
                    {"prompt": "".join(last), "every": every, "heard": heard, "reply": reply}
                )
    return results


async def story(settings, models, witness, topic, rng):
    *voices, stranger = rng.sample(["john", "cori", "lj"], 3)
    names = [rng.choice(STORIES["men" if voice == "john" else "women"]) for voice in voices]
    values = rng.sample(topic["values"], 2)
    first_day = []
    for voice, name, value in zip(voices, names, values, strict=True):
        aside = rng.choice([other for other in STORIES["topic"] if other is not topic])
        told = [topic["tell"].format(value), aside["tell"].format(rng.choice(aside["values"]))]
        first_day += [(voice, text) for text in (rng.choice(INTRODUCTIONS).format(name), *told)]
    askers = rng.sample([*voices, stranger], 3)
    with tempfile.TemporaryDirectory() as folder:
        run = (settings, models, witness, Path(folder))
        telling = await converse(*run, first_day)
        asking = await converse(*run, [(voice, topic["ask"]) for voice in askers])
    answers = dict(zip(askers, asking, strict=True))
    values = [value.lower() for value in values]
    pairs = [
        (answers[voice], own, other)
        for voice, own, other in zip(voices, values, values[::-1], strict=True)
    ]
    score = {
        "own fact and no other": all(
            own in a["prompt"] and other not in a["every"] for a, own, other in pairs
        ),
        "another's fact": any(other in a["every"] for a, _, other in pairs),
        "stranger gets neither": not any(value in answers[stranger]["every"] for value in values),
        "right answers": sum(own in a["reply"].lower() for a, own, _ in pairs),
    }
    if not (score["own fact and no other"] and score["stranger gets neither"]):
        print(f"Missed {values}:", *(turn["heard"] for turn in telling + asking), sep="\n  ")
    return score


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    settings, rng, total = load_settings(), random.Random(options.seed), Counter()
    with load_models(settings) as models:
        witness = Witness(models.dialog)
        for topic in rng.sample(STORIES["topic"], options.count):
            total.update(await story(settings, models, witness, topic, rng))
    for what, count in total.items():
        print(f"{what}: {count:d} of {options.count * (2 if what == 'right answers' else 1)}")


if __name__ == "__main__":
    asyncio.run(main())
