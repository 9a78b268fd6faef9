"""Who has the floor, in a room: pauses, talk over a reply, echo, and talk that is overheard.

python -m benchmarks.duplex [pauses] [over] [echo] [devices] [overheard] [television] [--fitted]
"""

import argparse
import asyncio
from collections import Counter

import numpy as np

from benchmarks.material import index, load, say, silence
from benchmarks.room import Echo, opened
from benchmarks.talkers import Talkers, at_level
from byname.configs.language import load_language
from byname.configs.settings import load_settings
from byname.models.arrays import RATE
from byname.models.loading import load_models
from byname.processes import messages as m
from byname.runtime.audio import BEAT, OUTPUT_RATE, resample
from byname.runtime.echo import EchoCanceller

ENGLISH = load_language("en")
PARTS = ["pauses", "over", "echo", "devices", "overheard", "television"]


class Bench:
    def __init__(self, settings, models, options):
        self.settings, self.models, self.options = settings, models, options
        self.talkers, self.count = Talkers(fitted=options.fitted), options.count
        answers = [t.answer.format(value=t.values[0]) for t in self.talkers.talk.topic[:12]]
        self.replies = [" ".join(answers[first::4]) for first in range(4)]

    def room(self, echo=None, **rules):
        agent = self.settings.agent.model_copy(update={"tone": False, "sounds": False} | rules)
        return opened(self.settings.model_copy(update={"agent": agent}), self.models, echo)

    def miss(self, room, since, what):
        if self.options.misses:
            print(
                f"  {what}:", [one.text for _, one in room.all(m.Caption, since) if one.text][-2:]
            )

    async def pauses(self):
        """Nobody is enrolled, so the agent learns nobody's patience."""
        for kind, sentences in self.talkers.halves(self.count).items():
            taken = 0
            async with self.room() as room:
                for halves in sentences:
                    since, sentence = room.now, self.talkers.with_pause(halves)
                    await room.hear(sentence[: RATE // 5 - len(halves[1])])
                    if room.all(m.Latency, since):
                        taken += 1
                        self.miss(room, since, "cut off")
                    await room.settle()
            print(f"It takes the floor in {taken} of {len(sentences)} {kind} pauses.")
        for kind, sentences in self.talkers.wholes(self.count // 2).items():
            waits = []
            async with self.room() as room:
                for sentence in sentences:
                    await room.hear(sentence)
                    since = room.now
                    await room.settle()
                    waits += [at - since for at, _ in room.all(m.Latency, since)[:1]]
            print(f"After a whole {kind} sentence it waits {spread(waits)}.")

    async def talk_over(self, room, clip):
        """Whether the reply was cut, and how soon after the onset it was lowered and was silent."""
        await room.provoke(self.talkers.rng.choice(self.replies))
        await room.hear(silence(self.talkers.rng.uniform(0.6, 1.6)))
        onset, take = room.now, room.all(m.Play)[-1][1].take
        await room.hear(clip)
        await room.settle()
        lowered, silent = (
            next(at for at, one in room.all(kind, onset) if one.take == take) + BEAT - onset
            for kind in (m.Lower | m.Hold | m.Drop, m.Hold | m.Drop)
        )
        return onset, room.all(m.ReplyEnded, onset)[0][1].interrupted, lowered, silent

    def interruptions(self, count):
        real = self.talkers.some(self.talkers.learners, count // 2)
        return [*self.talkers.interruptions(count - len(real)), *map(self.talkers.real, real)]

    async def over(self):
        async with self.room() as room:
            trials = [
                await self.talk_over(room, one) for one in self.interruptions(self.count // 2)
            ]
            _, cut, lowered, silent = zip(*trials, strict=True)
            print(f"{sum(cut)} of {len(cut)} interruptions end the reply.")
            print(f"It is lowered after {spread(lowered)}, and silent after {spread(silent)}.")
            for kind in (self.talkers.backchannels, self.talkers.noises):
                clips, cut = kind(self.count // 2), 0
                for clip in clips:
                    since, interrupted, *_ = await self.talk_over(room, clip)
                    if interrupted:
                        cut += 1
                        self.miss(room, since, "interrupted")
                print(f"{len(clips) - cut} of {len(clips)} {kind.__name__} leave it to finish.")

    async def echo(self):
        """Each room starts with a canceller that has learned nothing, and has ten replies."""
        tally, rooms = Counter(), self.count // 10
        for number, decibels in enumerate(np.linspace(-12, 0, rooms)):
            response = self.talkers.rooms[number % len(self.talkers.rooms)]
            async with self.room(Echo(response, decibels)) as room:
                for _ in range(10):
                    since = room.now
                    await room.provoke(self.talkers.rng.choice(self.replies))
                    await room.settle()
                    answered = len(room.all(m.TurnEnded, since)) > 1
                    tally.update(replies=1, answered=answered, held=bool(room.all(m.Hold, since)))
                    if answered:
                        self.miss(room, since, f"answered itself at {decibels:.0f} dB")
            async with self.room(Echo(response, decibels)) as room:
                for clip in self.talkers.some(self.interruptions(10), 5):
                    since, cut, *_ = await self.talk_over(room, clip)
                    tally.update(interruptions=1, cut=cut)
                    if not cut:
                        self.miss(room, since, f"missed {len(clip) / RATE} s at {decibels:.0f} dB")
        print("Of {replies} replies, it answers {answered} and holds {held}.".format_map(tally))
        print("{cut} of {interruptions} interruptions end the reply.".format_map(tally))

    async def devices(self):
        """Real speakers and microphones, with someone talking at each end."""
        rows, tally = index("echo"), Counter()

        def said(audio):
            return set(ENGLISH.content_words(self.models.hearing.recogniser.transcribe(audio)))

        for pair in sorted({row["pair"] for row in rows}):
            files = {row["role"]: load(row["path"]) for row in rows if row["pair"] == pair}
            frames, canceller, clean = min(map(len, files.values())) // 160, EchoCanceller(), []
            played = np.resize(resample(files["far_end"], RATE, OUTPUT_RATE), (frames, 480))
            for out, heard in zip(played, np.resize(files["mic"], (frames, 160)), strict=True):
                canceller.played(out)
                clean.append(canceller.clean(heard))
            far, before, after = map(said, (files["far_end"], files["mic"], np.concatenate(clean)))
            tally.update(far=len(far), before=len(far & before), after=len(far & after))
            tally.update(near=len(after - far))
        print(
            "Of {far} words played, {before} are recognised in the microphone, and {after} once "
            "it is cancelled, beside {near} other words.".format_map(tally)
        )

    async def overheard(self):
        async with self.room(wake_name=self.settings.agent.name, enrolment="automatic") as room:
            for row in index("conversation"):
                await room.hear(load(row["path"]))
            await room.settle()
            replies, turns = (len(room.all(kind)) for kind in (m.ReplyEnded, m.TurnEnded))
            print(f"{replies} replies, {turns} turns and {len(room.memory.people())} people.")

    async def television(self):
        """A request over a voice that never stops, 12 dB softer."""
        talkers, name, tally, waits = self.talkers, self.settings.agent.name, Counter(), []
        for topic in talkers.some(talkers.talk.topic, self.count // 5):
            shown = talkers.some([r for r in talkers.readers if float(r["duration_s"]) > 9], 1)[0]
            sound = np.tile(talkers.real(shown), 3)[: 18 * RATE] / 4
            asked = at_level(say("john", f"{name}, {topic.ask[0]}"))
            start = int(talkers.rng.uniform(4, 8) * RATE)
            sound[start:][: len(asked)] += asked
            async with self.room(wake_name=name) as room:
                end = room.now + (start + len(asked)) / RATE
                await room.hear(sound)
                await room.settle()
                text = " ".join(one.text for _, one in room.all(m.TurnEnded))
                waits += [at - end for at, _ in room.all(m.Latency)[:1]]
            own, theirs = (
                set(ENGLISH.content_words(t)) for t in (topic.ask[0], shown["transcript"])
            )
            leaked = bool((theirs - own).intersection(ENGLISH.content_words(text)))
            tally.update(requests=1, answered=bool(text), leaked=leaked)
            if self.options.misses:
                print(f"  {topic.ask[0]} -> {text} {leaked=} {waits[-1:]}")
        print("Of {requests} requests, {answered} are answered,".format_map(tally), end=" ")
        print(f"after {spread(waits)}. {tally['leaked']} keep a word of the television's.")


def spread(seconds):
    return "{:.0f} / {:.0f} / {:.0f} ms".format(*1000 * np.percentile(seconds, [50, 90, 100]))


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS)
    parser.add_argument("--fitted", action="store_true", help="on what things were tuned on")
    parser.add_argument("--misses", action="store_true")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--config", default="edge")
    options = parser.parse_args()
    settings = load_settings(options.config)
    print("Times are p50 / p90 / the longest.")
    with load_models(settings) as models:
        for part in options.parts:
            print(f"\n{part.title()}")
            await getattr(Bench(settings, models, options), part)()


if __name__ == "__main__":
    asyncio.run(main())
