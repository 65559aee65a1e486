"""A chat session on the embedded model."""

import itertools
import json
import secrets
import time
from collections.abc import Sequence
from functools import partial

import numpy as np
from jinja2 import TemplateError
from numpy.typing import NDArray
from tokenizers.decoders import DecodeStream

from antiphon.core.arrays import Floats
from antiphon.core.errors import LimitError
from antiphon.core.sequences import shared_prefix
from antiphon.core.settings import LlmSettings
from antiphon.runtime.worker import Worker
from antiphon.tools.calling import notation
from antiphon.tools.calling.signatures import ToolSignature
from antiphon.tools.identity import DOCUMENT_SEARCH

from .context import ModelContext
from .dialect import in_turns
from .engine import HistoryWindow, Message, Offer, Send
from .grounding import Evidence
from .llama import Llama
from .prefixes import PrefixCache
from .reasoning import InlineReasoning
from .tool_calls import CallWriter, WrittenCall, grammar_tokenizer, signatures

_PREFILL_SLACK = 2.0  # seconds; puts guesses about the next turn behind replies
_URGENT_TOKENS = 8  # speech cannot start without about this many
_SPEAKING_PACE = 0.2  # seconds a token: later tokens are not needed any sooner


def sample(
    logits: NDArray[np.float32], temperature: float, top_p: float, rng: np.random.Generator
) -> int:
    if temperature == 0:
        return int(logits.argmax())
    weights = np.exp((logits.astype(np.float64) - logits.max()) / temperature)
    likely = np.flatnonzero(weights > 1e-6)
    likely = likely[np.argsort(-weights[likely])]
    mass = weights[likely].cumsum()
    kept = mass[: np.searchsorted(mass, top_p * mass[-1]) + 1]
    return int(likely[np.searchsorted(kept, rng.random() * kept[-1])])


def _is_repeat(call: WrittenCall, messages: Sequence[Message]) -> bool:
    """Of a call that has been made since the caller last spoke."""
    turn = itertools.takewhile(lambda message: message["role"] != "user", reversed(messages))
    made = [made["function"] for message in turn for made in message.get("tool_calls", ())]
    return (call.tool, call.arguments) in [(f["name"], json.loads(f["arguments"])) for f in made]


def _unsearched(tools: list[ToolSignature], messages: Sequence[Message]) -> list[ToolSignature]:
    """The search of the documents, if the caller has asked a question and nothing has run."""
    words = messages[-1]["content"] if messages[-1]["role"] == "user" else ""
    is_open = words.rstrip().endswith("?") and not words.startswith(notation.DATA_NOTE)
    return [tool for tool in tools if is_open and tool.name == DOCUMENT_SEARCH]


class EmbeddedModel:
    """What its sessions share."""

    def __init__(self, llama: Llama, worker: Worker, settings: LlmSettings) -> None:
        self.llama = llama
        self.worker = worker
        self.settings = settings
        self.prefixes = PrefixCache()
        calls_tools = llama.is_tuned and settings.calls_tools is not False
        self.grammar_tokenizer = grammar_tokenizer(llama) if calls_tools else None


