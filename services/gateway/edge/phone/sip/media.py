"""A SIP call's audio and keys, both ways."""

import asyncio
import secrets

from aiortp import DtmfEvent, RtpPacket
from aiortp.dtmf import DTMF_EVENTS

from antiphon.audio.pcm import decode, encode
from antiphon.audio.rtp_codecs import PCMA, PCMU
from antiphon.v1.phone_pb2 import PhoneEvent

from ....clock import wait_at_most
from ...rtp.jitter import JitterBuffer
from ..keypad import GAP_SECONDS, KEY_SECONDS, WAIT, WAIT_SECONDS
from ..line import PhoneLine
from ..rates import NARROWBAND as RATE
from .key_events import KeyEvents
from .rtp import RtpSockets
from .sdp import Terms

_EVENT_BYTES, _EVENT_STEP, _EVENT_VOLUME = 4, RATE // 50, 10  # a step is 20 ms; -dBm0
_EVENT_ENDS = 3  # an event's last packet is sent this many times
_LONGEST_CATCH_UP = 0.2  # seconds of packets to send at once, after a stall


class Media:
    def __init__(
        self, line: PhoneLine, host: str, ports: tuple[int, int] | None, signalling_host: str
    ) -> None:
        self.terms: Terms | None = None
        self.sockets = RtpSockets(host, ports, signalling_host, self._receive)
        self._line = line
        self._clock = asyncio.get_running_loop().time
        self._buffer: JitterBuffer | None = None  # once the call is up
        self._stream: int | None = None  # the sender's SSRC
        self._keys = KeyEvents()
        self._timestamp = secrets.randbits(31)  # of our next packet
        self._pressing = False

    def agree(self, terms: Terms) -> None:
        if terms.held != bool(self.terms and self.terms.held):
            self._line.tell(PhoneEvent(held=terms.held))
        self.terms = terms
        self.sockets.agree(terms)

    def buffer_delay(self, position: float) -> float:
        return self._buffer.delay_at(position) if self._buffer else 0.0

    async def run(self) -> None:
        """Until cancelled. Silence is sent too, which keeps NAT open and the other end's timers."""
        self._buffer = JitterBuffer(self._clock(), RATE)
        speaker = self._line.speaker
        due_at = self._clock()
        was_speaking = False
        while True:
            samples = RATE * (self.terms.packet_ms if self.terms else 20) // 1000
            await self._wait_for_turn(due_at, samples)
            self._pass_on()
            pcm = speaker.take(2 * samples) if self._can_speak else b""
            if self.terms and not self._pressing:
                encoding = self.terms.encodings[self.terms.payload_type]
                payload = encode(decode(pcm.ljust(2 * samples, b"\0")), encoding)
                starts = bool(pcm) and not was_speaking
                self.sockets.send(self.terms.payload_type, payload, self._timestamp, starts)
            if was_speaking := bool(pcm):
                speaker.played(len(pcm))
            elif speaker.busy and not speaker.paused:
                speaker.report()
            late = self._clock() - due_at
            samples += round(late * RATE) if late > _LONGEST_CATCH_UP else 0
            self._timestamp += samples
            due_at += samples / RATE

    async def press(self, keys: str, payload_type: int) -> None:
        """As RFC 4733's events, in place of audio."""
        for key in keys:
            if key != WAIT:
                self._pressing = True
                try:
                    await self._press(DTMF_EVENTS[key], payload_type)
                finally:
                    self._pressing = False
            await asyncio.sleep(WAIT_SECONDS if key == WAIT else GAP_SECONDS)

    @property
    def _can_speak(self) -> bool:
        return bool(self.terms and not self.terms.held and not self._pressing)

    async def _wait_for_turn(self, due_at: float, samples: int) -> None:
        """Speech may go one packet early, so a reply starts at once and the beat does not drift."""
        speaker = self._line.speaker
        await asyncio.sleep(max(0, due_at - samples / RATE - self._clock()))
        while (left := due_at - self._clock()) > 0:
            if self._can_speak and speaker.has(2 * samples):
                return
            speaker.changed.clear()
            await wait_at_most(speaker.changed, left)

    async def _press(self, event: int, payload_type: int) -> None:
        timestamp, length = self._timestamp, round(KEY_SECONDS * RATE)
        for duration in range(_EVENT_STEP, length, _EVENT_STEP):
            payload = DtmfEvent(event, False, _EVENT_VOLUME, duration).serialize()
            self.sockets.send(payload_type, payload, timestamp, duration == _EVENT_STEP)
            await asyncio.sleep(_EVENT_STEP / RATE)
        for _ in range(_EVENT_ENDS):
            payload = DtmfEvent(event, True, _EVENT_VOLUME, length).serialize()
            self.sockets.send(payload_type, payload, timestamp, False)

    def _receive(self, packet: RtpPacket) -> None:
        if not (self._buffer and self.terms) or self.terms.held:
            return
        if encoding := self.terms.encodings.get(packet.payload_type):
            if packet.ssrc != self._stream:
                self._stream = packet.ssrc
                self._buffer.restart(self._clock())
            codec = PCMU if encoding == "mulaw" else PCMA
            self._buffer.put(
                codec, packet.sequence_number, packet.timestamp, packet.payload, self._clock()
            )
            self._pass_on()
        elif not self.terms.is_key_event(packet.payload_type):
            self._buffer.expect_silence()
        elif len(packet.payload) >= _EVENT_BYTES:
            self._line.key_pressed(self._keys.pressed(packet, self._clock()))

    def _pass_on(self) -> None:
        if self._buffer and (pcm := self._buffer.take(self._clock())):
            self._line.hear(pcm)
