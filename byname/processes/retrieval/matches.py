"""What a score against a template means, for a voice and a face alike."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from byname.memchunks.records import Person


@dataclass(frozen=True)
class Match:
    """How like a person's template a voice or a face is, and how like it would have to be."""

    person: Person
    score: float
    needed: float
    weight: float = 0  # of the template

    def clears(self, margin: float = 0) -> bool:
        """With a negative margin, whether it comes that near."""
        return self.score >= self.needed + margin


def best_first(matches: Iterable[Match]) -> tuple[Match, ...]:
    return tuple(sorted(matches, key=lambda match: -match.score))


def winner(matches: Sequence[Match], margin: float) -> Match | None:
    """The best, if it passes its threshold and leads the runner-up by the margin."""
    if not matches:
        return None
    best, *rest = matches
    return best if best.clears() and (not rest or best.score - rest[0].score >= margin) else None


def match_of(person: Person, matches: Sequence[Match]) -> Match | None:
    """None if they have no template."""
    return next((match for match in matches if match.person.id == person.id), None)


def is_near_another(person: Person, matches: Sequence[Match], margin: float) -> bool:
    return any(match.clears(-margin) for match in matches if match.person.id != person.id)
