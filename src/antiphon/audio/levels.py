"""The two ends of time to first audio: where speech stops, and where a reply becomes audible."""

import numpy as np

from .pcm import ASR_RATE, Samples

FRAME = ASR_RATE // 50  # 20 ms
_AUDIBLE = 10 ** (-40 / 20)
_SPEECH_RANGE = 10 ** (-30 / 10)


def first_audible(samples: Samples) -> int | None:
    """Index of the first sample at or above -40 dBFS."""
    loud = np.flatnonzero(np.abs(samples) >= _AUDIBLE)
    return int(loud[0]) if loud.size else None


def last_loud_frame(power: Samples) -> int:
    return int(np.flatnonzero(power >= power.max() * _SPEECH_RANGE)[-1])


def speech_end(samples: Samples) -> int:
    """End of the last 20 ms frame within 30 dB of the loudest, in samples at 16 kHz."""
    if not len(samples):
        return 0
    power = np.square(np.pad(samples, (0, -len(samples) % FRAME))).reshape(-1, FRAME).mean(1)
    return (last_loud_frame(power) + 1) * FRAME
