"""Mends what predicted frames have in common: blunt formants, flat pitch and hiss.

Each frame is treated alone, so it adds no delay.
"""

import functools

import numpy as np

from ...core.arrays import Floats
from .frames import BANDS, ENVELOPE, PERIODICITY, PITCH, power

_EMPHASIS = 0.3  # added to the depth of each peak and valley
_FORMANT_BANDS = 5  # the standard deviation of the blur that leaves only the spectrum's slope
_PITCH_RANGE = 1.3  # the likeliest contours stay nearer to the mean than people do
_BREATHINESS = 0.6  # that is kept: much of what the corpus's vowels have is their room's noise
_QUIETEST_SOUND = -3.8  # log amplitude from the speaker's mean; weak fricatives are above it
_FADE = 3  # how much further a frame falls, for each unit that it is below that


@functools.cache
def _formants() -> Floats:
    """A matrix that leaves of an envelope only its peaks and valleys."""
    bands = np.arange(BANDS)
    blur = np.exp(-0.5 * np.square((bands[:, None] - bands) / _FORMANT_BANDS))
    return (np.eye(BANDS) - blur / blur.sum(0)).astype(np.float32)


def postfiltered(frames: Floats, usual: Floats) -> Floats:
    """`usual` is a frame of the prompt's means. They were measured, so they stay as they are."""
    relative = frames[:, ENVELOPE] - usual[ENVELOPE]
    mended = frames.copy()
    mended[:, ENVELOPE] += _EMPHASIS * relative @ _formants()
    same_power = np.log(power(frames) / power(mended)) / 2
    fade = _FADE * (relative.mean(1) - _QUIETEST_SOUND).clip(max=0)
    mended[:, ENVELOPE] += (same_power + fade)[:, None]
    mended[:, PITCH] = usual[PITCH] + _PITCH_RANGE * (frames[:, PITCH] - usual[PITCH])
    mended[:, PERIODICITY] = 1 - _BREATHINESS * (1 - frames[:, PERIODICITY])
    return mended
