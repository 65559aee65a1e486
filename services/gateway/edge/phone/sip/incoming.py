"""A SIP call to us."""

import secrets

from aiosipua import DialogState, SipRequest

from antiphon.core.phone_settings import PhoneSettings
from antiphon.v1.phone_pb2 import IncomingCall

from ..line import incoming_call
from .call import SipCall
from .media.terms import CODECS, Terms
from .signalling.headers import Address, address
from .signalling.leg import Leg

_MAX_HEADERS = 32


def _details(invite: SipRequest) -> IncomingCall:
    caller = address(invite, "From")
    dialed = address(invite, "To").user or Address(invite.uri).user
    extra = [(name.lower(), values[0]) for name, values in invite.headers.items()]
    extra = [(name, value) for name, value in extra if name.startswith("x-")][:_MAX_HEADERS]
    return incoming_call("sip", caller.user, caller.name, dialed, dict(extra))


class IncomingSipCall(SipCall):
    def __init__(
        self, leg: Leg, invite: SipRequest, settings: PhoneSettings, offer: Terms | None
    ) -> None:
        """With no `offer`, the line's rate is set before its codec, so it is the widest."""
        codecs = [offer.codec] if offer else [CODECS[name] for name in settings.codecs]
        super().__init__(leg, _details(invite), settings, max(codec.rate for codec in codecs))
        self._invite = invite
        self._answered = False  # with a final status

    def ring(self) -> None:
        if not self._answered:
            self.leg.reply(self._invite, 180)

    async def pick_up(self) -> None:
        if not self._answered:
            self._answered = True
            self._accept(self._invite)
            self.leg.dialog.confirm()
        await super().pick_up()

    def refuse(self, status: int) -> None:
        """Unless it has been answered."""
        if not self._answered:
            self._answered = True
            self.leg.reply(self._invite, status)
            self.leg.dialog.terminate()

    def cancel(self, request: SipRequest) -> None:
        self.leg.reply(request, 200)
        if self.leg.dialog.state is DialogState.EARLY:
            self._left()

    def _offered_early(self, request: SipRequest) -> None:
        """We have yet to answer the INVITE (RFC 3311, section 5.2)."""
        self.leg.reply(request, 500, headers={"Retry-After": str(1 + secrets.randbelow(10))})

    def _left(self) -> None:
        self.refuse(487)
        super()._left()
