"""A session on remote servers: which is asked, when again, and with how much history."""

import asyncio
import logging
import math
import sys
from collections.abc import Sequence
from typing import Protocol

from prometheus_client import Counter

from antiphon.core.errors import UnavailableError
from antiphon.core.settings import LlmSettings
from antiphon.runtime.cool_down import CoolDown

from .engine import HistoryWindow, Message, Offer, Send
from .failures import (
    FilteredError,
    TooLongError,
    TransientError,
    UnreachableError,
    UnusableReplyError,
)

CHARS_PER_TOKEN = 4  # the server's tokenizer is unknown
_LONGEST_RETRY_WAIT = 1.0  # seconds; the caller is listening to silence

_FAILURES = Counter("antiphon_llm_failures", "Replies that a remote server failed to give")

log = logging.getLogger(__name__)


class Server(Protocol):
    settings: LlmSettings
    cool_down: CoolDown
    context_chars: float

    def keep_warm(self) -> None: ...

    async def stream(
        self, messages: list[Message], send: Send, offer: Offer | None = None
    ) -> str: ...


def characters(messages: list[Message]) -> int:
    calls = (call["function"] for message in messages for call in message.get("tool_calls", ()))
    return sum(len(m["content"] or "") for m in messages) + sum(len(str(call)) for call in calls)


def _room(server: Server) -> int:
    settings = server.settings
    room = min(server.context_chars, sys.maxsize)
    if "context_tokens" in settings.model_fields_set:
        room = min(room, (settings.context_tokens - settings.max_tokens) * CHARS_PER_TOKEN)
    return int(room)


def _for_log(error: UnavailableError) -> str:
    """What a server says of a request may quote it. Its words follow the first colon."""
    has_servers_words = error.__cause__ or isinstance(error, FilteredError)
    return str(error).partition(": ")[0] if has_servers_words else str(error)


class _Speech:
    """Once a word has gone to be spoken, no other reply can take this one's place."""

    def __init__(self, send: Send) -> None:
        self.begun = False
        self._send = send

    async def send(self, text: str) -> None:
        self.begun |= any(map(str.isalnum, text))
        await self._send(text)


class RemoteChat:
    def __init__(self, model: Server, fallbacks: Sequence[Server] = ()) -> None:
        self._windows = {server: HistoryWindow(0, characters) for server in (model, *fallbacks)}

    async def prefill(self, messages: list[Message], offer: Offer | None = None) -> None:
        """A remote model keeps its own cache, and a request sent early could delay the real one."""
        self._in_order()[0].keep_warm()

    async def generate(
        self, messages: list[Message], send: Send, offer: Offer | None = None
    ) -> str:
        speech = _Speech(send)
        failures: list[str] = []
        for server in self._in_order():
            try:
                return await self._ask(server, messages, speech, offer or Offer([]))
            except asyncio.CancelledError:
                server.keep_warm()
                raise
            except UnavailableError as error:
                _FAILURES.inc()
                log.warning("%s", _for_log(error))
                failures.append(str(error))
                if not isinstance(error, FilteredError | TooLongError | UnusableReplyError):
                    server.cool_down.start()
                if speech.begun or isinstance(error, FilteredError):
                    break
        raise UnavailableError("; ".join(failures))

    def _in_order(self) -> list[Server]:
        """As configured, but those that are cooling down come last, the latest to fail last."""

        def free_at(server: Server) -> float:
            return server.cool_down.ends_at if server.cool_down.is_active else -math.inf

        return sorted(self._windows, key=free_at)

    async def _ask(
        self, server: Server, messages: list[Message], speech: _Speech, offer: Offer
    ) -> str:
        window = self._windows[server]
        may_retry = True
        while True:
            window.budget = _room(server)
            kept = window.fit(messages)
            offer.trimmed = window.newly_dropped() or offer.trimmed
            try:
                return await server.stream(kept, speech.send, offer)
            except TooLongError:
                window.budget = characters(kept) * 3 // 4
                if speech.begun or len(window.fit(messages)) == len(kept):
                    raise
                server.context_chars = window.budget
            except (TransientError, UnreachableError) as error:
                wait_s = error.wait_s if isinstance(error, TransientError) else 0
                if speech.begun or not may_retry:
                    raise
                if wait_s > _LONGEST_RETRY_WAIT and len(self._windows) > 1:
                    raise
                may_retry = False
                await asyncio.sleep(min(wait_s, _LONGEST_RETRY_WAIT))
