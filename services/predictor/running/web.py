"""Web search by Exa or SearXNG."""

import json
import math
import os
import re
from functools import partial
from typing import Any

import aiohttp

from antiphon.core.errors import InvalidInputError
from antiphon.core.settings import WebSettings
from antiphon.tools.identity import NOTHING_FOUND, WEB_SEARCH
from antiphon.tools.keywords import by_keywords, plain_language
from antiphon.tools.topics import Classifier
from antiphon.v1.tools_pb2 import Caller

from .hedging import Hedger
from .tool import Arguments, RunnableTool, ToolError, search_signature

SIGNATURE = search_signature(
    WEB_SEARCH,
    "Search the web for current information: weather, places, exchange rates, markets, news, "
    "sport, traffic, flights and transit, events, shopping, recipes and general facts.",
)
_EXPIRY_SECONDS: dict[str, float] = {
    "weather": 600,
    "places": 3600,
    "exchange": 300,
    "markets": 60,
    "news": 300,
    "sport": 60,
    "traffic": 120,
    "transit": 60,
    "events": 3600,
    "shopping": 1800,
    "recipes": 86_400,
    "facts": 3600,
}
_LOCAL_TOPICS = "weather", "places", "traffic", "events"
_TIMELESS_TOPICS = "recipes", "facts"
_NAMES_A_PLACE = re.compile(
    r"\b(in|at|near|around) (?!me\b|here\b|my\b|the (morn|after|even))", re.I
)
_EXA_URL = "https://api.exa.ai"
_CRAWL_MS = 2000  # for Exa to fetch a page again, while a caller waits
_MAX_BODY_BYTES = 2 << 20
_HINTS = {
    ("exa", 401): "check EXA_API_KEY",
    ("exa", 402): "its credits are spent",
    ("searxng", 403): "add json to search.formats in its settings",
}


def _infobox(box: dict[str, Any]) -> tuple[str, str]:
    facts = [
        f"{fact['label']}: {fact['value']}"
        for fact in box.get("attributes") or ()
        if fact.get("label") and isinstance(fact.get("value"), str | int | float)
    ]
    return box.get("infobox") or "", "; ".join(filter(None, [box.get("content"), *facts]))


class WebSearch:
    def __init__(
        self, settings: WebSettings, result_chars: int, classify: Classifier, hedge: bool = False
    ) -> None:
        self._hedger = Hedger() if hedge else None
        self._settings, self._result_chars, self._classify = settings, result_chars, classify
        self._key = os.environ.get("EXA_API_KEY", "").strip()
        if settings.provider == "exa" and not self._key:
            raise InvalidInputError("tools.web.provider is exa, but EXA_API_KEY is not set")
        self._url = f"{(settings.url or _EXA_URL).rstrip('/').removesuffix('/search')}/search"
        self.http = aiohttp.ClientSession(trust_env=True, cookie_jar=aiohttp.DummyCookieJar())

    def tool(self) -> RunnableTool:
        return RunnableTool(SIGNATURE, self._hedged, self._url, self._near_caller, self._expiry)

    async def _hedged(self, arguments: Arguments) -> str:
        search = partial(self._search, arguments)
        return await (self._hedger.run(search) if self._hedger else search())

    def _topic(self, query: str) -> str:
        if not (language := plain_language(query)):
            return self._classify(query).topic
        verdict = by_keywords(query, language, asked=True)
        return verdict.topic if verdict.confidence else "news"  # which is not kept for long

    def _expiry(self, arguments: Arguments) -> float:
        topic = self._topic(arguments["query"])
        configured = {str(name): seconds for name, seconds in self._settings.expiry_s.items()}
        return (_EXPIRY_SECONDS | configured)[topic]

    def _near_caller(self, arguments: Arguments, caller: Caller) -> Arguments:
        query, location = arguments["query"], caller.context.get("location")
        if not location or _NAMES_A_PLACE.search(query) or plain_language(query):
            return arguments
        local = self._classify(query).topic in _LOCAL_TOPICS
        return {"query": f"{query} in {location}"} if local else arguments

    async def _post(self, **request: Any) -> Any:
        provider = self._settings.provider
        try:
            async with self.http.post(self._url, allow_redirects=False, **request) as response:
                if response.status != 200:
                    hint = _HINTS.get((provider, response.status))
                    status = f"{provider} answered {response.status}"
                    raise ToolError(f"{status}: {hint}" if hint else status)
                body = bytearray()
                async for chunk in response.content.iter_any():
                    if len(body := body + chunk) > _MAX_BODY_BYTES:
                        raise ToolError(f"{provider} sent more than {_MAX_BODY_BYTES} bytes")
        except aiohttp.ClientError:
            raise ToolError(f"cannot reach {provider}") from None
        return json.loads(body)

    def _freshness(self, query: str) -> dict[str, int]:
        """Exa's copy of a page may be of any age, unless it is told otherwise."""
        expiry = self._expiry({"query": query})
        if expiry and self._topic(query) in _TIMELESS_TOPICS:
            return {}
        return {"maxAgeHours": math.ceil(expiry / 3600), "livecrawlTimeout": _CRAWL_MS}

    async def _exa(self, query: str) -> list[tuple[str, str]]:
        highlights = {"maxCharacters": self._result_chars // self._settings.results}
        contents = {"highlights": highlights, **self._freshness(query)}
        body = {"query": query, "type": "fast", "numResults": self._settings.results}
        found = await self._post(
            json=body | {"contents": contents}, headers={"x-api-key": self._key}
        )
        return [
            (hit.get("title") or "", " ".join(hit.get("highlights") or [hit.get("text") or ""]))
            for hit in found["results"]
        ]

    async def _searxng(self, query: str) -> list[tuple[str, str]]:
        # A word that starts with one of these picks an engine, a language or a timeout.
        plain = re.sub(r"(?<!\S)[!:<?]+", "", query)
        found = await self._post(data={"q": plain, "format": "json"})
        answers = [a.get("answer") if isinstance(a, dict) else a for a in found.get("answers", [])]
        hits = [("", answer) for answer in answers if answer]
        hits += [hit for hit in map(_infobox, found.get("infoboxes") or ()) if hit[1]]
        hits += [(hit.get("title") or "", hit.get("content") or "") for hit in found["results"]]
        if not hits and found.get("unresponsive_engines"):
            raise ToolError("none of searxng's engines answered")
        return hits

    async def _search(self, arguments: Arguments) -> str:
        provider = self._settings.provider
        try:
            hits = await (self._exa if provider == "exa" else self._searxng)(arguments["query"])
            lines = [": ".join(filter(None, hit)) for hit in hits[: self._settings.results]]
        except (ValueError, KeyError, TypeError, AttributeError):
            raise ToolError(f"{provider} sent something other than search results") from None
        return "\n".join(filter(None, lines)) or NOTHING_FOUND
