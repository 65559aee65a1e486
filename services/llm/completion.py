"""One streamed reply from a remote server: its words, its calls, and why it came to nothing."""

import json
import secrets
from typing import Any

from . import dialect
from .engine import Message, Offer
from .markup import ToolMarkup
from .reasoning import InlineReasoning

_MOST_CHARS_A_TOKEN = 8  # twice the usual


class _CallCollector:
    """Joins tool-call deltas. Some servers give every call index 0, so a new id is a new call."""

    def __init__(self) -> None:
        self.calls: list[dict[str, Any]] = []
        self._open: dict[int | None, dict[str, Any]] = {}

    def add(self, delta: Message) -> int:
        """Returns its length."""
        function = delta.get("function") or {}
        call_id = delta.get("id") or ""
        name = function.get("name") or ""
        call = self._open.get(delta.get("index"))
        renamed = not call_id and name and call and call["name"] and call["arguments"]
        if call is None or renamed or (call_id and call["id"] and call_id != call["id"]):
            call = {"id": "", "name": "", "arguments": "", "attached": {}}
            self._open[delta.get("index")] = call
            self.calls.append(call)
        arguments = function.get("arguments") or ""
        text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        call["id"] = call["id"] or call_id
        call["name"] = call["name"] or name
        call["arguments"] += text
        call["attached"] |= dialect.attached_to_call(delta)
        return len(name) + len(text)


class Completion:
    def __init__(self, offer: Offer, max_tokens: int, starts_in_reasoning: bool) -> None:
        self.finish: str | None = None
        self.progressed = False  # by the last chunk: it had a word to say, or part of a call
        self.has_words = False
        self._offer = offer
        self._max_tokens = max_tokens
        self._inline = InlineReasoning(starts_in_reasoning)
        self._markup = ToolMarkup()
        self._collector = _CallCollector()
        self._attached: Message = {}
        self._reasoned_apart = False
        self._refusal = ""
        self._chars = 0
        self._words = 0
        self._in_word = False

    @property
    def reasoned(self) -> bool:
        return self._reasoned_apart or self._inline.found

    @property
    def over_limit(self) -> bool:
        """The server's tokenizer is unknown, but a word is at least one token."""
        too_many_chars = self._chars > self._max_tokens * _MOST_CHARS_A_TOKEN
        return self._words > self._max_tokens or too_many_chars

    def take(self, chunk: Message) -> str:
        """Returns the words to say."""
        self.progressed = False
        said = "".join(self._take_choice(choice) for choice in chunk.get("choices") or ())
        usage = chunk.get("usage") or {}
        if usage.get("prompt_tokens"):
            self._offer.tokens.prompt = usage["prompt_tokens"]
            self._offer.tokens.completion = usage.get("completion_tokens") or 0
            self._offer.tokens.estimated = False
        return said

    def last_words(self) -> str:
        return self._speakable(self._markup.push(self._inline.finish()) + self._markup.finish())

    def fault(self) -> str | None:
        """Once it is over: what the server did wrong, in words that follow its name."""
        if self.finish is None:
            return "ended its reply without a finish reason"
        if self.is_filtered:
            return f"filtered the reply: {self._refusal or self.finish}"
        if self._collector.calls:
            cut_off = self.finish == "length"
            return "had its tool call cut off: raise llm.max_tokens" if cut_off else None
        if self._markup.found:
            return (
                "sent a tool call as text: turn on its tool parser, or set llm.calls_tools = false"
            )
        if self.has_words:
            return None
        if self.reasoned or self.finish == "length":
            return "sent only reasoning: turn that off in llm.extra, or raise llm.max_tokens"
        return None if self._offer.may_be_empty else "sent an empty reply"

    @property
    def is_filtered(self) -> bool:
        return self.finish == "content_filter" or bool(self._refusal and not self.has_words)

    def hand_over_calls(self) -> None:
        calls = self._collector.calls
        self._offer.attached = [call["attached"] for call in calls]
        self._offer.attached_to_all = self._attached
        self._offer.calls = [
            {
                "id": call["id"] or f"call_{secrets.token_hex(6)}",
                "name": call["name"],
                "arguments": call["arguments"] or "{}",
            }
            for call in calls
        ]

    def _take_choice(self, choice: Message) -> str:
        delta = choice.get("delta") or {}
        written = dialect.words_in(delta)
        thought = dialect.reasoning_in(delta)
        call_chars = sum(map(self._collector.add, delta.get("tool_calls") or ()))
        dialect.collect_attached(delta, self._attached)
        self.finish = choice.get("finish_reason") or self.finish
        self.progressed |= call_chars > 0
        self._reasoned_apart |= bool(thought)
        self._refusal += delta.get("refusal") or ""
        self._chars += len(written) + len(thought) + call_chars + len(delta.get("refusal") or "")
        if self._offer.tokens.estimated:  # until the server's count, each delta is taken for one
            self._offer.tokens.completion += bool(written or thought or call_chars)
        return self._speakable(self._markup.push(self._inline.push(self._within_limit(written))))

    def _within_limit(self, written: str) -> str:
        """A server may send all of its reply in one chunk."""
        room = self._max_tokens * _MOST_CHARS_A_TOKEN - (self._chars - len(written))
        for index, char in enumerate(written):
            self._words += not (self._in_word or char.isspace())
            self._in_word = not char.isspace()
            if self._words > self._max_tokens or index >= room:
                return written[:index]
        return written

    def _speakable(self, text: str) -> str:
        has_word = any(map(str.isalnum, text))
        self.has_words |= has_word
        self.progressed |= has_word
        return text
