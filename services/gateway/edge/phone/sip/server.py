"""Takes SIP calls, and hands each request to its call."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator

from aiosipua import SipRequest

from antiphon.core.errors import (
    AntiphonError,
    BusyError,
    InvalidInputError,
    UnavailableError,
    UnknownNumberError,
)
from antiphon.core.phone_settings import PhoneSettings
from antiphon.core.settings import Settings
from antiphon.net.ports import host_port

from ..exchange import Exchange
from .access import Access
from .call import SipCall
from .dialler import SipDialler
from .incoming import IncomingSipCall
from .media.terms import Terms, read_terms
from .signalling.endpoint import Endpoint, response_to
from .signalling.headers import address, dialog_of, option_tags
from .signalling.leg import ALLOW, Leg
from .signalling.peer import Peer
from .signalling.refusals import STRANGER, RefusalLog
from .signalling.transports import Transports
from .trunk import Trunk

_STATUS: dict[type[AntiphonError], int] = {
    BusyError: 486,
    UnavailableError: 503,
    UnknownNumberError: 404,
}
_NOT_TLS = "TLS is required"

log = logging.getLogger(__name__)


class _RefusalError(Exception):
    def __init__(self, status: int, headers: dict[str, str] | None = None, cause: str = "") -> None:
        """One with a `cause` is logged."""
        self.status = status
        self.headers = headers
        self.cause = cause


class SipServer:
    def __init__(self, exchange: Exchange, settings: PhoneSettings) -> None:
        self._exchange = exchange
        self._settings = settings
        self._access = Access(settings, self._is_trunk)
        self._refusals = RefusalLog()
        self._transports = Transports(settings, self._access.knows, self._refusals)
        self._endpoint = Endpoint(self._transports, self._take)
        self._trunk = Trunk(self._endpoint, settings.trunk, settings) if settings.trunk else None
        self._calls: dict[str, SipCall] = {}  # by Call-ID
        self._tasks: set[asyncio.Task[None]] = set()
        self.dial = SipDialler(self._endpoint, self._trunk, self._calls, settings).dial

    @property
    def uri(self) -> str:
        """At which to call the agent."""
        host, ports = self._settings.public_host or self._transports.host, self._transports.ports
        if self._settings.require_encryption and "tls" in ports:
            return f"sips:agent@{host_port(host, ports['tls'])}"
        return f"sip:agent@{host_port(host, ports['udp'])}"

    async def start(self, host: str) -> None:
        await self._endpoint.start(host)
        if self._trunk:
            self._tasks.add(asyncio.create_task(self._trunk.run()))

    async def stop(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        if self._trunk:
            await self._trunk.leave()
        await self._endpoint.stop()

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
                self._refusals.add(request.method, peer.host, refusal.cause, refusal.status)

    def _route(self, request: SipRequest, peer: Peer) -> None:
        call = self._calls.get(request.call_id or "")
        in_dialog = address(request, "To").tag
        if request.method not in ALLOW.split(", "):
            raise _RefusalError(405, {"Allow": ALLOW})
        needs_tls = call.leg.peer.transport == "tls" if call else self._settings.require_encryption
        if needs_tls and peer.transport != "tls":  # our response could give a key away
            raise _RefusalError(403, {"Warning": f'399 antiphon "{_NOT_TLS}"'}, _NOT_TLS)
        if request.method == "CANCEL" and isinstance(call, IncomingSipCall):
            if peer.host != call.leg.peer.host:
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
            self._invited(request, peer, self._offer_in(request, peer))

    def _describe(self, options: SipRequest, peer: Peer) -> None:
        """A PBX asks this to see whether to send us calls."""
        if not (self._access.knows(peer.host) or self._settings.users):
            raise _RefusalError(403, cause=STRANGER)
        status = 503 if self._exchange.draining else 200
        headers = {"Allow": ALLOW, "Accept": "application/sdp"}
        self._endpoint.send_once(response_to(options, status, headers=headers), peer)

    def _admit(self, invite: SipRequest, peer: Peer) -> None:
        host = peer.host
        if not (self._access.knows(host) or self._access.has_password(invite, host)):
            if not self._settings.users:
                raise _RefusalError(403, cause=STRANGER)
            challenge = {"WWW-Authenticate": self._access.challenge(invite, host)}
            cause = "a wrong password" if invite.get_header("Authorization") else ""
            raise _RefusalError(401, challenge, cause)
        if unsupported := ", ".join(sorted(option_tags(invite, "Require") - {"timer"})):
            cause = f"it requires {unsupported[:80]!r}"
            raise _RefusalError(420, {"Unsupported": unsupported}, cause)

    def _offer_in(self, invite: SipRequest, peer: Peer) -> Terms | None:
        if not invite.text.strip():
            return None
        if not (invite.content_type or "").lower().startswith(("application/sdp", "multipart/")):
            raise _RefusalError(415, {"Accept": "application/sdp"}, "its body is not SDP")
        try:
            return read_terms(invite.text, peer.host, self._settings)
        except InvalidInputError as error:
            raise _RefusalError(488, {"Warning": f'305 antiphon "{error}"'}, str(error)) from None

    def _invited(self, invite: SipRequest, peer: Peer, offer: Terms | None) -> None:
        dialog = dialog_of(invite)
        # Only the trunk is shown that we know its password.
        auth = self._trunk.auth if self._trunk and self._is_trunk(peer.host) else None
        try:
            leg = Leg(self._endpoint, dialog, peer, auth)
            call = IncomingSipCall(leg, invite, self._settings, offer)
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
            log.log(level, "a SIP call from %s: %s", call.leg.peer.host, error)
            call.refuse(_STATUS.get(type(error), 500))
        except Exception:
            log.exception("a SIP call failed")
        finally:
            call.refuse(480)
            del self._calls[call.leg.dialog.call_id]


@contextlib.asynccontextmanager
async def serving_sip(exchange: Exchange, settings: Settings) -> AsyncIterator[str]:
    """Yields the agent's address."""
    server = SipServer(exchange, settings.phone)
    try:
        await server.start(settings.phone.host or settings.host)
        exchange.dialler.dial = server.dial
        yield server.uri
    finally:
        exchange.dialler.dial = None
        await server.stop()
