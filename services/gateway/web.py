"""The HTTP server: the page, streams over WebSockets as protobuf JSON, and the audio routes."""

import asyncio
import base64
import contextlib
import json
from collections.abc import AsyncIterator
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from aiohttp import WSCloseCode, WSMsgType, typedefs, web
from google.protobuf import json_format
from google.protobuf.message import Message

from antiphon.core.errors import AntiphonError, AuthenticationError, InvalidInputError
from antiphon.core.settings import Settings
from antiphon.net.ports import claim_port, host_port
from antiphon.net.rpc import code_name
from antiphon.net.tls import https_context
from antiphon.runtime.exposure import is_loopback
from antiphon.runtime.serving import Service
from antiphon.runtime.streams import Handler, Write
from antiphon.v1.gateway_pb2 import ConverseRequest
from antiphon.v1.pronunciation_pb2 import PronounceRequest

from .admission import Tenants
from .openai_api import MAX_UPLOAD_BYTES, OpenAiRoutes, error_response

_PAGE = Path(__file__).parent / "page"
_MAX_MESSAGE_BYTES = 1 << 20
_HEARTBEAT_SECONDS, _GOODBYE_SECONDS = 10, 1
_HEADERS = {"Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'"}
# A browser cannot add a header to a socket, so it offers its key, in base64url, as a subprotocol.
_PROTOCOL, _KEY_PROTOCOL = "antiphon", "bearer."


def _origin_allowed(request: web.Request, settings: Settings) -> bool:
    """Any site can make a visitor's browser open a socket or post a form, so only ours may."""
    origin = request.headers.get("Origin")
    if origin is None or origin in settings.gateway.allowed_origins:
        return True
    try:
        parts = urlsplit(origin)
    except ValueError:
        return False
    rebound = is_loopback(settings.host) and not is_loopback(parts.hostname or "")
    return parts.netloc == request.host and not rebound


def _authorization(request: web.Request) -> str:
    for offer in map(str.strip, request.headers.get("Sec-WebSocket-Protocol", "").split(",")):
        if offer.startswith(_KEY_PROTOCOL):
            with contextlib.suppress(ValueError):
                key = base64.urlsafe_b64decode(offer.removeprefix(_KEY_PROTOCOL) + "==")
                return f"Bearer {key.decode()}"
    return request.headers.get("Authorization", "")


async def _requests(socket: web.WebSocketResponse, kind: type[Message]) -> AsyncIterator[Message]:
    async for message in socket:
        if message.type is WSMsgType.BINARY:
            if kind is not ConverseRequest:
                raise InvalidInputError("this socket takes only JSON")
            yield ConverseRequest(audio=message.data)
        elif message.type is WSMsgType.TEXT:
            try:
                yield json_format.Parse(message.data, kind())
            except json_format.ParseError as error:
                raise InvalidInputError(str(error).splitlines()[0][:200]) from None
    raise ConnectionResetError  # a socket cannot half-close: the client has gone


def _application(gateway: Service, tenants: Tenants) -> web.Application:
    @web.middleware
    async def guard(request: web.Request, handler: typedefs.Handler) -> web.StreamResponse:
        """Before any body is read."""
        if request.path.startswith("/v1/"):
            if not _origin_allowed(request, gateway.settings):
                raise web.HTTPForbidden(text="this origin is not in gateway.allowed_origins")
            try:
                tenants.identify(_authorization(request))
            except AuthenticationError as error:
                refusal = error_response(error)
                refusal.headers["WWW-Authenticate"] = "Bearer"
                return refusal
        return await handler(request)

    def method(name: str) -> Handler:
        return getattr(gateway, name.lower())

    async def serve(
        name: str, handler: Handler, request: web.Request, stream: AsyncIterator[Any], write: Write
    ) -> None:
        await gateway.streams.serve(name, handler, stream, write, _authorization(request))

    async def over_socket(
        name: str, kind: type[Message], request: web.Request
    ) -> web.StreamResponse:
        socket = web.WebSocketResponse(
            heartbeat=_HEARTBEAT_SECONDS,
            max_msg_size=_MAX_MESSAGE_BYTES,
            compress=False,
            protocols=[_PROTOCOL],
        )
        await socket.prepare(request)

        async def write(response: Message) -> None:
            fields = json_format.MessageToDict(
                response,
                always_print_fields_with_no_presence=True,
                preserving_proto_field_name=True,
            )
            await socket.send_str(json.dumps(fields))

        try:
            try:
                await serve(name, method(name), request, _requests(socket, kind), write)
            except AntiphonError as error:
                async with asyncio.timeout(_GOODBYE_SECONDS):
                    await socket.send_json(
                        {"error": {"code": code_name(error), "message": str(error)}}
                    )
                    await socket.close(code=WSCloseCode.POLICY_VIOLATION)
        except (ConnectionError, TimeoutError):
            if request.transport:
                request.transport.abort()
        return socket

    async def index(_: web.Request) -> web.StreamResponse:
        return web.FileResponse(_PAGE / "index.html", headers=_HEADERS)

    async def tenant(request: web.Request) -> web.StreamResponse:
        return web.json_response({"tenant": tenants.identify(_authorization(request))})

    audio = OpenAiRoutes(
        method("Speak"), method("Transcribe"), gateway.settings.asr.language, serve
    )
    application = web.Application(middlewares=[guard], client_max_size=MAX_UPLOAD_BYTES)
    application.add_routes(
        [
            web.get("/", index),
            web.get("/v1/tenant", tenant),
            web.get("/v1/converse", partial(over_socket, "Converse", ConverseRequest)),
            web.get("/v1/pronounce", partial(over_socket, "Pronounce", PronounceRequest)),
            web.post("/v1/audio/speech", audio.speech),
            web.post("/v1/audio/transcriptions", audio.transcriptions),
            web.static("/page", _PAGE),
        ]
    )
    return application


async def serve_page(gateway: Service, tenants: Tenants) -> str:
    """Serves until the process ends. Returns the page's address."""
    settings = gateway.settings
    wanted, tls = settings.gateway.http_port, settings.gateway.tls
    try:
        default = settings.port + 1 if 0 < settings.port < 65535 else 0
        listener = claim_port(settings.host, default if wanted is None else wanted)
    except InvalidInputError:
        if wanted is not None:
            raise
        listener = claim_port(settings.host, 0)
    runner = web.AppRunner(
        _application(gateway, tenants), access_log=None, handler_cancellation=True
    )
    await runner.setup()
    await web.SockSite(runner, listener, ssl_context=https_context(tls) if tls else None).start()
    scheme = "https" if tls else "http"
    return f"{scheme}://{host_port(settings.host, listener.getsockname()[1])}/"
