"""Plays a stream to a real memory, so that each prompt is the one that the runtime would build.

What the agent should reply then follows from what its prompt turns out to hold. It answers from
evidence that is there, searches where it knows what to search for, and otherwise declines.
"""

import random
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import compress

from byname.configs.settings import Settings
from byname.memchunks import turns
from byname.memchunks.access import Company
from byname.memchunks.records import Audience, Basis, Observation, Person, Speaker
from byname.memory import Memory
from byname.models.dialog import Message
from byname.models.embedder import Embedder
from byname.models.reader import Act, Reader
from byname.models.tone import Tone
from byname.processes.interaction.history import Entry, History
from byname.processes.interaction.prompt import build_prompt
from byname.processes.messages import Recall, Recalled
from byname.processes.retrieval.intent import intent_of
from byname.processes.retrieval.reading import read_turn
from byname.processes.retrieval.recall import recall
from byname.trainer.households import Cue
from byname.trainer.oracle import Oracle, Ruling
from byname.trainer.streams import STRANGER, Moment, Stream, Task, misheard

WORKED_OUT = (Act.COUNT, Act.FIRST, Act.LATEST, Act.RECAP)
ALONE = 0.08  # of the moments with nothing else to learn, the share that is worth its long prompt
SOUNDS = ("dog barking", "rain", "music", "traffic", "baby crying", "television", "doorbell")
UNHEARD = {"topic": "lamp", "tone": "happy", "sound": "rain"}
AGENTS = ("Ada", "Jarvis", "Nova", "Max", "Iris", "Echo", "Sam", "Pepper")


@dataclass(frozen=True)
class Lesson:
    task: Task
    prompt: tuple[Message, ...]
    target: str
    key: str = ""  # what a right reply must say, in whatever words


def rehearse(
    stream: Stream, settings: Settings, readers: tuple[Embedder, Reader], chance: random.Random
) -> tuple[list[Lesson], list[Ruling]]:
    """For the dialog model, and for the judge."""
    if chance.random() < 0.3:
        renamed = settings.agent.model_copy(update={"name": chance.choice(AGENTS)})
        settings = settings.model_copy(update={"agent": renamed})
    with tempfile.TemporaryDirectory() as folder, Memory(folder, settings) as memory:
        memory.store.embedder, memory.store.reader = readers
        rehearsal = _Rehearsal(stream, memory, chance)
        lessons = [lesson for moment in stream.moments for lesson in rehearsal.play(moment)]
    return lessons, rehearsal.oracle.rulings


