"""What a recording's level alone can tell. It needs no model, so it waits for no download."""

import numpy as np

from antiphon.audio.pcm import ASR_RATE, Samples, decode
from antiphon.core.errors import InvalidInputError

BLOCK = ASR_RATE // 50  # samples: 20 ms, as the listener's frames

_SILENT_LEVEL = 10 ** (-60 / 20)  # of full scale
_FEWEST_BLOCKS = 8
_STEADY_BLOCKS = 50  # a shorter clip may be one vowel, cut close
_LEAST_RISE = 10 ** (4 / 20)  # of a word over the room


def block_levels(audio: Samples) -> Samples:
    levels: Samples = audio[: len(audio) // BLOCK * BLOCK].reshape(-1, BLOCK).std(1)
    return levels


def check_audible(recording: bytes) -> None:
    levels = block_levels(decode(recording))
    if len(levels) < _FEWEST_BLOCKS or levels.max() < _SILENT_LEVEL:
        raise InvalidInputError("the recording is silent, or too short to hold a word")
    if len(levels) >= _STEADY_BLOCKS and levels.max() < _LEAST_RISE * np.percentile(levels, 10):
        raise InvalidInputError("the recording holds no speech, only a steady noise")
