"""A call's history, and what the call has used."""

import json
import secrets
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..core.errors import InvalidInputError
from ..v1 import gateway_pb2, tools_pb2
from ..v1.llm_pb2 import ChatMessage
from .arguments import sendable


@dataclass(frozen=True)
class ToolUse:
    """A call and its result."""

    tool: str
    arguments: dict[str, Any] = field(default_factory=dict)
    result: str = ""
    error: str = ""
    pending: bool = False  # an action has started, and its outcome is not known
    id: str = ""


@dataclass(frozen=True)
class Item:
    """`role` is "user", "assistant", "system" for a note to the LLM, or "tool"."""

    role: str
    content: str = ""
    tools: Sequence[ToolUse] = ()  # with "user": those that the predictor ran for the request
    id: str = ""
    turn_id: int = 0
    interrupted: bool = False  # `content` is the part that was heard


ItemLike = Item | Mapping[str, Any]  # such as {"role": "user", "content": "Hello."}


@dataclass(frozen=True)
class Usage:
    """Of the whole call. Replies and tools that were started early and discarded count too."""

    seconds: float = 0.0
    spoken_seconds: float = 0.0
    llm_requests: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    tokens_estimated: bool = False  # in part, because the LLM's server gave no count
    tool_calls: int = 0


def arguments_of(call: tools_pb2.ToolCall) -> dict[str, Any]:
    try:
        return dict(json.loads(call.arguments))
    except (ValueError, TypeError):  # an LLM wrote them
        return {}


def use_from(wire: tools_pb2.ToolUse) -> ToolUse:
    result = wire.result
    arguments = arguments_of(wire.call)
    return ToolUse(wire.call.tool, arguments, result.text, result.error, result.pending, wire.id)


def items_from(wire: Iterable[ChatMessage]) -> list[Item]:
    return [
        Item(m.role, m.content, tuple(map(use_from, m.tools)), m.id, m.turn_id, m.interrupted)
        for m in wire
    ]


def usage_from(wire: gateway_pb2.Usage) -> Usage:
    return Usage(**{name: getattr(wire, name) for name in Usage.__dataclass_fields__})


def _use_to_wire(use: ToolUse) -> tools_pb2.ToolUse:
    call = tools_pb2.ToolCall(tool=use.tool, topic=use.tool, arguments=json.dumps(use.arguments))
    result = tools_pb2.ToolResult(
        text=sendable(use.result), error=sendable(use.error), pending=use.pending
    )
    return tools_pb2.ToolUse(id=use.id, call=call, result=result)


def _item_to_wire(given: ItemLike) -> ChatMessage:
    try:
        item = given if isinstance(given, Item) else Item(**given)
        uses = [use if isinstance(use, ToolUse) else ToolUse(**use) for use in item.tools]
        return ChatMessage(
            id=item.id or f"item_{secrets.token_hex(6)}",
            role=item.role.strip().lower(),
            content=sendable(item.content),
            tools=map(_use_to_wire, uses),
            interrupted=item.interrupted,
        )
    except (TypeError, AttributeError) as error:
        raise InvalidInputError(f"an item needs a role and its content: {error}") from None


def items_to_wire(items: Iterable[ItemLike]) -> list[ChatMessage]:
    return [_item_to_wire(item) for item in items]
