"""The tools of one MCP server, over a connection that is opened again if it breaks."""

import asyncio
import contextlib
import json
import logging
import os
from functools import partial
from typing import Any

import httpx2
from mcp import Client, MCPError, StdioServerParameters, types
from mcp.client.streamable_http import streamable_http_client

from antiphon.core.errors import InvalidInputError, UnavailableError
from antiphon.core.settings import McpSettings, McpToolSettings
from antiphon.tools.specs import Signature
from antiphon.v1.tools_pb2 import Caller, ToolSpec

from .tool import Arguments, Tool, ToolError

_START_SECONDS = 60  # a launcher such as npx may first download the server

log = logging.getLogger(__name__)


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return (str(error).strip().splitlines() or [type(error).__name__])[0][:200]


def _expanded(values: dict[str, str]) -> dict[str, str]:
    """So that a secret can stay out of the config file: "Bearer ${TOKEN}"."""
    return {name: os.path.expandvars(value) for name, value in values.items()}


def _from_context(context: dict[str, str], arguments: Arguments, caller: Caller) -> Arguments:
    known = {**caller.context, **({"id": caller.id} if caller.id else {})}
    if missing := [key for key in context.values() if key not in known]:
        raise ToolError(f"the application did not give the caller's {missing[0]}")
    return arguments | {argument: known[key] for argument, key in context.items()}


class McpServer:
    def __init__(self, name: str, settings: McpSettings) -> None:
        self._name, self._settings = name, settings
        self._client: asyncio.Future[Client] | None = None
        self._holder: asyncio.Task[None] | None = None

    async def _hold(self, connected: "asyncio.Future[Client]") -> None:
        """The SDK needs one task to both open and close a connection."""
        settings = self._settings
        try:
            async with contextlib.AsyncExitStack() as stack:
                server: Any
                if settings.url:
                    http = httpx2.AsyncClient(headers=_expanded(settings.headers), timeout=None)
                    await stack.enter_async_context(http)
                    server = streamable_http_client(settings.url, http_client=http)
                else:
                    program, *arguments = settings.command
                    server = StdioServerParameters(
                        command=program, args=arguments, env=_expanded(settings.env)
                    )
                connected.set_result(await stack.enter_async_context(Client(server)))
                await asyncio.Event().wait()
        except Exception as error:
            if not connected.done():
                connected.set_exception(ToolError(f"cannot connect: {_cause(error)}"))

    async def _connected(self) -> Client:
        if self._client is None or self._holder is None or self._holder.done():
            self._client = asyncio.get_running_loop().create_future()
            self._holder = asyncio.create_task(self._hold(self._client))
        return await asyncio.shield(self._client)

    async def close(self) -> None:
        holder, self._holder = self._holder, None
        if holder:
            holder.cancel()
            await asyncio.wait([holder])

    async def tools(self) -> list[Tool]:
        key, cursor = f"tools.mcp.{self._name}", None
        offered: dict[str, types.Tool] = {}
        try:
            async with asyncio.timeout(_START_SECONDS):
                client = await self._connected()
                while True:
                    page = await client.list_tools(cursor=cursor)
                    offered |= {tool.name: tool for tool in page.tools}
                    if not (cursor := page.next_cursor):
                        break
        except (ToolError, MCPError, TimeoutError) as error:
            raise UnavailableError(f"{key}: {_cause(error)}") from None
        if unknown := sorted(self._settings.tools.keys() - offered.keys()):
            raise InvalidInputError(f"{key} has no tool {unknown[0]}; it has {', '.join(offered)}")
        chosen = self._settings.tools or dict.fromkeys(offered, McpToolSettings())
        return [self._tool(offered[name], settings) for name, settings in chosen.items()]

    def _tool(self, offered: types.Tool, settings: McpToolSettings) -> Tool:
        schema, hidden = dict(offered.input_schema), settings.context
        properties = schema.get("properties", {})
        if unknown := sorted(hidden.keys() - properties.keys()):
            raise InvalidInputError(f"tool {offered.name} has no argument {unknown[0]}")
        schema["properties"] = {k: value for k, value in properties.items() if k not in hidden}
        schema["required"] = [name for name in schema.get("required", []) if name not in hidden]
        hinted = bool(offered.annotations and offered.annotations.read_only_hint)
        spec = ToolSpec(
            name=offered.name.replace(".", "_"),
            description=offered.description or "",
            parameters=json.dumps(schema),
            examples=settings.examples,
            read_only=hinted if settings.read_only is None else settings.read_only,
            shared=settings.shared,
            expiry_s=settings.expiry_s,
            timeout_s=settings.timeout_s,
        )
        run = partial(self._call, offered.name)
        return Tool(Signature(spec), run, f"mcp {self._name}", partial(_from_context, hidden))

    async def _call(self, tool: str, arguments: Arguments) -> str:
        client = await self._connected()
        try:
            result = await client.call_tool(tool, arguments)
        except Exception as error:  # a broken transport raises whatever its library does
            if not isinstance(error, MCPError) or error.code == types.CONNECTION_CLOSED:
                log.warning("MCP server %s: %s; it will be reconnected", self._name, _cause(error))
                await self.close()
            raise ToolError(_cause(error)) from None
        text = "\n".join(b.text for b in result.content if isinstance(b, types.TextContent))
        if result.is_error:
            raise ToolError(text or "the tool failed")
        if not text and result.structured_content is not None:
            return json.dumps(result.structured_content, ensure_ascii=False)
        return text
