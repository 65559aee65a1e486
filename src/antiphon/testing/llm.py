"""A stand-in for a remote LLM: an OpenAI-compatible server on loopback that follows a script."""

import asyncio
import json
import re
import secrets
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any

from aiohttp import web

from .loopback import serving

Calls = Sequence[tuple[str, dict[str, Any]]]  # each tool's name and arguments


@dataclass(frozen=True)
class _Rule:
    words: str
    say: str
    calls: Calls
    then: str


@dataclass
class ScriptedLlm:
    reply: str = (
        "That is a good question, and the short answer is that it depends on the details. "
        "Tell me a little more and I can be exact."
    )
    first_word_seconds: float = 0.2
    words_per_second: float = 40
    requests: list[dict[str, Any]] = field(default_factory=list)  # bodies, as received
    _rules: list[_Rule] = field(default_factory=list, init=False)

    def on(self, words: str, say: str = "", *, calls: Calls = (), then: str = "{result}") -> None:
        """If the user's last turn has these `words`, in any case: `say` this and make the `calls`.
        `then` follows their results, with the last in place of {result}. The first match wins.
        """
        self._rules.append(_Rule(words.casefold(), say, calls, then))

    def script(self, body: dict[str, Any]) -> tuple[str, Calls]:
        """What to say to a request, and then what to call."""
        messages = body["messages"]
        asked = next((m["content"] for m in reversed(messages) if m["role"] == "user"), "")
        for rule in self._rules:
            if rule.words not in asked.casefold():
                continue
            if messages[-1]["role"] == "tool":
                return rule.then.replace("{result}", messages[-1]["content"]), ()
            return rule.say, rule.calls
        return self.reply, ()

    async def complete(self, request: web.Request) -> web.StreamResponse:
        self.requests.append(body := await request.json())
        text, calls = self.script(body)
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})

        async def send(delta: dict[str, Any], finish_reason: str | None = None) -> None:
            choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
            await response.write(f"data: {json.dumps({'choices': [choice]})}\n\n".encode())

        deltas: list[dict[str, Any]] = [{"content": word} for word in re.findall(r"\s*\S+", text)]
        for index, (name, arguments) in enumerate(calls):
            opening: dict[str, Any] = {
                "id": f"call_{secrets.token_hex(4)}",
                "function": {"name": name},
            }
            pieces = re.findall(r"\s*\S+", json.dumps(arguments))
            for call in [opening] + [{"function": {"arguments": piece}} for piece in pieces]:
                deltas.append({"tool_calls": [{"index": index, **call}]})
        try:
            await response.prepare(request)
            await asyncio.sleep(self.first_word_seconds)
            for delta in deltas:
                await send(delta)
                await asyncio.sleep(1 / self.words_per_second)
            await send({}, "tool_calls" if calls else "stop")
            await response.write(b"data: [DONE]\n\n")
        except ConnectionError:
            pass  # the reply was interrupted
        return response

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[str]:
        """Yields the base URL."""
        async with serving("/v1/chat/completions", self.complete) as url:
            yield f"{url}/v1"
