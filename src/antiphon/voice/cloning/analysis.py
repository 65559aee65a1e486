"""Audio to frames. `source_filter.py` is its inverse."""

import functools

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from swift_f0 import SwiftF0

from ...audio.pcm import Samples
from ...core.arrays import Floats
from .frames import (
    BIN_HERTZ,
    FFT,
    FRAME_SECONDS,
    HIGHEST_PITCH,
    HOP,
    LOWEST_PITCH,
    PERIODIC_EDGES,
    RATE,
    bands_to_bins,
)

_WINDOW_PERIODS = 3  # at this length a Hann window's power does not depend on where the pulses fall
_SHORTEST_WINDOW = 2 * HOP
_UNVOICED_BAND = 100  # hertz
_ANY_PITCH = 150  # hertz, for audio with no voice in it
_SHARPENING = 0.22
_SILENCE = 1e-11  # power: that of 16-bit rounding is 8e-11


@functools.cache
def _pitch_tracker() -> SwiftF0:
    return SwiftF0(threads=1, spin=False)


@functools.cache
def _bins_to_bands() -> Floats:
    return np.linalg.pinv(bands_to_bins())


def _pitch(audio: Samples, count: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Hertz and voicing for each frame."""
    track = _pitch_tracker().detect(audio, RATE, fmin=LOWEST_PITCH, fmax=HIGHEST_PITCH)
    times = np.arange(count) * FRAME_SECONDS
    voiced = track.confidence >= 0.5
    if not voiced.any():
        return np.full(count, float(_ANY_PITCH)), np.zeros(count)
    log_pitch = np.interp(times, track.timestamps[voiced], np.log(track.pitch_hz[voiced]))
    return np.exp(log_pitch), np.interp(times, track.timestamps, track.confidence)


def _spectra(audio: Samples, centres: NDArray[np.int64], lengths: Floats) -> NDArray[np.complex64]:
    """Through Hann windows of unit energy, so that white noise reads as its own variance."""
    pieces = sliding_window_view(np.pad(audio, 2 * FFT), FFT)[centres + 2 * FFT - FFT // 2]
    place = (np.arange(FFT, dtype=np.float32) - FFT // 2) / lengths[:, None]
    window = np.cos(np.float32(np.pi) * place.clip(-0.5, 0.5)) ** 2
    window /= np.linalg.norm(window, axis=1, keepdims=True)
    return np.fft.rfft(pieces * window).astype(np.complex64, copy=False)


def _envelope(spectra: NDArray[np.complex64], spacings: NDArray[np.float64]) -> Floats:
    """The power around each harmonic, joined by straight lines in decibels."""
    sums = np.square(np.abs(spectra), dtype=np.float64).cumsum(1)
    bin_ends = BIN_HERTZ + BIN_HERTZ[1] / 2
    levels = np.empty(sums.shape, np.float32)
    for level, total, spacing in zip(levels, sums, spacings, strict=True):
        edges = np.arange(spacing / 2, RATE / 2, spacing)
        density = np.diff(np.interp(edges, bin_ends, total)) * BIN_HERTZ[1] / spacing
        level[:] = np.interp(BIN_HERTZ, edges[1:] - spacing / 2, np.log(density + _SILENCE) / 2)
    return levels @ _bins_to_bands()


def _sharpened(envelope: Floats) -> Floats:
    """Undoes the blur in time of the window here, and of the interpolation in synthesis."""
    padded = np.pad(envelope, ((1, 1), (0, 0)), "edge")
    return envelope - _SHARPENING * np.diff(padded, 2, axis=0)


def _periodicity(audio: Samples, centres: NDArray[np.int64], hertz: NDArray[np.float64]) -> Floats:
    """In each band, how alike the sound is one period later."""
    periods = np.rint(RATE / hertz).astype(np.int64)
    lengths = (2 * periods).clip(min=HOP).astype(np.float32)
    before = _spectra(audio, centres - periods // 2, lengths)
    after = _spectra(audio, centres - periods // 2 + periods, lengths)
    starts = np.searchsorted(BIN_HERTZ, PERIODIC_EDGES[:-1])
    shared = np.abs(np.add.reduceat(before * after.conj(), starts, 1))
    own = np.add.reduceat(np.abs(before) ** 2 + np.abs(after) ** 2, starts, 1) / 2
    return (shared / (own + _SILENCE)).astype(np.float32)


def analyse(audio: Samples) -> Floats:
    """16 kHz audio -> [frames, CHANNELS]. Frame n is centred on sample n * HOP."""
    centres = np.arange(0, len(audio), HOP)
    hertz, voicing = _pitch(audio, len(centres))
    voiced = voicing >= 0.5
    lengths = np.where(voiced, _WINDOW_PERIODS * RATE / hertz, 0).clip(min=_SHORTEST_WINDOW)
    spectra = _spectra(audio, centres, lengths.astype(np.float32))
    envelope = _envelope(spectra, np.where(voiced, hertz, _UNVOICED_BAND))
    envelope = _sharpened(envelope)
    periodicity = _periodicity(audio, centres, hertz) * voiced[:, None]
    return np.column_stack([envelope, np.log(hertz), voicing, periodicity]).astype(np.float32)
