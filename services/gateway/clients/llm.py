"""A session's stream to the llm service. It is opened again if it breaks."""

import asyncio
import copy
import logging
from collections.abc import AsyncGenerator, Callable, Sequence

from prometheus_client import Counter

from antiphon.core.errors import AntiphonError, UnavailableError
from antiphon.net.rpc import Outbox, Rpc
from antiphon.v1.gateway_pb2 import ConverseResponse, HistoryTrimmed, Usage
from antiphon.v1.llm_pb2 import Cancel, ChatConfig, ChatMessage, ChatRequest, ChatResponse, History
from antiphon.v1.stepwise_pb2 import ReplyStyle
from antiphon.v1.tools_pb2 import ToolSpec, ToolUse

from ..reply.turn import Turn
from .stages import StageCalls

_REQUESTS = Counter("antiphon_llm_requests", "Replies asked of the LLM, discarded ones included")

log = logging.getLogger(__name__)


class ChatSession:
    def __init__(
        self,
        stages: StageCalls,
        config: ChatConfig,
        tasks: asyncio.TaskGroup,
        usage: Usage | None = None,
        events: Outbox[ConverseResponse] | None = None,
    ) -> None:
        """Requests and tokens are added to `usage`. `events` is told when history is trimmed."""
        self.system_prompt: str | None = None  # in place of the config's
        self._stages = stages
        self._config = config
        self._tasks = tasks
        self._usage = usage or Usage()
        self._events = events
        self._call: Rpc[ChatRequest, ChatResponse] | None = None
        self._replies: dict[int, Outbox[ChatResponse]] = {}  # bounded by llm.max_tokens
        self._calls_tools: bool | None = None
        self._answered = asyncio.Event()

    def _open(self) -> Rpc[ChatRequest, ChatResponse]:
        if self._call is None:
            self._answered.clear()
            self._call = self._stages.call("llm", ChatRequest(config=self._config))
            self._reader = self._tasks.create_task(self._read(self._call))
        return self._call

    def _post(self, request: ChatRequest) -> None:
        self._open().requests.post(request)

    async def calls_tools(self) -> bool:
        if self._calls_tools is None:
            self._open()
            await self._answered.wait()
        if self._calls_tools is None:
            raise UnavailableError("the llm service does not answer")
        return self._calls_tools

    async def _read(self, call: Rpc[ChatRequest, ChatResponse]) -> None:
        failure = "the llm service closed its stream"
        try:
            with call:
                async for response in call:
                    if response.HasField("abilities"):
                        self._calls_tools = response.abilities.calls_tools
                        self._answered.set()
                    elif response.HasField("tokens"):
                        self._usage.prompt_tokens += response.tokens.prompt
                        self._usage.completion_tokens += response.tokens.completion
                        self._usage.tokens_estimated |= response.tokens.estimated
                    elif response.HasField("trimmed"):
                        self._tell_of_trimming(response.trimmed)
                    elif (reply := self._replies.get(response.turn_id)) is not None:
                        reply.post(response)
        except AntiphonError as error:
            failure = str(error)
        self._call = None
        self._answered.set()
        for reply in self._replies.values():
            reply.post(ChatResponse(failure=failure))

    def _tell_of_trimming(self, messages: int) -> None:
        session = self._config.context.session_id
        log.info("%s: %d old messages no longer fit the LLM's context", session, messages)
        if self._events is not None:
            self._events.post(ConverseResponse(history_trimmed=HistoryTrimmed(messages=messages)))

    def prefill(self, messages: Sequence[ChatMessage]) -> None:
        history = History(messages=messages, system_prompt=self.system_prompt)
        self._post(ChatRequest(prefill=history))

    async def generate(
        self,
        turn_id: int,
        traceparent: str,
        messages: Sequence[ChatMessage],
        tools: Sequence[ToolSpec] = (),
        called: Callable[[ToolUse], None] = lambda _: None,
        style: ReplyStyle | None = None,
        cut_short: Callable[[], None] = lambda: None,
    ) -> AsyncGenerator[str, None]:
        """Closing the generator stops the model."""
        reply = self._replies[turn_id] = Outbox()
        _REQUESTS.inc()
        self._usage.llm_requests += 1
        history = History(messages=messages, tools=tools, system_prompt=self.system_prompt)
        if style:
            history.max_tokens = style.max_tokens
            history.tool_choice.CopyFrom(style.tool_choice)
            if style.HasField("system_prompt"):
                history.system_prompt = style.system_prompt
        self._post(ChatRequest(turn_id=turn_id, traceparent=traceparent, generate=history))
        try:
            async for response in reply:
                if response.HasField("failure"):
                    raise UnavailableError(response.failure)
                if response.HasField("finished"):
                    if response.finished == "length":
                        cut_short()
                    return
                if response.HasField("tool_call"):
                    called(response.tool_call)
                else:
                    yield response.text
        finally:
            del self._replies[turn_id]
            if self._call:
                self._post(ChatRequest(turn_id=turn_id, cancel=Cancel()))

    def answer(
        self,
        turn: Turn,
        traceparent: str,
        messages: Sequence[ChatMessage],
        tools: Sequence[ToolSpec] = (),
        called: Callable[[ToolUse], None] = lambda _: None,
    ) -> AsyncGenerator[str, None]:
        """`generate`, in the turn's style."""
        style = copy.copy(turn.asked.style)
        if style.tool_choice.none:
            tools = ()
        if turn.own_calls:  # a call that was required has been made
            style.ClearField("tool_choice")

        def cut_short() -> None:
            turn.cut_short = True

        return self.generate(turn.id, traceparent, messages, tools, called, style, cut_short)

    def close(self) -> None:
        if self._call:
            self._call.cancel()
            self._reader.cancel()
            self._call = None
