"""A call's RTP and RTCP sockets: whom they listen to, and where they send."""

import asyncio
import contextlib
import ipaddress
import math
import secrets
import socket
import struct
import sys
from collections.abc import Callable

from aiortp import RtcpSdesPacket, RtcpSrPacket, RtpPacket, RtpTransport
from aiortp.clock import current_ntp_time
from aiortp.packet import RtcpSenderInfo, RtcpSourceInfo

from .ports import media_sockets
from .srtp import Crypto, Srtp
from .terms import SocketAddress, Terms

_COMFORT_NOISE = 13  # a payload type
_IP_RECVERR = 11  # on Linux: tell an unconnected socket when its packets are refused
_MOVE_SECONDS = 1.0  # of silence from the source, before another may take its place
_LATE_PACKETS = 10  # more than this from a source that has been left are no stragglers
_MAX_LEFT = 4
_REPORT_SECONDS = 1.0
_MAX_PACKET_BYTES = 2048  # 250 ms of audio
_CNAME = 1
_HEADER = struct.Struct("!BBHLL")  # of RTP: version, marker and type, sequence, timestamp, SSRC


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
        self._srtp = Srtp()
        self._ssrc = secrets.randbits(32)
        # Far from wrapping, which SRTP could not tell if our first packets were lost.
        self._first_sequence = secrets.randbits(15)
        self._sent = RtcpSenderInfo(0, 0, 0, 0)
        self._terms: Terms | None = None
        self._source: SocketAddress | None = None
        self._left: dict[
            SocketAddress, SocketAddress
        ] = {}  # by each earlier SDP's address, its packets' source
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

    def agree(self, terms: Terms, our_key: Crypto | None) -> None:
        self._srtp.use(our_key, terms.crypto)
        if self._terms and terms.address != self._terms.address:
            self._move(self._terms.address, terms.address)
        self._terms = terms

    def _move(self, old: SocketAddress, new: SocketAddress) -> None:
        """Packets from the old source may still be on their way."""
        self._left[old] = self._source or old
        wanted = new, self._left.get(new)  # as when a call comes back from hold
        left = [(stated, source) for stated, source in self._left.items() if source not in wanted]
        self._left = dict(left[-_MAX_LEFT:])
        self._source = None
        self._moved_at = self._clock()
        self._late_packets = 0

    def _follow(self, peer: SocketAddress) -> None:
        """A source that was left must keep sending to be taken back, as one behind NAT may."""
        now = self._clock()
        was_left = peer in self._left.values()
        self._late_packets = self._late_packets + 1 if was_left else 0
        persists = self._late_packets > _LATE_PACKETS and now > self._moved_at + _MOVE_SECONDS
        if persists or not was_left:
            self._source = peer
            self._source_heard_at = now

    def send(self, payload_type: int, payload: bytes, timestamp: int, marker: bool) -> None:
        if not self._terms or self._terms.held:
            return
        sent = self._sent
        sequence = (self._first_sequence + sent.packet_count) % 2**16
        sent.rtp_timestamp = timestamp % 2**32
        sent.packet_count += 1
        sent.octet_count += len(payload)
        kind = marker << 7 | payload_type
        header = _HEADER.pack(0x80, kind, sequence, sent.rtp_timestamp, self._ssrc)
        self._rtp.send(self._srtp.protect(header + payload), self._source or self._terms.address)

    def _may_be_the_caller(self, terms: Terms, peer: SocketAddress) -> bool:
        if peer in (self._source, terms.address):
            return True
        if self._source and self._clock() < self._source_heard_at + _MOVE_SECONDS:
            return False
        if peer in self._left.values() or peer[0] in (terms.address[0], self._signalling_host):
            return True
        # A caller behind NAT, whose calls come through a proxy.
        return not self._source and not ipaddress.ip_address(terms.address[0]).is_global

    def _take_rtp(self, data: bytes, address: SocketAddress) -> None:
        peer = address[0], address[1]
        if not ((terms := self._terms) and self._may_be_the_caller(terms, peer)):
            return
        try:
            packet = RtpPacket.parse(self._srtp.unprotect(data))
        except ValueError:
            return
        kind = packet.payload_type
        is_known = kind in terms.audio_types or kind in terms.key_types or kind == _COMFORT_NOISE
        if is_known and len(data) <= _MAX_PACKET_BYTES:
            self._follow(peer)
            self.heard_at = self._clock()
            self._on_packet(packet)

    def _take_rtcp(self, data: bytes, address: SocketAddress) -> None:
        """A report is answered with ours, so none goes to a port that does not expect it."""
        if not self._terms or address[0] != (self._source or self._terms.address)[0]:
            return
        if not self._srtp.unprotect(data, is_rtcp=True):
            return
        self.heard_at = now = self._clock()
        if now < self._reported_at + _REPORT_SECONDS:
            return
        self._reported_at = now
        self._sent.ntp_timestamp = current_ntp_time()
        name = RtcpSdesPacket([RtcpSourceInfo(self._ssrc, [(_CNAME, b"antiphon")])])
        report = bytes(RtcpSrPacket(self._ssrc, self._sent)) + bytes(name)
        self._rtcp.send(self._srtp.protect(report, is_rtcp=True), address)
