"""Chooses the key that leads through a phone menu."""

import contextlib
import json
import logging

from antiphon.core.errors import AntiphonError
from antiphon.recognition.answering.menus import key_by_words, operators_key, options_in
from antiphon.v1.gateway_pb2 import Usage
from antiphon.v1.llm_pb2 import ChatMessage, ChatRequest, History, ToolChoice
from antiphon.v1.tools_pb2 import ToolSpec

from ..clients.llm import LlmStream
from ..scope import Scope

_PROMPT = "You connect each caller to the option of a phone menu that fits their request."

log = logging.getLogger(__name__)


async def key_for(scope: Scope, usage: Usage | None, menu: str, wanted: str) -> str:
    """By its words, or else the LLM's choice, or else the operator's. Empty if there is none.

    The LLM is asked only if there is a `usage` to add that to.
    """
    options = options_in(menu)
    key = key_by_words(options, wanted)
    if options and not key and usage is not None:
        try:
            with contextlib.closing(LlmStream(scope, usage)) as llm:
                key = await _llms_key(llm, options, wanted)
        except (AntiphonError, ValueError, AttributeError) as error:
            log.warning("%s: no option of a menu was chosen: %s", scope.context.session_id, error)
    return key or operators_key(options)


async def _llms_key(llm: LlmStream, options: dict[str, str], wanted: str) -> str:
    """The built-in model is not asked: it is wrong about half the time."""
    if (await llm.abilities()).small:
        return ""
    option = {"type": "string", "enum": list(options.values())}
    tool = ToolSpec(
        name="choose_option",
        description="Choose the option that fits. Leave it out if none does.",
        parameters=json.dumps({"type": "object", "properties": {"option": option}}),
    )
    prompt = History(
        messages=[ChatMessage(role="user", content=wanted)],
        tools=[tool],
        tool_choice=ToolChoice(tool=tool.name),
        system_prompt=_PROMPT,
    )
    async with contextlib.aclosing(llm.generate(ChatRequest(turn_id=1, generate=prompt))) as reply:
        calls = [response.tool_call.call async for response in reply if response.tool_call.id]
    chosen = json.loads(calls[0].arguments).get("option") if calls else None
    return next((key for key, purpose in options.items() if purpose == chosen), "")
