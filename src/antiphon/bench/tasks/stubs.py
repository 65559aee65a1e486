"""Tools that are declared by a schema and answer at once, and one typed turn with them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ...sdk.client import Client
from ...sdk.events import ToolEvent, TurnEnded
from ...sdk.tools import Caller, Tool
from ...v1.tools_pb2 import ToolResult, ToolSpec


class StubTool(Tool[..., None]):
    def __init__(self, declared: dict[str, Any], result: ToolResult | None = None) -> None:
        """`declared` has a name, a description, parameters, and perhaps read_only."""
        self.spec = ToolSpec(
            name=declared["name"],
            description=declared["description"],
            parameters=json.dumps(declared["parameters"]),
            read_only=declared.get("read_only", False),
        )
        self._result = result or ToolResult(text="ok")

    async def run(self, arguments: str, caller: Caller) -> ToolResult:
        return self._result


@dataclass(frozen=True)
class TypedTurn:
    call: ToolEvent | None  # the first
    reply: str


async def typed_turn(
    client: Client,
    prompt: str,
    tools: Sequence[StubTool],
    history: Sequence[dict[str, str]],
    words: str,
    whole: bool = False,
) -> TypedTurn:
    """Unless `whole`, it ends at the first call."""
    first = None
    options: dict[str, Any] = {"system_prompt": prompt, "greeting": "", "history": history}
    async with client.converse(tools=tools, **options) as call:
        await call.send_text(words)
        await call.end()
        async for event in call:
            if isinstance(event, ToolEvent) and not first:
                first = event
                if not whole:
                    break
            elif isinstance(event, TurnEnded):
                return TypedTurn(first, event.reply)
    return TypedTurn(first, "")
