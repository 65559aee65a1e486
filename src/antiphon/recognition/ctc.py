"""CTC's prefix beam search, for dictated symbols and for the phones of a taught word."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np

from ..core.arrays import Floats

Labels = tuple[int, ...]

_BEAM = 24
_UNLIKELY = -7.0  # log probability in a frame, below which a label cannot start there


def prefix_search(
    frames: Floats, prior: Callable[[Labels, int], float] | None = None
) -> dict[Labels, float]:
    """The likeliest sequences with their probabilities, best first.

    `frames` has log probabilities, [frames, labels], and label 0 is the blank. `prior` multiplies
    the probability of a label after a prefix.
    """
    beam: dict[Labels, list[float]] = {(): [1.0, 0.0]}  # ending in a blank, and in the last label
    for frame in frames:
        chances = np.exp(frame.astype(np.float64)).tolist()
        likely = (np.flatnonzero(frame[1:] > _UNLIKELY) + 1).tolist()
        grown: defaultdict[Labels, list[float]] = defaultdict(lambda: [0.0, 0.0])
        for prefix, (blank, held) in beam.items():
            grown[prefix][0] += (blank + held) * chances[0]
            if prefix:
                grown[prefix][1] += held * chances[prefix[-1]]
            for label in likely:
                repeats = prefix[-1:] == (label,)  # which takes a blank between the two
                chance = (blank if repeats else blank + held) * chances[label]
                grown[(*prefix, label)][1] += chance * prior(prefix, label) if prior else chance
        beam = dict(sorted(grown.items(), key=lambda item: -sum(item[1]))[:_BEAM])
    return {prefix: sum(ends) for prefix, ends in beam.items()}
