"""A SIP call that is up, whichever end began it."""

import asyncio
import contextlib
import logging
import re
from collections.abc import AsyncIterator

from aiortp.dtmf import EVENT_TO_DIGIT
from aiosipua import DialogState, SipRequest, parse_uri
from aiosipua.dialog import remote_cseq_valid

from antiphon.core.errors import InvalidInputError, UnavailableError
from antiphon.core.phone_settings import PhoneSettings
from antiphon.net.rpc import task_group
from antiphon.v1.phone_pb2 import IncomingCall

from ...clock import wait_at_most
from ..phone.line import PhoneLine
from .endpoint import sequence
from .leg import Leg
from .media import Media
from .sdp import OwnSdp, read_terms

_PROBE_SECONDS = 3.0  # for the answer to OPTIONS, when a call shows no sign of life
_HOLD_PATIENCE = 4  # times media_timeout_s
_REFUSED_SECONDS = 2.0  # of silence, from a phone whose port has closed
_WATCH_SECONDS = 0.5
_GONE = (408, 481)
_INFO_KEY = re.compile(r"^\s*(?:signal\s*=\s*)?([0-9]{1,2}|[*#A-D])\s*$", re.I | re.M)
_INFO_TYPES = ("application/dtmf-relay", "application/dtmf")
_STATUS_LINE = re.compile(r"SIP/2\.0 ([1-6][0-9][0-9])")

log = logging.getLogger(__name__)


class SipCall(PhoneLine):
    def __init__(self, leg: Leg, details: IncomingCall, settings: PhoneSettings) -> None:
        super().__init__(details)
        self.leg = leg
        self._settings = settings
        self._media = Media(self, leg.endpoint.local_addr[0], settings.rtp_ports, leg.peer[0])
        self.buffer_delay = self._media.buffer_delay
        self._sdp = OwnSdp(leg.us[0], self._media.sockets.port)
        self._clock = asyncio.get_running_loop().time
        self._up = asyncio.Event()
        self._signalled_at = self._clock()
        self._answer_due_in: int | None = None  # the ACK with this number, after we made the offer
        self._transfer: asyncio.Future[int] | None = None  # gets the final status

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Leaving the block hangs up."""
        try:
            await self._media.sockets.open()
            async with task_group() as tasks:
                carrying = tasks.create_task(self._carry())
                yield
                carrying.cancel()
        finally:
            self.end()
            self._media.sockets.close()
            self._hang_up()

    async def pick_up(self) -> None:
        self._signalled_at = self._clock()
        self._up.set()

    def end(self, reason: str = "") -> None:
        super().end(reason)
        self._settle_transfer(487)

    async def press(self, keys: str) -> None:
        terms = self._media.terms
        if not terms or terms.held:
            raise InvalidInputError("keys cannot be pressed while the call is on hold")
        if terms.key_events is None:
            await super().press(keys)
        else:
            await self._media.press(keys, terms.key_events)

    async def transfer(self, destination: str) -> None:
        """By REFER: the other end, or its PBX, makes the new call and says how that went."""
        if not destination.startswith("sip:"):
            trunk = self._settings.trunk
            contact = parse_uri(self.leg.dialog.remote_target)
            host = trunk and (trunk.domain or trunk.host)
            host = host or (f"{contact.host}:{contact.port}" if contact.port else contact.host)
            destination = f"sip:{destination}@{host}"
        headers = {"Refer-To": f"<{destination}>", "Referred-By": f"<{self.leg.dialog.local_uri}>"}
        outcome = self._transfer = asyncio.Future()
        asking = asyncio.create_task(self._refer(headers))
        try:
            async with asyncio.timeout(self._settings.ring_s):
                status = await outcome
        except TimeoutError:
            raise UnavailableError("the transfer failed: nobody picked up") from None
        finally:
            asking.cancel()
            self._transfer = None
        if status >= 300:
            raise UnavailableError(f"the transfer failed with SIP status {status}")
        self.end("transferred")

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
            elif request.method == "NOTIFY" and (status := _STATUS_LINE.match(request.text)):
                self._settle_transfer(int(status[1]))

    def _hang_up(self) -> None:
        if self.leg.dialog.state is DialogState.CONFIRMED:
            self.leg.say_goodbye()

    def _left(self) -> None:
        """Many phones and trunks hang up as soon as they have taken a transfer on."""
        self.leg.dialog.terminate()
        transferring = bool(self._transfer and not self._transfer.done())
        self._settle_transfer(200)
        self.end("transferred" if transferring else "caller")

    async def _refer(self, headers: dict[str, str]) -> None:
        response = await self.leg.ask("REFER", headers)
        if response.status_code >= 300:
            self._settle_transfer(response.status_code)

    def _settle_transfer(self, status: int) -> None:
        if self._transfer and not self._transfer.done() and status >= 200:
            self._transfer.set_result(status)
            if status < 300:  # now, since a BYE may be next in the socket
                self.end("transferred")

    def _info(self, request: SipRequest) -> None:
        is_key = (request.content_type or "").lower().startswith(_INFO_TYPES)
        if is_key and (key := _INFO_KEY.search(request.text)):
            self.key_pressed(EVENT_TO_DIGIT.get(int(key[1]), "") if key[1].isdigit() else key[1])

    def _accept(self, request: SipRequest) -> None:
        """An INVITE with no offer gets ours, and its ACK has the answer."""
        sdp = ""
        if request.text.strip():
            terms = read_terms(request.text, self.leg.peer[0])
            self._media.agree(terms)
            sdp = self._sdp.answer(terms)
        elif request.method == "INVITE":
            self._answer_due_in = sequence(request).seq
            sdp = self._sdp.offer(self._media.terms)
        self.leg.follow_contact(request)
        self.leg.reply(request, 200, sdp)

    def _renegotiate(self, request: SipRequest) -> None:
        """If it is refused, the call goes on as it was."""
        if self.leg.dialog.state is not DialogState.CONFIRMED:
            self.leg.reply(request, 491)
            return
        try:
            self._accept(request)
        except InvalidInputError:
            self.leg.reply(request, 488)

    def _acknowledged(self, ack: SipRequest) -> None:
        if sequence(ack).seq != self._answer_due_in:
            return
        self._answer_due_in = None
        try:
            self._media.agree(read_terms(ack.text, self.leg.peer[0]))
        except (InvalidInputError, ValueError):
            if not self._media.terms:
                self.end("lost")

    async def _carry(self) -> None:
        await self._up.wait()
        async with task_group() as tasks:
            jobs = [tasks.create_task(job) for job in (self._media.run(), self._watch())]
            await self.ended.wait()
            for job in jobs:
                job.cancel()
        self._hang_up()  # the conversation may take longer, to finish an action

    async def _watch(self) -> None:
        """Finds a call that was dropped with no BYE. A phone that is only quiet answers OPTIONS."""
        probe_seconds = min(_PROBE_SECONDS, self._settings.media_timeout_s / 2)
        while not self.ended.is_set():
            await wait_at_most(self.ended, _WATCH_SECONDS)
            if self._seems_gone(probe_seconds) and not await self._answers(probe_seconds):
                log.info("%s: the other end of a SIP call has gone", self.leg.peer[0])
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
