"""Joins the microphone's track to the audio that a page sends again once the track has failed.

Their clocks differ, so the page starts early and nothing is lost. The repeat is found by its sound.
"""

import numpy as np

from antiphon.audio.pcm import Samples, decode

_LONGEST_REPEAT = 0.25  # seconds
_LEAST_LIKENESS = 0.5  # a correlation. Opus keeps little of a fricative's waveform


def _repeated(heard: Samples, resent: Samples) -> int:
    """How many samples at the start of `resent` are the end of `heard`."""
    count = min(len(heard), len(resent))
    if not count:
        return 0
    backwards = heard[::-1][:count]
    resent = resent[:count]
    spectrum = np.fft.rfft(backwards, 2 * count) * np.fft.rfft(resent, 2 * count)
    shared = np.fft.irfft(spectrum)[:count]  # by the repeat's length, less one
    likeness = shared / np.sqrt(np.cumsum(backwards**2) * np.cumsum(resent**2) + 1e-9)
    best = int(np.argmax(likeness * np.sqrt(np.arange(count))))  # a short one may match by chance
    return best + 1 if likeness[best] >= _LEAST_LIKENESS else 0


class Seam:
    """All audio is PCM16."""

    def __init__(self) -> None:
        self._heard = b""  # the track's last
        self._resent = b""

    def hear(self, pcm: bytes, rate: int) -> None:
        """From the track."""
        size = 2 * round(_LONGEST_REPEAT * rate)
        self._heard = (self._heard + pcm)[-size:]

    def join(self, pcm: bytes) -> bytes:
        """From the socket. The first waits until it holds any repeat, which is then left out."""
        self._resent += pcm
        return self.flush() if len(self._resent) >= len(self._heard) else b""

    def flush(self) -> bytes:
        """Whatever waits."""
        pcm, self._resent = self._resent, b""
        if not (pcm and self._heard):
            return pcm
        heard, self._heard = self._heard, b""
        return pcm[2 * _repeated(decode(heard), decode(pcm[: len(pcm) // 2 * 2])) :]
