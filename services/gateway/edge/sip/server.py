"""Takes SIP calls and makes them, and hands each request to its call."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator

from aiosipua import (
    Dialog,
    SipRequest,
    create_dialog_from_request,
    generate_call_id,
    generate_tag,
    parse_uri,
)
from aiosipua.dialog import dialog_matches

from antiphon.core.errors import AntiphonError, BusyError, InvalidInputError, UnavailableError
from antiphon.core.phone_settings import PhoneSettings
from antiphon.core.settings import Settings
from antiphon.net.ports import host_port
from antiphon.runtime.udp import claim_udp_port
from antiphon.v1.phone_pb2 import IncomingCall

from ..phone.destinations import SIP_PORT
from ..phone.exchange import Exchange
from ..phone.line import PhoneLine
from .access import Access
from .call import SipCall
from .endpoint import Endpoint, Peer, response_to
from .incoming import IncomingSipCall
from .leg import ALLOW, Leg
from .outgoing import OutgoingSipCall
from .ports import advertised_host, resolve
from .sdp import read_terms
from .trunk import Trunk

_STATUS: dict[type[AntiphonError], int] = {BusyError: 486, UnavailableError: 503}

log = logging.getLogger(__name__)


class _RefusalError(Exception):
    def __init__(self, status: int, headers: dict[str, str] | None = None) -> None:
        self.status = status
        self.headers = headers


class SipServer:
    def __init__(self, exchange: Exchange, address: Peer, settings: PhoneSettings) -> None:
        self._exchange = exchange
        self._settings = settings
        self._endpoint = Endpoint(address, self._take)
        self._access = Access(settings)
        self._trunk = settings.trunk and Trunk(
            self._endpoint, self._access, settings.trunk, settings
        )
        self._calls: dict[str, SipCall] = {}  # by Call-ID
        self._tasks: set[asyncio.Task[None]] = set()

    async def start(self) -> None:
        await self._endpoint.start()
        if self._trunk:
            self._tasks.add(asyncio.create_task(self._trunk.run()))

    async def stop(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        if self._trunk:
            await self._trunk.leave()
        await self._endpoint.stop()

    @contextlib.asynccontextmanager
    async def dial(self, destination: str) -> AsyncIterator[PhoneLine]:
        call = OutgoingSipCall(
            await self._leg_to(destination), IncomingCall(edge="sip"), self._settings
        )
        self._calls[call.leg.dialog.call_id] = call
        try:
            async with call.running():
                await call.connect()
                yield call
        finally:
            del self._calls[call.leg.dialog.call_id]

    async def _leg_to(self, destination: str) -> Leg:
        trunk = self._trunk
        if not destination.startswith("sip:"):
            if not trunk:
                raise InvalidInputError("a number is dialled through a trunk: set phone.trunk")
            destination = f"sip:{destination}@{trunk.domain}"
        uri = parse_uri(destination)
        if trunk and uri.host.lower() == trunk.domain.lower() and not uri.port:
            peer = await trunk.locate()
        else:
            peer = (await resolve(uri.host, self._endpoint.local_addr[0]))[0], uri.port or SIP_PORT
        dialog = Dialog(generate_call_id("antiphon"), generate_tag(), remote_uri=destination)
        leg = self._leg(dialog, peer)
        dialog.local_uri = trunk.caller_uri if trunk else f"sip:agent@{host_port(*leg.us)}"
        return leg

    def _leg(self, dialog: Dialog, peer: Peer) -> Leg:
        """Only the trunk is shown that we know its password."""
        listening, port = self._endpoint.local_addr
        us = advertised_host(listening, peer, self._settings), port
        auth = self._trunk.auth if self._trunk and peer[0] in self._access.trunk_addresses else None
        return Leg(self._endpoint, dialog, peer, us, auth)

    def _take(self, request: SipRequest, peer: Peer) -> None:
        try:
            self._route(request, peer)
        except _RefusalError as refusal:
            if request.method != "ACK":
                response = response_to(request, refusal.status, headers=refusal.headers)
                self._endpoint.send_once(response, peer)

    def _route(self, request: SipRequest, peer: Peer) -> None:
        call = self._calls.get(request.call_id or "")
        in_dialog = request.to_addr and request.to_addr.tag
        if request.method not in ALLOW.split(", "):
            raise _RefusalError(405, {"Allow": ALLOW})
        if request.method == "CANCEL" and isinstance(call, IncomingSipCall):
            if peer[0] != call.leg.peer[0]:
                raise _RefusalError(481)
            call.cancel(request)
        elif call and dialog_matches(call.leg.dialog, request):
            call.leg.peer = peer  # its tags are secret, and NAT may have given it a new port
            call.handle(request)
        elif in_dialog or request.method not in ("INVITE", "OPTIONS"):
            raise _RefusalError(481)
        elif request.method == "OPTIONS":
            self._describe(request, peer)
        elif call:  # the same call by another path
            raise _RefusalError(482)
        else:
            self._admit(request, peer)
            self._invited(request, peer)

    def _describe(self, options: SipRequest, peer: Peer) -> None:
        """A PBX asks this to see whether to send us calls."""
        if not (self._access.knows(peer[0]) or self._settings.users):
            raise _RefusalError(403)
        status = 503 if self._exchange.draining else 200
        headers = {"Allow": ALLOW, "Accept": "application/sdp"}
        self._endpoint.send_once(response_to(options, status, headers=headers), peer)

    def _admit(self, invite: SipRequest, peer: Peer) -> None:
        host = peer[0]
        if not (self._access.knows(host) or self._access.has_password(invite, host)):
            if not self._settings.users:
                raise _RefusalError(403)
            raise _RefusalError(401, {"WWW-Authenticate": self._access.challenge(invite, host)})
        if required := invite.get_header_values("Require"):
            raise _RefusalError(420, {"Unsupported": ", ".join(required)})
        if not invite.text.strip():
            return
        if not (invite.content_type or "").lower().startswith(("application/sdp", "multipart/")):
            raise _RefusalError(415, {"Accept": "application/sdp"})
        try:
            read_terms(invite.text, host)
        except InvalidInputError as error:
            raise _RefusalError(488, {"Warning": f'305 antiphon "{error}"'}) from None

    def _invited(self, invite: SipRequest, peer: Peer) -> None:
        dialog = create_dialog_from_request(invite)
        dialog.route_set = invite.get_header_values("Record-Route")  # the library reverses it
        try:
            call = IncomingSipCall(self._leg(dialog, peer), invite, self._settings)
        except AntiphonError as error:
            raise _RefusalError(_STATUS.get(type(error), 500)) from None
        self._calls[dialog.call_id] = call
        call.leg.reply(invite, 100)
        task = asyncio.create_task(self._serve(call))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _serve(self, call: IncomingSipCall) -> None:
        try:
            async with call.running():
                await self._exchange.receive(call)
        except AntiphonError as error:
            level = logging.INFO if isinstance(error, BusyError) else logging.WARNING
            log.log(level, "a SIP call from %s: %s", call.leg.peer[0], error)
            call.refuse(_STATUS.get(type(error), 500))
        except Exception:
            log.exception("a SIP call failed")
        finally:
            call.refuse(480)
            del self._calls[call.leg.dialog.call_id]


@contextlib.asynccontextmanager
async def serving_sip(exchange: Exchange, settings: Settings) -> AsyncIterator[str]:
    """Yields the agent's address."""
    phone = settings.phone
    address = claim_udp_port(phone.host or settings.host, phone.sip_port or 0)
    server = SipServer(exchange, address, phone)
    await server.start()
    exchange.dial = server.dial
    try:
        yield f"sip:agent@{host_port(phone.public_host or address[0], address[1])}"
    finally:
        exchange.dial = None
        await server.stop()
