"""The sample rates of a line's PCM16, and the way from one to another."""

from antiphon.audio.pcm import Resampler, decode, encode

NARROWBAND, WIDEBAND = 8_000, 16_000  # Hz


class PcmResampler:
    """For one stream of whole samples. It holds back about 4 ms, unless the rates are the same."""

    def __init__(self, source_rate: int, target_rate: int) -> None:
        self._filter = Resampler(source_rate, target_rate) if source_rate != target_rate else None

    def push(self, pcm: bytes) -> bytes:
        return encode(self._filter.push(decode(pcm))) if self._filter else pcm
