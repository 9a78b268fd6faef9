"""The retrieval process: runs the models that listen, and searches the memory."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial

from byname.errors import BynameError
from byname.memchunks.records import Voiceprint
from byname.models.arrays import RATE, Audio
from byname.models.loading import Hearing, Voiceprints
from byname.models.segmentation import Segmenter
from byname.processes.interaction.endings import finality
from byname.processes.messages import Failed, Heard, Listen, Recall, Result
from byname.processes.process import Process
from byname.processes.retrieval.recall import recall, without_memory
from byname.processes.retrieval.voices import (
    are_two_voices,
    compare,
    handover,
    likeness,
    take_voiceprint,
)
from byname.processes.scheduler import Priority, Scheduler
from byname.processes.store import Store

OWN = 0.5  # the likeness to the agent's voice from which a sound may be its echo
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
        own_voice: Callable[[], Voiceprint | None],
    ) -> None:
        super().__init__(post)
        self._scheduler = scheduler
        self._hearing = hearing
        self._store = store
        self._rules = store.settings.agent
        self._own_voice = own_voice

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
        with ThreadPoolExecutor(1) as beside:  # recognition takes only half of the cores
            voice = beside.submit(self._whose, clip, hearing)
            names = (*(self._rules.wake_name or "").split(), *self._store.mirror.names)
            text = hearing.recogniser.transcribe(clip.sound, names)
        if (heard := voice.result()).handover is not None:
            return heard
        if not (text and request.paused):
            return replace(heard, text=text)
        judge = hearing.end_of_turn
        by_sound = partial(judge.finished, clip.sound) if judge else lambda: 0.5
        finished = finality(text, self._store.wholeness(text), by_sound, self._store.language)
        return replace(heard, text=text, finished=finished)

    def _whose(self, clip: Clip, hearing: Hearing) -> Heard:
        heard = Heard(clip.request.take, "")
        if (voiceprints := hearing.voiceprints) is None:
            return heard
        if (cut := _handover(voiceprints, hearing.segmenter, clip)) is not None:
            return replace(heard, handover=clip.request.onset + cut)
        voice = take_voiceprint(voiceprints, clip.speech, clip.request.voiced)
        if voice is None:
            return heard
        templates, thresholds = (
            self._store.templates(Voiceprint, voiceprints.name),
            voiceprints.thresholds,
        )
        agents = self._own_voice() if clip.request.over else None
        own = agents is not None and likeness(voice, agents, thresholds) >= OWN
        return replace(heard, voice=voice, matches=compare(voice, templates, thresholds), own=own)


def _handover(voiceprints: Voiceprints, segmenter: Segmenter | None, clip: Clip) -> int | None:
    """Where in the speech another voice takes over: at the last pause, or with none at all."""
    request, speech = clip.request, clip.speech
    at_pause = request.resumed and request.resumed - request.onset
    heard = segmenter and handover(segmenter, speech)
    if heard and at_pause and abs(heard - at_pause) < RATE // 2:
        heard = None
    cuts = (cut for cut in (heard, at_pause) if cut)
    return next((n for n in cuts if are_two_voices(voiceprints, speech[:n], speech[n:])), None)
