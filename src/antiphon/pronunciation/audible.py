"""What a recording's level alone can tell. It needs no model, so it waits for no download."""

import numpy as np

from ..audio.pcm import ASR_RATE, Samples, decode
from ..core.errors import InvalidInputError

BLOCK = ASR_RATE // 50  # samples: 20 ms, as the speech encoder's frames
WEAK_BLOCKS = 3  # at a word's edge, that may hold a consonant too weak to count as sounding

_SOUNDING_SHARE = 10 ** (-30 / 20)  # of the peak
_SILENT_LEVEL = 10 ** (-60 / 20)  # of full scale
_FEWEST_BLOCKS = 8
_STEADY_BLOCKS = 50  # a shorter clip may be one vowel, cut close
_LEAST_RISE = 10 ** (4 / 20)  # of a word over the room


def block_levels(audio: Samples) -> Samples:
    levels: Samples = audio[: len(audio) // BLOCK * BLOCK].reshape(-1, BLOCK).std(1)
    return levels


def sounding(audio: Samples, margin: int) -> Samples:
    """Without the quiet at either end, but for `margin` blocks, which are added if need be."""
    levels = block_levels(audio)
    floor = min(2.5 * np.percentile(levels, 10), levels.max() / 8)
    loud = np.flatnonzero(levels >= max(floor, _SOUNDING_SHARE * levels.max()))
    return np.pad(audio, margin * BLOCK)[loud[0] * BLOCK : (loud[-1] + 1 + 2 * margin) * BLOCK]


def check_audible(recording: bytes) -> None:
    levels = block_levels(decode(recording))
    if len(levels) < _FEWEST_BLOCKS or levels.max() < _SILENT_LEVEL:
        raise InvalidInputError("the recording is silent, or too short to hold a word")
    if len(levels) >= _STEADY_BLOCKS and levels.max() < _LEAST_RISE * np.percentile(levels, 10):
        raise InvalidInputError("the recording holds no speech, only a steady noise")
