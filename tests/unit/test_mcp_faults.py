"""An MCP server over HTTP, written by hand so that it can expire sessions and be wrong."""

import asyncio
import base64
import contextlib

import pytest
from aiohttp import web

from antiphon import InvalidInputError
from antiphon.core.settings import McpSettings
from antiphon.services.predictor.running.mcp_server import McpServer
from antiphon.services.predictor.running.tool import ToolError
from antiphon.testing.loopback import serving

GOOD = {"name": "good", "inputSchema": {"type": "object"}}


class Server:
    def __init__(self, tools):
        self.tools = tools
        self.result = {"content": [{"type": "text", "text": "ok"}]}
        self.sessions = set()
        self.opened = 0
        self.calls = 0
        self.expires_after = None  # a method

    async def handle(self, request):
        message = await request.json()
        method = message.get("method")
        headers = {}
        if method == "initialize":
            self.opened += 1
            self.sessions.add(str(self.opened))
            headers["Mcp-Session-Id"] = str(self.opened)
            info = {"name": "test", "version": "1"}
            result = {"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": info}
        elif "Mcp-Session-Id" not in request.headers:
            return web.Response(status=400)
        elif request.headers["Mcp-Session-Id"] not in self.sessions:
            return web.Response(status=404)
        elif "id" not in message:
            return web.Response(status=202)
        elif method == "tools/list":
            result = {"tools": self.tools}
        else:
            self.calls += 1
            result = self.result
        if method == self.expires_after:
            self.sessions.clear()
        answer = {"jsonrpc": "2.0", "id": message["id"], "result": result}
        return web.json_response(answer, headers=headers)


@contextlib.asynccontextmanager
async def connected(*offered, **settings):
    server = Server(offered)
    async with serving("/mcp", server.handle) as url:
        client = McpServer("shop", McpSettings(url=f"{url}/mcp", **settings))
        try:
            yield server, await client.tools()
        finally:
            await client.close()


async def test_an_expired_session_is_opened_again_and_each_call_runs_once():
    async with connected(GOOD) as (server, [tool]):
        server.sessions.clear()
        assert await asyncio.gather(*(tool.run({}) for _ in range(3))) == ["ok"] * 3
        assert (server.opened, server.calls) == (2, 3)
        server.expires_after = "tools/call"
        assert [await tool.run({}) for _ in range(3)] == ["ok"] * 3
        assert server.calls == 6
        server.expires_after = "tools/list"
        with pytest.raises(ToolError):
            await tool.run({})
        assert server.calls == 6


def resource(**fields):
    return {"type": "resource", "resource": {"uri": "file:///order", **fields}}


async def test_every_kind_of_result_gives_its_text():
    blob = base64.b64encode("Café".encode()).decode()
    image = {"type": "image", "data": blob, "mimeType": "image/png"}
    link = {"type": "resource_link", "uri": "file:///a", "name": "Bill", "description": "May"}
    async with connected(GOOD) as (server, [tool]):
        for content, text in [
            ([{"type": "text", "text": "Found:"}, resource(text="In Leeds")], "Found:\nIn Leeds"),
            ([resource(blob=blob, mimeType="text/plain"), image], "Café"),
            ([link], "Bill: May: file:///a"),
            ([], ""),
        ]:
            server.result = {"content": content}
            assert await tool.run({}) == text
        server.result = {"content": [image]}
        assert "cannot be read out" in await tool.run({})
        server.result = {"content": [resource(text="No such order")], "isError": True}
        with pytest.raises(ToolError, match="No such order"):
            await tool.run({})


async def test_an_odd_tool_alone_is_skipped_by_name(caplog):
    def taking(argument):
        return {"inputSchema": {"type": "object", "properties": {"a": argument}}}

    odd = {
        "untyped": {"inputSchema": {}},
        "bare": {},
        "listed": {"inputSchema": {"type": "object", "properties": []}},
        "old_draft": taking({"exclusiveMinimum": True}),
        "misspelt": taking({"type": "text"}),
        "wordy": GOOD | {"description": "x" * 20_000},
        "two words": GOOD,
        "odd_output": GOOD | {"outputSchema": {"type": "array"}},
    }
    offered = [fields | {"name": name} for name, fields in odd.items()]
    async with connected(*offered, GOOD) as (_, [tool]):
        assert await tool.run({}) == "ok"
    assert all(f"skipped the tool {name!r}" in caplog.text for name in odd)
    async with connected(*offered, GOOD, tools={"untyped": {}, "good": {}}) as (_, tools):
        assert len(tools) == 1
    with pytest.raises(InvalidInputError, match="no argument thing"):
        async with connected(GOOD, tools={"good": {"examples": ["get {thing}"]}}):
            pass
