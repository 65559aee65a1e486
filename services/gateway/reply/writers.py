"""The plain sources of a reply's text: a script, the LLM and the client."""

import contextlib
from collections.abc import AsyncGenerator, Callable, Sequence

from antiphon.core.errors import LimitError
from antiphon.core.settings import MAX_TEXT_CHARS
from antiphon.net.rpc import Outbox
from antiphon.v1.gateway_pb2 import ClientReply, ToolResults
from antiphon.v1.llm_pb2 import ChatMessage, ChatRequest, History
from antiphon.v1.tools_pb2 import ToolSpec, ToolUse

from ..clients.llm import LlmStream
from ..scope import Scope
from .passages import Writer
from .turn import Turn
from .turn_tools import TurnTools


async def from_script(script: str) -> Writer:
    yield script


async def from_llm(
    llm: LlmStream,
    turn: Turn,
    messages: Sequence[ChatMessage],
    language: str,
    tools: Sequence[ToolSpec] = (),
    called: Callable[[ToolUse], None] | None = None,
) -> AsyncGenerator[str, None]:
    """One request, in the turn's style. `called` gets each call that the LLM makes.

    Without it the LLM only reads `tools`, which keeps the start of its prompt the same.
    """
    style = turn.asked.style
    offered = () if style.tool_choice.none else tools
    prompt = History(messages=messages, tools=offered, max_tokens=style.max_tokens)
    prompt.language = language
    prompt.may_be_empty = turn.may_be_silent
    if not called:
        prompt.tool_choice.none = True
    elif not turn.own_calls:  # afterwards, a call that was required has been made
        prompt.tool_choice.CopyFrom(style.tool_choice)
    if style.HasField("system_prompt"):
        prompt.system_prompt = style.system_prompt
    request = ChatRequest(turn_id=turn.id, traceparent=turn.traceparent, generate=prompt)
    async with contextlib.aclosing(llm.generate(request)) as responses:
        async for response in responses:
            if response.HasField("finished"):
                turn.cut_short |= response.finished == "length"
            elif not response.HasField("tool_call"):
                yield response.text
            elif called:
                called(response.tool_call)


class ClientText:
    """A reply that the client writes, from the results that it is given."""

    def __init__(self, scope: Scope, turn: Turn, tools: TurnTools | None) -> None:
        self.turn_id = turn.id
        self._scope = scope
        self._tools = tools
        self._pieces: Outbox[str] = Outbox()
        self._length = 0

    def take(self, piece: ClientReply) -> None:
        self._length += max(1, len(piece.text))
        if self._length > MAX_TEXT_CHARS:
            raise LimitError(f"reply is longer than {MAX_TEXT_CHARS} characters")
        self._pieces.post(piece.text)
        if piece.last:
            self.close()

    def close(self) -> None:
        self._pieces.close()

    async def write(self) -> Writer:
        looking_up = self._scope.start(self._look_up())
        try:
            async for delta in self._pieces:
                yield delta
        finally:
            looking_up.cancel()

    async def _look_up(self) -> None:
        uses = await self._tools.predicted_reads() if self._tools else []
        self._scope.tell(turn_id=self.turn_id, tool_results=ToolResults(uses=uses))
