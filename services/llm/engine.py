"""What the servicer needs of a chat model, embedded or remote."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

from antiphon.v1.llm_pb2 import Tokens

Message = dict[str, Any]  # as in OpenAI's chat API
Send = Callable[[str], Awaitable[None]]


@dataclass
class Offer:
    """Tools that the model may call, and then the calls that it made and the tokens it used."""

    tools: list[dict[str, Any]]
    calls: list[dict[str, str]] = field(default_factory=list)  # id, name and arguments
    tokens: Tokens = field(default_factory=Tokens)  # so far, since a reply may be cancelled


class Chat(Protocol):
    """One session. Its calls never overlap, and any of them may be cancelled."""

    async def prefill(self, messages: list[Message]) -> None:
        """Get ready for a `generate` whose messages are likely to start like these."""

    async def generate(
        self, messages: list[Message], send: Send, offer: Offer | None = None
    ) -> str:
        """Send the reply's text; return "stop" or "length"."""


class HistoryWindow:
    """Forgets a session's oldest exchanges when the rest no longer fits.

    It drops down to half the budget at once, so that the prompt keeps the same start, and a KV
    cache stays valid, for many turns.
    """

    def __init__(self, budget: int, size: Callable[[list[Message]], int]) -> None:
        self._budget, self._size = budget, size
        self._dropped = 0  # messages

    def fit(self, messages: list[Message]) -> list[Message]:
        """Always keeps the system prompt and the last exchange, even if they are too long."""
        system = [message for message in messages[:1] if message["role"] == "system"]
        history = messages[len(system) :]
        # Cutting only before the user's words keeps each tool call with its result.
        starts = [0, *(at for at, message in enumerate(history) if message["role"] == "user")]
        start = max(at for at in starts if at <= self._dropped)
        if self._size(system + history[start:]) > self._budget:
            for start in starts[starts.index(start) :]:  # noqa: B020
                if self._size(system + history[start:]) <= self._budget // 2:
                    break
        self._dropped = start
        return system + history[start:]
