"""A client of an OpenAI-compatible server, with a connection that is ready before it is needed."""

import asyncio
import contextlib
import copy
import math
import os
import time
from urllib.parse import parse_qsl, urlsplit

import openai

_IDLE_SECONDS = 600  # for which a connection is kept
_SURELY_OPEN_SECONDS = 4  # some servers close an idle connection after 5
_WARMING_SECONDS = 8
_REASON_CHARS = 200


def _is_openai(url: str) -> bool:
    parts = urlsplit(url)
    return parts.scheme == "https" and f".{parts.hostname}".endswith(".api.openai.com")


def key_for(url: str, *variables: str) -> str:
    """The first that is set. OpenAI's own is sent to no other server, and never in clear."""
    names = [*variables, "OPENAI_API_KEY"] if _is_openai(url) else variables
    return next(filter(None, (os.environ.get(name, "").strip() for name in names)), "")


class OpenAiServer:
    def __init__(self, url: str, key: str | None, route: str = "") -> None:
        """`url` may end in `route`. Azure has its version in the query, and its own key header."""
        parts = urlsplit(url)
        query = dict(parse_qsl(parts.query))
        base = parts._replace(path=parts.path.rstrip("/").removesuffix(route), query="")
        limits = copy.copy(openai.DEFAULT_CONNECTION_LIMITS)
        limits.keepalive_expiry = _IDLE_SECONDS
        self.host = parts.netloc.rpartition("@")[2]
        self.http = openai.DefaultAsyncHttpxClient(limits=limits)
        self.client = openai.AsyncOpenAI(
            base_url=base.geturl(),
            api_key=key or "none",
            default_query=query,
            default_headers={"api-key": key} if key and "api-version" in query else {},
            http_client=self.http,
            timeout=None,
            max_retries=0,
        )
        if not _is_openai(url):  # the client takes these from OpenAI's variables
            self.client.organization = None
            self.client.project = None
        self.warming: asyncio.Task[None] | None = None
        self._key = key
        self._left_open_at = -math.inf

    def request_begins(self) -> None:
        """One that is broken off takes its connection with it."""
        self._left_open_at = -math.inf

    def request_completed(self) -> None:
        self._left_open_at = time.monotonic()

    def keep_warm(self, within_s: float = 0) -> None:
        """So that a request `within_s` from now does not wait for a TLS handshake."""
        is_open = time.monotonic() + within_s < self._left_open_at + _SURELY_OPEN_SECONDS
        if not (is_open or self.warming):
            self.warming = asyncio.create_task(self._connect())

    def reason(self, error: BaseException) -> str:
        """What the server said, in one short line that never has the key."""
        body = getattr(error, "body", None)
        said = body.get("message", body) if isinstance(body, dict) else body
        line = " ".join(str(said or error).split()) or type(error).__name__
        return (line.replace(self._key, "***") if self._key else line)[:_REASON_CHARS]

    def refusal(self, error: openai.APIStatusError, key_variable: str) -> str:
        advice = f" (set {key_variable})" if error.status_code == 401 else ""
        return f"answered {error.status_code}{advice}: {self.reason(error)}"

    async def close(self) -> None:
        if self.warming:
            self.warming.cancel()
        await self.client.close()

    async def _connect(self) -> None:
        with contextlib.suppress(Exception):  # any answer will do, and so will none
            await self.http.head(self.client.base_url, timeout=_WARMING_SECONDS)
        self.request_completed()
        self.warming = None
