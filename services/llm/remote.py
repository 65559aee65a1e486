"""A chat model behind any OpenAI-compatible endpoint."""

import asyncio
import contextlib
import copy
import hashlib
import logging
import math
from typing import Any

import openai

from antiphon.core.errors import InvalidInputError, UnavailableError
from antiphon.core.settings import LlmSettings
from antiphon.runtime.cool_down import CoolDown
from antiphon.runtime.openai_server import OpenAiServer, key_for

from .completion import Completion
from .dialect import Dialect, is_too_long
from .engine import Message, Offer, Send
from .failures import (
    FilteredError,
    RefusedRequestError,
    SilentError,
    TooLongError,
    TransientError,
    UnreachableError,
    UnusableReplyError,
    may_be_starting,
)
from .remote_chat import CHARS_PER_TOKEN, characters

_COOL_DOWN_SECONDS = 30  # for which a server that has failed is asked last
_KEY_VARIABLE = "ANTIPHON_LLM_API_KEY"
_FIRST_ANSWER_SECONDS = 30  # at start-up, when the server may be loading its model
_GREETING = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Say hi."}]
_PROBE_TOOL = {
    "type": "function",
    "function": {"name": "get_time", "parameters": {"type": "object", "properties": {}}},
}

log = logging.getLogger(__name__)


async def _ignore(_: str) -> None:
    pass


