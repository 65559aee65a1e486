"""A SIP call from us."""

import asyncio
import contextlib

from aiosipua import DialogState, SipRequest, SipResponse, generate_tag

from antiphon.core.errors import InvalidInputError, NoAnswerError, UnavailableError
from antiphon.core.phone_settings import PhoneSettings
from antiphon.v1.phone_pb2 import IncomingCall

from ..line import plain_text
from ..rates import NARROWBAND
from .call import SipCall
from .failures import failure
from .media.sdp import SrtpOffer
from .media.terms import Terms
from .signalling.digest import CHALLENGES
from .signalling.endpoint import Silence
from .signalling.headers import Address, address
from .signalling.leg import Leg
from .trunk import Trunk

_NOT_LET_IN = (*CHALLENGES, 403)
_NOT_ACCEPTABLE = (415, 488, 606)
_MAX_FORKS = 32
_FAILOVER_SECONDS = 4  # for any response, if there is another server to try


class ServerDownError(UnavailableError):
    """Another server of the same domain may take the call (RFC 3263, section 4.3)."""


class OutgoingSipCall(SipCall):
    def __init__(
        self, leg: Leg, settings: PhoneSettings, trunk: Trunk | None, caller_id: str
    ) -> None:
        """`trunk` is given if the call goes through it. With no `caller_id`, our account shows."""
        super().__init__(leg, IncomingCall(edge="sip"), settings, NARROWBAND)  # until they answer
        self._trunk = trunk
        self._caller_id = caller_id
        self._reached = False  # whether it has begun to ring, or the like
        self._deadline = asyncio.timeout(None)  # for the final response
        self._rings_until = self._clock() + settings.ring_s
        self._early_terms: dict[str, Terms] = {}  # by the tag of each phone that rings

    async def connect(self, is_last_server: bool) -> None:
        """Returns once the other end has picked up. A redirection is a refusal."""
        response = await self._final_response(is_last_server)
        if response.status_code == 503 and not is_last_server:
            raise ServerDownError(f"{self.leg.peer} is out of service")
        if response.status_code >= 300:
            raise failure("call", response.status_code, plain_text(response.reason_phrase))
        self.leg.confirm(response)
        try:
            terms = self._answered_terms(response)
        except (InvalidInputError, ValueError) as error:
            raise UnavailableError(f"the other end's audio cannot be used: {error}") from None
        self.speaker.rate = terms.codec.rate
        self._agree(terms)
        await self.pick_up()

    def owns(self, request: SipRequest) -> bool:
        """While it rings, each phone that it was forked to has a tag of its own."""
        if self.leg.dialog.state is not DialogState.EARLY:
            return super().owns(request)
        return request.method != "BYE" and address(request, "To").tag == self.leg.dialog.local_tag

    def _offered_early(self, request: SipRequest) -> None:
        """An offer must wait until ours has been answered (RFC 3311, section 5.2)."""
        tag = address(request, "From").tag
        if request.method == "UPDATE" and tag in self._early_terms:
            terms = self._read_offer(request)
            self.leg.reply(request, 200, self._sdp.answer(terms, self._early_terms[tag]))
            self._early_terms[tag] = terms
        else:
            self.leg.reply(request, 491)

    async def _final_response(self, is_last_server: bool) -> SipResponse:
        seconds = self._settings.ring_s
        response: SipResponse = Silence()
        with contextlib.suppress(TimeoutError):
            patience = seconds if is_last_server else min(seconds, _FAILOVER_SECONDS)
            async with asyncio.timeout(patience) as self._deadline:
                response = await self._invite_as_known_caller()
        if not isinstance(response, Silence):
            return response
        if self._reached and not response.reason_phrase:
            raise NoAnswerError(f"nobody picked up within {seconds:g} s")
        cause = response.reason_phrase or "it does not answer SIP"
        raise ServerDownError(f"nobody picked up at {self.leg.peer}: {cause}")

    def _heard_from_server(self) -> None:
        if not self._deadline.expired():
            self._deadline.reschedule(self._rings_until)

    async def _invite_as_known_caller(self) -> SipResponse:
        """A provider shows the number in From, but a PBX may find our account by that header."""
        if not self._caller_id:
            return await self._invite({})
        trunk, dialog = self._trunk, self.leg.dialog
        account = dialog.local_uri
        shown = f"sip:{self._caller_id}@{Address(account).host_port}"
        identity = {"P-Asserted-Identity": f"<{shown}>"}
        if trunk and (shown == account or shown in trunk.refused_in_from):
            return await self._invite(identity)
        dialog.local_uri = shown
        response = await self._invite(identity)
        if trunk and response.status_code in _NOT_LET_IN:
            dialog.local_uri, dialog.local_tag = account, generate_tag()
            response = await self._invite(identity)
            if response.status_code < 300:
                trunk.refused_in_from.add(shown)
        return response

    async def _invite(self, headers: dict[str, str]) -> SipResponse:
        """SRTP is offered where TLS hides its keys. Unless it is required, plain RTP is next."""
        srtp: SrtpOffer = "only" if self.leg.peer.transport == "tls" else "none"
        response = await self._invite_with(headers, self._sdp.first_offer(srtp))
        may_be_plain = srtp == "only" and not self._settings.require_encryption
        if may_be_plain and response.status_code in _NOT_ACCEPTABLE:
            return await self._invite_with(headers, self._sdp.first_offer("none"))
        return response

    async def _invite_with(self, headers: dict[str, str], sdp: str) -> SipResponse:
        leg, digest = self.leg, self.leg.digest()
        self._early_terms.clear()
        while True:
            invite = digest.sign(leg.request("INVITE", headers, sdp))
            outcome = leg.endpoint.ask(invite, leg.peer, self._progress)
            try:
                response = await asyncio.shield(outcome)
            except asyncio.CancelledError:
                leg.endpoint.cancel(invite)
                outcome.add_done_callback(self._too_late)
                raise
            self._heard_from_server()
            if not digest.take(response):
                return response

    def _progress(self, response: SipResponse) -> None:
        self._reached = True
        self._heard_from_server()
        if len(self._early_terms) < _MAX_FORKS:
            with contextlib.suppress(InvalidInputError, ValueError):  # most have no SDP
                terms = self._read_answer(response)
                self._early_terms[address(response, "To").tag] = terms

    def _answered_terms(self, accepted: SipResponse) -> Terms:
        """Some gateways give their SDP only while it rings."""
        if accepted.text.strip() or not self._early_terms:
            return self._read_answer(accepted)
        *_, latest = self._early_terms.values()
        return self._early_terms.get(self.leg.dialog.remote_tag, latest)

    def _too_late(self, outcome: asyncio.Future[SipResponse]) -> None:
        """They may pick up just as we give up."""
        if (response := outcome.result()).status_code < 300:
            self.leg.confirm(response)
            self.leg.say_goodbye()