class EmbeddedChat:
    def __init__(self, model: EmbeddedModel, tenant: str = "") -> None:
        settings = model.settings
        self._model = model
        self._settings = settings
        self._template = model.llama.template
        self._context = ModelContext(
            model.llama, model.worker, model.prefixes, tenant, settings.context_tokens
        )
        self._budget = settings.context_tokens - settings.max_tokens
        self._window = HistoryWindow(self._budget, lambda messages: len(self._tokens(messages)))
        self._rng = np.random.default_rng()
        self._call_start = self._template.tokens(notation.CALL_START)[0]
        self._sorry = self._template.tokens("Sorry")[0]
        self._tools: list[ToolSignature] = []
        self._is_brief = False  # the tools are listed without their parameters

    def _offer(self, offer: Offer) -> None:
        tools = signatures(offer.tools) if self._model.grammar_tokenizer else []
        if tools == self._tools:
            return
        self._tools = tools
        self._is_brief = len(self._template.tokens(notation.tool_list(tools))) > self._budget / 2
        one, other = (self._tokens([{"role": "system", "content": mark}]) for mark in "a1")
        self._context.tool_list = tuple(one[: shared_prefix(one, other) - 1]) if tools else ()

    def _tokens(self, messages: list[Message]) -> list[int]:
        """Roles alternate only if they must: a small model may then repeat its greeting."""
        plain = notation.in_notation(messages, self._tools, self._template.as_text, self._is_brief)
        try:
            return self._template.prompt(plain)
        except TemplateError:
            return self._template.prompt(in_turns(plain))

    async def prefill(self, messages: list[Message], offer: Offer | None = None) -> None:
        self._offer(offer or Offer([]))
        messages = self._window.fit(messages)
        tokens = self._tokens(messages)
        # Stop where the last message could still go on: what closes it would only be undone.
        longer = [*messages[:-1], messages[-1] | {"content": messages[-1]["content"] + " x"}]
        tokens = tokens[: shared_prefix(tokens, self._tokens(longer))]
        if len(tokens) <= self._budget and not self._context.has(tokens):
            await self._context.after(tokens, lambda _: None, time.monotonic() + _PREFILL_SLACK)

    async def generate(
        self, messages: list[Message], send: Send, offer: Offer | None = None
    ) -> str:
        started = time.monotonic()
        offer = offer or Offer([])
        self._offer(offer)
        messages = self._window.fit(messages)
        tokens = self._tokens(messages)
        offer.trimmed = self._window.newly_dropped()
        if len(tokens) > self._budget:
            raise LimitError(
                f"the prompt is {len(tokens)} tokens; llm.context_tokens leaves {self._budget}"
            )
        offer.tokens.prompt = len(tokens)
        first = None
        if tools := [tool for tool in self._tools if offer.allows(tool.name)]:
            if not offer.choice:
                first = await self._context.after(tokens, partial(self._sample, True), started)
            if first == self._sorry and (documents := _unsearched(tools, messages)):
                tools = documents  # it is about to give up, and they may have the answer
                first = None
            if first in (None, self._call_start):
                first = None
                tokens = await self._call(tools, messages, [*tokens, self._call_start], offer)
        return "stop" if offer.calls else await self._say(tokens, first, send, offer, started)

    def _sample(self, may_call: bool, state: Floats) -> int:
        logits = self._model.llama.logits(state)
        if self._model.llama.is_tuned:
            if may_call and logits.argmax() == self._call_start:  # whatever the temperature
                return self._call_start
            logits[self._call_start] = -np.inf
        settings = self._settings
        return sample(logits, settings.temperature or 0, settings.top_p or 1, self._rng)

    async def _call(
        self, tools: list[ToolSignature], messages: list[Message], tokens: list[int], offer: Offer
    ) -> list[int]:
        """Adds it to `offer`. If it cannot be made, returns the tokens that words follow."""
        model = self._model
        assert model.grammar_tokenizer
        evidence = Evidence(messages, offer.language)
        writer = CallWriter(model.llama, model.grammar_tokenizer, self._context, tokens, evidence)
        call = await writer.write(tools)
        offer.tokens.completion += len(tokens) - offer.tokens.prompt
        if _is_repeat(call, messages):
            return tokens[: offer.tokens.prompt]
        if not call.missing:
            arguments = json.dumps(call.arguments, ensure_ascii=False)
            call_id = f"call_{secrets.token_hex(6)}"
            offer.calls.append({"id": call_id, "name": call.tool, "arguments": arguments})
        return tokens

    async def _say(
        self, tokens: list[int], token: int | None, send: Send, offer: Offer, started: float
    ) -> str:
        """`token` is the first, if it has been chosen."""
        decoder = DecodeStream(skip_special_tokens=True)  # holds back incomplete characters
        reasoning = InlineReasoning(self._settings.starts_in_reasoning)
        room = self._context.capacity - len(tokens)
        for count in range(min(room, offer.token_limit(self._settings.max_tokens))):
            if count or token is None:
                deadline = started + max(0, count - _URGENT_TOKENS) * _SPEAKING_PACE
                token = await self._context.after(tokens, partial(self._sample, False), deadline)
            offer.tokens.completion += 1
            if token in self._template.controls:
                return "stop"
            tokens.append(token)
            if text := reasoning.push(decoder.step(self._template.tokenizer, token) or ""):
                await send(text)
        return "length"
