"""Learns how much longer than most a person pauses, from the times that they were cut off."""

from byname.configs.settings import Timing
from byname.memchunks.records import MOST_PATIENCE, Person
from byname.processes.interaction.exchange import Exchange

STEP = 0.3  # seconds; the most that one cut-off adds, since it may have been an afterthought
MARGIN = 0.1
FADES = 0.02  # seconds that each turn with no cut-off takes back


class Patience:
    def __init__(self, timing: Timing) -> None:
        self._timing = timing
        self._last: tuple[Exchange, Person] | None = None

    def after(self, exchange: Exchange, person: Person) -> float | None:
        """Their patience now that this turn has ended, or None if it is as it was."""
        last, self._last = self._last, (exchange, person)
        change = -FADES
        if last and last[1].id == person.id and not (earlier := last[0]).sealed:
            pause = exchange.began - earlier.spoke
            if pause < self._timing.patience + earlier.patience:
                change = min(max(exchange.began - earlier.quiet_enough, 0) + MARGIN, STEP)
        learned = round(min(max(exchange.patience + change, 0), MOST_PATIENCE), 2)
        return None if learned == exchange.patience else learned
