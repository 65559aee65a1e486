"""A SIP call that is up, whichever end began it."""

import asyncio
import contextlib
import logging
import re
from abc import abstractmethod
from collections.abc import AsyncIterator

from aiortp.dtmf import EVENT_TO_DIGIT
from aiosipua import DialogState, SipRequest, SipResponse
from aiosipua.dialog import remote_cseq_valid
from prometheus_client import Counter

from antiphon.core.errors import InvalidInputError, UnavailableError
from antiphon.core.phone_settings import PhoneSettings
from antiphon.net.ports import host_port
from antiphon.net.rpc import meanwhile
from antiphon.v1.phone_pb2 import IncomingCall

from ....clock import wait_at_most
from ..line import PhoneLine
from .media.sdp import OwnSdp
from .media.stream import Media
from .media.terms import Terms, read_terms
from .session_timer import SessionTimer
from .signalling.endpoint import sequence
from .signalling.headers import Address, address
from .signalling.leg import Leg
from .transfer import Transfer

_CALLS = Counter("antiphon_sip_calls", "SIP calls, as they began", ["transport", "audio", "codec"])
_PROBE_SECONDS = 3.0  # for the answer to OPTIONS, when a call shows no sign of life
_HOLD_PATIENCE = 4  # times media_timeout_s
_REFUSED_SECONDS = 2.0  # of silence, from a phone whose port has closed
_WATCH_SECONDS = 0.5
_GONE = (408, 481)
_INFO_KEY = re.compile(r"^\s*(?:signal\s*=\s*)?([0-9]{1,2}|[*#A-D])\s*$", re.I | re.M)
_INFO_TYPES = ("application/dtmf-relay", "application/dtmf")

log = logging.getLogger(__name__)


