"""Finds a voicemail's beep: one steady tone, which no voice holds."""

import math
from dataclasses import dataclass

import numpy as np

from ...audio.pcm import ASR_RATE, Samples

_WINDOW, _HOP = 512, 256  # 32 and 16 ms
_BIN_HZ = ASR_RATE / _WINDOW
_TAPER = np.hanning(_WINDOW).astype(np.float32)
_LOBE = 2  # bins on each side of a peak, which hold a pure tone's energy
_LOWEST_HZ, _HIGHEST_HZ = 380, 2600
_LEAST_POWER = 10 ** (-45 / 10)  # of full scale
_PURITY = 0.95  # the tone's share of a window's energy
_DRIFT_HZ = 6
_SHORTEST_SECONDS, _LONGEST_SECONDS = 0.12, 2.5


@dataclass(frozen=True)
class Beep:
    start: float  # on the audio clock
    end: float
    hertz: float


def _tone_in(window: Samples) -> float | None:
    """Its frequency, if it holds little else."""
    if np.mean(window**2) < _LEAST_POWER:
        return None
    power = np.abs(np.fft.rfft(window * _TAPER)) ** 2
    peak = int(power.argmax())
    if not _LOWEST_HZ <= peak * _BIN_HZ <= _HIGHEST_HZ:
        return None
    lobe = np.arange(peak - _LOBE, peak + _LOBE + 1)
    if power[lobe].sum() < _PURITY * power.sum():
        return None
    return float(np.average(lobe, weights=power[lobe])) * _BIN_HZ


class BeepDetector:
    """For one stream at 16 kHz, which may be cut anywhere."""

    def __init__(self) -> None:
        self._unread = np.zeros(0, np.float32)
        self._position = 0  # samples before those
        self._tone_start = math.inf
        self._tone_hertz = math.inf

    @property
    def is_sounding(self) -> bool:
        """A tone that may turn out to be a beep."""
        return 0 <= self._position / ASR_RATE - self._tone_start <= _LONGEST_SECONDS

    def push(self, samples: Samples) -> list[Beep]:
        """Those that have ended."""
        self._unread = np.concatenate([self._unread, samples])
        beeps = []
        while len(self._unread) >= _WINDOW:
            hertz = _tone_in(self._unread[:_WINDOW])
            now = (self._position + _WINDOW / 2) / ASR_RATE
            if hertz is None or abs(hertz - self._tone_hertz) > _DRIFT_HZ:
                if _SHORTEST_SECONDS <= now - self._tone_start <= _LONGEST_SECONDS:
                    beeps.append(Beep(self._tone_start, now, self._tone_hertz))
                self._tone_start = now if hertz else math.inf
                self._tone_hertz = hertz or math.inf
            self._unread = self._unread[_HOP:]
            self._position += _HOP
        return beeps
