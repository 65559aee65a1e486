"""SIP's transactions, which hide lost and repeated messages (RFC 3261, section 17)."""

import asyncio
import contextvars
import ipaddress
import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import aiosipua
from aiosipua import CSeq, Dialog, SipRequest, SipResponse, Via, generate_tag
from aiosipua.message import missing_required_headers
from aiosipua.transaction import T1, T2, TIMER_H
from aiosipua.transport import _stamp_via_received

from .connection import Connection
from .headers import address
from .peer import Peer
from .transports import Transports

SipMessage = SipRequest | SipResponse

_MAX_REMEMBERED = 2048
_LONGEST_RING_SECONDS = 180
_REASONS = {  # that the library has no words for
    415: "Unsupported Media Type",
    420: "Bad Extension",
    482: "Loop Detected",
    491: "Request Pending",
}

log = logging.getLogger(__name__)
logging.getLogger("aiosipua").setLevel(logging.CRITICAL)  # it logs a traceback for each bad packet


class Silence(SipResponse):
    """A 408 of our own, in place of a response that never came. Its phrase may say why."""


def _later(seconds: float, callback: Callable[..., None], *arguments: Any) -> asyncio.TimerHandle:
    """These timers outlast their call, so they must not keep its context, and with it the call."""
    loop = asyncio.get_running_loop()
    return loop.call_later(seconds, callback, *arguments, context=contextvars.Context())


def sequence(message: SipMessage) -> CSeq:
    return message.cseq or CSeq()


def _transaction(message: SipMessage) -> tuple[Any, ...]:
    cseq = sequence(message)
    return message.call_id, cseq.seq, cseq.method, message.via[0].branch


def _invitation(message: SipMessage) -> tuple[Any, ...]:
    """What an ACK shares with the response that it is for."""
    return message.call_id, sequence(message).seq


def _listening_at(via: Via, source: Peer) -> Peer:
    """Without `rport`, a sender may listen on another port than it sends from (section 18.2.2)."""
    return source if "rport" in via.params else source.listening_at(via.host, via.port)


def _sender(via: Via, source: Peer) -> Peer:
    """Where to reach whoever sent a request. Via matters to a connection only once it is lost."""
    if source.flow:
        return source.listening_at(via.host, via.port)
    if source.transport != "udp" or _is_behind_nat(via, source):
        return source
    return _listening_at(via, source)


def _is_behind_nat(via: Via, source: Peer) -> bool:
    try:
        return ipaddress.ip_address(via.host.strip("[]")) != ipaddress.ip_address(source.host)
    except ValueError:  # a name
        return False


def response_to(
    request: SipRequest, status: int, tag: str = "", headers: Mapping[str, str] | None = None
) -> SipResponse:
    has_tag = address(request, "To").tag
    dialog = Dialog(request.call_id or "", "" if has_tag else tag or generate_tag())
    response = dialog.create_response(request, status, _REASONS.get(status, ""))
    for route in request.get_header_values("Record-Route"):
        response.add_header("Record-Route", route)
    for name, value in (headers or {}).items():
        response.set_header(name, value)
    return response


def in_transaction(invite: SipRequest, method: str) -> SipRequest:
    """A CANCEL, or the ACK of a refusal."""
    request = SipRequest(method=method, uri=invite.uri)
    for name in ("Via", "From", "To", "Call-ID", "Route", "Max-Forwards"):
        for value in invite.get_header_values(name):
            request.add_header(name, value)
    request.cseq = CSeq(sequence(invite).seq, method)
    return request


class _Repeater:
    """Calls `send` less and less often, and in the end `give_up`."""

    def __init__(self, send: Callable[[], None], give_up: Callable[[], None]) -> None:
        self._send = send
        self._give_up = give_up
        self._deadline = _later(TIMER_H, self._expire)
        self._next = _later(T1, self._repeat, T1)

    def wait_quietly(self, seconds: float) -> None:
        self.stop()
        self._deadline = _later(seconds, self._expire)

    def stop(self) -> None:
        self._deadline.cancel()
        self._next.cancel()

    def _repeat(self, waited: float) -> None:
        wait = min(2 * waited, T2)
        self._next = _later(wait, self._repeat, wait)
        self._send()  # which may stop it

    def _expire(self) -> None:
        self.stop()
        self._give_up()


