"""What the dialog adapter and the judge learn from, and their examinations."""

import multiprocessing
import random
import re
from collections import Counter
from collections.abc import Generator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, closing
from functools import cache, partial
from itertools import count, islice

from tqdm import tqdm

from byname.configs.language import Language, load_language
from byname.configs.settings import Settings
from byname.errors import BynameError
from byname.models.embedder import Embedder
from byname.models.judge import Judge
from byname.models.loading import Loader
from byname.models.reader import Reader
from byname.trainer.lessons import Lesson, rehearse
from byname.trainer.oracle import Ruling
from byname.trainer.streams import Task, synthesise
from byname.trainer.talk import Talk

KEPT = {Task.DECLINE: 0.5, Task.CHAT: 0.6, Task.REPORT: 0.7}

Rehearsed = tuple[list[Lesson], list[Ruling]]

_DECLINES = re.compile(
    r"(?i)(don't|do not) (know|have|remember|recall)|can't (tell|recall|remember)|not sure"
    r"|(haven't|didn't|never|not) (\w+ )?(told|tell|said|mention)|no (record|information|idea)"
)


def households(talk: Talk, mask: Task, settings: Settings, seed: int) -> Generator[list[Lesson]]:
    """Without end. The tasks that are easy, or that come up far too often, are thinned out."""
    chance = random.Random(seed)
    with closing(_rehearsals(talk, settings, seed)) as rehearsals:
        while True:
            some = [lessons for lessons, _ in islice(rehearsals, 4)]
            if not any(one.task in mask for lessons in some for one in lessons):
                raise BynameError("The talk gives no lesson of those tasks.")
            for lessons in some:
                wanted = (one for one in lessons if one.task in mask)
                yield [one for one in wanted if chance.random() < KEPT.get(one.task, 1)]


def rulings(talk: Talk, settings: Settings, homes: int, seed: int) -> list[Ruling]:
    with closing(_rehearsals(talk, settings, seed)) as rehearsals:
        some = tqdm(islice(rehearsals, homes), "Households", homes, unit=" homes", mininterval=1)
        return [*dict.fromkeys(ruling for _, own in some for ruling in own)]


def examine_judge(judge: Judge, held: Sequence[Ruling]) -> list[str]:
    asked = Counter(one.bearing for one in held)
    right = Counter(
        one.bearing
        for one in held
        if judge.weigh(one.question, [one.sentence])[0][0] is one.bearing
    )
    return [f"{kind.name.title():<9} {right[kind]} of {asked[kind]}" for kind in sorted(asked)]


async def examine(lessons: Sequence[Lesson], settings: Settings) -> list[str]:
    """By the runtime's own dialog model, as the settings name it. A line for each task."""
    right, asked = Counter[Task](), Counter(lesson.task for lesson in lessons)
    language, longest = load_language(settings.agent.language), settings.agent.budgets.reply
    with ExitStack() as stack:
        model = Loader(settings).dialog(stack)
        for lesson in tqdm(lessons, "Examining", unit=" replies", mininterval=1):
            reply = "".join([piece async for piece in model.stream(lesson.prompt, "", longest)])
            right[lesson.task] += is_right(lesson, reply, language)
    return [f"{str(task.name).title():<9} {right[task]} of {asked[task]}" for task in asked]


def is_right(lesson: Lesson, reply: str, language: Language) -> bool:
    """With no key, all that can be judged is whether it rightly declined, or searched."""
    searches = reply.startswith(language.prompts.search_call)
    kind = (declines(reply), searches)
    wanted = (declines(lesson.target), lesson.task is Task.QUERY)
    return kind == wanted and lesson.key.casefold() in reply.casefold()


def declines(reply: str) -> bool:
    return bool(_DECLINES.search(reply.replace("’", "'")))


def _rehearsals(talk: Talk, settings: Settings, seed: int) -> Generator[Rehearsed]:
    """Without end, and the same for a seed however many cores there are."""
    workers, seeds = settings.models.threads, (f"{seed} {number}" for number in count())
    _readers(settings)  # so that they are fetched once
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
        while True:
            yield from pool.map(partial(_rehearsal, talk, settings), islice(seeds, 2 * workers))


def _rehearsal(talk: Talk, settings: Settings, seed: str) -> Rehearsed:
    chance = random.Random(seed)
    return rehearse(synthesise(talk, chance), settings, _readers(settings), chance)


@cache
def _readers(settings: Settings) -> tuple[Embedder, Reader]:
    return Loader(settings).embedder(), Loader(settings).reader()
