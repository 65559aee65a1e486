"""Our side of one call's SIP dialog: the requests that we send in it, and our responses."""

import contextvars
from collections.abc import Mapping

from aiosipua import Dialog, SipDigestAuth, SipRequest, SipResponse, stringify_uri
from aiosipua.auth import answer_challenge

from antiphon.net.ports import host_port

from .endpoint import Endpoint, Peer, response_to, sequence

ALLOW = "INVITE, ACK, BYE, CANCEL, OPTIONS, INFO, NOTIFY, UPDATE"
_CHALLENGES = (401, 407)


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

    def reply(self, request: SipRequest, status: int, sdp: str = "") -> None:
        response = response_to(request, status, self.dialog.local_tag)
        _fill(response, self._headers if status < 300 else {}, sdp)
        self.endpoint.reply(response, self.peer)

    def request(
        self, method: str, headers: Mapping[str, str] | None = None, sdp: str = ""
    ) -> SipRequest:
        request = self.dialog.create_request(method, via_host=self.us[0], via_port=self.us[1])
        _fill(request, self._headers | dict(headers or {}), sdp)
        return request

    def credentials(self, request: SipRequest, response: SipResponse) -> dict[str, str]:
        """The header that answers a challenge, if that is one and we can."""
        status = response.status_code
        if not (self._auth and status in _CHALLENGES and self.peer[0] == self._auth_host):
            return {}
        header = answer_challenge(self._auth, response, status, request.method, request.uri)
        return dict([header]) if header else {}

    async def ask(self, method: str, headers: Mapping[str, str] | None = None) -> SipResponse:
        request = self.request(method, headers)
        response = await self.endpoint.ask(request, self.peer)
        if credentials := self.credentials(request, response):
            request = self.request(method, credentials | dict(headers or {}))
            response = await self.endpoint.ask(request, self.peer)
        return response

    def say_goodbye(self) -> None:
        """It is repeated until it is answered, with nobody waiting."""
        bye = self.request("BYE")

        def answered(response: SipResponse) -> None:
            if credentials := self.credentials(bye, response):
                self.endpoint.ask(self.request("BYE", credentials), self.peer)

        sent = self.endpoint.ask(bye, self.peer)
        sent.add_done_callback(lambda _: answered(sent.result()), context=contextvars.Context())
        self.dialog.terminate()

    def confirm(self, accepted: SipResponse) -> None:
        """Our INVITE has been answered."""
        dialog = self.dialog
        dialog.remote_tag = (accepted.to_addr and accepted.to_addr.tag) or ""
        dialog.route_set = accepted.get_header_values("Record-Route")[::-1]
        self.follow_contact(accepted)
        dialog.confirm()
        dialog.local_cseq = sequence(accepted).seq - 1  # an ACK has its INVITE's number
        self.endpoint.acknowledge(accepted, self.request("ACK"), self.peer)

    def follow_contact(self, message: SipRequest | SipResponse) -> None:
        if contacts := message.contact:
            self.dialog.remote_target = stringify_uri(contacts[0].uri)
