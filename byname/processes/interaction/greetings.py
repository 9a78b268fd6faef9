"""Who has come into view and is still to be greeted."""

from collections.abc import Iterable

from byname.memchunks.records import Person

AWAY = 3600  # seconds unseen and unheard, after which someone has arrived again


class Greetings:
    def __init__(self) -> None:
        self._met: dict[str, float] = {}  # when each was last seen or heard
        self._owed: set[str] = set()

    def seen(self, people: Iterable[Person], now: float) -> list[Person]:
        """Returns those who have just arrived."""
        self._met = {key: at for key, at in self._met.items() if now - at < AWAY}
        arrived = []
        for person in people:
            if person.id not in self._met:
                arrived.append(person)
                self._owed.add(person.id)
            self._met[person.id] = now
        return arrived

    def spoke(self, person: Person, now: float) -> None:
        """Whoever speaks first gets an answer, and no greeting after it."""
        self._met[person.id] = now
        self._owed.discard(person.id)

    def take(self, in_view: Iterable[Person]) -> list[Person]:
        due = list(dict.fromkeys(person for person in in_view if person.id in self._owed))
        self._owed -= {person.id for person in due}
        return due
