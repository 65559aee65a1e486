"""OpenAI's /v1/realtime/calls: a Realtime session whose audio is a track."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass

from aiohttp import web

from antiphon.audio.pcm import ASR_RATE, decode
from antiphon.core.errors import (
    AntiphonError,
    BusyError,
    InvalidInputError,
    LimitError,
    NotFoundError,
    UnavailableError,
)
from antiphon.net.rpc import meanwhile
from antiphon.runtime.serving import Service
from antiphon.runtime.streams import EDGE, TENANT, Handler, Write
from antiphon.v1.gateway_pb2 import ConverseRequest

from ...admission import Tenants
from ...reply.hops import BUFFER_DELAY
from ...switchboard import Switchboard
from ..credentials import authorization
from ..realtime.output_buffer import RATE as OUTPUT_RATE
from ..realtime.routes import hold_session, json_of, new_session, refusal
from ..realtime.session import Session
from ..realtime.wire import Json, RefusedError, new_id
from ..responses import error_response
from .audio import OutgoingAudio
from .channel import EventChannel
from .peer import CONNECT_SECONDS, Peer, Peers

_MAX_BODY_BYTES = 1 << 20
_MAX_CONNECTING = 32  # of one tenant. They hold no seat, since some never connect


@dataclass
class _Call:
    tenant: str
    authorization: str
    session: Session
    peer: Peer
    channel: EventChannel
    is_connected: bool = False
    task: asyncio.Task[None] | None = None


class CallRoutes:
    def __init__(
        self, gateway: Service, tenants: Tenants, switchboard: Switchboard, peers: Peers | None
    ) -> None:
        self._gateway = gateway
        self._tenants = tenants
        self._switchboard = switchboard
        self._peers = peers
        self._calls: dict[str, _Call] = {}  # by id

    async def create(self, request: web.Request) -> web.Response:
        EDGE.set("webrtc")
        try:
            TENANT.set(self._tenants.identify(authorization(request)))
            offer, options = await _offer_and_options(request)
            session = new_session(self._gateway, request, options, has_tracks=True)
            call_id = new_id("rtc")
            answer = await self._start(call_id, session, offer, authorization(request))
        except RefusedError as error:
            return refusal(error)
        except AntiphonError as error:
            return error_response(error)
        headers = {
            "Location": f"/v1/realtime/calls/{call_id}",
            "Access-Control-Expose-Headers": "Location",
        }
        return web.Response(
            status=201, text=answer, content_type="application/sdp", headers=headers
        )

    async def hang_up(self, request: web.Request) -> web.Response:
        call = self._calls.get(request.match_info["call"])
        if not (call and call.task) or call.tenant != self._tenants.identify(
            authorization(request)
        ):
            return error_response(NotFoundError("this gateway has no such call"))
        call.task.cancel()
        return web.Response()

    async def close(self) -> None:
        if tasks := [call.task for call in self._calls.values() if call.task]:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)

    async def _start(self, call_id: str, session: Session, offer: str, authorization: str) -> str:
        if not self._peers:
            raise InvalidInputError("webrtc.enabled is false: connect by WebSocket")
        self._require_room()
        with contextlib.ExitStack() as stack:
            speaker = OutgoingAudio(session.output.take, OUTPUT_RATE)
            peer = stack.enter_context(self._peers.open(speaker, ASR_RATE))
            call = _Call(TENANT.get(), authorization, session, peer, EventChannel(peer.connection))
            self._calls[call_id] = call
            stack.callback(self._calls.pop, call_id)
            answer = await peer.answer(offer)
            afterwards = stack.pop_all()
        call.task = asyncio.create_task(self._hold(call))
        call.task.add_done_callback(lambda _: afterwards.close())
        return answer

    def _require_room(self) -> None:
        """So that a refusal can be an HTTP status. The seat is taken once the peer is there."""
        if self._gateway.streams.draining.is_set():
            raise UnavailableError("the server is shutting down")
        own = [call for call in self._calls.values() if call.tenant == TENANT.get()]
        if sum(not call.is_connected for call in own) >= _MAX_CONNECTING:
            raise BusyError(f"{_MAX_CONNECTING} earlier offers have yet to connect")
        with self._switchboard.reserve():
            pass

    async def _hold(self, call: _Call) -> None:
        gateway, session, peer, channel = self._gateway, call.session, call.peer, call.channel

        async def admit(
            handler: Handler, stream: AsyncIterator[ConverseRequest], write: Write
        ) -> None:
            await gateway.streams.serve("Converse", handler, stream, write, call.authorization)

        async def listen() -> None:
            while True:
                await session.hear(decode(await peer.microphone.read(fill_silence=True)))

        BUFFER_DELAY.set(peer.microphone.delay_at)
        with contextlib.suppress(ConnectionError, TimeoutError):
            async with asyncio.timeout(CONNECT_SECONDS):
                await peer.connected()
                await channel.opened()
            call.is_connected = True
            converse = gateway.handler("Converse")
            async with meanwhile(peer.watch(), listen()):
                await hold_session(session, admit, converse, channel.messages(), channel.send)
            await channel.linger()


async def _offer_and_options(request: web.Request) -> tuple[str, Json]:
    """The body is the offer, or a form with the fields `sdp` and `session`."""
    bounded = request.clone(client_max_size=_MAX_BODY_BYTES)
    try:
        if request.content_type != "multipart/form-data":
            return (await bounded.read()).decode(), {}
        form = {name: _text_of(value) for name, value in (await bounded.post()).items()}
    except web.HTTPRequestEntityTooLarge:
        raise LimitError(f"the body is larger than {_MAX_BODY_BYTES >> 20} MiB") from None
    except (AssertionError, LookupError, ValueError):
        raise InvalidInputError("the body is neither an offer nor a form, in UTF-8") from None
    if "sdp" not in form:
        raise RefusedError("it is required", "sdp", "missing_required_parameter")
    options = json_of(form.get("session", ""), "session")
    if not isinstance(options, dict):
        raise RefusedError("it must be a JSON object", "session")
    return form["sdp"], options


def _text_of(value: str | bytes | bytearray | web.FileField) -> str:
    if isinstance(value, web.FileField):
        with value.file:
            return value.file.read().decode()
    return value if isinstance(value, str) else value.decode()
