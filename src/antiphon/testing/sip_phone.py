"""A scriptable SIP phone on loopback, to call an agent with or to be called by one."""

import asyncio
import base64
import contextlib
import itertools
import re
import secrets
import ssl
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
from pylibsrtp import Policy, Session

from ..audio.rtp_codecs import Codec
from ..mesh.supervisor import LOOPBACK

Address = tuple[str, int]

_PATIENCE_SECONDS = 20
_SUITE = "AES_CM_128_HMAC_SHA1_80"


class _Datagrams(asyncio.DatagramProtocol):
    def __init__(self, take: Callable[[bytes, Address], None]) -> None:
        self._take = take

    def datagram_received(self, data: bytes, addr: Any) -> None:
        self._take(data, addr)


class SipPhone:
    """It does only what it is told, and sends nothing twice. Audio is as on the wire.

    It speaks UDP, plain RTP and PCMU, until `connect`, `listen`, `use_srtp` or `use_codec`.
    """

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
        self.connections: list[asyncio.StreamWriter] = []  # messages go on the last
        self._transport = "UDP"
        self._codec: Codec | None = None
        self._key = ""  # of SRTP, in base64
        self._their_key = ""
        self._sending: Session | None = None
        self._receiving: Session | None = None
        self._cleanup = contextlib.ExitStack()
        self._sequence = itertools.count()
        self._news = asyncio.Event()

    async def __aenter__(self) -> Self:
        self.sip = await self._socket(self._take_message)
        self.rtp = await self._socket(self._take_packet)
        self.port: int = self.sip.get_extra_info("sockname")[1]
        self.uri = f"sip:{self.number}@{LOOPBACK}:{self.port}"
        agent = "sip:{}@{}:{}".format(self.dialed, *self.server)
        self.dialog = Dialog(generate_call_id("phone"), generate_tag(), "", self.uri, agent)
        return self

    async def __aexit__(self, *_: object) -> None:
        """With no BYE, as if its power were cut."""
        self._cleanup.close()

    async def connect(self, tls: ssl.SSLContext | None = None) -> None:
        """Calls by TCP, or by TLS."""
        self._transport = "TLS" if tls else "TCP"
        self._serve(*await asyncio.open_connection(*self.server, ssl=tls))

    async def listen(self, tls: ssl.SSLContext | None = None) -> None:
        """Can be called by TCP, or by TLS, at a new `port` and `uri`."""
        self._transport = "TLS" if tls else "TCP"
        listener = await asyncio.start_server(self._serve, LOOPBACK, 0, ssl=tls)
        self._cleanup.callback(listener.close)
        self.port = listener.sockets[0].getsockname()[1]
        self.uri = f"sip:{self.number}@{LOOPBACK}:{self.port};transport={self._transport.lower()}"

    def use_srtp(self) -> None:
        """With a new key, which the next `sdp` gives."""
        key = secrets.token_bytes(30)
        self._key = base64.b64encode(key).decode()
        self._sending = Session(Policy(key, Policy.SSRC_ANY_OUTBOUND))

    def use_codec(self, codec: Codec, payload_type: int) -> None:
        self._codec, self.payload_type = codec, payload_type

    def sdp(self, *attributes: str) -> str:
        port = self.rtp.get_extra_info("sockname")[1]
        profile = "RTP/SAVP" if self._key else "RTP/AVP"
        if codec := self._codec:
            attributes += (f"rtpmap:{self.payload_type} {codec.name}/{codec.clock_rate}",)
        if self._key:
            attributes += (f"crypto:1 {_SUITE} inline:{self._key}",)
        lines = [
            "v=0",
            f"o=- 1 1 IN IP4 {LOOPBACK}",
            "s=-",
            f"c=IN IP4 {LOOPBACK}",
            "t=0 0",
            f"m=audio {port} {profile} {self.payload_type} {self.key_events}",
            f"a=rtpmap:{self.key_events} telephone-event/8000",
            *(f"a={attribute}" for attribute in attributes),
        ]
        return "\r\n".join(lines) + "\r\n"

    def send(self, message: SipMessage | bytes) -> None:
        if self.connections:
            self.connections[-1].write(bytes(message))
        else:
            self.sip.sendto(bytes(message), self.server)

    def request(
        self, method: str, body: str = "", headers: Mapping[str, str] | None = None
    ) -> SipRequest:
        """The dialog's next, not yet sent."""
        request = self.dialog.create_request(
            method, via_host=LOOPBACK, via_port=self.port, via_transport=self._transport
        )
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
        self.timestamp += self._codec.ticks(audio) if self._codec else len(audio)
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
        data = RtpPacket(payload_type, 0, sequence, self.timestamp % 2**32, 1, payload).serialize()
        return self._sending.protect(data) if self._sending else data

    def _fill(self, message: SipMessage, body: str, headers: Mapping[str, str] | None) -> None:
        message.text = body
        usual = {"Contact": f"<{self.uri}>"} | ({"Content-Type": "application/sdp"} if body else {})
        for name, value in (usual | dict(headers or {})).items():
            message.set_header(name, value)

    def _follow_sdp(self, message: SipMessage) -> None:
        self.media_address = parse_sdp(message.text).rtp_address or self.media_address
        stated = re.search(rf"{_SUITE} inline:(\S+)", message.text)
        if stated and stated[1] != self._their_key:
            self._their_key = stated[1]
            self._receiving = Session(Policy(base64.b64decode(stated[1]), Policy.SSRC_ANY_INBOUND))

    async def _socket(self, take: Callable[[bytes, Address], None]) -> asyncio.DatagramTransport:
        transport, _ = await asyncio.get_running_loop().create_datagram_endpoint(
            lambda: _Datagrams(take), (LOOPBACK, 0)
        )
        self._cleanup.callback(transport.close)
        return transport

    def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        async def read() -> None:
            with contextlib.suppress(OSError, EOFError), contextlib.closing(writer):
                while True:
                    head = (await reader.readuntil(b"\r\n\r\n")).lstrip()
                    if head:  # and not a keep-alive
                        length = re.search(rb"Content-Length: ([0-9]+)", head)
                        body = await reader.readexactly(int(length[1]) if length else 0)
                        self._take_message(head + body, self.server)

        self.connections.append(writer)
        self._cleanup.callback(writer.close)
        self._cleanup.callback(asyncio.create_task(read()).cancel)

    def _take_packet(self, data: bytes, _: Address) -> None:
        if self._sending and self._receiving:
            self.on_packet(RtpPacket.parse(self._receiving.unprotect(data)))
        elif not self._sending:  # or it has overtaken the SDP with its key
            self.on_packet(RtpPacket.parse(data))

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
