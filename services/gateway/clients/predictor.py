"""A call's stream to the predictor. Its guesses go to the call's inbox."""

import asyncio
import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from antiphon.core.errors import AntiphonError, UnavailableError
from antiphon.v1.predictor_pb2 import Heard, Part, PredictConfig, PredictRequest, PredictResponse
from antiphon.v1.tools_pb2 import ToolCall, ToolSpec

from ..scope import Scope
from .reconnecting import ReconnectingStream

_ANSWER_SECONDS = 3.0  # it takes milliseconds, unless it is frozen
_ANSWER_SECONDS_AFTER_FAULT = 0.5


@dataclass(frozen=True)
class Guessed:
    """A read that is worth starting now."""

    call: ToolCall


@dataclass(frozen=True)
class Planned:
    """What the turn would need if it ended with the latest partial."""

    parts: Sequence[Part]


class PredictorStream(ReconnectingStream[PredictRequest, PredictResponse]):
    stage = "predictor"

    def __init__(self, scope: Scope, own: Sequence[ToolSpec] = ()) -> None:
        super().__init__(scope)
        self.tools: dict[str, ToolSpec] | None = None  # unknown until the predictor has answered
        self.previous: ToolCall | None = None  # what a follow-up would refer to
        self._own = own
        self._ids = itertools.count(1)
        self._latest = 0
        self._turn = 0
        self._answer_seconds = _ANSWER_SECONDS
        self._waiting: dict[int, asyncio.Future[Sequence[Part] | AntiphonError]] = {}

    def declare(self, own: Sequence[ToolSpec], catalog: dict[str, ToolSpec] | None) -> None:
        """Replaces the call's own tools. `catalog` has the server's too, if they are known."""
        self.close()
        self._own = own
        self.tools = catalog
        self.previous = None
        self._fail_waiting(UnavailableError("the tools have changed"))
        if catalog:
            self.hear(Heard(moment=Heard.MOMENT_FINAL))  # so that the first turn finds it open

    def next_turn(self) -> None:
        """Guesses still on their way for the last one are dropped."""
        self._turn += 1

    def hush(self) -> None:
        """The pause is over, so a trigger that waits for a longer one must not fire."""
        if self._rpc:
            self._rpc.requests.post(PredictRequest(heard=Heard(turn=self._turn)))

    def hear(self, heard: Heard) -> None:
        self._latest = next(self._ids)
        heard.id = self._latest
        heard.turn = self._turn
        if self.previous:
            heard.previous.CopyFrom(self.previous)
        self._open().requests.post(PredictRequest(heard=heard))

    async def plan(self, heard: Heard) -> Sequence[Part]:
        """Once this returns, `tools` is known and this text's guesses have been posted."""
        self.hear(heard)
        answer = self._waiting[heard.id] = asyncio.get_running_loop().create_future()
        try:
            async with asyncio.timeout(self._answer_seconds):
                parts = await answer
        except TimeoutError:
            self._answer_seconds = _ANSWER_SECONDS_AFTER_FAULT
            self.close()
            raise UnavailableError("the predictor service does not answer") from None
        finally:
            del self._waiting[heard.id]
        if isinstance(parts, AntiphonError):
            raise parts
        self._answer_seconds = _ANSWER_SECONDS
        return parts

    def _opening(self) -> list[PredictRequest]:
        scope = self._scope
        config = PredictConfig(context=scope.context, tools=self._own, agent=scope.agent_tools)
        return [PredictRequest(config=config)]

    async def _take(self, response: PredictResponse) -> None:
        if response.HasField("catalog"):
            self.tools = {tool.name: tool for tool in response.catalog.tools}
        elif response.HasField("guesses"):
            for call in response.guesses.calls if response.guesses.turn == self._turn else ():
                self._scope.inbox.post(Guessed(call))
        elif answer := self._waiting.get(response.plan.id):
            if not answer.done():
                answer.set_result(response.plan.parts)
        elif response.plan.id == self._latest:
            self._scope.inbox.post(Planned(response.plan.parts))

    async def _ended(self, error: AntiphonError | None) -> None:
        self._fail_waiting(error or UnavailableError("the predictor service closed its stream"))

    def _fail_waiting(self, failure: AntiphonError) -> None:
        for answer in self._waiting.values():
            if not answer.done():
                answer.set_result(failure)
