"""A chat model behind any OpenAI-compatible endpoint."""

import contextlib
import json
import logging
import os
import secrets
from typing import Any

import openai

from antiphon.core.errors import InvalidInputError, UnavailableError
from antiphon.core.settings import LlmSettings
from antiphon.v1.llm_pb2 import Tokens

from .engine import HistoryWindow, Message, Offer, Send
from .markup import ToolMarkup

_CHARS_PER_TOKEN = 4  # the server's tokenizer is unknown
_MAX_REASON_CHARS = 200
_GREETING = [{"role": "user", "content": "Say hi."}]
_PROBE_TOOL = {
    "type": "function",
    "function": {"name": "get_time", "parameters": {"type": "object", "properties": {}}},
}

log = logging.getLogger(__name__)


class _TransientError(UnavailableError):
    """The server is there, and may well answer the next request."""


class _Answered(Exception):  # noqa: N818
    """Ends the start-up check at the first word."""


class _CallCollector:
    """Joins tool-call deltas. Some servers give every call index 0, so a new id is a new call."""

    def __init__(self) -> None:
        self._calls: list[dict[str, str]] = []
        self._open: dict[int | None, dict[str, str]] = {}

    def add(self, delta: Any) -> None:
        call, function = self._open.get(delta.index), delta.function
        name = (function and function.name) or ""
        renamed = not delta.id and name and call and call["name"] and call["arguments"]
        if call is None or renamed or (delta.id and call["id"] and delta.id != call["id"]):
            call = self._open[delta.index] = {"id": "", "name": "", "arguments": ""}
            self._calls.append(call)
        call["id"], call["name"] = call["id"] or delta.id or "", call["name"] or name
        arguments = (function and function.arguments) or ""
        call["arguments"] += arguments if isinstance(arguments, str) else json.dumps(arguments)

    def calls(self) -> list[dict[str, str]]:
        return [
            call
            | {
                "id": call["id"] or f"call_{secrets.token_hex(6)}",
                "arguments": call["arguments"] or "{}",
            }
            for call in self._calls
        ]


def _count(chunk: Any, used: Tokens) -> None:
    """Until the server gives its count, which comes last, each delta is taken for one token."""
    if chunk.usage and chunk.usage.prompt_tokens:
        used.prompt = chunk.usage.prompt_tokens
        used.completion = chunk.usage.completion_tokens or 0
        used.estimated = False
    elif used.estimated:
        deltas = [choice.delta for choice in chunk.choices or () if choice.delta]
        used.completion += any(delta.content or delta.tool_calls for delta in deltas)


