"""A call's stream to the llm service."""

import asyncio
import logging
from collections.abc import AsyncGenerator, Sequence

from prometheus_client import Counter

from antiphon.core.errors import AntiphonError, UnavailableError
from antiphon.net.rpc import Outbox
from antiphon.v1.gateway_pb2 import HistoryTrimmed, Usage
from antiphon.v1.llm_pb2 import (
    Abilities,
    Cancel,
    ChatConfig,
    ChatMessage,
    ChatRequest,
    ChatResponse,
    History,
)
from antiphon.v1.tools_pb2 import ToolSpec

from ..scope import Scope
from .reconnecting import ReconnectingStream

_REQUESTS = Counter("antiphon_llm_requests", "Replies asked of the LLM, discarded ones included")

log = logging.getLogger(__name__)


class LlmStream(ReconnectingStream[ChatRequest, ChatResponse]):
    """Each request on it replaces the last."""

    stage = "llm"

    def __init__(self, scope: Scope, usage: Usage) -> None:
        """Requests and tokens are added to `usage`."""
        super().__init__(scope)
        self.system_prompt: str | None = None  # in place of the server's
        self._usage = usage
        self._replies: dict[int, Outbox[ChatResponse]] = {}  # bounded by llm.max_tokens
        self._abilities: Abilities | None = None
        self._answered = asyncio.Event()

    async def abilities(self) -> Abilities:
        if self._abilities is None:
            self._open()
            await self._answered.wait()
        if self._abilities is None:
            raise UnavailableError("the llm service does not answer")
        return self._abilities

    def prefill(self, messages: Sequence[ChatMessage], tools: Sequence[ToolSpec]) -> None:
        history = History(messages=messages, tools=tools, system_prompt=self.system_prompt)
        self._open().requests.post(ChatRequest(prefill=history))

    async def generate(self, request: ChatRequest) -> AsyncGenerator[ChatResponse, None]:
        """Text and tool calls, and last why it finished. Closing the generator stops the model."""
        if self.system_prompt is not None and not request.generate.HasField("system_prompt"):
            request.generate.system_prompt = self.system_prompt
        reply = self._replies[request.turn_id] = Outbox()
        _REQUESTS.inc()
        self._usage.llm_requests += 1
        self._open().requests.post(request)
        try:
            async for response in reply:
                if response.HasField("failure"):
                    raise UnavailableError(response.failure)
                yield response
                if response.HasField("finished"):
                    return
        finally:
            del self._replies[request.turn_id]
            if self._rpc:
                self._rpc.requests.post(ChatRequest(turn_id=request.turn_id, cancel=Cancel()))

    def _opening(self) -> list[ChatRequest]:
        self._answered.clear()
        return [ChatRequest(config=ChatConfig(context=self._scope.context))]

    async def _take(self, response: ChatResponse) -> None:
        if response.HasField("abilities"):
            self._abilities = response.abilities
            self._answered.set()
        elif response.HasField("tokens"):
            self._usage.prompt_tokens += response.tokens.prompt
            self._usage.completion_tokens += response.tokens.completion
            self._usage.tokens_estimated |= response.tokens.estimated
        elif response.HasField("trimmed"):
            session = self._scope.context.session_id
            log.info(
                "%s: %d old messages no longer fit the LLM's context", session, response.trimmed
            )
            self._scope.tell(history_trimmed=HistoryTrimmed(messages=response.trimmed))
        elif (reply := self._replies.get(response.turn_id)) is not None:
            reply.post(response)

    async def _ended(self, error: AntiphonError | None) -> None:
        self._answered.set()
        for reply in self._replies.values():
            reply.post(ChatResponse(failure=str(error or "the llm service closed its stream")))
