"""Searches through a recogniser's frames: the likeliest phones, an alignment and a time warp."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Ints = NDArray[np.int64]

_BEAM, _LEAST_LOG_ODDS = 24, -7.0


def likeliest(spikes: Floats) -> list[tuple[tuple[int, ...], float]]:
    """CTC's prefix search over [frames, classes]: sequences with their log probabilities."""
    beam: dict[tuple[int, ...], list[float]] = {(): [1.0, 0.0]}  # ending in a blank, and not
    for frame in spikes:
        odds = np.exp(frame.astype(np.float64))
        grown: defaultdict[tuple[int, ...], list[float]] = defaultdict(lambda: [0.0, 0.0])
        heard = (np.flatnonzero(frame[1:] > _LEAST_LOG_ODDS) + 1).tolist()
        for prefix, (blank, held) in beam.items():
            grown[prefix][0] += (blank + held) * odds[0]
            if prefix:
                grown[prefix][1] += held * odds[prefix[-1]]
            for phone in heard:
                start = blank if prefix[-1:] == (phone,) else blank + held
                grown[(*prefix, phone)][1] += start * odds[phone]
        beam = dict(sorted(grown.items(), key=lambda item: -sum(item[1]))[:_BEAM])
    return [(prefix, float(np.log(sum(ends) + 1e-300))) for prefix, ends in beam.items()]


def align(scores: Floats, optional: Sequence[bool]) -> tuple[Ints, float] | None:
    """Viterbi through states in order: `scores` is [frames, states], and no two neighbours are
    both `optional`. Returns each frame's state and the total score; None if frames are too few.
    """
    frames, states = scores.shape
    may_skip = np.array([False, False, *optional[1:-1]])[:states]
    best = np.full(states + 2, -np.inf)
    best[2 : 3 + optional[0]] = scores[0, : 1 + optional[0]]
    moves = np.zeros((frames, states), np.int64)
    for frame in range(1, frames):
        ways = np.stack([best[2:], best[1:-1], np.where(may_skip, best[:-2], -np.inf)])
        moves[frame], best[2:] = ways.argmax(0), ways.max(0) + scores[frame]
    state = states - 1 - int(optional[-1] and best[-2] > best[-1])
    if not np.isfinite(total := best[2 + state]):
        return None
    path = np.zeros(frames, np.int64)
    for frame in reversed(range(frames)):
        path[frame], state = state, state - moves[frame, state]
    return path, float(total)


def warp(costs: Floats, detour: float) -> tuple[Ints, Ints]:
    """Dynamic time warping: the rows and columns of the cheapest path from corner to corner.

    A step off the diagonal costs `detour` more.
    """
    rows, columns = costs.shape
    total = np.full((rows + 1, columns + 1), np.inf).tolist()
    total[0][0] = 0.0
    for i, line in enumerate(costs.tolist()):
        above, here = total[i], total[i + 1]
        for j, cost in enumerate(line):
            here[j + 1] = cost + min(above[j] + cost, min(above[j + 1], here[j]) + detour)
    i, j, path = rows, columns, []
    while i and j:
        path.append((i - 1, j - 1))
        diagonal = total[i - 1][j - 1] + float(costs[i - 1, j - 1])
        ways = (
            (diagonal, -1, -1),
            (total[i - 1][j] + detour, -1, 0),
            (total[i][j - 1] + detour, 0, -1),
        )
        _, down, across = min(ways)
        i, j = i + down, j + across
    ours, theirs = np.array(path[::-1]).T
    return ours, theirs
