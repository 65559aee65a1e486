"""The body of an `/audio/speech` response, cut anywhere, as samples."""

import io
import wave

import numpy as np

from ..audio.pcm import AudioFormat, Resampler, Samples, decode
from ..core.errors import InvalidInputError

_RAW = ("", "audio/pcm", "audio/l16", "audio/raw", "audio/x-raw", "application/octet-stream")
_WAV = ("audio/wav", "audio/x-wav", "audio/wave", "audio/vnd.wave")
_LONGEST_HEADER = 4096  # bytes


class BodyDecoder:
    """Raises InvalidInputError, with what the body is instead."""

    def __init__(self, content_type: str, asked: str, rate: int) -> None:
        """`rate` is that of raw samples, and that of the output."""
        kind = content_type.partition(";")[0].strip().lower()
        if kind not in (*_RAW, *_WAV):
            raise InvalidInputError(f"{kind[:40]} in place of {asked}")
        self._rate = rate
        self._channels = 1
        self._resampler = None if asked == "wav" or kind in _WAV else Resampler(rate, rate)
        self._spare = b""  # the header so far, or an incomplete sample

    def _read_header(self, last: bool) -> None:
        """Its lengths are ignored: a server that streams does not know them."""
        file = io.BytesIO(self._spare[:4] + b"\xff" * 4 + self._spare[8:])
        try:
            header = wave.Wave_read(file).getparams()
        except (wave.Error, EOFError, RuntimeError):
            if last or len(self._spare) > _LONGEST_HEADER:
                raise InvalidInputError("no WAV file of 16-bit samples") from None
            return
        if header.sampwidth != 2:
            raise InvalidInputError("no WAV file of 16-bit samples")
        source = AudioFormat(header.framerate or 1, channels=header.nchannels)
        self._channels = source.channels
        self._resampler = Resampler(source.sample_rate, self._rate)
        self._spare = file.read()

    def push(self, data: bytes, last: bool = False) -> Samples:
        self._spare += data
        if self._resampler is None:
            self._read_header(last)
        if self._resampler is None:
            return np.zeros(0, np.float32)
        whole = len(self._spare) - len(self._spare) % (2 * self._channels)
        frames = decode(self._spare[:whole]).reshape(-1, self._channels)
        self._spare = self._spare[whole:]
        return self._resampler.push(frames.mean(1), last)
