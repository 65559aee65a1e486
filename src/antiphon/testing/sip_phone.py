"""A scriptable SIP phone on loopback, to call an agent with or to be called by one."""

import asyncio
import contextlib
import itertools
import secrets
from collections.abc import Callable, Mapping
from typing import Any, Self

from aiortp import DtmfEvent, RtpPacket
from aiortp.dtmf import DTMF_EVENTS
from aiosipua import (
    CSeq,
    Dialog,
    SipMessage,
    SipRequest,
    SipResponse,
    create_dialog_from_request,
    generate_call_id,
    generate_tag,
    parse_sdp,
)

from ..mesh.supervisor import LOOPBACK

Address = tuple[str, int]

_PATIENCE_SECONDS = 20


class _Datagrams(asyncio.DatagramProtocol):
    def __init__(self, take: Callable[[bytes, Address], None]) -> None:
        self._take = take

    def datagram_received(self, data: bytes, addr: Any) -> None:
        self._take(data, addr)


class SipPhone:
    """It does only what it is told, and sends nothing twice. Audio is G.711, as on the wire."""

    def __init__(self, server: Address, number: str = "+15550100", dialed: str = "agent") -> None:
        self.server = server
        self.number = number
        self.dialed = dialed
        self.payload_type = 0
        self.key_events = 101  # a payload type
        self.unread: list[SipRequest | SipResponse] = []
        self.packets: list[RtpPacket] = []  # as received
        self.on_packet: Callable[[RtpPacket], None] = self.packets.append
        self.media_address: Address | None = None  # the other end's
        self.timestamp = secrets.randbits(31)  # of the next packet
        self.dialog = Dialog()
        self._sequence = itertools.count()
        self._news = asyncio.Event()

    async def __aenter__(self) -> Self:
        self.sip = await self._socket(self._take_message)
        self.rtp = await self._socket(lambda data, _: self.on_packet(RtpPacket.parse(data)))
        self.port: int = self.sip.get_extra_info("sockname")[1]
        self.uri = f"sip:{self.number}@{LOOPBACK}:{self.port}"
        agent = "sip:{}@{}:{}".format(self.dialed, *self.server)
        self.dialog = Dialog(generate_call_id("phone"), generate_tag(), "", self.uri, agent)
        return self

    async def __aexit__(self, *_: object) -> None:
        """With no BYE, as if its power were cut."""
        self.sip.close()
        self.rtp.close()

    def sdp(self, *attributes: str) -> str:
        port = self.rtp.get_extra_info("sockname")[1]
        lines = [
            "v=0",
            f"o=- 1 1 IN IP4 {LOOPBACK}",
            "s=-",
            f"c=IN IP4 {LOOPBACK}",
            "t=0 0",
            f"m=audio {port} RTP/AVP {self.payload_type} {self.key_events}",
            f"a=rtpmap:{self.key_events} telephone-event/8000",
            *(f"a={attribute}" for attribute in attributes),
        ]
        return "\r\n".join(lines) + "\r\n"

    def send(self, message: SipMessage | bytes) -> None:
        self.sip.sendto(bytes(message), self.server)

    def request(
        self, method: str, body: str = "", headers: Mapping[str, str] | None = None
    ) -> SipRequest:
        """The dialog's next, not yet sent."""
        request = self.dialog.create_request(method, via_host=LOOPBACK, via_port=self.port)
        self._fill(request, body, headers)
        return request

    async def ask(
        self, method: str, body: str = "", headers: Mapping[str, str] | None = None
    ) -> SipResponse:
        self.send(request := self.request(method, body, headers))
        return await self.response(request)

    async def response(self, request: SipRequest, least_status: int = 200) -> SipResponse:
        return await self._next(
            lambda message: (
                isinstance(message, SipResponse)
                and message.cseq == request.cseq
                and message.status_code >= least_status
            )
        )

    async def expect(self, method: str) -> SipRequest:
        return await self._next(lambda m: isinstance(m, SipRequest) and m.method == method)

    def respond(
        self,
        request: SipRequest,
        status: int = 200,
        body: str = "",
        headers: Mapping[str, str] | None = None,
    ) -> None:
        if request.call_id != self.dialog.call_id:
            self.dialog = create_dialog_from_request(request)
        response = self.dialog.create_response(request, status)
        self._fill(response, body, headers)
        self._follow_sdp(request)
        self.send(response)

    async def invite(
        self, sdp: str | None = None, headers: Mapping[str, str] | None = None
    ) -> SipResponse:
        """Calls, or changes the call. With an empty `sdp`, the ACK answers the agent's offer."""
        response = await self.ask("INVITE", self.sdp() if sdp is None else sdp, headers)
        self.acknowledge(response, self.sdp() if sdp == "" else "")
        return response

    def acknowledge(self, response: SipResponse, sdp: str = "") -> None:
        assert response.cseq
        assert response.to_addr
        ack = self.request("ACK", sdp)
        ack.cseq = CSeq(response.cseq.seq, "ACK")
        ack.to_addr = response.to_addr
        if response.status_code < 300:
            self.dialog.remote_tag = response.to_addr.tag or ""
            self._follow_sdp(response)
        self.send(ack)

    def packet(self, audio: bytes) -> bytes:
        """The next, not yet sent."""
        packet = self._packet(self.payload_type, audio)
        self.timestamp += len(audio)
        return packet

    def send_audio(self, audio: bytes) -> None:
        self.rtp.sendto(self.packet(audio), self.media_address)

    def press(self, keys: str) -> None:
        for key in keys:
            for is_end in (False, False, True, True, True):
                event = DtmfEvent(DTMF_EVENTS[key], is_end, 10, 800).serialize()
                self.rtp.sendto(self._packet(self.key_events, event), self.media_address)
            self.timestamp += 800

    def _packet(self, payload_type: int, payload: bytes) -> bytes:
        sequence = next(self._sequence) % 2**16
        return RtpPacket(payload_type, 0, sequence, self.timestamp % 2**32, 1, payload).serialize()

    def _fill(self, message: SipMessage, body: str, headers: Mapping[str, str] | None) -> None:
        message.text = body
        usual = {"Contact": f"<{self.uri}>"} | ({"Content-Type": "application/sdp"} if body else {})
        for name, value in (usual | dict(headers or {})).items():
            message.set_header(name, value)

    def _follow_sdp(self, message: SipMessage) -> None:
        self.media_address = parse_sdp(message.text).rtp_address or self.media_address

    async def _socket(self, take: Callable[[bytes, Address], None]) -> asyncio.DatagramTransport:
        transport, _ = await asyncio.get_running_loop().create_datagram_endpoint(
            lambda: _Datagrams(take), (LOOPBACK, 0)
        )
        return transport

    def _take_message(self, data: bytes, _: Address) -> None:
        self.unread.append(SipMessage.parse(data))
        self._news.set()

    async def _next(self, is_wanted: Callable[[SipRequest | SipResponse], bool]) -> Any:
        async with asyncio.timeout(_PATIENCE_SECONDS):
            while True:
                with contextlib.suppress(ValueError):
                    return self.unread.pop([*map(is_wanted, self.unread)].index(True))
                self._news.clear()
                await self._news.wait()