class SipCall(PhoneLine):
    def __init__(self, leg: Leg, details: IncomingCall, settings: PhoneSettings, rate: int) -> None:
        super().__init__(details, rate)
        self.leg = leg
        self._settings = settings
        self._media = Media(self, leg.endpoint.transports.host, settings.rtp_ports, leg.peer.host)
        self.buffer_delay = self._media.buffer_delay
        self._sdp = OwnSdp(leg.host, self._media.sockets.port, settings)
        self._clock = asyncio.get_running_loop().time
        self._up = asyncio.Event()
        self._signalled_at = self._clock()
        self._answer_due_in: int | None = None  # the ACK with this number, after we made the offer
        self._transfer: Transfer | None = None  # the latest
        self._timer = SessionTimer()
        self._offering = False  # in a re-INVITE of ours

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Leaving the block hangs up."""
        try:
            await self._media.sockets.open()
            async with meanwhile(self._carry(), self.leg.keep_connected()):
                yield
        finally:
            self.end()
            self._media.sockets.close()
            self._hang_up()

    async def pick_up(self) -> None:
        self._signalled_at = self._clock()
        self._up.set()

    def end(self, reason: str = "") -> None:
        super().end(reason)
        if self._transfer:
            self._transfer.fail(UnavailableError("the call ended before the transfer was done"))

    async def press(self, keys: str) -> None:
        terms = self._media.terms
        if not terms or terms.held:
            raise InvalidInputError("keys cannot be pressed while the call is on hold")
        if terms.key_events is None:
            await super().press(keys)
        else:
            await self._media.press(keys, terms.key_events)

    async def transfer(self, destination: str) -> None:
        if not destination.startswith(("sip:", "sips:")):
            destination = f"sip:{destination}@{self._domain()}"
        self._transfer = Transfer(self.leg, destination, self._settings.ring_s)
        await self._transfer.run()

    def owns(self, request: SipRequest) -> bool:
        """Whether it has the tags of this call's dialog."""
        tags = address(request, "From").tag, address(request, "To").tag
        return tags == (self.leg.dialog.remote_tag, self.leg.dialog.local_tag)

    def handle(self, request: SipRequest) -> None:
        """A request in this call's dialog."""
        self._signalled_at = self._clock()
        if request.method == "ACK":
            self._acknowledged(request)
        elif not remote_cseq_valid(self.leg.dialog, request):
            self.leg.reply(request, 500)
        elif request.method in ("INVITE", "UPDATE"):
            self._renegotiate(request)
        else:
            self.leg.reply(request, 200)
            if request.method == "BYE":
                self._left()
            elif request.method == "INFO":
                self._info(request)
            elif request.method == "NOTIFY" and self._transfer:
                self._transfer.notified(request)
                if self._transfer.succeeded:
                    self.end("transferred")

    def _domain(self) -> str:
        """Where a number is to be called."""
        if trunk := self._settings.trunk:
            return trunk.domain or trunk.host
        peer = self.leg.peer
        return Address(self.leg.dialog.remote_target).host_port or host_port(peer.host, peer.port)

    def _hang_up(self) -> None:
        if self.leg.dialog.state is DialogState.CONFIRMED:
            self.leg.say_goodbye()

    def _left(self) -> None:
        self.leg.dialog.terminate()
        if self._transfer:
            self._transfer.hung_up()
        self.end("transferred" if self._transfer and self._transfer.succeeded else "caller")

    def _info(self, request: SipRequest) -> None:
        is_key = (request.content_type or "").lower().startswith(_INFO_TYPES)
        if is_key and (key := _INFO_KEY.search(request.text)):
            self.key_pressed(EVENT_TO_DIGIT.get(int(key[1]), "") if key[1].isdigit() else key[1])

    def _read_offer(self, request: SipRequest) -> Terms:
        return read_terms(request.text, self.leg.peer.host, self._settings)

    def _read_answer(self, message: SipRequest | SipResponse) -> Terms:
        return self._sdp.read_answer(message.text, self.leg.peer.host)

    def _offer(self) -> str:
        """In a response or a re-INVITE. Keys are offered only where TLS hides them."""
        if self._media.terms:
            return self._sdp.later_offer(self._media.terms)
        if self._settings.require_encryption:
            return self._sdp.first_offer("only")
        return self._sdp.first_offer("optional" if self.leg.peer.transport == "tls" else "none")

    def _agree(self, terms: Terms) -> None:
        if not self._media.terms:
            audio = "srtp" if terms.crypto else "rtp"
            _CALLS.labels(self.leg.peer.transport, audio, terms.codec.name.lower()).inc()
        self._media.agree(terms, self._sdp.key_for(terms))

    def _accept(self, request: SipRequest) -> None:
        """An INVITE with no offer gets ours, and its ACK has the answer."""
        sdp = ""
        if request.text.strip():
            terms = self._read_offer(request)
            sdp = self._sdp.answer(terms, self._media.terms)
            self._agree(terms)
        elif request.method == "INVITE":
            self._answer_due_in = sequence(request).seq
            sdp = self._offer()
        self.leg.follow_contact(request)
        self.leg.reply(request, 200, sdp, self._timer.answer(request))

    def _renegotiate(self, request: SipRequest) -> None:
        """If it is refused, the call goes on as it was."""
        state = self.leg.dialog.state
        negotiates = request.method == "INVITE" or bool(request.text.strip())
        try:
            if state is DialogState.TERMINATED:
                self.leg.reply(request, 481)
            elif state is DialogState.EARLY and negotiates:
                self._offered_early(request)
            elif state is DialogState.EARLY:
                self.leg.reply(request, 200)
            elif self._offering and negotiates:
                self.leg.reply(request, 491)
            else:
                self._accept(request)
        except InvalidInputError:
            self.leg.reply(request, 488)

    @abstractmethod
    def _offered_early(self, request: SipRequest) -> None:
        """Responds to an INVITE, or an UPDATE with an offer, that comes while it rings."""

    def _acknowledged(self, ack: SipRequest) -> None:
        if sequence(ack).seq != self._answer_due_in:
            return
        self._answer_due_in = None
        try:
            self._agree(self._read_answer(ack))
        except (InvalidInputError, ValueError):
            if not self._media.terms:
                self.end("lost")

    async def _carry(self) -> None:
        await self._up.wait()
        async with meanwhile(self._media.run(), self._watch(), self._keep_session()):
            await self.ended.wait()
        self._hang_up()  # the conversation may take longer, to finish an action

    async def _keep_session(self) -> None:
        while True:
            headers = await self._timer.due()
            response = await self._refresh(headers)
            if response.status_code < 300:
                self._timer.refreshed(response)
            elif response.status_code in _GONE:
                self.end("lost")

    async def _refresh(self, headers: dict[str, str]) -> SipResponse:
        if self._timer.method == "UPDATE":
            return await self.leg.ask("UPDATE", headers)
        self._offering = True
        try:
            response = await self.leg.ask("INVITE", headers, self._offer())
        finally:
            self._offering = False
        if response.status_code < 300:
            self.leg.acknowledge(response)
            with contextlib.suppress(InvalidInputError, ValueError):  # and it goes on as it was
                self._agree(self._read_answer(response))
        return response

    async def _watch(self) -> None:
        """Finds a call that was dropped with no BYE. A phone that is only quiet answers OPTIONS."""
        probe_seconds = min(_PROBE_SECONDS, self._settings.media_timeout_s / 2)
        while not self.ended.is_set():
            await wait_at_most(self.ended, _WATCH_SECONDS)
            if self._seems_gone(probe_seconds) and not await self._answers(probe_seconds):
                log.info("%s: the other end of a SIP call has gone", self.leg.peer.host)
                self.end("lost")

    def _seems_gone(self, probe_seconds: float) -> bool:
        sockets, terms, now = self._media.sockets, self._media.terms, self._clock()
        patience = self._settings.media_timeout_s * (_HOLD_PATIENCE if terms and terms.held else 1)
        silent = now - max(sockets.heard_at, self._signalled_at)
        port_closed = sockets.refused_at > sockets.heard_at > self._signalled_at - _REFUSED_SECONDS
        return silent > patience - probe_seconds or (port_closed and silent > _REFUSED_SECONDS)

    async def _answers(self, seconds: float) -> bool:
        asked_at = self._clock()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                if (await self.leg.ask("OPTIONS")).status_code in _GONE:
                    return False
                self._signalled_at = self._clock()
        return max(self._media.sockets.heard_at, self._signalled_at) >= asked_at
