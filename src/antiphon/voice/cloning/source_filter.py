"""Frames to audio, a pitch period at a time: a pulse and some noise through the frame's envelope.

It is the same for every speaker and model. How the frames are cut does not matter.
"""

import functools

import numpy as np
from numpy.typing import NDArray

from ...audio.pcm import Samples
from ...core.arrays import Floats
from .corrector import AHEAD, NOISE_GAINS, PULSE_GAINS, Corrector
from .frames import (
    BIN_HERTZ,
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
    power,
)

Spectra = NDArray[np.complexfloating]

LOOKAHEAD = 2 + AHEAD  # frames
LEAD = HOP  # samples before a pulse, for the filters that ring both ways

_LONGEST_PERIOD = RATE // LOWEST_PITCH + 1
_LOUDEST = 0.25  # RMS, which a period nears but never passes
_KNEE = 0.7
_LEAST_SHARE = 1e-3  # of noise and of pulses, which leaves the corrector something to scale
_VOICED = 0.25, 0.55  # the voicing at which pulses begin, and at which they are whole


@functools.cache
def minimum_phase() -> Floats:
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
    return (1 - voiced * (1 - in_voice)).clip(_LEAST_SHARE, 1 - _LEAST_SHARE)


def _turned(phase: Floats) -> Spectra:
    return np.cos(phase) + 1j * np.sin(phase)


def pulse_times(frames: Floats, first: float, hop: float) -> NDArray[np.float64]:
    """In samples from the first frame: those that lie between the frames, and the one after."""
    log_pitch = frames[:, PITCH].clip(np.log(LOWEST_PITCH), np.log(HIGHEST_PITCH))
    periods = (RATE / np.exp(log_pitch.astype(np.float64))).tolist()
    times = [first]
    while (place := times[-1] / hop) < len(periods) - 1:
        frame = int(place)
        period = periods[frame] + (place - frame) * (periods[frame + 1] - periods[frame])
        times.append(times[-1] + period)
    return np.array(times)


def between(frames: Floats, places: NDArray[np.float64]) -> Floats:
    """The frames at fractional indices."""
    before = places.astype(np.int64)
    share = (places - before).astype(np.float32)[:, None]
    return frames[before] * (1 - share) + frames[before + 1] * share


def sources(
    frames: Floats, times: NDArray[np.float64], rng: np.random.Generator
) -> tuple[Spectra, Spectra]:
    """Each period's pulse, and its noise with the envelope's phase, as [periods, bins]."""
    hertz = BIN_HERTZ.astype(np.float32)
    starts = np.floor(times)
    periods = np.diff(times).astype(np.float32)[:, None]
    delays = (times - starts)[:-1].astype(np.float32)[:, None]
    in_period = np.arange(_LONGEST_PERIOD) < np.diff(starts)[:, None]
    noise = np.zeros((len(frames), LEAD + _LONGEST_PERIOD), np.float32)
    noise[:, LEAD:][in_period] = rng.standard_normal(in_period.sum(), np.float32)
    share = _noise_share(frames)
    # The envelope is flat below the first harmonic, where a voice has little.
    low_cut = np.minimum(hertz * periods / np.float32(0.8 * RATE), 1) ** 0.7
    pulse = _turned(np.float32(-2 * np.pi / RATE) * hertz * (delays + LEAD))
    hiss = np.fft.rfft(noise, FFT) * _turned(frames[:, ENVELOPE] @ minimum_phase())
    return low_cut * np.sqrt((1 - share) * periods) * pulse, low_cut * np.sqrt(share) * hiss


def _responses(frames: Floats, pulse: Spectra, noise: Spectra) -> Floats:
    """Each period's sound and its ringing, [periods, FFT], from corrected frames."""
    envelope = frames[:, ENVELOPE]
    of_pulse = envelope + frames[:, PULSE_GAINS]
    of_noise = envelope + frames[:, NOISE_GAINS]
    spectra = pulse * np.exp(of_pulse @ bands_to_bins()) * _turned(of_pulse @ minimum_phase())
    spectra += noise * np.exp(of_noise @ bands_to_bins())
    spectra /= (1 + (power(frames)[:, None] / _LOUDEST**2) ** 2) ** 0.25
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
        self._corrector = Corrector()
        self._frames = np.zeros((0, NOISE_GAINS.stop), np.float32)  # from the last one seen
        self._first = 0  # the number of `_frames[0]`
        self._pulse = 0.0  # the time of the next one, in samples from that frame
        self._given = 0  # samples
        self._ringing = np.zeros(0, np.float32)  # what follows them so far

    def _ring(self, times: NDArray[np.float64]) -> None:
        frames = between(self._frames, times[:-1] / self._hop)
        times = times + self._first * self._hop
        sounds = _responses(frames, *sources(frames, times, self._rng))
        for start, sound in zip(times[:-1].astype(np.int64) - self._given, sounds, strict=True):
            self._ringing[start : start + FFT] += sound

    def push(self, frames: Floats, last: bool = False) -> Samples:
        """Samples for the frames whose lookahead has arrived; with `last`, all that remain."""
        self._frames = np.concatenate([self._frames, self._corrector.push(frames, last)])
        if not len(self._frames):
            return np.zeros(0, np.float32)
        if last:
            self._frames = np.concatenate([self._frames, self._frames[-1:]])
        newest = self._first + len(self._frames) - 1
        ready = int(newest * self._hop) - self._given
        self._ringing = np.pad(self._ringing, (0, ready + FFT - len(self._ringing)))
        times = pulse_times(self._frames, self._pulse, self._hop)
        if len(times) > 1:
            self._ring(times)
        self._pulse = float(times[-1]) - (newest - self._first) * self._hop
        self._frames = self._frames[-1:]
        self._first = newest
        samples, self._ringing = np.split(self._ringing, [ready + LEAD * last])
        lead = max(0, LEAD - self._given)
        self._given += ready
        return _limited(samples[lead:])
