"""The interaction process: has the dialog model write the reply, and the voice speak it."""

import time
from collections.abc import AsyncGenerator, Callable
from contextlib import AbstractAsyncContextManager, aclosing, nullcontext
from dataclasses import dataclass
from functools import partial

from byname.configs.language import load_language
from byname.configs.settings import Rules
from byname.errors import BynameError
from byname.models.arrays import Audio
from byname.models.dialog import DialogModel, Message
from byname.models.voice import Piper
from byname.processes.interaction.fragments import Fragmenter
from byname.processes.interaction.pronounce import pronounce
from byname.processes.messages import Compose, Composed, Failed, Prefill, Queried, Result, Voiced
from byname.processes.process import Process
from byname.processes.scheduler import Priority, Scheduler


@dataclass(frozen=True)
class Speech:
    take: int
    audio: Audio
    rate: int


class _SearchError(Exception):
    """The reply is a query."""


class Interaction(Process[Prefill | Compose]):
    def __init__(
        self,
        post: Callable[[Result], None],
        deliver: Callable[[Speech], None],
        scheduler: Scheduler,
        dialog: DialogModel,
        voice: Piper | None,
        rules: Rules,
    ) -> None:
        super().__init__(post)
        self._deliver = deliver
        self._scheduler = scheduler
        self._dialog = dialog
        self._voice = voice
        self._longest = rules.budgets.reply
        self._language = load_language(rules.language)

    async def serve(self, request: Prefill | Compose) -> None:
        if isinstance(request, Prefill):
            async with self._cores(Priority.PERCEPTION):
                await self._dialog.prefill(request.prompt, request.cache)
            return
        # Only the first fragment keeps anyone waiting. The rest is made while that one plays.
        priority = Priority.REPLY
        try:
            async with aclosing(self._fragments(request)) as fragments:
                while True:
                    async with self._cores(priority):
                        fragment = await anext(fragments, None)
                    if fragment is None:
                        break
                    await self._say(request.take, fragment, priority)
                    priority = Priority.PERCEPTION
        except _SearchError as search:
            self.post(Queried(request.take, str(search)))
            return
        except BynameError as error:
            self.post(Failed(str(error)))
            await self._say(request.take, self._language.sayings.no_answer, priority)
        self.post(Composed(request.take))

    def _cores(self, priority: Priority) -> AbstractAsyncContextManager[None]:
        return self._scheduler.cores(priority) if self._dialog.embedded else nullcontext()

    async def _fragments(self, request: Compose) -> AsyncGenerator[str]:
        if request.opening:
            yield request.opening
        if request.prompt:
            fragmenter = Fragmenter(self._language)
            async with aclosing(self._pieces(request)) as pieces:
                async for piece in pieces:
                    for fragment in fragmenter.feed(piece):
                        yield fragment
            for fragment in fragmenter.finish():
                yield fragment

    async def _pieces(self, request: Compose) -> AsyncGenerator[str]:
        """The model's reply. Its start is held back while it could yet be a call to search."""
        prompts, prompt = self._language.prompts, request.prompt
        call = prompts.search_call
        held: str | None = ""
        if request.may_search and not self._dialog.embedded:
            offer = prompts.search_offer.format(call=call)
            prompt = (Message("system", f"{prompt[0].content} {offer}"), *prompt[1:])
        # A needless search costs a moment, and one that is not made costs the answer.
        reply = self._dialog.stream(
            prompt, request.cache, self._longest, call * request.refers_back
        )
        async with aclosing(reply) as pieces:
            async for piece in pieces:
                if held is None:
                    yield piece
                elif not call.startswith((held := held + piece).lstrip(" \n`")[: len(call)]):
                    yield held
                    held = None
        if held and (query := held.partition(call)[2].strip(" \n`<>")):
            if request.may_search:
                raise _SearchError(query.splitlines()[0])
            yield self._language.sayings.not_found
        elif held:
            yield held

    async def _say(self, take: int, fragment: str, priority: Priority) -> None:
        if self._voice is None:
            self.post(Voiced(take, fragment, 0, 0))
            return
        began = time.perf_counter()
        # A comma keeps the voice up where a sentence was cut between two words.
        text = pronounce(fragment, self._language) + ("," if fragment[-1].isalnum() else "")
        audio = await self._scheduler.run(priority, partial(self._voice.speak, text))
        self._deliver(Speech(take, audio, self._voice.rate))
        self.post(
            Voiced(take, fragment, len(audio) / self._voice.rate, time.perf_counter() - began)
        )
