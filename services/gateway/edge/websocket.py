"""A gRPC method's stream over a WebSocket, as protobuf JSON."""

import asyncio
import contextlib
import json
from collections.abc import AsyncIterator, Iterator
from typing import Any, Self

from aiohttp import WSCloseCode, WSMsgType, web
from google.protobuf import json_format
from google.protobuf.message import Message

from antiphon.core.errors import AntiphonError, InvalidInputError, LimitError
from antiphon.net.proto_json import as_json
from antiphon.net.rpc import code_name
from antiphon.runtime.serving import Service
from antiphon.runtime.streams import Write
from antiphon.v1.gateway_pb2 import ConverseRequest
from antiphon.v1.voices_pb2 import VoicesRequest

from ..call.controls import CONTROLS
from ..faults import refusal
from .responses import serve
from .webrtc.handover import Handover
from .webrtc.peer import Peers

_MAX_MESSAGE_BYTES = 1 << 20
GOODBYE_SECONDS = 1
_HEARTBEAT_SECONDS = 10
_LAST_READ_SECONDS = 1  # for a pong that reading, if it has only just resumed, has yet to reach
_LINGER_SECONDS = 0.5
_PROTOCOL = "antiphon"
_FIELDS = ConverseRequest.DESCRIPTOR.fields_by_name
_CONTROL_KEYS = CONTROLS | {_FIELDS[name].json_name for name in CONTROLS}


class Socket(web.WebSocketResponse):
    """Unlike aiohttp's, it can say why a message is too large, and survives a slow handler."""

    overflowed = False

    @classmethod
    async def accept(cls, request: web.Request, max_bytes: int, protocol: str) -> Self:
        socket = cls(
            heartbeat=_HEARTBEAT_SECONDS,
            max_msg_size=max_bytes + 1,  # the least size that aiohttp refuses
            compress=False,
            protocols=[protocol],
        )
        await socket.prepare(request)
        return socket

    async def close(
        self, *, code: int = WSCloseCode.OK, message: bytes = b"", drain: bool = True
    ) -> bool:
        if code == WSCloseCode.MESSAGE_TOO_BIG and not self.overflowed:
            self.overflowed = True
            return False
        return await super().close(code=code, message=message, drain=drain)

    def _pong_not_received(self) -> None:
        """While the handler is behind, nothing is read, so a missing pong proves nothing.

        Pings go on, since only a write then shows that the other end has closed.
        """
        transport = self._req.transport if self._req is not None else None
        if transport and not transport.is_reading():
            self._send_heartbeat()
        else:
            give_up = super()._pong_not_received
            loop = asyncio.get_running_loop()
            self._pong_response_cb = loop.call_later(_LAST_READ_SECONDS, give_up)

    async def close_refused(self) -> None:
        """Once the error has been sent."""
        if self.overflowed:
            # Closing while the rest still arrives would reset the connection, and lose the error.
            await asyncio.sleep(_LINGER_SECONDS)
        code = WSCloseCode.MESSAGE_TOO_BIG if self.overflowed else WSCloseCode.POLICY_VIOLATION
        async with asyncio.timeout(GOODBYE_SECONDS):
            await self.close(code=code)


@contextlib.contextmanager
def aborted_if_broken(request: web.Request) -> Iterator[None]:
    try:
        yield
    except (ConnectionError, TimeoutError):
        if request.transport:
            request.transport.abort()


def _parsed(text: str, kind: type[Message]) -> Message:
    try:
        request = json_format.Parse(text, kind())
    except json_format.ParseError as error:
        raise InvalidInputError(str(error).splitlines()[0][:200]) from None
    if isinstance(request, ConverseRequest) and request.HasField("update"):
        given = json.loads(text)["update"]  # protobuf cannot tell an empty list from none
        if not isinstance(given, dict):
            raise InvalidInputError("update must be an object")
        request.update.no_tools |= given.get("tools") == []
        request.update.no_vocabulary |= given.get("vocabulary") == []
    return request


def _control_fields(text: str) -> dict[str, Any] | None:
    with contextlib.suppress(ValueError, RecursionError):
        fields = json.loads(text)
        if isinstance(fields, dict) and fields.keys() & _CONTROL_KEYS:
            return fields
    return None


def _request_id(fields: dict[str, Any]) -> int | None:
    given = fields.get("request_id", fields.get("requestId"))
    return int(given) if isinstance(given, int) and 0 <= given < 2**32 else None


def _max_bytes(kind: type[Message]) -> int:
    """The longest recording for a clone is 2.6 MB in base64."""
    return 3 * _MAX_MESSAGE_BYTES if kind is VoicesRequest else _MAX_MESSAGE_BYTES


async def _requests(
    socket: Socket, kind: type[Message], write: Write, handover: Handover | None = None
) -> AsyncIterator[Message]:
    async for message in socket:
        if socket.overflowed:
            raise LimitError(f"a WebSocket message is larger than {_max_bytes(kind) >> 20} MiB")
        if message.type is WSMsgType.BINARY:
            if kind is not ConverseRequest:
                raise InvalidInputError("this socket takes only JSON")
            yield ConverseRequest(audio=message.data)
        elif message.type is WSMsgType.TEXT and not (
            handover and handover.take_offer(message.data)
        ):
            try:
                request = _parsed(message.data, kind)
                if not request.WhichOneof("kind") and _control_fields(message.data):
                    raise InvalidInputError("a control must be an object, not null")
            except InvalidInputError as error:
                if kind is not ConverseRequest or not (fields := _control_fields(message.data)):
                    raise
                await write(refusal(error, _request_id(fields)))  # and the call goes on
            else:
                yield request
    raise ConnectionResetError  # a socket cannot half-close: the client has gone


async def over_socket(
    gateway: Service,
    method: str,
    kind: type[Message],
    request: web.Request,
    peers: Peers | None = None,
) -> web.StreamResponse:
    """With `peers`, a client that asks may move its audio onto WebRTC."""
    socket = await Socket.accept(request, _max_bytes(kind), _PROTOCOL)

    async def write(response: Message) -> None:
        await socket.send_str(json.dumps(as_json(response)))

    with aborted_if_broken(request):
        try:
            if peers and "webrtc" in request.query:
                handover = Handover(peers, socket.send_json)
                async with handover.requests(_requests(socket, kind, write, handover)) as merged:
                    await serve(gateway, method, request, merged, handover.write)
            else:
                await serve(gateway, method, request, _requests(socket, kind, write), write)
        except AntiphonError as error:
            async with asyncio.timeout(GOODBYE_SECONDS):
                await socket.send_json({"error": {"code": code_name(error), "message": str(error)}})
            await socket.close_refused()
    return socket
