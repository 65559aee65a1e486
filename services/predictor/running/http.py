"""Tools that are one HTTP request. Their arguments stay data, so no model can choose the host."""

import functools
import json
from typing import Any
from urllib.parse import quote, urlsplit

import aiohttp
from yarl import URL

from antiphon.tools.specs import SLOT, Signature
from antiphon.v1.tools_pb2 import HttpTool

from .tool import Arguments, RunnableTool, ToolError, with_context

_WITH_A_BODY = ("POST", "PUT", "PATCH")
_MAX_BODY_BYTES = 1 << 18  # far more than a result may hold
_ABOUT_THE_REQUEST = (400, 404, 409, 410, 422)  # so the model can use what their bodies say


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _filled(template: str, arguments: Arguments) -> str:
    def escaped(name: str) -> str:
        return quote(_as_text(arguments[name]), safe="", errors="replace")

    for name in SLOT.findall(urlsplit(template).path):
        if not escaped(name).strip("."):  # a server would take it for another path
            raise ToolError(f"invalid arguments: {name} cannot be empty, or only dots")
    template = quote(template, safe="{}%/:?#[]@!$&'()*+,;=")
    return SLOT.sub(lambda slot: escaped(slot[1]), template)


def _request(tool: HttpTool, arguments: Arguments) -> dict[str, Any]:
    """What the URL does not take goes in the JSON body or, with no body, in the query."""
    url = URL(_filled(tool.url, arguments), encoded=True)
    rest = {name: value for name, value in arguments.items() if f"{{{name}}}" not in tool.url}
    if tool.method in _WITH_A_BODY:
        return {"url": url, "json": rest}
    query = [
        (name, _as_text(each))
        for name, value in rest.items()
        for each in (value if isinstance(value, list) else [value])
        if each is not None and name not in url.query
    ]
    return {"url": url.extend_query(query)}


async def _text(response: aiohttp.ClientResponse) -> str:
    body = b""
    while chunk := await response.content.read(_MAX_BODY_BYTES - len(body)):
        body += chunk
    try:
        text = body.decode(response.charset or "utf-8-sig", errors="replace")
        if not response.content_type.endswith("json"):
            return text
        value = json.loads(text)  # so that a model reads "é", and not its escape
    except (LookupError, ValueError, RecursionError):
        return body.decode(errors="replace")
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


class HttpTools:
    @functools.cached_property
    def _session(self) -> aiohttp.ClientSession:
        """All tenants share it, so it keeps no cookie."""
        jar, unlimited = aiohttp.DummyCookieJar(), aiohttp.TCPConnector(limit=0)
        return aiohttp.ClientSession(connector=unlimited, cookie_jar=jar)

    async def close(self) -> None:
        await self._session.close()

    def tool(self, declared: HttpTool, idempotency_key: str) -> RunnableTool:
        headers = dict(declared.headers)
        source = json.dumps([declared.method, declared.url, sorted(headers.items())])
        if not declared.spec.read_only:
            headers["Idempotency-Key"] = idempotency_key
        run = functools.partial(self._run, declared, headers)
        complete = functools.partial(with_context, declared.context)
        return RunnableTool(Signature(declared.spec), run, source, complete)

    async def _run(self, tool: HttpTool, headers: dict[str, str], arguments: Arguments) -> str:
        """No error names the URL, since a caller's page is told of it."""
        try:
            async with self._session.request(
                tool.method, headers=headers, allow_redirects=False, **_request(tool, arguments)
            ) as response:
                text = await _text(response)
        except aiohttp.ClientConnectorError:
            raise ToolError("its server cannot be reached") from None
        except aiohttp.ClientError:
            raise ToolError("its server broke off, so it may have been done") from None
        if response.status in _ABOUT_THE_REQUEST and text:
            raise ToolError(f"its server answered {response.status}: {text}")
        if response.status >= 300:
            raise ToolError(f"its server answered {response.status}")
        return text
