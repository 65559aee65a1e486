"""Our side of one SIP dialog: the requests that we send in it, and our responses."""

import asyncio
import contextvars
from collections.abc import Mapping

from aiosipua import CSeq, Dialog, SipDigestAuth, SipRequest, SipResponse

from antiphon.net.ports import host_port

from .digest import Digest
from .endpoint import Endpoint, response_to, sequence
from .headers import Address, address
from .peer import Peer

ALLOW = "INVITE, ACK, BYE, CANCEL, OPTIONS, INFO, NOTIFY, UPDATE"
KEEP_ALIVE_SECONDS = 25  # NAT forgets a flow after as little as 30 s
Headers = Mapping[str, str] | None


def _fill(message: SipRequest | SipResponse, headers: Mapping[str, str], sdp: str) -> None:
    for name, value in headers.items():
        message.set_header(name, value)
    if sdp:
        message.text = sdp
        message.content_type = "application/sdp"


class Leg:
    def __init__(
        self, endpoint: Endpoint, dialog: Dialog, peer: Peer, auth: SipDigestAuth | None
    ) -> None:
        self.endpoint = endpoint
        self.dialog = dialog
        self.peer = peer
        self.host = endpoint.transports.advertised_host(peer)  # ours, as the peer is told it
        self._auth = auth
        self._auth_host = peer.host

    @property
    def port(self) -> int:
        return self.endpoint.transports.advertised_port(self.peer)

    def contact(self, user: str = "agent") -> str:
        """The URI at which the peer reaches us."""
        ours, transport = f"{user}@{host_port(self.host, self.port)}", self.peer.transport
        uris = self.dialog.local_uri, self.dialog.remote_uri, self.dialog.remote_target
        if transport == "tls" and any(uri.lower().startswith("sips:") for uri in uris):
            return f"sips:{ours}"
        return f"sip:{ours}" if transport == "udp" else f"sip:{ours};transport={transport}"

    async def keep_connected(self) -> None:
        """Until cancelled. A call may go for hours with no message."""
        while True:
            await asyncio.sleep(KEEP_ALIVE_SECONDS)
            self.endpoint.transports.keep_alive(self.peer)

    def reply(
        self, request: SipRequest, status: int, sdp: str = "", headers: Headers = None
    ) -> None:
        response = response_to(request, status, self.dialog.local_tag, headers)
        _fill(response, self._usual_headers() if status < 300 else {}, sdp)
        self.endpoint.reply(response, self.peer)

    def request(self, method: str, headers: Headers = None, sdp: str = "") -> SipRequest:
        request = self.dialog.create_request(
            method,
            via_host=self.host,
            via_port=self.port,
            via_transport=self.peer.transport.upper(),
        )
        _fill(request, self._usual_headers() | dict(headers or {}), sdp)
        return request

    def digest(self) -> Digest:
        """For one request. The password is only for the host that it was given for."""
        return Digest(self._auth if self.peer.host == self._auth_host else None)

    async def ask(self, method: str, headers: Headers = None, sdp: str = "") -> SipResponse:
        digest = self.digest()
        while True:
            request = digest.sign(self.request(method, headers, sdp))
            response = await self.endpoint.ask(request, self._next_hop(request))
            if not digest.take(response):
                return response

    def say_goodbye(self) -> None:
        """It is repeated until it is answered, with nobody waiting."""
        digest = self.digest()

        def send() -> None:
            bye = digest.sign(self.request("BYE"))
            sent = self.endpoint.ask(bye, self._next_hop(bye))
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
        self.endpoint.acknowledge(accepted, ack, self._next_hop(ack))

    def follow_contact(self, message: SipRequest | SipResponse) -> None:
        self.dialog.remote_target = address(message, "Contact").uri or self.dialog.remote_target

    def _usual_headers(self) -> dict[str, str]:
        return {"Contact": f"<{self.contact()}>", "Allow": ALLOW}

    def _next_hop(self, request: SipRequest) -> Peer:
        """If the peer's own connection is lost, ours goes to the port of its route or Contact."""
        if not self.peer.flow:
            return self.peer
        hop = Address(address(request, "Route").uri or request.uri)
        return self.peer.listening_at(*hop.host_and_port)
