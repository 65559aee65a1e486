"""Raw audio streams: PCM16 and G.711, cut anywhere, at any rate."""

import functools
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from ..core.errors import InvalidInputError
from ..v1 import common_pb2

Samples = NDArray[np.float32]  # mono, from -1 to 1
Encoding = Literal["pcm16", "mulaw", "alaw"]

ASR_RATE = 16_000
MIN_RATE, MAX_RATE = 8_000, 192_000
_MIN_FILE_RATE, _MAX_FILE_RATE = 1_000, 768_000
_WIRE: dict[Encoding, common_pb2.Encoding] = {
    "pcm16": common_pb2.ENCODING_PCM16,
    "mulaw": common_pb2.ENCODING_MULAW,
    "alaw": common_pb2.ENCODING_ALAW,
}
_FULL_SCALE = np.float32(32768)
_FILE_MAGIC = (b"RIFF", b"RIFX", b"RF64", b"OggS", b"fLaC", b"\x1a\x45\xdf\xa3")


@dataclass(frozen=True)
class AudioFormat:
    """Raw samples with no header. For output, a `sample_rate` of 0 means the voice's own."""

    sample_rate: int = ASR_RATE
    encoding: Encoding = "pcm16"
    channels: int = 1

    def __post_init__(self) -> None:
        if self.encoding not in _WIRE:
            raise InvalidInputError(f"encoding must be one of {', '.join(get_args(Encoding))}")
        if self.sample_rate and not MIN_RATE <= self.sample_rate <= MAX_RATE:
            raise InvalidInputError(
                f"sample_rate must be from {MIN_RATE} to {MAX_RATE} Hz, not {self.sample_rate}"
            )
        if self.channels not in (1, 2):
            raise InvalidInputError(f"channels must be 1 or 2, not {self.channels}")

    @classmethod
    def from_proto(cls, wire: common_pb2.AudioFormat) -> "AudioFormat":
        names = {number: name for name, number in _WIRE.items()}
        if (encoding := names.get(wire.encoding or common_pb2.ENCODING_PCM16)) is None:
            raise InvalidInputError(f"encoding {wire.encoding} is unknown")
        return cls(wire.sample_rate, encoding, wire.channels or 1)

    def to_proto(self) -> common_pb2.AudioFormat:
        return common_pb2.AudioFormat(
            encoding=_WIRE[self.encoding], sample_rate=self.sample_rate, channels=self.channels
        )

    @property
    def frame_bytes(self) -> int:
        return self.channels * (2 if self.encoding == "pcm16" else 1)


@functools.cache
def _g711_levels(encoding: Encoding) -> NDArray[np.int64]:
    """The 16-bit value of each byte."""
    code = np.arange(256) ^ (0xFF if encoding == "mulaw" else 0xD5)
    sign, exponent, mantissa = np.where(code & 0x80, -1, 1), code >> 4 & 7, code & 15
    if encoding == "mulaw":
        magnitude = ((mantissa * 8 + 0x84) << exponent) - 0x84
    else:
        magnitude = np.where(exponent, (mantissa * 8 + 0x84) << exponent, mantissa * 16 + 8)
    levels: NDArray[np.int64] = sign * magnitude
    return levels


@functools.cache
def _g711_codes(encoding: Encoding) -> NDArray[np.uint8]:
    """The nearest byte to each 16-bit value, offset by 32768."""
    levels = _g711_levels(encoding)
    order = levels.argsort(kind="stable")
    midpoints = (levels[order][1:] + levels[order][:-1]) / 2
    return order[np.searchsorted(midpoints, np.arange(-32768, 32768), "right")].astype(np.uint8)


def encode(samples: Samples, encoding: Encoding = "pcm16") -> bytes:
    pcm = np.rint(samples * 32768).clip(-32768, 32767).astype(np.int32)
    if encoding == "pcm16":
        return pcm.astype("<i2").tobytes()
    return _g711_codes(encoding)[pcm + 32768].tobytes()


def decode(data: bytes, encoding: Encoding = "pcm16") -> Samples:
    """Whole samples only; `StreamDecoder` takes any cut."""
    if encoding == "pcm16":
        return np.frombuffer(data, "<i2").astype(np.float32) / _FULL_SCALE
    return _g711_levels(encoding)[np.frombuffer(data, np.uint8)].astype(np.float32) / _FULL_SCALE


def check_file_rate(rate: int) -> None:
    """Far outside these, resampling one small block would take gigabytes."""
    if not _MIN_FILE_RATE <= rate <= _MAX_FILE_RATE:
        raise InvalidInputError(
            f"its sample rate must be from {_MIN_FILE_RATE} to {_MAX_FILE_RATE} Hz, not {rate}"
        )


class Resampler:
    """Keeps its filter state, so chunked output equals one-shot output.

    FFmpeg's holds back a few milliseconds; soxr's works in blocks, up to 115 ms at 8 kHz.
    """

    def __init__(self, source_rate: int, target_rate: int) -> None:
        import av  # the light client has no FFmpeg, and streams at one rate

        self._rates = source_rate, target_rate
        self._frame = av.AudioFrame.from_ndarray
        options = {"filter_size": "64", "cutoff": "0.95"}
        self._filter = av.AudioResampler("flt", "mono", target_rate, options=options, threads=1)

    def push(self, samples: Samples, last: bool = False) -> Samples:
        if self._rates[0] == self._rates[1]:
            return samples
        frames = []
        if len(samples):
            frame = self._frame(np.ascontiguousarray(samples)[None], "flt", "mono")
            frame.sample_rate = self._rates[0]
            frames += self._filter.resample(frame)
        if last:
            frames += self._filter.resample(None)
        return np.concatenate([samples[:0], *(frame.to_ndarray()[0] for frame in frames)])


class PcmResampler:
    """`Resampler` for whole samples of PCM16. Between equal rates it costs nothing."""

    def __init__(self, source_rate: int, target_rate: int) -> None:
        self._filter = Resampler(source_rate, target_rate) if source_rate != target_rate else None

    def push(self, pcm: bytes) -> bytes:
        return encode(self._filter.push(decode(pcm))) if self._filter else pcm


class StreamDecoder:
    """Turns a stream in any supported format into 16 kHz mono samples."""

    def __init__(self, audio_format: AudioFormat) -> None:
        if not audio_format.sample_rate:
            raise InvalidInputError(f"sample_rate must be from {MIN_RATE} to {MAX_RATE} Hz, not 0")
        self._format = audio_format
        self._resampler = Resampler(audio_format.sample_rate, ASR_RATE)
        self._spare = b""  # an incomplete sample, or a start too short to check
        self._checked = False

    def push(self, data: bytes, last: bool = False) -> Samples:
        data = self._spare + data
        if not self._checked and (len(data) >= len(_FILE_MAGIC[0]) or last):
            if data.startswith(_FILE_MAGIC):
                raise InvalidInputError("audio starts with a file header; send raw samples")
            self._checked = True
        whole = len(data) - len(data) % self._format.frame_bytes if self._checked else 0
        self._spare = data[whole:]
        frames = decode(data[:whole], self._format.encoding).reshape(-1, self._format.channels)
        return self._resampler.push(frames[:, 0] if frames.shape[1] == 1 else frames.mean(1), last)