@dataclass
class _Asked:
    request: SipRequest
    peer: Peer
    repeater: _Repeater
    outcome: asyncio.Future[SipResponse]
    on_progress: Callable[[SipResponse], None] | None
    sent_at: float
    connection: Connection | None = None  # that it last went on, unless by UDP
    reconnected: bool = False
    proceeding: bool = False  # it has had a provisional response
    cancelled: bool = False


class Endpoint:
    def __init__(
        self, transports: Transports, on_request: Callable[[SipRequest, Peer], None]
    ) -> None:
        self.transports = transports
        self._on_request = on_request
        self._clock = asyncio.get_running_loop().time
        self._asked: dict[tuple[Any, ...], _Asked] = {}  # by transaction
        self._unacknowledged: dict[tuple[Any, ...], _Repeater] = {}  # by invitation
        # What to send again if a message comes again, and the timer that forgets it.
        self._replies: dict[tuple[Any, ...], tuple[SipMessage, asyncio.TimerHandle]] = {}

    async def start(self, host: str) -> None:
        await self.transports.start(host, self._receive)

    async def stop(self) -> None:
        await self.transports.stop()
        for key in list(self._asked):
            self._time_out(key)
        for repeater in self._unacknowledged.values():
            repeater.stop()
        for key in list(self._replies):
            self._forget(key)

    def send_once(self, message: SipMessage, peer: Peer) -> None:
        """Behind NAT and with no `rport`, either of two ports may be the one that gets through."""
        peers = {peer}
        if isinstance(message, SipResponse) and peer.transport == "udp":
            peers.add(_listening_at(message.via[0], peer))
        for destination in peers:
            self.transports.send(bytes(message), destination)

    def ask(
        self,
        request: SipRequest,
        peer: Peer,
        on_progress: Callable[[SipResponse], None] | None = None,
    ) -> asyncio.Future[SipResponse]:
        """The final response, or `Silence`. Once that is cancelled, the request is not repeated."""
        key = _transaction(request)
        repeater = _Repeater(lambda: self._repeat(key), lambda: self._time_out(key))
        asked = _Asked(request, peer, repeater, asyncio.Future(), on_progress, self._clock())
        self._asked[key] = asked
        asked.connection = self.transports.send(bytes(request), peer)
        return asked.outcome

    def _repeat(self, key: tuple[Any, ...]) -> None:
        """A connection loses nothing while it lasts. If it closes, one new one is tried."""
        asked = self._asked[key]
        connection = asked.connection
        if asked.outcome.cancelled() or (connection and not connection.closed.is_set()):
            return
        if connection and asked.reconnected:
            self._settle(key, Silence(status_code=408, reason_phrase=connection.cause))
        else:
            asked.reconnected = bool(connection)
            asked.connection = self.transports.send(bytes(asked.request), asked.peer)

    def cancel(self, invite: SipRequest) -> None:
        """The CANCEL waits for a provisional response, or it could overtake the INVITE (9.1)."""
        if asked := self._asked.get(_transaction(invite)):
            asked.cancelled = True
            asked.on_progress = None
            if asked.proceeding:
                self._send_cancel(asked)

    def _send_cancel(self, asked: _Asked) -> None:
        self.ask(in_transaction(asked.request, "CANCEL"), asked.peer)
        asked.repeater.wait_quietly(TIMER_H)

    def acknowledge(self, response: SipResponse, ack: SipRequest, peer: Peer) -> None:
        self._remember(("ACK", *_transaction(response)), ack)
        self.send_once(ack, peer)

    def reply(self, response: SipResponse, peer: Peer) -> None:
        """For a request that has been acted on. A mere refusal can be worked out again."""
        self._remember(_transaction(response), response)
        self.send_once(response, peer)
        # A 2xx is repeated on any transport, since a proxy may pass it on by UDP (13.3.1.4).
        may_be_lost = peer.transport == "udp" or response.status_code < 300
        if sequence(response).method == "INVITE" and response.status_code >= 200 and may_be_lost:
            key = _invitation(response)
            self._acknowledged(key)
            self._unacknowledged[key] = _Repeater(
                lambda: self.send_once(response, peer), lambda: self._acknowledged(key)
            )

    def _acknowledged(self, invitation: tuple[Any, ...]) -> None:
        if repeater := self._unacknowledged.pop(invitation, None):
            repeater.stop()

    def _remember(self, key: tuple[Any, ...], reply: SipMessage) -> None:
        self._forget(key)
        if len(self._replies) >= _MAX_REMEMBERED:
            self._forget(next(iter(self._replies)))
        is_final = isinstance(reply, SipRequest) or reply.status_code >= 200
        seconds = TIMER_H if is_final else _LONGEST_RING_SECONDS
        timer = _later(seconds, self._forget, key)
        self._replies[key] = reply, timer

    def _forget(self, key: tuple[Any, ...]) -> None:
        if remembered := self._replies.pop(key, None):
            remembered[1].cancel()

    def _time_out(self, key: tuple[Any, ...]) -> None:
        """A connection that has been silent all this time is dead, though TCP may not know."""
        asked = self._asked[key]
        if asked.connection and asked.connection.heard_at < asked.sent_at:
            asked.connection.drop()
        self._settle(key, Silence(status_code=408))

    def _settle(self, key: tuple[Any, ...], response: SipResponse) -> None:
        asked = self._asked.pop(key)
        asked.repeater.stop()
        if not asked.outcome.done():
            asked.outcome.set_result(response)

    def _receive(self, data: bytes, peer: Peer) -> None:
        try:
            message = aiosipua.SipMessage.parse(data)
            via = message.via[0]
        except (ValueError, IndexError):  # so there is no way to respond
            return
        if isinstance(message, SipRequest):
            _stamp_via_received(message, (peer.host, peer.port))
            peer = _sender(via, peer)
        try:
            if isinstance(message, SipRequest):
                self._take_request(message, peer)
            else:
                self._take_response(message, peer)
        except ValueError as error:  # as the library's parsers raise
            log.debug("a malformed SIP message from %s: %s", peer.host, error)
            if isinstance(message, SipRequest) and message.method != "ACK":
                self.send_once(response_to(message, 400), peer)
        except Exception:
            log.exception("a SIP message from %s could not be handled", peer.host)

    def _take_request(self, request: SipRequest, peer: Peer) -> None:
        if missing_required_headers(request) or sequence(request).method != request.method:
            raise ValueError("a header is missing, or CSeq names another method")
        if len(request.body) < request.content_length:
            raise ValueError("the body is cut short")
        if request.method == "ACK":
            self._acknowledged(_invitation(request))
        if remembered := self._replies.get(_transaction(request)):
            self.send_once(remembered[0], peer)
        else:
            self._on_request(request, peer)

    def _take_response(self, response: SipResponse, peer: Peer) -> None:
        key = _transaction(response)
        if not (asked := self._asked.get(key)):
            if remembered := self._replies.get(("ACK", *key)):
                self.send_once(remembered[0], peer)
            return
        is_invite = asked.request.method == "INVITE"
        if response.status_code < 200:
            if is_invite:
                self._proceed(asked, response)
            return
        if is_invite and response.status_code >= 300:
            ack = in_transaction(asked.request, "ACK")
            ack.set_header("To", response.get_header("To") or "")
            self.acknowledge(response, ack, asked.peer)
        self._settle(key, response)

    def _proceed(self, asked: _Asked, response: SipResponse) -> None:
        if not asked.cancelled:
            asked.repeater.wait_quietly(_LONGEST_RING_SECONDS)
        elif not asked.proceeding:
            self._send_cancel(asked)
        asked.proceeding = True
        if asked.on_progress:
            asked.on_progress(response)
