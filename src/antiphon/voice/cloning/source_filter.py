"""Frames to audio, a pitch period at a time: a pulse and some noise through the frame's envelope.

It has no weights, so it is the same for every speaker. How the frames are cut does not matter.
"""

import functools

import numpy as np
from numpy.typing import NDArray

from ...audio.pcm import Samples
from ...core.arrays import Floats
from .frames import (
    BIN_HERTZ,
    CHANNELS,
    ENVELOPE,
    FFT,
    HIGHEST_PITCH,
    HOP,
    LOWEST_PITCH,
    PERIODIC_EDGES,
    PERIODICITY,
    PITCH,
    RATE,
    VOICING,
    bands_to_bins,
    interpolation,
)

LOOKAHEAD = 2  # frames

_LEAD = HOP  # samples before a pulse, for the filters that ring both ways
_LONGEST_PERIOD = RATE // LOWEST_PITCH + 1
_LOUDEST = 0.25  # RMS, which a period nears but never passes
_KNEE = 0.7
_VOICED = 0.25, 0.55  # the voicing at which pulses begin, and at which they are whole


@functools.cache
def _minimum_phase() -> Floats:
    """Log amplitudes at the bands -> the phase at each bin."""
    cepstra = np.fft.irfft(bands_to_bins())
    cepstra[:, 1 : FFT // 2] *= 2
    cepstra[:, FFT // 2 + 1 :] = 0
    return np.fft.rfft(cepstra).imag.astype(np.float32)


@functools.cache
def _noise_bands() -> Floats:
    edges = np.array(PERIODIC_EDGES, float)
    return interpolation(np.array([edges[0] / 2, *(edges[1:] + edges[:-1]) / 2]), BIN_HERTZ)


def _noise_share(frames: Floats) -> Floats:
    """Of the power at each bin."""
    low, high = _VOICED
    voiced = ((frames[:, VOICING, None] - low) / (high - low)).clip(0, 1)
    aperiodic = (1 - frames[:, PERIODICITY].clip(0, 1)) ** 2  # jitter is not noise
    in_voice = np.pad(aperiodic, ((0, 0), (1, 0))) @ _noise_bands()
    return 1 - voiced * (1 - in_voice)


def _responses(frames: Floats, periods: Floats, delays: Floats, noise: Floats) -> Floats:
    """Each period's sound and its ringing, [periods, FFT]. Periods and delays are in samples."""
    hertz = BIN_HERTZ.astype(np.float32)
    share = _noise_share(frames).clip(0, 1)
    turn = np.float32(-2 * np.pi / RATE) * hertz * (delays[:, None] + _LEAD)
    pulse = np.sqrt((1 - share) * periods[:, None]) * (np.cos(turn) + 1j * np.sin(turn))
    source = pulse + np.sqrt(share) * np.fft.rfft(noise, FFT)
    phase = frames[:, ENVELOPE] @ _minimum_phase()
    gain = np.exp(frames[:, ENVELOPE] @ bands_to_bins())
    gain /= (1 + (np.square(gain).mean(1, keepdims=True) / _LOUDEST**2) ** 2) ** 0.25
    # The envelope is flat below the first harmonic, where a voice has little.
    gain *= np.minimum(hertz * periods[:, None] / np.float32(0.8 * RATE), 1) ** 0.7
    spectra = source * gain * (np.cos(phase) + 1j * np.sin(phase))
    return np.fft.irfft(spectra).astype(np.float32, copy=False)


def _limited(samples: Samples) -> Samples:
    """Rounds off the peaks that would clip."""
    over = (np.abs(samples) - _KNEE).clip(min=0)
    return samples + np.sign(samples) * ((1 - _KNEE) * np.tanh(over / (1 - _KNEE)) - over)


class SourceFilter:
    def __init__(self, speed: float = 1.0, seed: int | None = None) -> None:
        """`speed` shortens the frames, and leaves the pitch alone."""
        self._hop = HOP / speed
        self._rng = np.random.default_rng(seed)
        self._frames = np.zeros((0, CHANNELS), np.float32)  # the last one seen, and later ones
        self._first = 0  # the number of `_frames[0]`
        self._pulse = 0.0  # the time of the next one, in samples
        self._given = 0  # samples
        self._ringing = np.zeros(0, np.float32)  # what follows them so far

    def _pulses(self) -> NDArray[np.float64]:
        """The times of those that lie between the frames at hand, and of the one after."""
        log_pitch = self._frames[:, PITCH].clip(np.log(LOWEST_PITCH), np.log(HIGHEST_PITCH))
        periods = (RATE / np.exp(log_pitch.astype(np.float64))).tolist()
        times = [self._pulse]
        while (place := times[-1] / self._hop - self._first) < len(periods) - 1:
            frame = int(place)
            period = periods[frame] + (place - frame) * (periods[frame + 1] - periods[frame])
            times.append(times[-1] + period)
        return np.array(times)

    def _ring(self, times: NDArray[np.float64]) -> None:
        place = times[:-1] / self._hop - self._first
        before = place.astype(np.int64)
        share = (place - before).astype(np.float32)[:, None]
        frames = self._frames[before] * (1 - share) + self._frames[before + 1] * share
        starts = times.astype(np.int64)
        in_period = np.arange(_LONGEST_PERIOD) < np.diff(starts)[:, None]
        noise = np.zeros((len(frames), _LEAD + _LONGEST_PERIOD), np.float32)
        noise[:, _LEAD:][in_period] = self._rng.standard_normal(in_period.sum(), np.float32)
        periods = np.diff(times).astype(np.float32)
        delays = (times - starts)[:-1].astype(np.float32)
        sounds = _responses(frames, periods, delays, noise)
        for start, sound in zip(starts[:-1] - self._given, sounds, strict=True):
            self._ringing[start : start + FFT] += sound

    def push(self, frames: Floats, last: bool = False) -> Samples:
        """Samples for the frames whose lookahead has arrived; with `last`, all that remain."""
        self._frames = np.concatenate([self._frames, frames])
        if not len(self._frames):
            return np.zeros(0, np.float32)
        if last:
            self._frames = np.concatenate([self._frames, self._frames[-1:]])
        newest = self._first + len(self._frames) - 1
        ready = int(newest * self._hop) - self._given
        self._ringing = np.pad(self._ringing, (0, ready + FFT - len(self._ringing)))
        times = self._pulses()
        if len(times) > 1:
            self._ring(times)
        self._pulse = float(times[-1])
        self._frames = self._frames[-1:]
        self._first = newest
        samples, self._ringing = np.split(self._ringing, [ready + _LEAD * last])
        lead = max(0, _LEAD - self._given)
        self._given += ready
        return _limited(samples[lead:])
