"""Joins a caller's packets on their way to the asr service, where each message has a fixed cost."""

import numpy as np

from antiphon.audio.pcm import ASR_RATE, Samples
from antiphon.recognition.vad.silero import FRAME

_IN_SILENCE = 10 * FRAME  # samples that are gathered
_AFTER_A_SOUND = ASR_RATE // 2  # in which the asr service can say that it was speech
_OVER_FLOOR = 8.0  # times its power: 9 dB
_LOWEST_FLOOR = 1e-8
_FLOOR_RISES = 2.0  # times, in a second


class Gatherer:
    """No audio is left out. A sound that it takes for silence is heard a third of a second late."""

    def __init__(self) -> None:
        self._packets: list[Samples] = []
        self._position = 0  # samples so far
        self._taken_to = 0
        self._alert_until = 0
        self._floor = 1e-5  # the power of the line's own noise

    def add(self, samples: Samples, is_speaking: bool) -> bool:
        """Returns whether it is time to `take`."""
        self._packets.append(samples)
        self._position += len(samples)
        power = float(samples @ samples) / max(1, len(samples))
        if is_speaking or power > _OVER_FLOOR * self._floor:
            self._alert_until = self._position + _AFTER_A_SOUND
        risen = self._floor * _FLOOR_RISES ** (len(samples) / ASR_RATE)
        self._floor = max(_LOWEST_FLOOR, min(power, risen))
        size = FRAME if self._position < self._alert_until else _IN_SILENCE
        return self._position // size > self._taken_to // size

    def take(self) -> Samples:
        packets, self._packets = self._packets, []
        self._taken_to = self._position
        return np.concatenate([np.zeros(0, np.float32), *packets])
