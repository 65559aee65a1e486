"""/v1/realtime and its client secrets."""

import asyncio
import json
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable

from aiohttp import WSMsgType, web
from pydantic_core import from_json

from antiphon.core.errors import AntiphonError, LimitError
from antiphon.net.rpc import Outbox, meanwhile, task_group
from antiphon.runtime.serving import Service
from antiphon.runtime.streams import Handler, Requests, Write
from antiphon.v1 import gateway_pb2 as pb

from ..credentials import credential
from ..responses import error_response, json_bytes, serve
from ..rest import issued_token
from ..websocket import GOODBYE_SECONDS, Socket, aborted_if_broken
from . import options, schema
from .client_secrets import sealed, session_in, token_config
from .session import Session
from .wire import Json, RefusedError, new_id

_MAX_EVENT_BYTES = 16 << 20  # OpenAI takes 15 MiB of audio in one
_LONGEST_SECONDS = 3600  # of a token
_PROTOCOL = "realtime"

# Admits a Converse stream to its handler.
Admit = Callable[[Handler, AsyncIterator[pb.ConverseRequest], Write], Awaitable[None]]


async def hold_session(
    session: Session,
    admit: Admit,
    converse: Handler,
    messages: AsyncIterable[str | bytes],
    send: Callable[[Json], Awaitable[None]],
) -> bool:
    """Until the client leaves, which `messages` raises, or else the server ends it.

    Returns whether that was with an `error`, and not by the agent's hanging up.
    """

    async def admitted(
        requests: Requests[pb.ConverseRequest], responses: Outbox[pb.ConverseResponse]
    ) -> None:
        """The client's events are read here, where its tenant is known."""
        async with meanwhile(session.read(messages)):
            await converse(requests, responses)

    async def deliver() -> None:
        async for event in session.events:
            await send(event)

    has_failed = False
    async with task_group() as tasks:
        delivering = tasks.create_task(deliver())
        try:
            await admit(admitted, aiter(session.commands), session.take)
        except AntiphonError as error:
            session.events.emit("error", error=RefusedError.of(error).as_json())
            has_failed = True
        session.events.close()
        async with asyncio.timeout(GOODBYE_SECONDS):
            await delivering
    return has_failed


async def _messages(socket: Socket) -> AsyncIterator[str | bytes]:
    async for message in socket:
        if socket.overflowed:
            raise LimitError(f"an event is larger than {_MAX_EVENT_BYTES >> 20} MiB")
        if message.type in (WSMsgType.TEXT, WSMsgType.BINARY):
            yield message.data
    raise ConnectionResetError  # a socket cannot half-close: the client has gone


def refusal(error: RefusedError) -> web.Response:
    return web.json_response({"error": error.as_json()}, status=400)


def new_session(
    gateway: Service, request: web.Request, given: Json | None = None, has_tracks: bool = False
) -> Session:
    """Its first options are those of the address, then the client secret, then `given`."""
    if "call_id" in request.query:
        raise RefusedError("a socket cannot join another's call", "call_id")
    fields: Json = {"model": request.query.get("model")}
    if request.query.get("intent") == "transcription":
        fields["type"] = "transcription"
    fields = options.merged(fields | session_in(credential(request)), given or {})
    options.changed(schema.SessionOptions(), fields)
    agent = request.query.get("agent", "")
    return Session(gateway.settings, fields, gateway.handler("Transcribe"), agent, has_tracks)


class RealtimeRoutes:
    def __init__(self, gateway: Service) -> None:
        self._gateway = gateway

    async def socket(self, request: web.Request) -> web.StreamResponse:
        gateway = self._gateway
        try:
            session = new_session(gateway, request)
        except RefusedError as error:
            return refusal(error)
        socket = await Socket.accept(request, _MAX_EVENT_BYTES, _PROTOCOL)

        async def admit(
            handler: Handler, stream: AsyncIterator[pb.ConverseRequest], write: Write
        ) -> None:
            await serve(gateway, "Converse", request, stream, write, handler)

        async def send(event: Json) -> None:
            await socket.send_str(json.dumps(event))

        with aborted_if_broken(request):
            converse = gateway.handler("Converse")
            if await hold_session(session, admit, converse, _messages(socket), send):
                await socket.close_refused()
        return socket

    async def client_secret(self, request: web.Request) -> web.Response:
        try:
            wanted = schema.parsed(schema.SecretRequest, json_of(await json_bytes(request)))
            usual = schema.SessionOptions(instructions=self._gateway.settings.llm.system_prompt)
            session = options.changed(usual, wanted.session)
            seconds = min(wanted.expires_after.seconds, _LONGEST_SECONDS)
            given = wanted.session.get("instructions") and session.instructions
            config = token_config(seconds, given)
            token = await issued_token(self._gateway, request, config)
            secret = {
                "value": sealed(token.token, wanted.session),
                "expires_at": round(token.expires_at),
                "session": options.session_json(session, new_id("sess")),
            }
        except RefusedError as error:
            return refusal(error)
        except AntiphonError as error:
            return error_response(error)
        return web.json_response(secret, headers={"Cache-Control": "no-store"})


def json_of(text: str | bytes, param: str | None = None) -> object:
    """Of a request's body, or of one of its fields."""
    try:
        return from_json(text or "{}", allow_inf_nan=False)
    except ValueError as error:
        what = "it" if param else "the body"
        raise RefusedError(f"{what} is not JSON: {error}", param, "invalid_json") from None
