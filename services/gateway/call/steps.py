"""The controls that only a stepwise call has."""

import copy
from collections.abc import Sequence
from dataclasses import replace

from antiphon.core.errors import InvalidInputError
from antiphon.v1 import gateway_pb2 as pb
from antiphon.v1.llm_pb2 import ChatMessage, ToolChoice
from antiphon.v1.stepwise_pb2 import Respond
from antiphon.v1.tools_pb2 import ToolSpec

from ..clients.synthesis import Synthesizer, with_engine
from ..input.input import Hearing
from ..options import bounded_text
from ..parts import Parts
from ..reply.side_replies import SideReplies
from ..reply.turn import Turn
from .history import History
from .user_words import StepwiseTurns

STEPS = ("respond", "commit_input", "clear_input", "truncate")


class Steps:
    def __init__(self, parts: Parts, turns: StepwiseTurns) -> None:
        self._parts = parts
        self._turns = turns
        self._side_replies = SideReplies(parts)

    async def take(self, request: pb.ConverseRequest) -> None:
        match request.WhichOneof("kind"):
            case "respond":
                await self._respond(request.respond, request.request_id)
            case "commit_input":
                await self._commit()
            case "clear_input":
                await self._hearing().clear()
            case "truncate":
                self._turns.truncate(request.truncate.item_id, request.truncate.seconds)

    def stop(self, turn_id: int) -> None:
        self._side_replies.stop(turn_id)
        if self._turns.active and self._turns.active.id == turn_id:
            self._turns.interrupt()

    def close(self) -> None:
        self._side_replies.close()

    async def check_choice(self, choice: ToolChoice, tools: Sequence[ToolSpec]) -> None:
        if choice.tool and choice.tool not in (tool.name for tool in tools):
            raise InvalidInputError(f"tool_choice: there is no tool {choice.tool[:80]!r}")
        chat = self._parts.chat
        if (choice.tool or choice.required) and not (chat and await chat.calls_tools()):
            raise InvalidInputError("tool_choice cannot be forced: this LLM does not call tools")

    def _hearing(self) -> Hearing:
        if not self._parts.hearing:
            raise InvalidInputError("config.input must be set before audio is sent")
        return self._parts.hearing

    async def _commit(self) -> None:
        hearing = self._hearing()
        heard = False
        self._turns.begin_commit(hearing.microphone.position)
        try:
            await hearing.flush()
            heard = True
        finally:
            self._turns.end_commit(heard)

    def _resolved(self, given: ChatMessage) -> ChatMessage:
        if given.role:
            return given
        history = self._parts.history()
        if (position := history.position(given.id)) == len(history):
            raise InvalidInputError(f"the history has no item {given.id[:80]!r}")
        return history[position]

    async def _checked(self, wanted: Respond) -> Respond:
        """With its references resolved, and its tools filled in if the call's are not used."""
        parts = self._parts
        if not parts.chat:
            raise InvalidInputError("respond needs the server's LLM")
        bounded_text("system_prompt", wanted.style.system_prompt)
        if wanted.tools:
            await parts.tooling.check(pb.ConverseConfig(tools=wanted.tools))
        await self.check_choice(wanted.style.tool_choice, wanted.tools or parts.config.tools)
        parts.catch_up()
        asked = copy.copy(wanted)
        if not asked.tools and (asked.outside or asked.HasField("input")):
            asked.tools.extend(parts.config.tools)
        History().add([copy.copy(item) for item in wanted.input.messages if item.role])
        for item, given in zip(asked.input.messages, wanted.input.messages, strict=True):
            item.CopyFrom(self._resolved(given))
        return asked

    async def _voice(self, name: str) -> Synthesizer:
        line = self._parts.line
        options = copy.copy(self._parts.config.speech)
        options.voice = name
        options.engine = ""
        chosen = replace(line.synthesizer, options=with_engine(options, self._parts.settings.voice))
        await chosen.check(line.context)
        return chosen

    async def _respond(self, wanted: Respond, request_id: int) -> None:
        synthesizer = await self._voice(wanted.voice) if wanted.HasField("voice") else None
        asked = await self._checked(wanted)
        turn = Turn(
            self._turns.new_id(), asked=asked, request_id=request_id, synthesizer=synthesizer
        )
        if asked.outside and asked.style.text_only:
            await self._side_replies.start(turn, self._turns.context(asked))
        else:
            self._turns.respond(turn)
