"""What the servicer needs of a chat model, embedded or remote."""

import bisect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

from antiphon.v1.llm_pb2 import Tokens

Message = dict[str, Any]  # as in OpenAI's chat API
Send = Callable[[str], Awaitable[None]]


@dataclass
class Offer:
    """Tools that the model may call, and then all that came of the request but its words."""

    tools: list[dict[str, Any]]
    calls: list[dict[str, str]] = field(default_factory=list)  # id, name and arguments
    tokens: Tokens = field(default_factory=Tokens)  # so far, since a reply may be cancelled
    trimmed: int = 0  # messages that were left out, if more than before
    server: str = ""  # which one made the calls
    attached: list[Message] = field(default_factory=list)  # by that server, to each call
    attached_to_all: Message = field(default_factory=dict)
    choice: str | Message | None = None  # OpenAI's tool_choice
    max_tokens: int = 0  # it counts only below the server's
    language: str = "en"  # the caller's, as a code
    may_be_empty: bool = False  # no words and no call is then an answer

    def allows(self, tool: str) -> bool:
        if isinstance(self.choice, dict):
            return bool(self.choice["function"]["name"] == tool)
        return self.choice != "none"

    def token_limit(self, usual: int) -> int:
        return min(self.max_tokens or usual, usual)


class Chat(Protocol):
    """One session. Its calls never overlap, and any of them may be cancelled."""

    async def prefill(self, messages: list[Message], offer: Offer | None = None) -> None:
        """Get ready for a `generate` whose messages are likely to start like these."""

    async def generate(
        self, messages: list[Message], send: Send, offer: Offer | None = None
    ) -> str:
        """Send the reply's text; return "stop" or "length"."""


class HistoryWindow:
    """Forgets a session's oldest exchanges when the rest no longer fits.

    It frees half of the room at once, so that the prompt keeps the same start, and a KV
    cache stays valid, for many turns.
    """

    def __init__(self, budget: int, size: Callable[[list[Message]], int]) -> None:
        self.budget = budget
        self._size = size
        self._dropped = 0  # messages
        self._reported = 0

    def fit(self, messages: list[Message]) -> list[Message]:
        """Always keeps the system prompt, the last exchange and the question, however long."""
        system = [message for message in messages[:1] if message["role"] == "system"]
        history = messages[len(system) :]
        # Cutting only before the user's words keeps each tool call with its result.
        questions = [at for at, message in enumerate(history) if message["role"] == "user"]
        starts = [0, *questions[:-1]]
        start = max(at for at in starts if at <= self._dropped)
        if self._size(system + history[start:]) > self.budget:
            goal = (self.budget + self._size(system)) // 2 if system else self.budget // 2

            def fits(at: int) -> bool:
                return self._size(system + history[at:]) <= goal

            later = starts[starts.index(start) :]
            start = later[bisect.bisect_left(later, True, hi=len(later) - 1, key=fits)]
        self._dropped = start
        return system + history[start:]

    def newly_dropped(self) -> int:
        """How many messages are left out, if that is more than when it was last asked; else 0."""
        more = self._dropped > self._reported
        self._reported = self._dropped
        return self._dropped if more else 0
