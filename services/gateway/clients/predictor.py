"""A session's stream to the predictor. It is opened again if it breaks."""

import asyncio
import itertools
from collections.abc import Callable, Sequence

from antiphon.core.errors import AntiphonError, UnavailableError
from antiphon.net.rpc import Rpc
from antiphon.v1.predictor_pb2 import Heard, Part, PredictConfig, PredictRequest, PredictResponse
from antiphon.v1.tools_pb2 import ToolCall, ToolSpec

from .stages import StageCalls

_ANSWER_SECONDS = 3.0  # it takes milliseconds, unless it is frozen
_ANSWER_SECONDS_AFTER_FAULT = 0.5


class Predictions:
    def __init__(
        self,
        stages: StageCalls,
        config: PredictConfig,
        tasks: asyncio.TaskGroup,
        guessed: Callable[[ToolCall], None],
        planned: Callable[[Sequence[Part]], None],
    ) -> None:
        """`planned` gets the plan for each partial, unless something newer has been heard."""
        self.tools: dict[str, ToolSpec] | None = None  # unknown until the predictor has answered
        self.previous: ToolCall | None = None  # what a follow-up would refer to
        self.language = ""  # of what is heard next; empty is the server's
        self._stages = stages
        self._config = config
        self._tasks = tasks
        self._guessed = guessed
        self._planned = planned
        self._call: Rpc[PredictRequest, PredictResponse] | None = None
        self._ids = itertools.count(1)
        self._latest = 0
        self._turn = 0
        self._answer_seconds = _ANSWER_SECONDS
        self._waiting: dict[int, asyncio.Future[Sequence[Part] | AntiphonError]] = {}

    def declare(self, own: Sequence[ToolSpec], catalog: dict[str, ToolSpec] | None) -> None:
        """Replaces the session's own tools. `catalog` has the server's too, if they are known."""
        self.close()
        self._config = PredictConfig(context=self._config.context, tools=own)
        self.tools = catalog
        self.previous = None
        self._fail_waiting(UnavailableError("the tools have changed"))
        if catalog:
            self.hear("", Heard.MOMENT_FINAL)  # so that the first turn finds the stream open

    def next_turn(self) -> None:
        """Guesses still on their way for the last one are dropped."""
        self._turn += 1

    def hush(self) -> None:
        """The pause is over, so a trigger that waits for a longer one must not fire."""
        if self._call:
            self._call.requests.post(PredictRequest(heard=Heard(turn=self._turn)))

    def hear(
        self, text: str, moment: "Heard.Moment", silence_ms: float = 0, traceparent: str = ""
    ) -> int:
        if self._call is None:
            self._call = self._stages.call("predictor", PredictRequest(config=self._config))
            self._reader = self._tasks.create_task(self._read(self._call))
        self._latest = next(self._ids)
        heard = Heard(id=self._latest, text=text, moment=moment, silence_ms=silence_ms)
        heard.turn, heard.traceparent = self._turn, traceparent
        heard.language = self.language
        if self.previous:
            heard.previous.CopyFrom(self.previous)
        self._call.requests.post(PredictRequest(heard=heard))
        return self._latest

    async def plan(
        self, text: str, moment: "Heard.Moment", silence_ms: float = 0, traceparent: str = ""
    ) -> Sequence[Part]:
        """Once this returns, `tools` is known and this text's guesses have been passed on."""
        number = self.hear(text, moment, silence_ms, traceparent)
        answer = self._waiting[number] = asyncio.get_running_loop().create_future()
        try:
            async with asyncio.timeout(self._answer_seconds):
                parts = await answer
        except TimeoutError:
            self._answer_seconds = _ANSWER_SECONDS_AFTER_FAULT
            self.close()
            raise UnavailableError("the predictor service does not answer") from None
        finally:
            del self._waiting[number]
        if isinstance(parts, AntiphonError):
            raise parts
        self._answer_seconds = _ANSWER_SECONDS
        return parts

    def _take(self, response: PredictResponse) -> None:
        if response.HasField("catalog"):
            self.tools = {tool.name: tool for tool in response.catalog.tools}
        elif response.HasField("guesses"):
            for call in response.guesses.calls if response.guesses.turn == self._turn else ():
                self._guessed(call)
        elif answer := self._waiting.get(response.plan.id):
            if not answer.done():
                answer.set_result(response.plan.parts)
        elif response.plan.id == self._latest:
            self._planned(response.plan.parts)

    async def _read(self, call: Rpc[PredictRequest, PredictResponse]) -> None:
        failure: AntiphonError = UnavailableError("the predictor service closed its stream")
        try:
            with call:
                async for response in call:
                    self._take(response)
        except AntiphonError as error:
            failure = error
        self._call = None
        self._fail_waiting(failure)

    def _fail_waiting(self, failure: AntiphonError) -> None:
        for answer in self._waiting.values():
            if not answer.done():
                answer.set_result(failure)

    def close(self) -> None:
        if self._call:
            self._call.cancel()
            self._reader.cancel()
            self._call = None