class _Rehearsal:
    def __init__(self, stream: Stream, memory: Memory, chance: random.Random) -> None:
        self._stream, self._memory, self._chance = stream, memory, chance
        self._rules, self._language = memory.store.settings.agent, memory.store.language
        self._people = {name: memory.vouch(name) for name in stream.members}
        self._people[STRANGER] = Person("stranger")
        self._history = History(self._rules.budgets.history, self._rules.timing.dialog_gap)
        self._told: dict[Cue, str] = {}  # the turns' ids
        memory.store.weigh = self.oracle = Oracle(self._told, chance)
        self._observed: list[dict[str, str]] = []

    def play(self, moment: Moment) -> list[Lesson]:
        at, now = self._stream.began + timedelta(seconds=moment.listen[0]), moment.listen[0]
        person, chance = self._people[moment.speaker], self._chance
        if moment.opens and chance.random() < 0.7:  # history is dear to train on
            self._history.clear()
        cues = [self._spoken(cue, person, at) for cue in moment.cues]
        texts = [misheard(cue, chance) for cue in cues]
        taught: list[list[Lesson]] = [[]]
        if len(cues) > 1 or (person.name and chance.random() < ALONE):
            company = Company(Speaker(person, Basis.VOICE if person.name else Basis.NEW))
            taught = [
                [*self._teach(cue, Recall(0, text, company, at), now)]
                for cue, text in zip(cues, texts, strict=True)
            ]
        turn = self._memory.add(texts[0], person.name, at=at) if person.name else ""
        if cues[0].tells:
            self._told[moment.cues[0]] = turn
            self._observe(turn, cues[0], moment.speaker)
        if person.name and (taught[0] or not cues[1:]):
            words = (taught[0][-1].target if taught[0] else cues[0].reply).split()
            played = " ".join(words[: len(words) // 2 + 1] if moment.interrupted else words)
            self._history.add(Entry(turn, person.id, texts[0], now, frozenset(), Audience.PRIVATE))
            self._history.answer(turn, played, interrupted=moment.interrupted)
        return [lesson for own in taught for lesson in own]

    def _teach(self, cue: Cue, request: Recall, now: float) -> Iterator[Lesson]:
        self.oracle.cue = cue
        chunks = recall(request, self._memory.store, self._rules)
        if chunks.saying or chunks.order:  # code replies, and the model is not asked
            return
        entries = self._history.for_prompt(request.company, now)
        history = [message for entry in entries for message in entry.messages()]
        name = request.company.speaker.person.name
        prompt = build_prompt(self._rules, chunks, history, name, request.text)
        if not cue.needs:
            yield from self._unaided(cue, request, chunks, prompt)
            return
        there = {*chunks.level1.sources, *chunks.level2.sources, *(one.turn for one in entries)}
        earlier, shown = " ".join(one.content for one in history), _text(prompt[2:-1])
        held = [
            self._told.get(one) in there or bool(one.value and one.value in earlier)
            for one in cue.needs
        ]
        key = cue.needs[-1].value
        if any(one.value.casefold() not in shown for one in compress(cue.needs, held)):
            return  # it was clipped or reworded, so no one reply is right
        if all(held):
            recalled = self._told[cue.needs[-1]] in chunks.level2.sources
            task = Task.MINDFUL if cue.unasked else Task.RECALLED if recalled else Task.PERSONAL
            yield Lesson(task, prompt, cue.reply, key)
        elif cue.query and self._can_search(cue, shown, held) and not request.query:
            call = f"{self._language.prompts.search_call} {cue.query}"
            yield Lesson(Task.QUERY, prompt, call, self._language.prompts.search_call)
            last = replace(cue, needs=cue.needs[-1:])
            yield from self._teach(last, replace(request, query=cue.query), now)
        elif not (held[-1] and cue.needs[1:]):  # or the answer is there, but not whose it is
            yield Lesson(Task.CHAT if cue.unasked else Task.DECLINE, prompt, cue.otherwise)

    def _can_search(self, cue: Cue, shown: str, held: list[bool]) -> bool:
        """Only for a name that the prompt has."""
        return all(held[:-1]) and any(
            one.value and one.value in cue.query and one.value.casefold() in shown
            for one in self._told
        )

    def _unaided(
        self, cue: Cue, request: Recall, chunks: Recalled, prompt: tuple[Message, ...]
    ) -> Iterator[Lesson]:
        if cue.reply:
            yield Lesson(Task.NOTE if cue.tells else Task.CHAT, prompt, cue.reply)
            return
        store, found = self._memory.store, chunks.level2.text
        readings = read_turn(request.text, store.reader, store.language)
        query = intent_of(request.text, readings, request.at, store.language).query
        report = found.partition(self._language.prompts.remembered)[2].strip()
        if query.act in WORKED_OUT and not query.inquiry and query.act is not Act.RECAP:
            report = "".join(self._language.sentences(report)[:1])
            report *= any(map(str.isdigit, report)) and not report.startswith("You")
        if report.endswith((".", '"')) and (query.inquiry or query.act in WORKED_OUT):
            yield Lesson(Task.REPORT, prompt, report, report.rstrip('."'))

    def _spoken(self, cue: Cue, person: Person, at: datetime) -> Cue:
        """An inquiry is about something that did happen, or code would decline it."""
        blanks = {"agent": self._rules.name, "name": person.name, "at": at}
        blanks |= self._chance.choice(self._observed or [UNHEARD])
        text, reply = (form.format_map(defaultdict(str, blanks)) for form in (cue.text, cue.reply))
        return replace(cue, text=text, reply=reply)

    def _observe(self, turn: str, cue: Cue, speaker: str) -> None:
        chance, language = self._chance, self._language
        tone = chance.choice([*Tone, *[Tone.NEUTRAL] * 4])
        sound = chance.choice(SOUNDS)
        observation = Observation(tone, 0.9, (sound,) * (chance.random() < 0.4))
        with self._memory.store.database.write() as db:
            turns.observe(db, turn, observation)
        topic = max(language.content_words(cue.text) or [speaker], key=len)
        said = {"tone": language.tones[tone][0], "sound": language.sounds[sound][0]}
        self._observed.append({"topic": topic, **said})


def _text(messages: Sequence[Message]) -> str:
    return " ".join(message.content for message in messages).casefold()
