"""The tools of one MCP server, over a connection that is opened again if it breaks."""

import asyncio
import base64
import contextlib
import json
import logging
from functools import partial

from mcp import MCPError, SessionNotFoundError, types

from antiphon.core.errors import InvalidInputError, LimitError, UnavailableError
from antiphon.core.settings import McpSettings, McpToolSettings
from antiphon.runtime.serving import NotReadyError
from antiphon.tools.specs import Signature, without
from antiphon.v1.tools_pb2 import ToolSpec

from .mcp_connection import Connection, cause
from .tool import Arguments, RunnableTool, ToolError, with_context

log = logging.getLogger(__name__)


def _text(block: types.ContentBlock) -> str | None:
    if isinstance(block, types.TextContent):
        return block.text
    if isinstance(block, types.ResourceLink):
        label = block.title or block.name
        return ": ".join(filter(None, [label, block.description, block.uri]))
    if not isinstance(block, types.EmbeddedResource):
        return None
    if isinstance(block.resource, types.TextResourceContents):
        return block.resource.text
    media_type = block.resource.mime_type or ""
    if media_type.startswith(("text/", "application/json")):
        with contextlib.suppress(ValueError):
            return base64.b64decode(block.resource.blob).decode("utf-8-sig")
    return None


def _result_text(result: types.CallToolResult) -> str:
    texts = [_text(block) for block in result.content]
    text = "\n".join(filter(None, texts))
    if result.is_error:
        raise ToolError(text or "the tool failed")
    if not text and result.structured_content is not None:
        return json.dumps(result.structured_content, ensure_ascii=False)
    if not text and None in texts:  # no text at all would be taken for "Done."
        return "The tool returned an image, a sound or a file, which cannot be read out."
    return text


class McpServer:
    def __init__(self, name: str, settings: McpSettings) -> None:
        self._name = name
        self._settings = settings
        self._connections: list[Connection] = []  # all but the last are closing

    def _connection(self) -> Connection:
        if not (self._connections and self._connections[-1].usable):
            self._connections = [old for old in self._connections if not old.holder.done()]
            self._connections.append(Connection(self._settings))
        return self._connections[-1]

    async def close(self) -> None:
        holders = [connection.holder for connection in self._connections]
        self._connections = []
        for holder in holders:
            holder.cancel()
        if holders:
            await asyncio.wait(holders)

    async def tools(self) -> list[RunnableTool]:
        key = f"tools.mcp.{self._name}"
        connection = self._connection()
        try:
            async with connection.client():
                offered, skipped = connection.offered, dict(connection.malformed)
        except ToolError as error:
            kind = NotReadyError if connection.unreachable else UnavailableError
            raise kind(f"{key}: {error}") from None
        if unknown := sorted(self._settings.tools.keys() - offered.keys() - skipped.keys()):
            raise InvalidInputError(f"{key} has no tool {unknown[0]}; it has {', '.join(offered)}")
        chosen = self._settings.tools or dict.fromkeys([*offered, *skipped], McpToolSettings())
        tools = []
        for name, settings in chosen.items():
            if fault := self._fault(offered[name]) if name in offered else skipped[name]:
                log.warning("%s: skipped the tool %r (%s)", key, name[:80], fault)
            else:
                tools.append(self._tool(offered[name], settings))
        return tools

    def _fault(self, offered: types.Tool) -> str | None:
        """What is wrong with the server's declaration. A mistake in our settings is still fatal."""
        try:
            self._tool(offered, McpToolSettings())
        except (InvalidInputError, LimitError) as error:
            return str(error)
        except (AttributeError, TypeError):
            return "its properties must be an object, and required a list"
        return None

    def _tool(self, offered: types.Tool, settings: McpToolSettings) -> RunnableTool:
        schema, hidden = offered.input_schema, settings.context
        if unknown := sorted(hidden.keys() - (schema.get("properties") or {}).keys()):
            raise InvalidInputError(f"tool {offered.name} has no argument {unknown[0]}")
        hinted = bool(offered.annotations and offered.annotations.read_only_hint)
        spec = ToolSpec(
            name=offered.name.replace(".", "_"),
            description=offered.description or "",
            parameters=json.dumps(without(schema, hidden)),
            examples=settings.examples,
            read_only=hinted if settings.read_only is None else settings.read_only,
            shared=settings.shared,
            expiry_s=settings.expiry_s,
            timeout_s=settings.timeout_s,
        )
        run = partial(self._call, offered.name)
        return RunnableTool(
            Signature(spec), run, f"mcp {self._name}", partial(with_context, hidden)
        )

    async def _call(self, tool: str, arguments: Arguments, may_retry: bool = True) -> str:
        connection = self._connection()
        async with connection.client() as client:
            try:
                result = await client.call_tool(tool, arguments)
            except SessionNotFoundError as error:
                connection.retire()
                if not may_retry:
                    raise ToolError(cause(error)) from None
                # The server refused it unread, so even an action may be sent again.
                return await self._call(tool, arguments, may_retry=False)
            except Exception as error:  # a broken transport raises whatever its library does
                if not isinstance(error, MCPError) or error.code == types.CONNECTION_CLOSED:
                    log.warning("MCP server %s: %s; reconnecting", self._name, cause(error))
                    connection.retire()
                raise ToolError(cause(error)) from None
        return _result_text(result)
