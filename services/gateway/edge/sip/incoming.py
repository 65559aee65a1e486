"""A SIP call to us."""

from urllib.parse import unquote

from aiosipua import Address, DialogState, SipRequest, parse_address, parse_uri

from antiphon.core.phone_settings import PhoneSettings
from antiphon.v1.phone_pb2 import IncomingCall

from ..phone.line import caller_number
from .call import SipCall
from .leg import Leg

_MAX_TEXT, _MAX_HEADERS = 256, 32


def _user(address: Address) -> str:
    """The library knows no tel: URI, and leaves all of one in `host`."""
    uri = address.uri
    user = uri.host.removeprefix("tel:") if uri.host.startswith("tel:") else uri.user
    return unquote(user or "")[:_MAX_TEXT]


def _details(invite: SipRequest) -> IncomingCall:
    caller = parse_address(invite.get_header("From") or "")
    extra = [(name.lower(), values[0]) for name, values in invite.headers.items()]
    extra = [(name, value) for name, value in extra if name.startswith("x-")][:_MAX_HEADERS]
    return IncomingCall(
        number=caller_number(_user(caller)),
        name=(caller.display_name or "")[:_MAX_TEXT],
        dialed=_user(invite.to_addr or Address()) or _user(Address(uri=parse_uri(invite.uri))),
        edge="sip",
        headers={name[:_MAX_TEXT]: value[:_MAX_TEXT] for name, value in extra},
    )


class IncomingSipCall(SipCall):
    def __init__(self, leg: Leg, invite: SipRequest, settings: PhoneSettings) -> None:
        super().__init__(leg, _details(invite), settings)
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

    def _left(self) -> None:
        self.refuse(487)
        super()._left()
