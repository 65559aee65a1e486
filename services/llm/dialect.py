"""All that differs between OpenAI-compatible servers. Most of it is learned from a refusal."""

import hashlib
import re
from dataclasses import dataclass
from typing import Any

from antiphon.core.settings import LlmSettings

from .engine import Message, Offer

ATTACHED = "_attached"  # in a rendered call: its server, and what that attached to it
CALL_BEGINS = "(The call has begun.)"
_NOTHING_SAID = "(I was interrupted.)"
_CALL_KEYS = ("index", "id", "type", "function")
# DeepSeek and Kimi; OpenRouter. Each refuses a tool's result that comes without them.
_MESSAGE_KEYS = ("reasoning_content", "reasoning_details")
# What Gemini takes in place of a signature, on a call that another model made.
_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}
_NO_REASONING = "(None was kept.)"
_NO_SIGNATURE = re.compile(r"thought[ _]?signature", re.IGNORECASE)
_NO_SYSTEM_ROLE = re.compile(
    r"(system (role|message|prompt)s?|developer instruction)\W+(is |are )?not|not support\W+system",
    re.IGNORECASE,
)
_BAD_ORDER = re.compile(r"alternate|(unexpected|expected last) role|tool call id", re.IGNORECASE)
_TOO_LONG = re.compile(
    r"context[ _](length|size|window)|maximum (number of tokens|context)|prompt is too long",
    re.IGNORECASE,
)


def is_too_long(refusal: str) -> bool:
    return bool(_TOO_LONG.search(refusal))


def words_in(delta: Message) -> str:
    """Mistral's reasoning models send a list of parts."""
    content = delta.get("content") or ""
    if isinstance(content, str):
        return content
    parts = content if isinstance(content, list) else [content]
    texts = (part if isinstance(part, str) else _text_of(part) for part in parts)
    return "".join(texts)


def _text_of(part: Message) -> str:
    return (
        str(part.get("text") or "") if part.get("type", "text") in ("text", "output_text") else ""
    )


def reasoning_in(delta: Message) -> str:
    content = delta.get("content")
    parts = (
        [part for part in content if isinstance(part, dict)] if isinstance(content, list) else []
    )
    thoughts = "".join(str(part["thinking"]) for part in parts if part.get("thinking"))
    return str(delta.get("reasoning_content") or delta.get("reasoning") or thoughts)


def attached_to_call(call: Message) -> Message:
    """Such as Gemini's thought signature, in `extra_content`."""
    return {
        key: value for key, value in call.items() if key not in _CALL_KEYS and value is not None
    }


def collect_attached(delta: Message, attached: Message) -> None:
    """Adds what the server attaches to a whole message, which comes in pieces."""
    for key in _MESSAGE_KEYS:
        if isinstance(piece := delta.get(key), str | list):
            attached[key] = attached.get(key, piece[:0]) + piece


def in_turns(messages: list[Message]) -> list[Message]:
    """The user first, and no role twice running, as Gemma's and Mistral's templates demand."""
    ordered: list[Message] = []
    for message in messages:
        last = ordered[-1] if ordered else {"role": "system"}
        if message["role"] == "assistant" and last["role"] == "system":
            ordered.append({"role": "user", "content": CALL_BEGINS})
        elif ordered and message["role"] == last["role"] != "tool":
            words = "\n".join(filter(None, [ordered.pop()["content"], message["content"]]))
            message = message | {"content": words}
        ordered.append(message)
    return ordered


def _as_words(message: Message) -> Message:
    """A call or a result, for a server that takes no tools."""
    if message["role"] == "tool":
        return {"role": "user", "content": f"(The tool answered: {message['content']})"}
    calls = [call["function"] for call in message.get("tool_calls", ())]
    notes = [f"(I called {call['name']} with {call['arguments']}.)" for call in calls]
    return {
        "role": message["role"],
        "content": " ".join([message["content"] or "", *notes]).strip(),
    }


