"""Our side of one SIP dialog: the requests that we send in it, and our responses."""

import contextvars
from collections.abc import Mapping

from aiosipua import CSeq, Dialog, SipDigestAuth, SipRequest, SipResponse

from antiphon.net.ports import host_port

from .digest import Digest
from .endpoint import Endpoint, Peer, response_to, sequence
from .headers import address

ALLOW = "INVITE, ACK, BYE, CANCEL, OPTIONS, INFO, NOTIFY, UPDATE"
Headers = Mapping[str, str] | None


def _fill(message: SipRequest | SipResponse, headers: Mapping[str, str], sdp: str) -> None:
    for name, value in headers.items():
        message.set_header(name, value)
    if sdp:
        message.text = sdp
        message.content_type = "application/sdp"


class Leg:
    def __init__(
        self, endpoint: Endpoint, dialog: Dialog, peer: Peer, us: Peer, auth: SipDigestAuth | None
    ) -> None:
        """`us` is the address that the peer is told to use."""
        self.endpoint = endpoint
        self.dialog = dialog
        self.peer = peer
        self.us = us
        self._auth = auth
        self._auth_host = peer[0]
        self._headers = {"Contact": f"<sip:agent@{host_port(*us)}>", "Allow": ALLOW}

    def reply(
        self, request: SipRequest, status: int, sdp: str = "", headers: Headers = None
    ) -> None:
        response = response_to(request, status, self.dialog.local_tag, headers)
        _fill(response, self._headers if status < 300 else {}, sdp)
        self.endpoint.reply(response, self.peer)

    def request(self, method: str, headers: Headers = None, sdp: str = "") -> SipRequest:
        request = self.dialog.create_request(method, via_host=self.us[0], via_port=self.us[1])
        _fill(request, self._headers | dict(headers or {}), sdp)
        return request

    def digest(self) -> Digest:
        """For one request. The password is only for the host that it was given for."""
        return Digest(self._auth if self.peer[0] == self._auth_host else None)

    async def ask(self, method: str, headers: Headers = None, sdp: str = "") -> SipResponse:
        digest = self.digest()
        while True:
            request = digest.sign(self.request(method, headers, sdp))
            response = await self.endpoint.ask(request, self.peer)
            if not digest.take(response):
                return response

    def say_goodbye(self) -> None:
        """It is repeated until it is answered, with nobody waiting."""
        digest = self.digest()

        def send() -> None:
            sent = self.endpoint.ask(digest.sign(self.request("BYE")), self.peer)
            sent.add_done_callback(lambda _: answered(sent.result()), context=contextvars.Context())

        def answered(response: SipResponse) -> None:
            if digest.take(response):
                send()

        send()
        self.dialog.terminate()

    def confirm(self, accepted: SipResponse) -> None:
        """Our first INVITE has been answered."""
        self.dialog.remote_tag = address(accepted, "To").tag
        self.dialog.remote_cseq = 0  # it may have been another fork's
        self.dialog.route_set = accepted.get_header_values("Record-Route")[::-1]
        self.dialog.confirm()
        self.acknowledge(accepted)

    def acknowledge(self, accepted: SipResponse) -> None:
        self.follow_contact(accepted)
        ack = self.request("ACK")
        ack.cseq = CSeq(sequence(accepted).seq, "ACK")
        self.dialog.local_cseq -= 1  # an ACK takes no number of its own
        self.endpoint.acknowledge(accepted, ack, self.peer)

    def follow_contact(self, message: SipRequest | SipResponse) -> None:
        self.dialog.remote_target = address(message, "Contact").uri or self.dialog.remote_target
