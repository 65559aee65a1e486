"""Removes the agent's own voice from the microphone, so that it does not interrupt itself.

WebRTC's canceller (AEC3) does the removing. By itself it finds delays of only half a second, is
slow to follow a change, and dents a caller who has no echo at all. So the delay is found here, and
the canceller starts once there is one.
"""

from collections import deque

import numpy as np
from pywebrtc_audio import EchoCanceller

from antiphon.audio.pcm import ASR_RATE, AudioFormat, Resampler, Samples, decode

_BLOCK = ASR_RATE // 100  # the canceller's own
_WINDOW = ASR_RATE * 16 // 100  # of the microphone, compared with what was played
_FFT = 16_384  # what was played, which leaves room for 860 ms of delay
# Between searches: at first, while an echo is followed, and on a line that has shown none.
_FIRST_SEARCH_BLOCKS, _SEARCH_BLOCKS, _RARE_SEARCH_BLOCKS = 2, 4, 16
_FIRST_SEARCHES = 100
_AGREEING_SEARCHES = 3
_MATCH = 0.35  # share of the window's whitened power that one delayed copy must explain
_LEAD = ASR_RATE // 60  # the canceller gets what was played this long before its echo
_WARM_UP = ASR_RATE  # of the past, which a new canceller learns from
_HISTORY = _WARM_UP + _FFT
_ONLY_ECHO = 0.1  # share of a block's power, below which what is left is turned down
_RESIDUE_GAIN = np.float32(0.1)
_LONGEST_QUEUE = 60 * ASR_RATE  # it is not played while the microphone sends nothing
_REMEMBERED_BLOCKS = 3000


def _whitened(samples: Samples) -> Samples:
    """Without the low tones, in which any two voices look alike."""
    return np.diff(samples, prepend=samples[:1])


def _shifted_in(history: Samples, block: Samples) -> None:
    history[: -len(block)] = history[len(block) :]
    history[-len(block) :] = block


class EchoSuppressor:
    """Its clock is the microphone: one sample is taken as played for each that is heard."""

    def __init__(self) -> None:
        self.paused = False
        self.gain = 1.0  # of the client's loudspeaker
        self._queued = np.zeros(0, np.float32)
        self._resampler: Resampler | None = None
        self._unfiltered = np.zeros(0, np.float32)  # less than a block
        self._played = np.zeros(_HISTORY, np.float32)
        self._heard = np.zeros(_WARM_UP, np.float32)
        self._blocks = 0
        self._searches = 0
        self._rings_until = 0  # the block by which the last sound played has died away
        self._delay: int | None = None  # in samples, once an echo has been heard
        self._found: deque[int | None] = deque(maxlen=_AGREEING_SEARCHES)
        self._canceller: EchoCanceller | None = None
        self._energies: deque[tuple[float, float]] = deque(maxlen=_REMEMBERED_BLOCKS)  # in, out

    def play(self, data: bytes, audio_format: AudioFormat) -> None:
        self._resampler = self._resampler or Resampler(audio_format.sample_rate, ASR_RATE)
        samples = self._resampler.push(decode(data, audio_format.encoding))
        self._queued = np.concatenate([self._queued, samples])[-_LONGEST_QUEUE:]

    def clear(self) -> None:
        """The client has nothing left to play."""
        self._queued = np.zeros(0, np.float32)
        self._resampler = None
        self.paused = False
        self.gain = 1.0

    def filter(self, samples: Samples) -> Samples:
        """Up to 10 ms are held back until their block is whole."""
        joined = np.concatenate([self._unfiltered, samples])
        whole = len(joined) - len(joined) % _BLOCK
        self._unfiltered = joined[whole:]
        blocks = joined[:whole].reshape(-1, _BLOCK)
        if self._blocks >= self._rings_until and not len(self._queued):  # nothing can echo
            self._blocks += len(blocks)
            self._energies += ((energy, energy) for energy in np.vecdot(blocks, blocks).tolist())
            return joined[:whole]
        return np.concatenate([samples[:0], *map(self._filter_block, blocks)])

    def share(self, start: float, end: float) -> float:
        """How much of the microphone's energy between these seconds was removed as echo."""
        oldest = self._blocks - len(self._energies)
        first, last = (max(0, round(at * ASR_RATE / _BLOCK) - oldest) for at in (start, end))
        heard, left = np.array([(1e-9, 1e-9), *[*self._energies][first:last]]).sum(0)
        return max(0.0, float(1 - left / heard))

    def _filter_block(self, block: Samples) -> Samples:
        playing = self._queued[: 0 if self.paused else _BLOCK]
        self._queued = self._queued[len(playing) :]
        self._blocks += 1
        if len(playing):
            self._rings_until = self._blocks + _HISTORY // _BLOCK
        left = block
        if self._blocks <= self._rings_until:
            played = np.zeros(_BLOCK, np.float32)
            played[: len(playing)] = playing * self.gain
            _shifted_in(self._played, played)
            _shifted_in(self._heard, block)
            left = self._cancel()
        self._energies.append((float(block @ block), float(left @ left)))
        return left

    def _cancel(self) -> Samples:
        unfound = _FIRST_SEARCH_BLOCKS if self._searches < _FIRST_SEARCHES else _RARE_SEARCH_BLOCKS
        if self._blocks % (_SEARCH_BLOCKS if self._canceller else unfound) == 0:
            self._searches += 1
            self._follow(self._find_delay())
        block = self._heard[-_BLOCK:].copy()
        if self._delay is None:
            return block
        length = _BLOCK if self._canceller else _WARM_UP
        self._canceller = self._canceller or EchoCanceller(ASR_RATE)
        end = _HISTORY - max(0, self._delay - _LEAD)
        cleaned = self._canceller.process(self._heard[-length:], self._played[end - length : end])
        left = np.asarray(cleaned[-_BLOCK:], np.float32)
        return left * _RESIDUE_GAIN if left @ left < _ONLY_ECHO * (block @ block) else left

    def _follow(self, delay: int | None) -> None:
        """The delay changes whenever the client's playback starts afresh."""
        self._found.append(delay)
        if delay is not None and (self._delay is None or {*self._found} == {delay}):
            self._delay = delay

    def _find_delay(self) -> int | None:
        heard = _whitened(self._heard[-_WINDOW:])
        if (power := float(heard @ heard)) < 1e-6:
            return None
        played = _whitened(self._played[-_FFT:])
        spectrum = np.fft.rfft(played) * np.fft.rfft(heard, _FFT).conj()
        correlation = np.fft.irfft(spectrum)[: _FFT - _WINDOW + 1]
        running = np.concatenate([[0], np.square(played, dtype=np.float64).cumsum()])
        explained = (correlation**2 / (running[_WINDOW:] - running[:-_WINDOW] + 1e-4))[::-1]
        delay = int(explained.argmax())
        return delay if explained[delay] >= _MATCH * power else None
