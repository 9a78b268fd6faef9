"""A reply's fragments, and how much of them has been played."""

import math
from dataclasses import dataclass, field

from byname.processes.messages import Composed, Voiced


@dataclass
class Playback:
    fragments: list[Voiced] = field(default_factory=list)
    complete: bool = False  # no more fragments will come
    seconds: float = 0  # played so far
    ready_at: float = 0
    silent_since: float = math.inf  # while it is held, or once it has ended
    echoes: bool = False  # something over it has sounded as if it did

    def add(self, event: Voiced | Composed, now: float) -> None:
        if not self.ready:
            self.ready_at = now
        if isinstance(event, Voiced):
            self.fragments.append(event)
        else:
            self.complete = True

    @property
    def ready(self) -> bool:
        return self.complete or bool(self.fragments)

    @property
    def over(self) -> bool:
        return self.complete and self.seconds >= sum(f.seconds for f in self.fragments) - 1e-3

    @property
    def mostly_heard(self) -> bool:
        """People say "thanks" over the last word."""
        return bool(self.fragments) and self.seconds >= 0.9 * sum(f.seconds for f in self.fragments)

    def begun(self) -> str:
        """The fragments that have started to play, whole."""
        return self._text(whole_fragments=True)

    def heard(self) -> str:
        """The words that have been played, taking each letter to last as long as any other."""
        return self._text(whole_fragments=False)

    def _text(self, *, whole_fragments: bool) -> str:
        said, left = [], self.seconds
        for fragment in self.fragments:
            if left + 1e-3 < fragment.seconds:
                cut = int(len(fragment.text) * left / fragment.seconds)
                partly = fragment.text[: cut + 1].rpartition(" ")[0]
                said.append(fragment.text if whole_fragments and left > 0 else partly)
                break
            said.append(fragment.text)
            left = max(left - fragment.seconds, 0)
        return " ".join(said).strip()
