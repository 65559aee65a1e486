"""Whisper's log-mel spectrogram."""

import functools

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..core.arrays import Floats

RATE = 16_000
HOP = 160
_FFT = 400
_WINDOW = np.hanning(_FFT + 1)[:-1].astype(np.float32)
_RANGE = 8.0  # log10 of power: anything further below the peak is clipped
_PEAK = 1.2  # every clip is scaled to this peak, so its padding always has the same value


@functools.cache
def _filters(mels: int) -> Floats:
    """Slaney's mel filter bank, [mels, bins]: linear up to 1 kHz, logarithmic above."""
    log_step = np.log(6.4) / 27
    points = np.linspace(0, 15 + np.log(RATE / 2000) / log_step, mels + 2)
    edges = np.where(points < 15, points * 200 / 3, 1000 * np.exp(log_step * (points - 15)))
    low = edges[:-2, None]
    centre = edges[1:-1, None]
    high = edges[2:, None]
    bins = np.fft.rfftfreq(_FFT, 1 / RATE)
    triangles = np.minimum((bins - low) / (centre - low), (high - bins) / (high - centre)).clip(0)
    filters: Floats = (triangles * 2 / (high - low)).astype(np.float32)
    return filters


def log_power(audio: Floats, frames: int, mels: int, first: int = 0) -> Floats:
    """log10 of the mel power spectrogram, [mels, frames - first], with silence after the audio."""
    padded = np.pad(audio, (_FFT // 2, frames * HOP + _FFT // 2 - len(audio)))
    windows = sliding_window_view(padded, _FFT)[first * HOP : frames * HOP : HOP]
    spectrum = np.fft.rfft(windows * _WINDOW)
    return np.log10(np.maximum(_filters(mels) @ (spectrum.real**2 + spectrum.imag**2).T, 1e-20))


def scaled(power: Floats, peak: float) -> Floats:
    """Whisper's input, with `peak` brought to the level at which its padding was recorded."""
    return (np.maximum(power - peak, -_RANGE) + _PEAK + 4) / 4


def log_mel_at_level(audio: Floats, frames: int, mels: int) -> Floats:
    """As Whisper's own code has it."""
    power = log_power(audio, frames, mels)
    return ((np.maximum(power, power.max() - _RANGE) + 4) / 4).astype(np.float32)
