"""Decodes a client's audio, and remembers how loud it was and when it came."""

import bisect
import itertools
from collections import deque

import numpy as np

from antiphon.audio.levels import FRAME, last_loud_frame
from antiphon.audio.pcm import ASR_RATE, AudioFormat, Samples, StreamDecoder

from ..clock import Clock

_REMEMBERED = 3000  # packets, and frames
_VAD_ERROR = 0.1  # seconds


def by_the_second(samples: Samples) -> list[Samples]:
    """The asr service gets no more in one message."""
    return [samples[start : start + ASR_RATE] for start in range(0, len(samples), ASR_RATE)]


class Microphone:
    def __init__(self, audio_format: AudioFormat, clock: Clock) -> None:
        self._clock = clock
        self._decoder = StreamDecoder(audio_format)
        self._samples = 0
        self._unmeasured = np.zeros(0, np.float32)  # less than a frame
        self._powers: deque[float] = deque(maxlen=_REMEMBERED)  # of the last frames
        self._arrivals: deque[tuple[float, float]] = deque(maxlen=_REMEMBERED)  # (position, when)

    @property
    def position(self) -> float:
        """Seconds received: the input's audio clock."""
        return self._samples / ASR_RATE

    def decode(self, packet: bytes, last: bool) -> Samples:
        samples = self._decoder.push(packet, last)
        self._samples += len(samples)
        self._arrivals.append((self.position, self._clock()))
        joined = np.concatenate([self._unmeasured, samples])
        whole = len(joined) - len(joined) % FRAME
        frames = joined[:whole].reshape(-1, FRAME)
        self._powers += (np.vecdot(frames, frames) / FRAME).tolist()
        self._unmeasured = joined[whole:]
        return samples

    def speech_end(self, start: float, end: float) -> float:
        """By level, as time to first audio is defined. The VAD's `end` comes a little later."""
        oldest = self._samples // FRAME - len(self._powers)
        first, last = (
            max(0, int(s * ASR_RATE) // FRAME - oldest) for s in (start, end + _VAD_ERROR)
        )
        if not (powers := list(itertools.islice(self._powers, first, last))):
            return end
        return (oldest + first + last_loud_frame(np.array(powers)) + 1) * FRAME / ASR_RATE

    def arrival(self, position: float) -> float:
        """When the audio at `position` seconds came in."""
        index = bisect.bisect_left(self._arrivals, (position - 1e-6,))
        return self._arrivals[min(index, len(self._arrivals) - 1)][1]
