"""A prompt: the frames in which someone speaks, at one loudness. Their order does not matter."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ...core.arrays import Floats
from .frames import BAND_HERTZ, CHANNELS, ENVELOPE, FRAME_SECONDS, VOICING, power

PACE = CHANNELS  # syllables a second, around the frame
KNOCK_FRAMES = round(1 / FRAME_SECONDS)  # the loudest second of a recording may be knocks

_QUIET, _LOUD = 5, 95  # percentiles
_SPEECH_RANGE = 1e-3  # of power, below the loud frames: 30 dB
_ABOVE_NOISE = 3
_KNOCK = 10  # of power, above the loud vowels: 10 dB
_LOUDNESS = 0.08  # RMS of the speech, so that every voice is as loud
_VOWEL_BANDS = np.flatnonzero((BAND_HERTZ > 400) & (BAND_HERTZ < 2500))
_SYLLABLE_FRAMES = 9
_PACE_FRAMES = 15


def is_knock(frames: Floats) -> NDArray[np.bool_]:
    """A knock is a run of frames above the loud vowels that somewhere is far above them."""
    powers = power(frames)
    vowels = np.sort(powers[frames[:, VOICING] > 0.5])[::-1]
    loud = vowels[min(KNOCK_FRAMES, len(vowels) // 2)] if len(vowels) else powers.max()
    is_above = powers > loud
    runs = np.cumsum(~is_above)  # the same number all through a run
    return is_above & np.isin(runs, runs[powers > _KNOCK * loud])


def is_speech(frames: Floats) -> NDArray[np.bool_]:
    powers = power(frames)
    is_usual = ~is_knock(frames)
    quiet, loud = np.percentile(powers[is_usual], (_QUIET, _LOUD))
    return is_usual & (powers > np.clip(_ABOVE_NOISE * quiet, _SPEECH_RANGE * loud, loud / 10))


def levelled(frames: Floats) -> Floats:
    frames = frames.astype(np.float32)
    frames[:, ENVELOPE] += np.log(_LOUDNESS / np.sqrt(power(frames)[is_speech(frames)].mean()))
    return frames


def _around(values: Floats, frames: int) -> Floats:
    return sliding_window_view(np.pad(values, frames // 2, "edge"), frames)


def with_pace(frames: Floats) -> Floats:
    """A syllable is a voiced peak of loudness."""
    loudness = _around(frames[:, _VOWEL_BANDS].mean(1), 3).mean(1)
    peaks = (loudness == _around(loudness, _SYLLABLE_FRAMES).max(1)) & (frames[:, VOICING] > 0.5)
    pace = _around(peaks.astype(np.float32), _PACE_FRAMES).mean(1) / FRAME_SECONDS
    return np.column_stack([frames, pace])


def prompt_of(frames: Floats) -> Floats:
    """[frames, CHANNELS] -> [fewer frames, PROMPT_CHANNELS]."""
    return with_pace(levelled(frames))[is_speech(frames)]