class RemoteModel:
    def __init__(self, settings: LlmSettings, key: str | None = None) -> None:
        """By default the key is the environment's. An empty one is none."""
        self._key_setting = _KEY_VARIABLE if key is None else "its api_key_env"
        if key is None:
            key = key_for(settings.url or "", _KEY_VARIABLE)
        self.settings = settings
        self.cool_down = CoolDown(_COOL_DOWN_SECONDS)
        self.context_chars = math.inf  # the room that its refusals have shown
        self._name = settings.model
        self._api = OpenAiServer(settings.url or "", key)
        self._server = f"the LLM server at {self._api.host}"
        identity = hashlib.sha256(f"{settings.url} {settings.model}".encode()).hexdigest()[:8]
        self._dialect = Dialect(identity, calls_tools=settings.calls_tools is not False)

    @property
    def calls_tools(self) -> bool:
        return self._dialect.calls_tools

    @calls_tools.setter
    def calls_tools(self, able: bool) -> None:
        self._dialect.calls_tools = able

    async def check(self) -> None:
        """Try the settings with real requests, so that a mistake shows at start-up."""
        self._name = self._name or await self._only_model()
        if failure := await self._probe(
            Offer([]), max(self.settings.timeout_s, _FIRST_ANSWER_SECONDS)
        ):
            if not isinstance(failure, TransientError | SilentError):
                raise failure
            if isinstance(failure, TransientError):
                failure = await self._probe(Offer([]))
        if failure and may_be_starting(failure):
            raise failure
        if failure:
            log.warning("%s", failure)
            return
        plain_tokens = await self._try_usage()
        if self.calls_tools:
            await self._try_tools(plain_tokens)

    def keep_warm(self) -> None:
        self._api.keep_warm()

    async def stream(self, messages: list[Message], send: Send, offer: Offer | None = None) -> str:
        return await self._stream(messages, send, offer or Offer([]), self.settings.timeout_s)

    async def _probe(self, offer: Offer, seconds: float = 0) -> UnavailableError | None:
        """How the server failed, if it did. What the model wrote does not matter."""
        try:
            await self._stream(_GREETING, _ignore, offer, seconds or self.settings.timeout_s)
        except (UnusableReplyError, FilteredError) as error:
            if not offer.tools:
                log.warning("%s", error)
        except UnavailableError as error:
            return error
        return None

    async def _try_tools(self, plain_tokens: int) -> None:
        """llama.cpp with no tool template may answer 500, as any server may once."""
        trial = Offer([_PROBE_TOOL])
        failure = await self._probe(trial) and await self._probe(trial)
        if not failure and self._dialect.drops_tools(plain_tokens, trial.tokens.prompt):
            failure = RefusedRequestError(
                f"{self._server} ignores it: its chat template has no tools"
            )
        if isinstance(failure, SilentError) or getattr(failure, "status", 0) == 429:
            log.warning("%s", failure)
        elif failure and self.settings.calls_tools:
            raise UnavailableError(f"llm.calls_tools is true, but given a tool, {failure}")
        elif failure:
            self.calls_tools = False
            log.warning("the predictor will choose the tools, because given one, %s", failure)

    async def _try_usage(self) -> int:
        """Some servers refuse the field that asks for a count of tokens, and others ignore it."""
        self._dialect.counts_tokens = True
        trial = Offer([])
        with contextlib.suppress(UnavailableError):
            await self.stream(_GREETING, _ignore, trial)
        self._dialect.counts_tokens = not trial.tokens.estimated
        return trial.tokens.prompt

    async def _only_model(self) -> str:
        try:
            listed = await self._api.client.models.list(timeout=_FIRST_ANSWER_SECONDS)
            names = [model.id for model in listed.data]
        except openai.APIConnectionError as error:
            raise self._failure(error) from error
        except (openai.OpenAIError, AttributeError, TypeError, ValueError) as error:
            if may_be_starting(failure := self._failure(error)):
                raise failure from error
            names = []  # many small servers have no such route, and ignore the name
        if len(names) > 1:
            raise InvalidInputError(f"set llm.model: {self._server} has {', '.join(names[:5])}")
        return names[0] if names else "default"

    def _failure(self, error: Exception) -> UnavailableError:
        body = getattr(error, "body", None)
        reason = self._api.reason(error)
        if not isinstance(error, openai.APIStatusError):
            if isinstance(error, openai.APIConnectionError):
                cause = self._api.reason(error.__cause__ or error)  # such as a bad certificate
                return UnreachableError(f"cannot reach {self._server} ({cause})")
            kind = TooLongError if is_too_long(str(body)) else TransientError
            return kind(f"{self._server} failed in mid-reply: {reason}")
        message = f"{self._server} {self._api.refusal(error, self._key_setting)}"
        if error.status_code != 429 and is_too_long(str(body)):
            return TooLongError(message)
        if error.code == "content_filter":
            return FilteredError(message)
        if error.status_code < 429 and error.status_code != 408:
            return RefusedRequestError(message)
        return TransientError(message, error.status_code, error.response.headers.get("Retry-After"))

    async def _open(self, messages: list[Message], offer: Offer) -> Any:
        self._name = self._name or await self._only_model()
        while True:
            dialect = copy.copy(self._dialect)  # another call may learn the same meanwhile
            request = dialect.request(self.settings, messages, offer)
            try:
                return await self._api.client.chat.completions.create(
                    stream=True, model=self._name, **request
                )
            except openai.APIStatusError as error:
                if not (self._dialect.learn(str(error.body)) or self._dialect != dialect):
                    raise

    async def _read(
        self, messages: list[Message], offer: Offer, reply: Completion, send: Send, seconds: float
    ) -> None:
        clock = asyncio.get_running_loop().time
        async with (
            asyncio.timeout(seconds) as limit,
            await self._open(messages, offer) as chunks,
        ):
            async for chunk in chunks:
                fields = chunk.to_dict(warnings=False)
                self._dialect.notice(fields)
                if text := reply.take(fields):
                    due = limit.when()
                    limit.reschedule(None)  # a listener that is slow is not the server's fault
                    await send(text)
                    limit.reschedule(due)
                if reply.progressed:
                    limit.reschedule(clock() + seconds)
                if reply.over_limit:
                    reply.finish = "length"
                    return
        self._api.request_completed()

    async def _stream(
        self, messages: list[Message], send: Send, offer: Offer, seconds: float
    ) -> str:
        settings = self.settings
        max_tokens = settings.extra.get("max_completion_tokens") or settings.max_tokens
        reply = Completion(offer, offer.token_limit(max_tokens), settings.starts_in_reasoning)
        offer.server = self._dialect.server
        offer.tokens.prompt = (
            characters(messages) + len(str(offer.tools or ""))
        ) // CHARS_PER_TOKEN
        offer.tokens.completion = 0
        offer.tokens.estimated = True
        self._api.request_begins()
        try:
            await self._read(messages, offer, reply, send, seconds)
        except TimeoutError:
            what = "only reasoning" if reply.reasoned and not reply.has_words else "nothing to say"
            raise SilentError(f"{self._server} sent {what} for {seconds:g} s") from None
        except UnavailableError:
            raise
        except Exception as error:  # mid-stream, the client lets HTTP and JSON errors through
            raise self._failure(error) from error
        if text := reply.last_words():
            await send(text)
        if fault := reply.fault():
            kind = FilteredError if reply.is_filtered else UnusableReplyError
            raise (kind if reply.finish else TransientError)(f"{self._server} {fault}")
        reply.hand_over_calls()
        return "length" if reply.finish == "length" else "stop"
