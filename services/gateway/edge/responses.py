"""What the HTTP routes share: admission, errors in OpenAI's shape, and bodies both ways."""

import json
from collections.abc import AsyncIterator
from typing import Any

from aiohttp import web

from antiphon.core.errors import (
    AntiphonError,
    AuthenticationError,
    BusyError,
    InvalidInputError,
    LimitError,
    ModelError,
    NotFoundError,
)
from antiphon.runtime.serving import Service
from antiphon.runtime.streams import EDGE, Handler, Write

from .credentials import authorization

EVENT_STREAM = "text/event-stream"
_MAX_JSON_BYTES = 1 << 20
_STATUS: dict[type[AntiphonError], int] = {
    AuthenticationError: 401,
    InvalidInputError: 400,
    ModelError: 400,
    NotFoundError: 404,
    LimitError: 413,
    BusyError: 429,
}


async def serve(
    gateway: Service,
    method: str,
    request: web.Request,
    stream: AsyncIterator[Any],
    write: Write,
    handler: Handler | None = None,
) -> None:
    """Admits an HTTP request to one of the gateway's methods, or to `handler` in its name."""
    EDGE.set("realtime" if request.path == "/v1/realtime" else "websocket")
    handler = handler or gateway.handler(method)
    await gateway.streams.serve(method, handler, stream, write, authorization(request))


def failure(status: int, message: str) -> web.Response:
    kind = "invalid_request_error" if status < 429 else "server_error"
    fields = {"message": message, "type": kind, "param": None, "code": None}
    return web.json_response({"error": fields}, status=status)


def error_response(error: AntiphonError) -> web.Response:
    return failure(_STATUS.get(type(error), 503), str(error))


async def json_bytes(request: web.Request) -> bytes:
    try:
        return await request.clone(client_max_size=_MAX_JSON_BYTES).read()
    except web.HTTPRequestEntityTooLarge:
        raise LimitError(f"the body is larger than {_MAX_JSON_BYTES >> 20} MiB") from None


def event(kind: str, **fields: Any) -> bytes:
    return f"data: {json.dumps({'type': kind, **fields})}\n\n".encode()


class Streamed:
    """A response whose status waits for its first bytes, so that a mistake can still be a 400."""

    def __init__(self, request: web.Request) -> None:
        self._request = request
        self.response = web.StreamResponse()

    async def send(self, data: bytes) -> None:
        if not self.response.prepared and self.response.content_type == EVENT_STREAM:
            self.response.headers["Cache-Control"] = "no-cache"
        await self.response.prepare(self._request)
        await self.response.write(data)

    def broken_off(self, error: AntiphonError | ConnectionError) -> web.StreamResponse:
        if isinstance(error, AntiphonError) and not self.response.prepared:
            return error_response(error)
        if self._request.transport:  # so that the client does not take a part for the whole
            self._request.transport.abort()
        return self.response
