"""One connection to an MCP server, on stdio or over HTTP."""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator
from typing import Any

import httpx2
from mcp import Client, StdioServerParameters, types
from mcp.client.streamable_http import streamable_http_client
from mcp.types.methods import validate_server_result
from pydantic import ValidationError

from antiphon.core.settings import McpSettings

from .tool import ToolError

_START_SECONDS = 60  # a launcher such as npx may first download the server


def _first(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


def cause(error: BaseException) -> str:
    error = _first(error)
    return (str(error).strip().splitlines() or [type(error).__name__])[0][:200]


def _expanded(values: dict[str, str]) -> dict[str, str]:
    """So that a secret can stay out of the config file: "Bearer ${TOKEN}"."""
    return {name: os.path.expandvars(value) for name, value in values.items()}


class Connection:
    def __init__(self, settings: McpSettings) -> None:
        self.offered: dict[str, types.Tool] = {}
        self.malformed: dict[str, str] = {}  # why, by the tool's name
        self.unreachable = False  # nothing answers at its URL
        self._settings = settings
        self._client: asyncio.Future[Client] = asyncio.get_running_loop().create_future()
        self._users = 0
        self._retired = False
        self._unneeded = asyncio.Event()
        self.holder = asyncio.create_task(self._hold())

    @property
    def usable(self) -> bool:
        return not self._retired and not self.holder.done()

    @contextlib.asynccontextmanager
    async def client(self) -> AsyncIterator[Client]:
        self._users += 1
        try:
            yield await asyncio.shield(self._client)
        finally:
            self._users -= 1
            if self._retired:
                self.retire()

    def retire(self) -> None:
        """It closes once the calls that are under way have their answers."""
        self._retired = True
        if not self._users:
            self._unneeded.set()

    async def _hold(self) -> None:
        """The SDK needs one task to both open and close a connection."""
        reason = "it was closed"
        try:
            async with (
                asyncio.timeout(_START_SECONDS) as starting,
                contextlib.AsyncExitStack() as stack,
            ):
                client = Client(await self._transport(stack), middleware=[self._drop_malformed])
                await stack.enter_async_context(client)
                await self._list_tools(client)
                starting.reschedule(None)
                self._client.set_result(client)
                await self._unneeded.wait()
        except Exception as error:
            reason = cause(error)
            self.unreachable = isinstance(_first(error), httpx2.ConnectError)
        finally:
            if not self._client.done():
                self._client.set_exception(ToolError(f"cannot connect: {reason}"))

    async def _transport(self, stack: contextlib.AsyncExitStack) -> Any:
        settings = self._settings
        if settings.url:
            http = httpx2.AsyncClient(headers=_expanded(settings.headers), timeout=None)
            await stack.enter_async_context(http)
            return streamable_http_client(settings.url, http_client=http)
        program, *arguments = settings.command
        return StdioServerParameters(command=program, args=arguments, env=_expanded(settings.env))

    async def _list_tools(self, client: Client) -> None:
        """Else the SDK lists them after a call, where a 404 would look as if it had not run."""
        cursor = None
        while True:
            page = await client.list_tools(cursor=cursor)
            self.offered |= {tool.name: tool for tool in page.tools}
            if not (cursor := page.next_cursor):
                return

    async def _drop_malformed(self, message: Any, call_next: Any) -> Any:
        """The SDK would refuse the whole list for one such tool."""
        result = await call_next(message)
        if message.method != "tools/list" or not isinstance(result.get("tools"), list):
            return result
        version = message.context.protocol_version
        kept = []
        for tool in result["tools"]:
            try:
                validate_server_result("tools/list", version, result | {"tools": [tool]})
                kept.append(tool)
            except ValidationError as error:
                first = error.errors()[0]
                if first["loc"][:1] != ("tools",):
                    raise
                name = tool.get("name") if isinstance(tool, dict) else None
                place = ".".join(map(str, first["loc"][2:]))
                self.malformed[str(name)] = f"{place}: {first['msg']}"
        return result | {"tools": kept}
