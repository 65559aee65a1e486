"""The codecs that RTP carries, a packet at a time. G.722 and Opus are FFmpeg's.

aiortp's would need two more packages and a libopus from the system, and its A-law is upside down.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import av
import numpy as np

from .pcm import Encoding, decode, encode

# Between one packet's payload and mono PCM16. It may have state, so it takes one stream, in order.
Coder = Callable[[bytes], bytes]

# By the top five bits of an Opus packet: a frame's length at 48 kHz (RFC 6716, section 3.1).
_OPUS_FRAME_TICKS = 3 * (480, 960, 1920, 2880) + 2 * (480, 960) + 4 * (120, 240, 480, 960)
_LONGEST_OPUS_TICKS = 5760
_OPUS_OPTIONS = {
    "application": "voip",
    "b": "32000",
    "compression_level": "1",  # of 10: speech takes half the time to encode
    "fec": "1",  # each packet holds a rough copy of the one before
    "packet_loss": "10",  # percent to prepare for
}


@dataclass(frozen=True)
class Codec(ABC):
    name: str  # as in SDP
    rate: int  # of the PCM16, in Hz
    clock_rate: int  # ticks of RTP's timestamp in a second

    @abstractmethod
    def encoder(self, packet_ms: int) -> Coder:
        """It must be given exactly that much audio each time."""

    @abstractmethod
    def decoder(self) -> Coder:
        """It gives nothing for a damaged packet."""

    def ticks(self, payload: bytes) -> int:
        """How long a packet lasts, without decoding it."""
        return len(payload)


class G711(Codec):
    """By looking up each sample, which is several times quicker than `pcm`'s way through floats."""

    def __init__(self, name: str, law: Encoding) -> None:
        super().__init__(name, 8000, 8000)
        every_sample = np.arange(2**16, dtype="<u2").tobytes()
        self._codes = np.frombuffer(encode(decode(every_sample), law), np.uint8)
        self._levels = np.frombuffer(encode(decode(bytes(range(256)), law)), "<i2")

    def encoder(self, packet_ms: int) -> Coder:
        return lambda pcm: self._codes.take(np.frombuffer(pcm, "<u2")).tobytes()

    def decoder(self) -> Coder:
        return lambda payload: self._levels.take(np.frombuffer(payload, np.uint8)).tobytes()


class G722(Codec):
    def __init__(self) -> None:
        super().__init__("G722", 16_000, 8000)  # RFC 3551 keeps a clock that was a mistake

    def encoder(self, packet_ms: int) -> Coder:
        return _encoder("g722", self.rate, {"frame_size": str(self.rate * packet_ms // 1000)})

    def decoder(self) -> Coder:
        return _decoder("g722", self.rate)


class Opus(Codec):
    def __init__(self, rate: int) -> None:
        """At 8, 12, 16, 24 or 48 kHz, whatever the other end's rate is."""
        super().__init__("opus", rate, 48_000)

    def encoder(self, packet_ms: int) -> Coder:
        return _encoder("libopus", self.rate, _OPUS_OPTIONS | {"frame_duration": str(packet_ms)})

    def decoder(self) -> Coder:
        return _decoder("libopus", self.rate)

    def ticks(self, payload: bytes) -> int:
        if not payload:
            return 0
        stated = payload[1] & 0x3F if len(payload) > 1 else 0
        frames = (1, 2, 2, stated)[payload[0] & 3]
        ticks = frames * _OPUS_FRAME_TICKS[payload[0] >> 3]
        return ticks if ticks <= _LONGEST_OPUS_TICKS else 0


def _encoder(name: str, rate: int, options: dict[str, str]) -> Coder:
    context = av.CodecContext.create(name, "w")
    assert isinstance(context, av.AudioCodecContext)
    context.sample_rate = rate
    context.layout = "mono"
    context.format = "s16"
    context.options = options

    def encode_packet(pcm: bytes) -> bytes:
        frame = av.AudioFrame("s16", "mono", len(pcm) // 2)
        frame.sample_rate = rate
        frame.planes[0].update(pcm)
        (packet,) = context.encode(frame)
        return bytes(packet)

    return encode_packet


def _decoder(name: str, rate: int) -> Coder:
    context = av.CodecContext.create(name, "r")
    assert isinstance(context, av.AudioCodecContext)
    context.sample_rate = rate
    context.layout = "mono"
    resampler = av.AudioResampler("s16", "mono", rate, threads=1)  # FFmpeg's Opus is at 48 kHz

    def decode_packet(payload: bytes) -> bytes:
        try:
            decoded = context.decode(av.Packet(payload)) if payload else []  # none would flush it
        except av.FFmpegError:
            return b""
        frames = (frame for whole in decoded for frame in resampler.resample(whole))
        return b"".join(bytes(frame.planes[0])[: 2 * frame.samples] for frame in frames)

    return decode_packet


PCMU, PCMA = G711("PCMU", "mulaw"), G711("PCMA", "alaw")
