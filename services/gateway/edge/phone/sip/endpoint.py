"""The SIP socket. UDP loses and repeats messages, and this hides both (RFC 3261, section 17)."""

import asyncio
import contextvars
import ipaddress
import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from aiosipua import CSeq, Dialog, SipRequest, SipResponse, SipTransport, Via, generate_tag
from aiosipua.message import missing_required_headers
from aiosipua.transaction import T1, T2, TIMER_H

from ..destinations import SIP_PORT
from .headers import address

# An IP address and a port. Everything goes back to the host that its peer's messages come from,
# whatever their headers say, which gets through NAT and keeps us from being aimed at someone else.
Peer = tuple[str, int]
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
    """A 408 of our own, in place of a response that never came."""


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
    port = via.port or SIP_PORT
    return source if "rport" in via.params or not 0 < port < 2**16 else (source[0], port)


def _is_behind_nat(via: Via, source: Peer) -> bool:
    try:
        return ipaddress.ip_address(via.host.strip("[]")) != ipaddress.ip_address(source[0])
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
        self._send()
        wait = min(2 * waited, T2)
        self._next = _later(wait, self._repeat, wait)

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
    proceeding: bool = False  # it has had a provisional response
    cancelled: bool = False


class Endpoint(SipTransport, asyncio.DatagramProtocol):
    """Not the library's UDP transport, which fails an assertion on Python 3.11."""

    def __init__(self, address: Peer, on_request: Callable[[SipRequest, Peer], None]) -> None:
        super().__init__(address, self._receive)
        self._on_request = on_request
        self._asked: dict[tuple[Any, ...], _Asked] = {}  # by transaction
        self._unacknowledged: dict[tuple[Any, ...], _Repeater] = {}  # by invitation
        # What to send again if a message comes again, and the timer that forgets it.
        self._replies: dict[tuple[Any, ...], tuple[SipMessage, asyncio.TimerHandle]] = {}
        self._socket: asyncio.DatagramTransport | None = None  # while it is served

    async def start(self) -> None:
        loop = asyncio.get_running_loop()
        self._socket, _ = await loop.create_datagram_endpoint(lambda: self, self.local_addr)

    def datagram_received(self, data: bytes, addr: tuple[Any, ...]) -> None:
        self._dispatch(data, (addr[0], addr[1]))

    async def stop(self) -> None:
        if self._socket:
            self._socket.close()
        self._socket = None
        for key in list(self._asked):
            self._time_out(key)
        for repeater in self._unacknowledged.values():
            repeater.stop()
        for key in list(self._replies):
            self._forget(key)

    def send_once(self, message: SipMessage, peer: Peer) -> None:
        """Behind NAT and with no `rport`, either of two ports may be the one that gets through."""
        peers = {peer}
        if isinstance(message, SipResponse):
            peers.add(_listening_at(message.via[0], peer))
        for destination in peers:
            if self._socket:
                self._socket.sendto(bytes(message), destination)

    def ask(
        self,
        request: SipRequest,
        peer: Peer,
        on_progress: Callable[[SipResponse], None] | None = None,
    ) -> asyncio.Future[SipResponse]:
        """The final response, or `Silence`. Once that is cancelled, the request is not repeated."""
        key = _transaction(request)
        outcome: asyncio.Future[SipResponse] = asyncio.Future()

        def send() -> None:
            if not outcome.cancelled():
                self.send_once(request, peer)

        repeater = _Repeater(send, lambda: self._time_out(key))
        self._asked[key] = _Asked(request, peer, repeater, outcome, on_progress)
        send()
        return outcome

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
        if sequence(response).method == "INVITE" and response.status_code >= 200:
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
        self._settle(key, Silence(status_code=408))

    def _settle(self, key: tuple[Any, ...], response: SipResponse) -> None:
        asked = self._asked.pop(key)
        asked.repeater.stop()
        if not asked.outcome.done():
            asked.outcome.set_result(response)

    def _receive(self, message: SipMessage, peer: Peer) -> None:
        if not message.via:
            return
        if isinstance(message, SipRequest) and not _is_behind_nat(message.via[0], peer):
            peer = _listening_at(message.via[0], peer)
        try:
            if isinstance(message, SipRequest):
                self._take_request(message, peer)
            else:
                self._take_response(message, peer)
        except ValueError as error:  # as the library's parsers raise
            log.debug("a malformed SIP message from %s: %s", peer[0], error)
            if isinstance(message, SipRequest) and message.method != "ACK":
                self.send_once(response_to(message, 400), peer)
        except Exception:
            log.exception("a SIP message from %s could not be handled", peer[0])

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
