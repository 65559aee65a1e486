"""A frame of any speaker's voice: the spectral envelope, the pitch, and how periodic it is."""

import functools

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Floats

RATE = 16_000
HOP = 200  # samples
FRAME_SECONDS = HOP / RATE
FFT = 1024

BANDS = 64
ENVELOPE = slice(0, BANDS)  # natural log of the amplitude, at points even on the mel scale
PITCH = BANDS  # natural log of hertz; it runs on through unvoiced sounds
VOICING = BANDS + 1  # from 0 to 1
PERIODIC_EDGES = (1000, 2500, 4500, 8000)  # hertz
PERIODICITY = slice(BANDS + 2, BANDS + 5)  # from 0 to 1, between those edges
CHANNELS = BANDS + 5

LOWEST_PITCH, HIGHEST_PITCH = 50, 600  # hertz
BIN_HERTZ = np.fft.rfftfreq(FFT, 1 / RATE)
BAND_HERTZ = 700 * np.expm1(np.linspace(0, np.log1p(RATE / 2 / 700), BANDS))


def interpolation(known: NDArray[np.floating], wanted: NDArray[np.floating]) -> Floats:
    """Linear interpolation as a matrix, [known, wanted]."""
    return np.array([np.interp(wanted, known, row) for row in np.eye(len(known))], np.float32)


@functools.cache
def bands_to_bins() -> Floats:
    return interpolation(BAND_HERTZ, BIN_HERTZ)


def power(frames: Floats) -> Floats:
    """Each frame's mean square, as it would sound."""
    share = bands_to_bins().mean(1)
    return np.exp(2 * frames[..., ENVELOPE]) @ share
