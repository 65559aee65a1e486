"""A call's RTP and RTCP sockets: whom they listen to, and where they send."""

import asyncio
import contextlib
import ipaddress
import math
import socket
import sys
from collections.abc import Callable

from aiortp import RtcpSdesPacket, RtcpSrPacket, RtpPacket, RtpTransport
from aiortp.clock import current_ntp_time
from aiortp.packet import RtcpSenderInfo, RtcpSourceInfo
from aiortp.sender import RtpSender

from .endpoint import Peer
from .ports import media_sockets
from .sdp import Terms

_COMFORT_NOISE = 13  # a payload type
_IP_RECVERR = 11  # on Linux: tell an unconnected socket when its packets are refused
_MOVE_SECONDS = 1.0  # of silence from the source, before another may take its place
_LATE_PACKETS = 10  # more than this from a source that has been left are no stragglers
_MAX_LEFT = 4
_REPORT_SECONDS = 1.0
_MAX_PACKET_BYTES = 2048  # 250 ms of audio
_CNAME = 1


class _Port(RtpTransport):
    refused_at = -math.inf

    async def open(self, bound: socket.socket) -> None:
        self._socket = bound
        self._hears_refusals = sys.platform == "linux" and bound.family == socket.AF_INET
        if self._hears_refusals:
            bound.setsockopt(socket.IPPROTO_IP, _IP_RECVERR, 1)
        await asyncio.get_running_loop().create_datagram_endpoint(lambda: self, sock=bound)

    def error_received(self, exc: Exception) -> None:
        if isinstance(exc, ConnectionRefusedError):
            self.refused_at = asyncio.get_running_loop().time()
        with contextlib.suppress(OSError):
            while self._hears_refusals:  # or the socket would stay readable
                self._socket.recvmsg(1, 0, socket.MSG_ERRQUEUE)

    def close(self) -> None:
        self._hears_refusals = False
        super().close()


class RtpSockets:
    """Audio goes to where the other end's comes from, which behind NAT is not what its SDP says."""

    def __init__(
        self,
        host: str,
        ports: tuple[int, int] | None,
        signalling_host: str,
        on_packet: Callable[[RtpPacket], None],
    ) -> None:
        self.heard_at = -math.inf  # RTP or RTCP
        self._sockets = media_sockets(host, ports)
        self.port: int = self._sockets[0].getsockname()[1]
        self._signalling_host = signalling_host
        self._on_packet = on_packet
        self._clock = asyncio.get_running_loop().time
        self._rtp = _Port(self._take_rtp, self._take_rtcp)
        self._rtcp = _Port(lambda *_: None, self._take_rtcp)
        self._unopened = [*zip((self._rtp, self._rtcp), self._sockets, strict=True)]
        self._sender = RtpSender(self._rtp, 0, enable_history=False)
        self._terms: Terms | None = None
        self._source: Peer | None = None
        self._left: dict[Peer, Peer] = {}  # by each earlier SDP's address, its packets' source
        self._late_packets = 0  # from those, since the last from anywhere else
        self._source_heard_at = self._reported_at = self._moved_at = -math.inf

    @property
    def refused_at(self) -> float:
        """When the other end's machine last said that nothing listens there."""
        return self._rtp.refused_at

    async def open(self) -> None:
        while self._unopened:
            port, bound = self._unopened.pop()
            await port.open(bound)

    def close(self) -> None:
        self._rtp.close()
        self._rtcp.close()
        for _, bound in self._unopened:
            bound.close()

    def agree(self, terms: Terms) -> None:
        if self._terms and terms.address != self._terms.address:
            self._move(self._terms.address, terms.address)
        self._terms = terms

    def _move(self, old: Peer, new: Peer) -> None:
        """Packets from the old source may still be on their way."""
        self._left[old] = self._source or old
        wanted = new, self._left.get(new)  # as when a call comes back from hold
        left = [(stated, source) for stated, source in self._left.items() if source not in wanted]
        self._left = dict(left[-_MAX_LEFT:])
        self._source = None
        self._moved_at = self._clock()
        self._late_packets = 0

    def _follow(self, peer: Peer) -> None:
        """A source that was left must keep sending to be taken back, as one behind NAT may."""
        now = self._clock()
        was_left = peer in self._left.values()
        self._late_packets = self._late_packets + 1 if was_left else 0
        persists = self._late_packets > _LATE_PACKETS and now > self._moved_at + _MOVE_SECONDS
        if persists or not was_left:
            self._source = peer
            self._source_heard_at = now

    def send(self, payload_type: int, payload: bytes, timestamp: int, marker: bool) -> None:
        if self._terms and not self._terms.held:
            address = self._source or self._terms.address
            self._sender.send_raw(payload_type, payload, timestamp % 2**32, marker, address)

    def _may_be_the_caller(self, terms: Terms, peer: Peer) -> bool:
        if peer in (self._source, terms.address):
            return True
        if self._source and self._clock() < self._source_heard_at + _MOVE_SECONDS:
            return False
        if peer in self._left.values() or peer[0] in (terms.address[0], self._signalling_host):
            return True
        # A caller behind NAT, whose calls come through a proxy.
        return not self._source and not ipaddress.ip_address(terms.address[0]).is_global

    def _take_rtp(self, data: bytes, address: Peer) -> None:
        peer = address[0], address[1]
        if not ((terms := self._terms) and self._may_be_the_caller(terms, peer)):
            return
        try:
            packet = RtpPacket.parse(data)
        except ValueError:
            return
        is_audio = packet.payload_type in (*terms.encodings, _COMFORT_NOISE)
        if (is_audio or terms.is_key_event(packet.payload_type)) and len(data) <= _MAX_PACKET_BYTES:
            self._follow(peer)
            self.heard_at = self._clock()
            self._on_packet(packet)

    def _take_rtcp(self, _: bytes, address: Peer) -> None:
        """A report is answered with ours, so none goes to a port that does not expect it."""
        if not self._terms or address[0] != (self._source or self._terms.address)[0]:
            return
        self.heard_at = now = self._clock()
        if now < self._reported_at + _REPORT_SECONDS:
            return
        self._reported_at = now
        sender = self._sender
        sent = RtcpSenderInfo(
            current_ntp_time(), sender.last_rtp_timestamp, sender.packets_sent, sender.octets_sent
        )
        name = RtcpSdesPacket([RtcpSourceInfo(sender.ssrc, [(_CNAME, b"antiphon")])])
        self._rtcp.send(bytes(RtcpSrPacket(sender.ssrc, sent)) + bytes(name), address)
