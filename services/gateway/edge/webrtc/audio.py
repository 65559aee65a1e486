"""A peer's audio both ways, as PCM16.

aiortc's own jitter buffer holds every packet for 80 ms, stalls for 300 ms behind a lost one, and
then leaves a hole in the audio clock. So the packets go to the phone's buffer instead.
"""

import asyncio
import math
import time
from collections.abc import Callable
from fractions import Fraction

import av
from aiortc import MediaStreamTrack, RTCRtpReceiver
from aiortc.rtp import RtpPacket

from antiphon.audio.pcm import PcmResampler
from antiphon.audio.rtp_codecs import Opus

from ...clock import wait_at_most
from ..rtp.jitter import JitterBuffer

_OPUS = Opus(48_000)
_PACKET_SECONDS = 0.02
_PACKET_SAMPLES = round(_OPUS.rate * _PACKET_SECONDS)
_MAX_UNREAD_SECONDS = 10  # a peer cannot be slowed down, so more is lost
_LONGEST_CATCH_UP = 0.2  # seconds. After a longer stall, the beat starts afresh

Speech = Callable[[int], bytes]  # takes up to that many bytes of what is to be said


class IncomingAudio:
    """Its clock starts with the first packet."""

    def __init__(self, receiver: RTCRtpReceiver, rate: int) -> None:
        self.arrived_at = -math.inf  # the last packet
        self._rate = rate
        self._buffer: JitterBuffer | None = None
        self._unread = b""
        self._arrived = asyncio.Event()
        receiver._RTCRtpReceiver__jitter_buffer = self  # type: ignore[attr-defined]

    def add(self, packet: RtpPacket, retransmitted: bool) -> tuple[bool, list[object]]:
        """aiortc calls this, and gets no frames to decode."""
        now = self.arrived_at = time.monotonic()
        self._buffer = self._buffer or JitterBuffer(now, self._rate)
        self._buffer.put(_OPUS, packet.sequence_number, packet.timestamp, packet.payload, now)
        self._collect(now)
        self._arrived.set()
        return False, []

    async def read(self, fill_silence: bool) -> bytes:
        """Waits for a packet. With `fill_silence`, a peer that sends none is taken to be silent."""
        while not self._unread:
            self._arrived.clear()
            is_ticking = fill_silence and self._buffer
            await wait_at_most(self._arrived, _PACKET_SECONDS if is_ticking else math.inf)
            if fill_silence:
                self._collect(time.monotonic())
        pcm, self._unread = self._unread, b""
        return pcm

    def delay_at(self, position: float) -> float:
        return self._buffer.delay_at(position) if self._buffer else 0.0

    def _collect(self, now: float) -> None:
        pcm = self._buffer.take(now) if self._buffer else b""
        if len(self._unread) < _MAX_UNREAD_SECONDS * 2 * self._rate:
            self._unread += pcm


class OutgoingAudio(MediaStreamTrack):
    """A packet every 20 ms, of silence if there is nothing to say. aiortc asks for each."""

    kind = "audio"

    def __init__(self, speech: Speech, rate: int) -> None:
        super().__init__()
        self._speech = speech
        self._rate = rate
        self._resampler = PcmResampler(rate, _OPUS.rate)
        self._encode = _OPUS.encoder(round(1000 * _PACKET_SECONDS))
        self._spare = b""  # resampled, and not yet sent
        self._began_at = 0.0
        self._packets = 0  # on the beat so far

    async def recv(self) -> "av.Packet[av.stream.Stream]":
        self._began_at = self._began_at or time.monotonic()
        late = time.monotonic() - self._began_at - self._packets * _PACKET_SECONDS
        if late > _LONGEST_CATCH_UP:
            self._packets += math.floor(late / _PACKET_SECONDS)
        await asyncio.sleep(max(0, -late))
        packet = av.Packet(self._encode(self._next_pcm()))
        packet.pts = self._packets * _PACKET_SAMPLES
        packet.time_base = Fraction(1, _OPUS.rate)
        self._packets += 1
        return packet

    def _next_pcm(self) -> bytes:
        size = 2 * _PACKET_SAMPLES
        while (missing := size - len(self._spare)) > 0:
            wanted = 2 * math.ceil(missing / 2 * self._rate / _OPUS.rate)
            self._spare += self._resampler.push(self._speech(wanted).ljust(wanted, b"\0"))
        pcm, self._spare = self._spare[:size], self._spare[size:]
        return pcm
