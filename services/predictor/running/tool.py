"""What the predictor needs of a tool."""

import json
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any

from antiphon.core.errors import AntiphonError
from antiphon.tools.specs import Signature
from antiphon.v1.tools_pb2 import Caller, ToolSpec

Arguments = dict[str, Any]

_MAX_QUERY_CHARS = 500


class ToolError(AntiphonError):
    """A tool could not answer. The message is safe to show to a client and to a model."""


@dataclass(frozen=True)
class RunnableTool:
    signature: Signature
    run: Callable[[Arguments], Awaitable[str]]
    source: str  # where its answers come from; part of their cache keys
    # The model's arguments, with what the application knows about the caller.
    complete: Callable[[Arguments, Caller], Arguments] = lambda arguments, _: arguments
    expiry: Callable[[Arguments], float] | None = None  # seconds, where it depends on the call


def with_context(context: Mapping[str, str], arguments: Arguments, caller: Caller) -> Arguments:
    """`context` has the arguments that no model sees, each with what fills it of the caller's."""
    known = {**caller.context, **({"id": caller.id} if caller.id else {})}
    if missing := [key for key in context.values() if key not in known]:
        raise ToolError(f"the application did not give the caller's {missing[0]}")
    return arguments | {argument: known[key] for argument, key in context.items()}


def search_signature(name: str, description: str) -> Signature:
    query = {"type": "string", "minLength": 1, "maxLength": _MAX_QUERY_CHARS}
    schema = {"type": "object", "properties": {"query": query}, "required": ["query"]}
    parameters = json.dumps(schema)
    return Signature(
        ToolSpec(
            name=name, description=description, parameters=parameters, read_only=True, shared=True
        )
    )