@dataclass
class Dialect:
    server: str  # marks what it attaches, so that no other is sent that
    calls_tools: bool = True
    counts_tokens: bool = False
    limit_field: str = "max_tokens"
    has_system_role: bool = True
    is_strict: bool = False  # as Mistral is: words after every result, and ids of 9 characters
    is_llama_cpp: bool = False
    wants_signatures: bool = False  # on a reply's first call, as Gemini does
    wants_reasoning: bool = False  # with every reply that has calls, as DeepSeek and Kimi do

    def notice(self, chunk: Message) -> None:
        self.is_llama_cpp |= "timings" in chunk

    def drops_tools(self, plain_tokens: int, tokens_with_tool: int) -> bool:
        """llama.cpp takes tools that its template cannot show to the model, and says nothing."""
        return self.is_llama_cpp and self.counts_tokens and tokens_with_tool <= plain_tokens

    def learn(self, refusal: str) -> bool:
        """Whether the request is worth making again, now that it will be different."""
        if "max_completion_tokens" in refusal and self.limit_field == "max_tokens":
            self.limit_field = "max_completion_tokens"
        elif _NO_SYSTEM_ROLE.search(refusal) and self.has_system_role:
            self.has_system_role = False
        elif _BAD_ORDER.search(refusal) and not self.is_strict:
            self.is_strict = True
        elif _NO_SIGNATURE.search(refusal) and not self.wants_signatures:
            self.wants_signatures = True
        elif "reasoning_content" in refusal and not self.wants_reasoning:
            self.wants_reasoning = True
        else:
            return False
        return True

    def request(
        self, settings: LlmSettings, messages: list[Message], offer: Offer
    ) -> dict[str, Any]:
        sampling = {"temperature": settings.temperature, "top_p": settings.top_p}
        request: dict[str, Any] = {k: value for k, value in sampling.items() if value is not None}
        extra = dict(settings.extra)
        if limit := extra.get("max_completion_tokens"):  # some servers refuse to get both
            extra["max_completion_tokens"] = offer.token_limit(limit)
        else:
            request[self.limit_field] = offer.token_limit(settings.max_tokens)
        if self.counts_tokens:
            request["stream_options"] = {"include_usage": True}
        if offer.tools and self.calls_tools and offer.choice != "none":
            request["tools"] = offer.tools
            if offer.choice:
                extra["tool_choice"] = offer.choice
        return request | {"messages": self._messages(messages), "extra_body": extra}

    def _messages(self, messages: list[Message]) -> list[Message]:
        shaped: list[Message] = []
        ids: dict[str, str] = {}  # as the server is to see them
        for message in messages:
            if not self.calls_tools:
                message = _as_words(message)
            elif "tool_calls" in message:
                message = self._with_calls(message, ids)
            elif message["role"] == "tool":
                given = message["tool_call_id"]
                message = message | {"tool_call_id": ids.get(given, given)}
            if message["role"] == "system" and not self.has_system_role:
                message = message | {"role": "user"}
            after_result = shaped and shaped[-1]["role"] == "tool"
            if self.is_strict and after_result and message["role"] == "user":
                shaped.append({"role": "assistant", "content": _NOTHING_SAID})
            shaped.append(message)
        return in_turns(shaped)

    def _with_calls(self, message: Message, ids: dict[str, str]) -> Message:
        shaped: Message = message | {"tool_calls": []}
        for rendered in message["tool_calls"]:
            call = dict(rendered)
            attached = call.pop(ATTACHED, {})
            if attached.get("server") == self.server:
                call |= attached["call"]
                shaped |= attached["message"]
            elif self.is_strict:
                call["id"] = hashlib.sha256(call["id"].encode()).hexdigest()[:9]
            ids[rendered["id"]] = call["id"]
            shaped["tool_calls"].append(call)
        if self.wants_signatures:
            shaped["tool_calls"][0].setdefault("extra_content", _UNSIGNED)
        if self.wants_reasoning:
            shaped.setdefault("reasoning_content", _NO_REASONING)
        return shaped
