"""A call's config. Each change is checked with the stages, and then handed to the parts."""

import copy
from collections.abc import Sequence
from functools import partial

from antiphon.core.errors import InvalidInputError
from antiphon.v1.gateway_pb2 import ConverseConfig, ConverseRequest, Done
from antiphon.v1.llm_pb2 import ToolChoice
from antiphon.v1.stepwise_pb2 import Respond
from antiphon.v1.tools_pb2 import ToolSpec

from ..clients.llm import LlmStream
from ..clients.synthesis import Synthesizer
from ..input.input import Input
from ..options import bounded_text, updated
from ..reply.toolkit import Catalog, Toolkit
from ..reply.voice import Voice
from ..scope import Scope
from .controls import Change
from .policy import Policy
from .turn_taking import TurnTaking


def _changes_tools(old: ConverseConfig, new: ConverseConfig) -> bool:
    return new.tools != old.tools or new.can_hang_up != old.can_hang_up


class Configuration:
    def __init__(
        self,
        scope: Scope,
        config: ConverseConfig,
        turns: TurnTaking,
        caller: Input,
        voice: Voice,
        toolkit: Toolkit,
        llm: LlmStream | None,
    ) -> None:
        if llm:
            scope.stages.require("llm")
        turns.history.add([copy.copy(item) for item in config.history])
        self.config = copy.copy(config)
        self.config.ClearField("history")
        self._scope = scope
        self._turns = turns
        self._input = caller
        self._voice = voice
        self._toolkit = toolkit
        self._llm = llm

    @property
    def system_prompt(self) -> str | None:
        """None is the server's."""
        return self.config.system_prompt if self.config.HasField("system_prompt") else None

    @property
    def greeting(self) -> str:
        config = self.config
        text = (
            config.greeting
            if config.HasField("greeting")
            else self._scope.settings.gateway.greeting
        )
        return text if text.strip() else ""

    async def open(self) -> None:
        """Raises whatever error the first config would cause in a reply."""
        self._hand_out()
        self._offer_tools(await self._toolkit.check(self.config))
        await self._voice.check()

    async def update(self, request: ConverseRequest) -> Change:
        old = self.config
        new = updated(old, request.update)
        catalog = await self._toolkit.check(new) if _changes_tools(old, new) else None
        if new.speech != old.speech:
            await self._voice.exact_output()
            await self._voice.checked(new.speech)
        if new.listen != old.listen:
            await self._input.check_options(new.listen)
        choice = new.stepwise.style.tool_choice
        if choice != old.stepwise.style.tool_choice:
            await self._check_choice(choice, new.tools)
        return partial(self._change, new, catalog)

    async def check_response(self, wanted: Respond) -> Synthesizer | None:
        """What one reply has in place of the call's own. Returns its voice, if it has one."""
        synthesizer = await self._voice.named(wanted.voice) if wanted.HasField("voice") else None
        if not self._llm:
            raise InvalidInputError("respond needs the server's LLM")
        bounded_text("system_prompt", wanted.style.system_prompt)
        if wanted.tools:
            await self._toolkit.check(ConverseConfig(tools=wanted.tools))
        await self._check_choice(wanted.style.tool_choice, wanted.tools or self.config.tools)
        return synthesizer

    def listen_for_tools(self) -> None:
        """Until the predictor has answered, only the client's are known."""
        catalog = self._toolkit.catalog
        self._input.listen_for(self.config.tools if catalog is None else catalog.values())

    async def _check_choice(self, choice: ToolChoice, tools: Sequence[ToolSpec]) -> None:
        if choice.tool and choice.tool not in (tool.name for tool in tools):
            raise InvalidInputError(f"tool_choice: there is no tool {choice.tool[:80]!r}")
        must_call = choice.tool or choice.required
        if must_call and not (self._llm and (await self._llm.abilities()).calls_tools):
            raise InvalidInputError("tool_choice cannot be forced: this LLM does not call tools")

    def _change(self, new: ConverseConfig, catalog: Catalog) -> Done:
        old = self.config
        self.config = new
        if _changes_tools(old, new):
            self._offer_tools(catalog)
        self._hand_out()
        if new.listen != old.listen:
            self._input.set_options(new.listen)
        self._turns.reconsider()
        if new.speech != old.speech and (reply := self._turns.active):
            reply.start_new_passage()
        return Done()

    def _hand_out(self) -> None:
        self._voice.configure(self.config)
        self._turns.policy = Policy.of(self.config)
        if self._llm:
            self._llm.system_prompt = self.system_prompt

    def _offer_tools(self, catalog: Catalog) -> None:
        """A client writes nothing before its turn, so its drafts serve only to start tools."""
        self._toolkit.offer(self.config, catalog)
        self.listen_for_tools()
        has_use = self._llm or self._toolkit.is_on
        self._turns.most_drafts = self._scope.settings.speculation.drafts if has_use else 0
