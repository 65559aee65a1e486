"""Asks the LLM for the fields that an agent's file wants from each call."""

import asyncio
import json
from collections.abc import Mapping, Sequence
from typing import Any

from antiphon.agents.agent import Schema, extraction_tool
from antiphon.core.errors import UnavailableError
from antiphon.tools.specs import Signature
from antiphon.v1.llm_pb2 import ChatConfig, ChatMessage, ChatRequest, History, ToolChoice

from ..scope import Scope

_SECONDS = 30
_PROMPT = "You take notes of a call. Use only what was said in it."
_REQUEST = "The call is over. Save its details."


async def extracted(
    scope: Scope, fields: Mapping[str, Schema], said: Sequence[ChatMessage], language: str
) -> dict[str, Any]:
    """Only the values that fit their schemas."""
    tool = extraction_tool(fields)
    history = History(
        messages=[*said, ChatMessage(role="user", content=_REQUEST)],
        tools=[tool],
        tool_choice=ToolChoice(tool=tool.name),
        system_prompt=_PROMPT,
        language=language,
    )
    try:
        async with asyncio.timeout(_SECONDS):
            found = dict(json.loads(await _arguments(scope, history)))
    except TimeoutError:
        raise UnavailableError(f"the LLM gave no answer within {_SECONDS} s") from None
    except (ValueError, TypeError, RecursionError):
        raise UnavailableError("the LLM's answer is not a JSON object") from None
    signature = await asyncio.to_thread(Signature, tool)
    return {name: value for name, value in found.items() if not signature.fault({name: value})}


async def _arguments(scope: Scope, history: History) -> str:
    with scope.stages.call("llm", ChatRequest(config=ChatConfig(context=scope.context))) as chat:
        chat.requests.post(ChatRequest(turn_id=1, generate=history))
        async for response in chat:
            if response.HasField("tool_call"):
                return response.tool_call.call.arguments
            if response.HasField("failure"):
                raise UnavailableError(response.failure)
            if response.HasField("finished"):
                break
    raise UnavailableError("the LLM did not call the tool that takes the fields")
