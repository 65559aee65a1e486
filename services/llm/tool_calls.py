"""Writes a call line by line, each under a grammar. What is forced costs no pass of its own."""

import functools
import json
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from llguidance import LLMatcher, LLTokenizer
from numpy.typing import NDArray

from antiphon.core.arrays import Floats
from antiphon.core.errors import InvalidInputError, LimitError, UnavailableError
from antiphon.tools.calling import notation
from antiphon.tools.calling.signatures import ToolParameter, ToolSignature, signature_of
from antiphon.tools.schemas import Schema

from . import grammars
from .context import ModelContext
from .grounding import Evidence, WrittenValue, fits
from .llama import Llama

_MOST_TOKENS_A_LINE = 150
_LEAN_TO_NAMED = 6.0  # the model often passes over an option that the caller has just named
_ROOM_FOR_WORDS = 40  # tokens of the context that a call leaves for a question


@functools.lru_cache(256)
def _signature(function: str) -> ToolSignature:
    declared = json.loads(function)
    try:
        Schema(declared["parameters"])
    except ValueError as error:
        raise InvalidInputError(f"tool {declared['name']}: {error}") from None
    return signature_of(declared)


def signatures(tools: Sequence[dict[str, Any]]) -> list[ToolSignature]:
    return [_signature(json.dumps(tool["function"])) for tool in tools]


def grammar_tokenizer(model: Llama) -> LLTokenizer:
    """It takes a second to build."""
    (end,) = model.template.tokens("<|end_of_text|>")
    return LLTokenizer(model.template.tokenizer.to_str(), eos_token=end)


@dataclass(frozen=True)
class WrittenCall:
    tool: str
    arguments: dict[str, Any]
    missing: ToolParameter | None  # to ask the caller for, before it can be made


class CallWriter:
    """It adds to `tokens`, which end with the start of a call."""

    def __init__(
        self,
        model: Llama,
        tokenizer: LLTokenizer,
        context: ModelContext,
        tokens: list[int],
        evidence: Evidence,
    ) -> None:
        self._model = model
        self._tokenizer = tokenizer
        self._context = context
        self._tokens = tokens
        self._evidence = evidence
        self._started = time.monotonic()
        self._space = model.template.tokens(" ")
        ends = (f" {notation.NOT_GIVEN}{end}" for end in ("", "\n"))
        self._not_given = [model.template.tokens(line)[0] for line in ends]

    def _force(self, text: str) -> None:
        self._tokens += self._model.template.tokens(self._model.template.as_text(text))

    def _likeliest(
        self, allowed: NDArray[np.intp], lean: float, state: Floats
    ) -> tuple[int, float]:
        logits = self._model.logits_of(state, allowed)
        is_none = np.isin(allowed, self._not_given)
        logits[is_none] -= lean
        shares = np.exp(logits - np.logaddexp.reduce(logits))
        if shares[is_none].sum() < 0.5:  # a value's chance may be split among its first words
            shares[is_none] = 0
        return int(allowed[shares.argmax()]), float(shares.max())

    async def _line(
        self, grammar: str, lean: float = 0, banned: Sequence[int] = ()
    ) -> tuple[str, float]:
        """Its text, and its probability among those allowed. `lean` is for a value, in nats."""
        matcher = LLMatcher(self._tokenizer, grammar, log_level=0)
        start = len(self._tokens)
        end = min(start + _MOST_TOKENS_A_LINE, self._context.capacity - _ROOM_FOR_WORDS)
        probability = 1.0
        while not matcher.is_stopped() and len(self._tokens) < end:
            if not (ahead := matcher.compute_ff_tokens()):
                mask = np.frombuffer(matcher.compute_logit_bias(), np.uint8).copy()
                mask[list(self._model.template.controls)] = 0
                mask[list(banned) if len(self._tokens) == start else []] = 0
                if not (allowed := np.flatnonzero(mask)).size:
                    break
                choose = functools.partial(self._likeliest, allowed, lean)
                token, share = await self._context.after(self._tokens, choose, self._started)
                ahead = [token]
                probability *= share
            matcher.consume_tokens(ahead)
            self._tokens += ahead
        if matcher.is_error() or not matcher.is_accepting():  # too long, or an unsupported schema
            return notation.NOT_GIVEN, 1
        return self._model.template.tokenizer.decode(self._tokens[start:]).strip(), probability

    def _grammar(self, parameter: ToolParameter, tool: ToolSignature) -> str:
        match parameter.kind:
            case "choice":
                return grammars.an_option(self._evidence.options(parameter, tool))
            case "number":
                return grammars.a_number(parameter.schema["type"] == "integer")
            case "json":
                return grammars.some_json(parameter.schema)
        return grammars.a_copy(self._evidence.text)

    async def _value(self, parameter: ToolParameter, tool: ToolSignature) -> Any:
        """None if it was not given."""
        self._force(f"{parameter.name}:")
        start = len(self._tokens)
        lean = _LEAN_TO_NAMED if self._evidence.named(parameter, tool) else 0
        grammar = self._grammar(parameter, tool)
        text, probability = await self._line(grammar, lean)
        if text == notation.NOT_GIVEN and self._tokens[start:][:1] == self._space:
            # It began on digits, as for "19:00", where the caller said "seven".
            del self._tokens[start:]
            text, probability = await self._line(grammar, lean, banned=self._space)
        value = None
        if text != notation.NOT_GIVEN:
            times = self._evidence.times(text, parameter, tool) if "time" in parameter.kind else []
            if len(times) > 1:
                self._force(f"{notation.HALF_OF_DAY}:")
                half, _ = await self._line(grammars.one_of([" am", " pm"]))
                times = times[half == "pm" :]
            line = WrittenValue(text, probability, next(iter(times), None))
            value = self._evidence.value(line, parameter, tool)
        if value is None:
            del self._tokens[start:]
            self._force(f" {notation.NOT_GIVEN}\n")
        return value

    async def _arguments(self, tool: ToolSignature) -> WrittenCall:
        arguments: dict[str, Any] = {}
        for parameter in tool.parameters:
            value = await self._value(parameter, tool)
            if value is None and parameter.needed:
                return WrittenCall(tool.name, arguments, parameter)
            if value is not None or parameter.required:
                arguments[parameter.name] = value
        if fits(arguments, tool.schema):
            return WrittenCall(tool.name, arguments, None)
        # A rule that spans parameters, such as that one of two is required.
        if not (absent := [one for one in tool.parameters if one.name not in arguments]):
            raise UnavailableError(f"the built-in LLM cannot fit the schema of {tool.name}")
        return WrittenCall(tool.name, arguments, absent[0])

    async def write(self, tools: Sequence[ToolSignature]) -> WrittenCall:
        name, _ = await self._line(grammars.one_of(tool.name for tool in tools))
        if not (chosen := [tool for tool in tools if tool.name == name]):
            raise LimitError("llm.context_tokens leaves no room for a call")
        call = await self._arguments(chosen[0])
        self._tokens += self._model.template.tokens(notation.CALL_END)
        if call.missing:
            self._force(notation.asking_for(call.missing))
        return call
