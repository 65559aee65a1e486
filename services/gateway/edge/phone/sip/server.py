"""Takes SIP calls and makes them, and hands each request to its call."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator

from aiosipua import Dialog, SipRequest, generate_call_id, generate_tag

from antiphon.core.errors import (
    AntiphonError,
    BusyError,
    InvalidInputError,
    UnavailableError,
    UnknownNumberError,
)
from antiphon.core.phone_settings import SIP_URI, PhoneSettings
from antiphon.core.settings import Settings
from antiphon.net.ports import host_port
from antiphon.runtime.udp import claim_udp_port

from ..destinations import SIP_PORT
from ..exchange import Exchange
from ..line import PhoneLine
from .access import Access
from .call import SipCall
from .endpoint import Endpoint, Peer, response_to
from .headers import address, dialog_of, option_tags
from .incoming import IncomingSipCall
from .leg import ALLOW, Leg
from .outgoing import OutgoingSipCall
from .ports import advertised_host, resolve
from .sdp import read_terms
from .trunk import Trunk

_STATUS: dict[type[AntiphonError], int] = {
    BusyError: 486,
    UnavailableError: 503,
    UnknownNumberError: 404,
}
_STRANGER = "that address is not in phone.allow, nor the trunk's"
_LOG_SECONDS, _MAX_LOGGED = 60, 10  # refusals: scanners must not fill the log

log = logging.getLogger(__name__)


class _RefusalError(Exception):
    def __init__(self, status: int, headers: dict[str, str] | None = None, cause: str = "") -> None:
        """One with a `cause` is logged."""
        self.status = status
        self.headers = headers
        self.cause = cause


class SipServer:
    def __init__(self, exchange: Exchange, listening: Peer, settings: PhoneSettings) -> None:
        self._exchange = exchange
        self._settings = settings
        self._endpoint = Endpoint(listening, self._take)
        self._trunk = Trunk(self._endpoint, settings.trunk, settings) if settings.trunk else None
        self._access = Access(settings, self._is_trunk)
        self._logged: dict[tuple[str, int], float] = {}  # when, by a refusal's host and status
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
    async def dial(self, destination: str, caller_id: str = "") -> AsyncIterator[PhoneLine]:
        """Takes what `allowed_destination` and `allowed_caller_id` have returned."""
        if self._settings.trunk:
            caller_id = caller_id or self._settings.trunk.number or ""
        leg = await self._leg_to(destination)
        trunk = self._trunk if self._is_trunk(leg.peer[0]) else None
        call = OutgoingSipCall(leg, self._settings, trunk, caller_id)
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
        uri = SIP_URI.fullmatch(destination)
        assert uri  # as `allowed_destination` has seen to
        if trunk and uri["host"].lower() == trunk.domain.lower() and not uri["port"]:
            peer = await trunk.locate()
        else:
            hosts = await resolve(uri["host"], self._endpoint.local_addr[0])
            peer = hosts[0], int(uri["port"] or SIP_PORT)
        dialog = Dialog(generate_call_id("antiphon"), generate_tag(), remote_uri=destination)
        leg = self._leg(dialog, peer)
        dialog.local_uri = trunk.account_uri if trunk else f"sip:agent@{host_port(*leg.us)}"
        return leg

    def _leg(self, dialog: Dialog, peer: Peer) -> Leg:
        """Only the trunk is shown that we know its password."""
        listening, port = self._endpoint.local_addr
        us = advertised_host(listening, peer, self._settings), port
        auth = self._trunk.auth if self._trunk and self._is_trunk(peer[0]) else None
        return Leg(self._endpoint, dialog, peer, us, auth)

    def _is_trunk(self, host: str) -> bool:
        return bool(self._trunk and self._trunk.has_address(host))

    def _take(self, request: SipRequest, peer: Peer) -> None:
        try:
            self._route(request, peer)
        except _RefusalError as refusal:
            if request.method != "ACK":
                response = response_to(request, refusal.status, headers=refusal.headers)
                self._endpoint.send_once(response, peer)
            if refusal.cause:
                self._log(refusal, request.method, peer[0])

    def _log(self, refusal: _RefusalError, method: str, host: str) -> None:
        now = asyncio.get_running_loop().time()
        self._logged = {key: at for key, at in self._logged.items() if now < at + _LOG_SECONDS}
        key = host, refusal.status
        if key not in self._logged and len(self._logged) < _MAX_LOGGED:
            self._logged[key] = now
            status, cause = refusal.status, refusal.cause
            log.warning("refused a SIP %s from %s with %d: %s", method, host, status, cause)

    def _route(self, request: SipRequest, peer: Peer) -> None:
        call = self._calls.get(request.call_id or "")
        in_dialog = address(request, "To").tag
        if request.method not in ALLOW.split(", "):
            raise _RefusalError(405, {"Allow": ALLOW})
        if request.method == "CANCEL" and isinstance(call, IncomingSipCall):
            if peer[0] != call.leg.peer[0]:
                raise _RefusalError(481)
            call.cancel(request)
        elif call and call.owns(request):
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
            raise _RefusalError(403, cause=_STRANGER)
        status = 503 if self._exchange.draining else 200
        headers = {"Allow": ALLOW, "Accept": "application/sdp"}
        self._endpoint.send_once(response_to(options, status, headers=headers), peer)

    def _admit(self, invite: SipRequest, peer: Peer) -> None:
        host = peer[0]
        if not (self._access.knows(host) or self._access.has_password(invite, host)):
            if not self._settings.users:
                raise _RefusalError(403, cause=_STRANGER)
            challenge = {"WWW-Authenticate": self._access.challenge(invite, host)}
            cause = "a wrong password" if invite.get_header("Authorization") else ""
            raise _RefusalError(401, challenge, cause)
        if unsupported := ", ".join(sorted(option_tags(invite, "Require") - {"timer"})):
            cause = f"it requires {unsupported[:80]!r}"
            raise _RefusalError(420, {"Unsupported": unsupported}, cause)
        if not invite.text.strip():
            return
        if not (invite.content_type or "").lower().startswith(("application/sdp", "multipart/")):
            raise _RefusalError(415, {"Accept": "application/sdp"}, "its body is not SDP")
        try:
            read_terms(invite.text, host)
        except InvalidInputError as error:
            raise _RefusalError(488, {"Warning": f'305 antiphon "{error}"'}, str(error)) from None

    def _invited(self, invite: SipRequest, peer: Peer) -> None:
        dialog = dialog_of(invite)
        try:
            call = IncomingSipCall(self._leg(dialog, peer), invite, self._settings)
        except AntiphonError as error:
            raise _RefusalError(_STATUS.get(type(error), 500), cause=str(error)) from None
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
    host, port = claim_udp_port(phone.host or settings.host, phone.sip_port or 0)
    server = SipServer(exchange, (host, port), phone)
    await server.start()
    exchange.dial = server.dial
    try:
        yield f"sip:agent@{host_port(phone.public_host or host, port)}"
    finally:
        exchange.dial = None
        await server.stop()
