"""A SIP call from us."""

import asyncio

from aiosipua import SipResponse

from antiphon.core.errors import BusyError, InvalidInputError, UnavailableError

from .call import SipCall
from .endpoint import in_transaction
from .sdp import read_terms

_BUSY = (486, 600)


class OutgoingSipCall(SipCall):
    async def connect(self) -> None:
        """Returns once the other end has picked up. A redirection is a refusal."""
        seconds = self._settings.ring_s
        try:
            async with asyncio.timeout(seconds):
                response = await self._invite({})
        except TimeoutError:
            raise UnavailableError(f"nobody picked up within {seconds:g} s") from None
        status = response.status_code
        if status >= 300:
            kind = BusyError if status in _BUSY else UnavailableError
            raise kind(f"the call failed with SIP status {status} {response.reason_phrase[:80]}")
        self.leg.confirm(response)
        try:
            self._media.agree(read_terms(response.text, self.leg.peer[0]))
        except (InvalidInputError, ValueError) as error:
            raise UnavailableError(f"the other end's audio cannot be used: {error}") from None
        await self.pick_up()

    async def _invite(self, credentials: dict[str, str]) -> SipResponse:
        leg = self.leg
        invite = leg.request("INVITE", credentials, self._sdp.offer(None))
        outcome = leg.endpoint.ask(invite, leg.peer)
        try:
            response = await asyncio.shield(outcome)
        except asyncio.CancelledError:
            leg.endpoint.ask(in_transaction(invite, "CANCEL"), leg.peer)
            outcome.add_done_callback(lambda _: self._too_late(outcome.result()))
            raise
        if not credentials and (answer := leg.credentials(invite, response)):
            return await self._invite(answer)
        return response

    def _too_late(self, response: SipResponse) -> None:
        """They may pick up just as we give up."""
        if response.status_code < 300:
            self.leg.confirm(response)
            self.leg.say_goodbye()