class RemoteModel:
    def __init__(self, settings: LlmSettings) -> None:
        self.settings = settings
        self.calls_tools = settings.calls_tools is not False
        self._name = settings.model
        self._asks_for_usage = False
        self._key = os.environ.get("ANTIPHON_LLM_API_KEY") or os.environ.get("OPENAI_API_KEY")
        self._client = openai.AsyncOpenAI(
            base_url=settings.url,
            api_key=self._key or "none",
            timeout=settings.timeout_s,
            max_retries=0,
        )
        self._server = f"the LLM server at {self._client.base_url.netloc.decode()}"

    async def check(self) -> None:
        """Try the settings with one real request, so that a mistake shows at start-up."""
        self._name = self._name or await self._only_model()
        try:
            await self._probe(Offer([_PROBE_TOOL]) if self.calls_tools else None)
        except UnavailableError as error:
            if self.settings.calls_tools is not None:
                raise
            await self._probe(None)
            self.calls_tools = False
            log.warning("the predictor will choose the tools, because %s", error)
        await self._try_usage()

    async def _try_usage(self) -> None:
        """Some servers refuse the field that asks for a count of tokens, and others ignore it."""

        async def ignore(_: str) -> None:
            pass

        self._asks_for_usage = True
        trial = Offer([])
        with contextlib.suppress(UnavailableError):
            await self.stream(_GREETING, ignore, trial)
        self._asks_for_usage = not trial.tokens.estimated

    async def _probe(self, offer: Offer | None) -> None:
        async def stop_at_first_text(_: str) -> None:
            raise _Answered

        try:
            await self.stream(_GREETING, stop_at_first_text, offer)
        except _Answered:
            pass
        except _TransientError as error:
            log.warning("%s", error)

    async def _only_model(self) -> str:
        try:
            names = [model.id for model in (await self._client.models.list()).data]
        except (openai.OpenAIError, AttributeError, TypeError, ValueError):
            names = []  # many small servers have no such route, and ignore the name
        if len(names) > 1:
            raise InvalidInputError(f"set llm.model: {self._server} has {', '.join(names[:5])}")
        return names[0] if names else "default"

    def _failure(self, error: Exception) -> UnavailableError:
        body = getattr(error, "body", None)
        explanation = body.get("message", body) if isinstance(body, dict) else body
        reason = " ".join(str(explanation or error).split()) or type(error).__name__
        reason = (reason.replace(self._key, "***") if self._key else reason)[:_MAX_REASON_CHARS]
        if isinstance(error, openai.APIStatusError):
            refused = 400 <= error.status_code < 429
            message = f"{self._server} answered {error.status_code}: {reason}"
            return UnavailableError(message) if refused else _TransientError(message)
        if isinstance(error, openai.APITimeoutError):
            return _TransientError(f"{self._server} sent nothing for {self.settings.timeout_s:g} s")
        if isinstance(error, openai.APIConnectionError):
            return UnavailableError(f"cannot reach {self._server}")
        return _TransientError(f"{self._server} failed in mid-reply: {reason}")

    async def stream(self, messages: list[Message], send: Send, offer: Offer | None = None) -> str:
        settings, finish = self.settings, None
        sampling = {"temperature": settings.temperature, "top_p": settings.top_p}
        request: dict[str, Any] = {k: value for k, value in sampling.items() if value is not None}
        if "max_completion_tokens" not in settings.extra:  # some servers refuse to get both
            request["max_tokens"] = settings.max_tokens
        request |= {"model": self._name, "messages": messages, "extra_body": settings.extra}
        if offer and offer.tools:
            request["tools"] = offer.tools
        if self._asks_for_usage:
            request["stream_options"] = {"include_usage": True}
        collector, markup = _CallCollector(), ToolMarkup()
        used = (offer or Offer([])).tokens
        used.prompt = (
            _characters(messages) + len(str(request.get("tools", "")))
        ) // _CHARS_PER_TOKEN
        used.estimated = True
        try:
            async with await self._client.chat.completions.create(stream=True, **request) as chunks:
                async for chunk in chunks:
                    _count(chunk, used)
                    for choice in chunk.choices or ():
                        if choice.delta and (text := markup.push(choice.delta.content or "")):
                            await send(text)
                        for delta in (choice.delta and choice.delta.tool_calls) or ():
                            collector.add(delta)
                        finish = choice.finish_reason or finish
        except _Answered:
            raise
        except Exception as error:  # mid-stream, the client lets HTTP and JSON errors through
            raise self._failure(error) from error
        if finish is None:
            raise _TransientError(f"{self._server} ended its reply without a finish reason")
        if text := markup.finish():
            await send(text)
        calls = collector.calls()
        if calls and finish == "length":
            raise _TransientError("the LLM's tool call was cut off: raise llm.max_tokens")
        if markup.found and not calls:
            raise _TransientError(
                f"{self._server} sent a tool call as text: "
                "turn on its tool parser, or set llm.calls_tools = false"
            )
        if offer:
            offer.calls = calls
        return "length" if finish == "length" else "stop"


def _characters(messages: list[Message]) -> int:
    return sum(len(m["content"] or "") + len(str(m.get("tool_calls", ""))) for m in messages)


class RemoteChat:
    def __init__(self, model: RemoteModel) -> None:
        self._model = model
        budget = (model.settings.context_tokens - model.settings.max_tokens) * _CHARS_PER_TOKEN
        self._window = HistoryWindow(budget, _characters)

    async def prefill(self, messages: list[Message]) -> None:
        """A remote model keeps its own cache, and a request sent early could delay the real one."""

    async def generate(
        self, messages: list[Message], send: Send, offer: Offer | None = None
    ) -> str:
        return await self._model.stream(self._window.fit(messages), send, offer)
