"""Speech tokens, and the view of the text that goes with each. Shared by training and serving.

A token covers four vocoder frames and is `timing * codes + code`. The timing pattern says after
which frames a phoneme ends, so tokens move a pointer through the phonemes: none can be skipped or
repeated, and word times follow. The code holds what the phonemes leave open, such as pitch.
"""

import functools
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Ints

Scalar = TypeVar("Scalar", bound=np.generic)

FRAMES_PER_TOKEN = 4
# A phoneme lasts at least two frames, so no two neighbouring frames both end one.
TIMINGS: Ints = np.array(
    [[bits >> frame & 1 for frame in range(4)] for bits in range(16) if not bits & bits >> 1]
)
ADVANCE: Ints = TIMINGS.sum(1)
FRAME_OFFSETS: Ints = TIMINGS.cumsum(1) - TIMINGS  # each frame's phoneme, from the pointer
MAX_HELD = 31  # frames; the networks treat longer holds alike
MASKED = -1e4  # the attention bias of a token that is out of reach

PHONEME_IDS = 256
OUTSIDE, UNSEEN = 0, PHONEME_IDS - 1  # beyond the sentence; not written yet
BEHIND, AHEAD = 4, 13
WINDOW = BEHIND + 1 + AHEAD
_OFFSETS = np.arange(-BEHIND, AHEAD + 1)
FRAME_WINDOW = 7
_FRAME_CONTEXT = np.arange(FRAME_WINDOW) - FRAME_WINDOW // 2


def lag(pointer: Ints | int) -> Ints:
    """Phonemes that must be known past the pointer. Short at first, so that speech starts early."""
    return np.clip(np.asarray(pointer) - 8, 1, AHEAD - 1)


def horizons(pointers: Ints, word_ends: Ints) -> Ints:
    """Phonemes visible from each pointer: up to the end of the word that the lag reaches.

    This depends on the text alone, never on how much more of it happens to have arrived.
    """
    word = np.searchsorted(word_ends, pointers + lag(pointers), side="right")
    return word_ends[np.minimum(word, len(word_ends) - 1)]


def windows(phonemes: Ints, pointers: Ints, visible: Ints, complete: bool) -> Ints:
    """The text track, [tokens, WINDOW]. `complete` says that `phonemes` is a whole sentence."""
    index = pointers[:, None] + _OFFSETS
    at_end = complete & (visible == len(phonemes))
    beyond = np.where(at_end, OUTSIDE, UNSEEN)[:, None]
    window = np.where(index < visible[:, None], phonemes.take(index, mode="clip"), beyond)
    return np.where(index < 0, OUTSIDE, window)


def align(durations: Ints) -> tuple[Ints, Ints, Ints]:
    """Frames per phoneme -> each token's timing pattern, pointer, and frames already held."""
    ends = durations.cumsum()
    boundaries = np.zeros(ends[-1], np.int64)
    boundaries[ends - 1] = 1
    timings = (boundaries.reshape(-1, 1, FRAMES_PER_TOKEN) == TIMINGS).all(2).argmax(1)
    starts = np.arange(0, ends[-1], FRAMES_PER_TOKEN)
    pointers = np.searchsorted(ends, starts, side="right")
    return timings, pointers, np.minimum(starts - (ends - durations)[pointers], MAX_HELD)


@functools.cache
def held_after(held: int, timing: int) -> int:
    """Frames for which the pointer's phoneme has sounded once this token is over."""
    ends = np.flatnonzero(TIMINGS[timing])
    return FRAMES_PER_TOKEN - 1 - int(ends[-1]) if len(ends) else held + FRAMES_PER_TOKEN


def frame_windows(window: NDArray[Scalar], timings: Ints) -> NDArray[Scalar]:
    """Re-centre the text track on each frame: [tokens, WINDOW, ...] -> [tokens, 4, 7, ...]."""
    index = BEHIND + FRAME_OFFSETS[timings][..., None] + _FRAME_CONTEXT
    return window[np.arange(len(timings))[:, None, None], index]


def attention_bias(queries: int, cached: int, heads: int, window: int) -> NDArray[np.float32]:
    """Causal sliding-window mask with ALiBi slopes, [heads, queries, cached + queries].

    It depends on distance alone, so a stream can run for ever and rollback is a slice.
    """
    distance = cached + np.arange(queries)[:, None] - np.arange(cached + queries)
    slopes = 2.0 ** -np.linspace(0, 5, heads)[:, None, None]
    reachable = (distance >= 0) & (distance < window)
    return np.where(reachable, -slopes * distance, MASKED).astype(np.float32)
