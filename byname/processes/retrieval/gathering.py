"""The voices of one session, in RAM. Together, a dialog's turns can name whom none does alone."""

from dataclasses import dataclass, replace

import numpy as np

from byname.memchunks.prints import blend
from byname.memchunks.records import Person, Role, Voiceprint
from byname.models.catalogue import VoiceThresholds
from byname.processes.retrieval.matches import Match, best_first, match_of
from byname.processes.retrieval.voices import compare, needed, normalised, recognise

VOICES = 16  # kept at once
CLIPS = 12  # of each, the latest


@dataclass(frozen=True)
class Clip:
    voice: Voiceprint
    matches: tuple[Match, ...]  # with the stored people


class Gathering:
    def __init__(self, thresholds: VoiceThresholds | None) -> None:
        """With no thresholds there are no voiceprints, and it stays empty."""
        self._given = thresholds
        self._heard: dict[str, tuple[Person, list[Clip]]] = {}

    def __contains__(self, person: Person) -> bool:
        return person.id in self._heard

    def add(self, person: Person, clip: Clip) -> None:
        _, clips = self._heard.pop(person.id, (person, []))
        self._heard[person.id] = (person, [*clips, clip][-CLIPS:])
        self._heard = dict(list(self._heard.items())[-VOICES:])

    def drop(self, person: Person) -> None:
        self._heard.pop(person.id, None)

    def template(self, person: Person, voice: Voiceprint) -> Voiceprint:
        """All that has been heard of them, with this."""
        return blend([*(clip.voice for clip in self._clips(person)), voice])

    def strangers(self, voice: Voiceprint) -> tuple[Match, ...]:
        return tuple(one for one in self._compare(voice) if one.person.role is Role.STRANGER)

    def known_here(self, clip: Clip) -> Match | None:
        """A near miss of someone's template who is just like them as they sound in this room."""
        margin = self._thresholds.margin
        here = recognise(clip.voice, self._compare(clip.voice), self._thresholds)
        if here is None or not clip.matches or not here.clears(margin):
            return None
        best = clip.matches[0]
        return best if best.person.id == here.person.id and best.clears(-margin) else None

    def pooled(self, stranger: Person, clip: Clip) -> Match | None:
        """Who this stranger proves to be, from all of their turns."""
        clips, thresholds = [*self._clips(stranger), clip], self._thresholds
        voice, seconds = self.template(stranger, clip.voice), [one.voice.seconds for one in clips]
        vectors = normalised([one.voice.vector for one in clips], thresholds)
        length = float(np.linalg.norm(np.array(seconds) @ vectors))

        def together(match: Match) -> Match:
            each = (match_of(match.person, one.matches) for one in clips)
            score = float(np.dot(seconds, [own.score if own else 0 for own in each])) / length
            # More speech lifts their own score by more than it does a stranger's.
            whole, part = (needed(one, match.weight, thresholds) for one in (voice, clip.voice))
            return replace(
                match, score=round(score, 3), needed=round(match.needed + (whole - part) / 2, 3)
            )

        found = recognise(voice, best_first(map(together, clip.matches)), thresholds)
        # This clip must itself be most like them, or a stranger could ride on another's turns.
        return clip.matches[0] if found and found.person == clip.matches[0].person else None

    @property
    def _thresholds(self) -> VoiceThresholds:
        assert self._given is not None
        return self._given

    def _clips(self, person: Person) -> list[Clip]:
        return self._heard[person.id][1] if person in self else []

    def _compare(self, voice: Voiceprint) -> tuple[Match, ...]:
        heard = self._heard.values()
        templates = {person: blend([clip.voice for clip in clips]) for person, clips in heard}
        return compare(voice, templates, self._thresholds)
