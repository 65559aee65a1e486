"""A SIP call's audio and keys, both ways."""

import asyncio
import secrets

from aiortp import DtmfEvent, RtpPacket
from aiortp.dtmf import DTMF_EVENTS
from aiosipua import Codec as Format

from antiphon.audio.pcm import PcmResampler
from antiphon.audio.rtp_codecs import Codec
from antiphon.v1.phone_pb2 import PhoneEvent

from ....rtp.jitter import JitterBuffer
from ...keypad import GAP_SECONDS, KEY_SECONDS, WAIT, WAIT_SECONDS
from ...line import PhoneLine
from .key_events import KeyEvents
from .rtp import RtpSockets
from .srtp import Crypto
from .terms import USUAL_PACKET_MS, Terms

_EVENT_BYTES, _EVENT_STEP_MS, _EVENT_VOLUME = 4, 20, 10  # -dBm0
_EVENT_ENDS = 3  # an event's last packet is sent this many times
_LONGEST_CATCH_UP = 0.2  # seconds of packets to send at once, after a stall
_DTX_BYTES = 2  # a packet no longer than this is Opus's way to say that it stops sending


class _Encoder:
    """From a packet's worth of the line's PCM16 to a payload."""

    def __init__(self, codec: Codec, packet_ms: int, line_rate: int) -> None:
        self.format = codec, packet_ms
        self._encode = codec.encoder(packet_ms)
        self._resampler = PcmResampler(line_rate, codec.rate)
        self._size = 2 * codec.rate * packet_ms // 1000
        self._spare = b""

    def encode(self, pcm: bytes) -> bytes:
        pcm = self._spare + self._resampler.push(pcm)
        self._spare = pcm[self._size :]
        return self._encode(pcm[: self._size].rjust(self._size, b"\0"))  # the first may be short


class Media:
    def __init__(
        self, line: PhoneLine, host: str, ports: tuple[int, int] | None, signalling_host: str
    ) -> None:
        self.terms: Terms | None = None
        self.sockets = RtpSockets(host, ports, signalling_host, self._receive)
        self._line = line
        self._clock = asyncio.get_running_loop().time
        self._buffer: JitterBuffer | None = None  # once the call is up
        self._encoder: _Encoder | None = None
        self._stream: int | None = None  # the sender's SSRC
        self._keys = KeyEvents()
        self._timestamp = secrets.randbits(31)  # of our next packet
        self._pressing = False

    def agree(self, terms: Terms, our_key: Crypto | None) -> None:
        if terms.held != bool(self.terms and self.terms.held):
            self._line.tell(PhoneEvent(held=terms.held))
        if not (self._encoder and self._encoder.format == (terms.codec, terms.packet_ms)):
            self._encoder = _Encoder(terms.codec, terms.packet_ms, self._line.rate)
        self.terms = terms
        self.sockets.agree(terms, our_key)

    def buffer_delay(self, position: float) -> float:
        return self._buffer.delay_at(position) if self._buffer else 0.0

    async def run(self) -> None:
        """Until cancelled. Silence is sent too, which keeps NAT open and the other end's timers."""
        self._buffer = JitterBuffer(self._clock(), self._line.rate)
        speaker = self._line.speaker
        due_at = self._clock()
        was_speaking = False
        while True:
            await self._wait_for_turn(due_at)
            self._pass_on()
            pcm = speaker.take(self._packet_bytes) if self._can_speak else b""
            self._send(pcm, starts=bool(pcm) and not was_speaking)
            if was_speaking := bool(pcm):
                speaker.played(len(pcm))
            elif speaker.busy and not speaker.paused:
                speaker.report()
            late = self._clock() - due_at
            seconds = self._packet_ms / 1000 + (late if late > _LONGEST_CATCH_UP else 0)
            self._timestamp += round(seconds * self.terms.codec.clock_rate) if self.terms else 0
            due_at += seconds

    async def press(self, keys: str, events: Format) -> None:
        """As RFC 4733's events, in place of audio."""
        for key in keys:
            if key != WAIT:
                self._pressing = True
                try:
                    await self._press(DTMF_EVENTS[key], events)
                finally:
                    self._pressing = False
            await asyncio.sleep(WAIT_SECONDS if key == WAIT else GAP_SECONDS)

    @property
    def _can_speak(self) -> bool:
        return bool(self.terms and not self.terms.held and not self._pressing)

    @property
    def _packet_ms(self) -> int:
        return self.terms.packet_ms if self.terms else USUAL_PACKET_MS

    @property
    def _packet_bytes(self) -> int:
        return self._line.speaker.bytes_per_second * self._packet_ms // 1000

    async def _wait_for_turn(self, due_at: float) -> None:
        """Speech may go one packet early, so a reply starts at once and the beat does not drift."""
        speaker = self._line.speaker
        if (too_early := due_at - self._packet_ms / 1000 - self._clock()) > 0:
            await asyncio.sleep(too_early)
        while self._clock() < due_at and not (self._can_speak and speaker.has(self._packet_bytes)):
            speaker.changed.clear()
            # Half the work of a timeout, and this is done for every packet.
            alarm = asyncio.get_running_loop().call_at(due_at, speaker.changed.set)
            await speaker.changed.wait()
            alarm.cancel()

    def _send(self, pcm: bytes, starts: bool) -> None:
        if self._can_speak and self.terms and self._encoder:
            payload = self._encoder.encode(pcm.ljust(self._packet_bytes, b"\0"))
            self.sockets.send(self.terms.payload_type, payload, self._timestamp, starts)

    async def _press(self, event: int, events: Format) -> None:
        timestamp = self._timestamp
        step = events.clock_rate * _EVENT_STEP_MS // 1000
        length = round(KEY_SECONDS * events.clock_rate)
        for duration in range(step, length, step):
            payload = DtmfEvent(event, False, _EVENT_VOLUME, duration).serialize()
            self.sockets.send(events.payload_type, payload, timestamp, duration == step)
            await asyncio.sleep(_EVENT_STEP_MS / 1000)
        for _ in range(_EVENT_ENDS):
            payload = DtmfEvent(event, True, _EVENT_VOLUME, length).serialize()
            self.sockets.send(events.payload_type, payload, timestamp, False)

    def _receive(self, packet: RtpPacket) -> None:
        if not (self._buffer and self.terms) or self.terms.held:
            return
        now = self._clock()
        if codec := self.terms.audio_types.get(packet.payload_type):
            if packet.ssrc != self._stream:
                self._stream = packet.ssrc
                self._buffer.restart(now)
            self._buffer.put(codec, packet.sequence_number, packet.timestamp, packet.payload, now)
            self._pass_on()
            if len(packet.payload) <= _DTX_BYTES:
                self._buffer.expect_silence()
        elif packet.payload_type not in self.terms.key_types:
            self._buffer.expect_silence()
        elif len(packet.payload) >= _EVENT_BYTES:
            self._line.key_pressed(self._keys.pressed(packet, now))

    def _pass_on(self) -> None:
        if self._buffer and (pcm := self._buffer.take(self._clock())):
            self._line.hear(pcm)
