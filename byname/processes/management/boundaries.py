"""Follows one stream of talk, and finds where its dialogs begin and end. It reads no clock."""

from collections import deque
from collections.abc import Callable

from byname.memchunks.records import Voiceprint
from byname.models.arrays import Vector
from byname.models.catalogue import VoiceThresholds
from byname.models.trigger import STEP, WINDOW, Tag, Trigger, Words, tracks
from byname.processes.messages import Boundary
from byname.processes.retrieval.voices import likeness

VOICES = 12  # of a dialog's turns, the latest, with which a voice is compared


class Timeline:
    """The tracks so far. The trainer keeps one too, so that both see a stream alike."""

    def __init__(self, thresholds: VoiceThresholds | None, most: int | None = WINDOW) -> None:
        self._thresholds = thresholds
        self.heard: deque[Words] = deque(maxlen=most)
        self.spoken: deque[tuple[float, float]] = deque(maxlen=most)
        self._turn: object = None
        self._voice: Voiceprint | None = None  # that turn's
        self._earlier: deque[Voiceprint] = deque(maxlen=VOICES)

    def hear(
        self, turn: object, start: float, end: float, meaning: Vector, voice: Voiceprint | None
    ) -> Words:
        again, like = turn == self._turn, None
        if self._voice and not again:
            self._earlier.append(self._voice)
        self._turn, self._voice = turn, voice
        if voice and self._earlier and self._thresholds:
            scores = [likeness(voice, one, self._thresholds) for one in self._earlier]
            like = scores[-1], max(scores)
        self.heard.append(Words(start, end, meaning, like, again))
        return self.heard[-1]

    def begin(self) -> None:
        """The turn that was heard last has begun a dialog."""
        self._earlier.clear()


class Dialogs:
    def __init__(
        self, trigger: Trigger, embed: Callable[[str], Vector], thresholds: VoiceThresholds | None
    ) -> None:
        self._trigger, self._embed, self._timeline = trigger, embed, Timeline(thresholds)
        self.opener: object = None  # the first turn of the dialog that is under way, if one is
        self._last_sound = self._before_turn = 0.0

    def hear(
        self, turn: object, start: float, end: float, text: str, voice: Voiceprint | None
    ) -> list[Boundary]:
        """Call it with a turn's first words, if they come early, and with the whole of it."""
        if not self._timeline.hear(turn, start, end, self._embed(text), voice).again:
            self._before_turn = min(self._last_sound, start)
        self._last_sound, opener = max(self._last_sound, end), self.opener
        if opener == turn or (opener is not None and self._tag(end) is not Tag.START):
            return []
        self.opener = turn
        self._timeline.begin()
        ended = [] if opener is None else [Boundary(False, self._before_turn)]
        return [*ended, Boundary(True, start)]

    def speak(self, start: float, end: float) -> None:
        self._timeline.spoken.append((start, end))
        self._last_sound = max(self._last_sound, end)

    def wait(self, now: float) -> list[Boundary]:
        """Call it now and then, while nobody is talking."""
        if self.opener is None or now < self._last_sound + STEP:
            return []
        if now < self._last_sound + STEP * WINDOW and self._tag(now) in (Tag.START, Tag.INSIDE):
            return []
        return self.close()

    def close(self) -> list[Boundary]:
        opener, self.opener = self.opener, None
        return [] if opener is None else [Boundary(False, self._last_sound)]

    def _tag(self, now: float) -> Tag:
        timeline = self._timeline
        return self._trigger.tag(tracks([*timeline.heard], [*timeline.spoken], now, WINDOW))
