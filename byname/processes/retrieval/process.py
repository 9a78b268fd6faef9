"""The retrieval process: runs the models that listen, and searches the memory."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from byname.configs.settings import Rules
from byname.errors import BynameError
from byname.memchunks.records import Voiceprint
from byname.models.arrays import RATE, Audio
from byname.models.loading import Hearing, Voiceprints
from byname.processes.interaction.cues import is_whole_question
from byname.processes.messages import Failed, Heard, Listen, Recall, Result
from byname.processes.process import Process
from byname.processes.retrieval.matches import Match
from byname.processes.retrieval.recall import recall, without_memory
from byname.processes.retrieval.voices import are_two_voices, compare, handover, take_voiceprint
from byname.processes.scheduler import Priority, Scheduler
from byname.processes.store import Store

RECALL_DEADLINE = 1.0  # seconds, after which an answer without memory beats more silence


@dataclass(frozen=True)
class Clip:
    """A request to listen, with the audio that it names."""

    request: Listen
    sound: Audio
    speech: Audio


class Retrieval(Process[Clip | Recall]):
    def __init__(
        self,
        post: Callable[[Result], None],
        scheduler: Scheduler,
        hearing: Hearing | None,
        store: Store,
        rules: Rules,
    ) -> None:
        super().__init__(post)
        self._scheduler = scheduler
        self._hearing = hearing
        self._store = store
        self._rules = rules

    async def serve(self, request: Clip | Recall) -> None:
        if isinstance(request, Clip):
            priority = Priority.REPLY if request.request.paused else Priority.PERCEPTION
            self.post(await self._scheduler.run(priority, partial(self._listen, request)))
            return
        try:
            # A search takes milliseconds on one core, so it does not queue for them.
            async with asyncio.timeout(RECALL_DEADLINE):
                found = await asyncio.to_thread(recall, request, self._store, self._rules)
        except (TimeoutError, BynameError) as error:
            self.post(Failed(str(error) or "The memory was too slow, so a reply went without it."))
            found = without_memory(request, self._rules)
        self.post(found)

    def _listen(self, clip: Clip) -> Heard:
        hearing, request = self._hearing, clip.request
        assert hearing is not None
        if (cut := _handover(hearing, clip)) is not None:
            return Heard(request.take, "", handover=request.onset + cut)
        text = hearing.recogniser.transcribe(clip.sound)
        finished = None
        # A whole question settles it, and spares the reply this model's time.
        if text and request.paused and hearing.end_of_turn and not is_whole_question(text):
            finished = hearing.end_of_turn.finished(clip.sound)
        if hearing.voiceprints is None:
            return Heard(request.take, text, finished)
        return Heard(request.take, text, finished, *self._whose(clip, hearing.voiceprints))

    def _whose(
        self, clip: Clip, voiceprints: Voiceprints
    ) -> tuple[Voiceprint | None, tuple[Match, ...]]:
        voice = take_voiceprint(voiceprints, clip.speech, clip.request.voiced)
        if voice is None:
            return None, ()
        templates = self._store.templates(Voiceprint, voiceprints.name)
        return voice, compare(voice, templates, voiceprints.thresholds)


def _handover(hearing: Hearing, clip: Clip) -> int | None:
    """Where in the speech another voice takes over: at the last pause, or with none at all."""
    if hearing.voiceprints is None:
        return None
    request, speech = clip.request, clip.speech
    at_pause = request.resumed and request.resumed - request.onset
    heard = hearing.segmenter and handover(hearing.segmenter, speech)
    if heard and at_pause and abs(heard - at_pause) < RATE // 2:
        heard = None
    cuts = (cut for cut in (heard, at_pause) if cut)
    return next(
        (n for n in cuts if are_two_voices(hearing.voiceprints, speech[:n], speech[n:])), None
    )
