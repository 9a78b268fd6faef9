"""Stands in for the judge in a rehearsal, where it is known which telling answers which question.

Its rulings are what the judge learns. What it passes on has some mistakes in it, as the judge's
will have on new topics, so that the dialog model learns to make up for them.
"""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from byname.memchunks.wording import Line
from byname.models.judge import Bearing
from byname.trainer.households import Cue

MISSED, MISTAKEN = 0.12, 0.15  # of answers; of the likeliest sentences, where there is no answer
RIVALS = 2  # for each question, the likeliest sentences with no bearing. The rest teach little


@dataclass(frozen=True)
class Ruling:
    question: str
    sentence: str
    bearing: Bearing


class Oracle:
    def __init__(self, told: Mapping[Cue, str], chance: random.Random) -> None:
        self._told, self._chance = told, chance
        self.cue = Cue("", "")  # that is being asked
        self.rulings: list[Ruling] = []

    def __call__(self, question: str, lines: Sequence[Line]) -> list[tuple[Bearing, float]]:
        rulings = [Ruling(question, line.text, self._bearing(question, line)) for line in lines]
        if self.cue.needs or (self.cue.reply and not self.cue.tells):
            rivals = [one for one in rulings if not one.bearing][:RIVALS]
            self.rulings += [one for one in rulings if one.bearing or one in rivals]
        bearings, luck = [one.bearing for one in rulings], self._chance.random()
        if any(bearings) and luck < MISSED:
            bearings = [Bearing.NONE for _ in bearings]
        elif bearings and not any(bearings) and luck < MISTAKEN:
            bearings[0] = Bearing.ANSWERS
        return [(bearing, float(bool(bearing))) for bearing in bearings]

    def _bearing(self, question: str, line: Line) -> Bearing:
        cue = self.cue
        gives = [self._gives(one, line) for one in cue.needs]
        # Until the question has the name, nothing shows that a fact is about the right one.
        if cue.query and not any(
            one.value and one.value in cue.query and one.value.casefold() in question.casefold()
            for one in self._told
        ):
            return Bearing.LEADS if any(gives[:-1]) else Bearing.NONE
        valued = any(one.value for one in cue.needs)
        return Bearing.ANSWERS if any(gives[-1:] if valued else gives) else Bearing.NONE

    def _gives(self, telling: Cue, line: Line) -> bool:
        there = telling.value.casefold() in line.text.casefold()
        return there and self._told.get(telling) in line.sources
