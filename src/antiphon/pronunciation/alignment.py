"""Alignment: of known phones to a recogniser's frames, and of two sounds to each other."""

from collections.abc import Sequence

import numpy as np

from ..core.arrays import Floats, Ints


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
        moves[frame] = ways.argmax(0)
        best[2:] = ways.max(0) + scores[frame]
    state = states - 1 - int(optional[-1] and best[-2] > best[-1])
    if not np.isfinite(total := best[2 + state]):
        return None
    path = np.zeros(frames, np.int64)
    for frame in reversed(range(frames)):
        path[frame] = state
        state = state - moves[frame, state]
    return path, float(total)


def with_blanks(phones: Sequence[int]) -> list[int]:
    return [0, *(state for phone in phones for state in (phone, 0))]


def frames_of(odds: Floats, phones: Sequence[int]) -> list[Ints]:
    """Each phone's frames; none if they are too few. Silence may come between any two phones."""
    states = with_blanks(phones)
    if not (found := align(odds[:, states], [not state for state in states])):
        return []
    return [np.flatnonzero(found[0] == 2 * at + 1) for at in range(len(phones))]


def warp(costs: Floats, detour: float) -> tuple[Ints, Ints]:
    """Dynamic time warping: the rows and columns of the cheapest path from corner to corner.

    A step off the diagonal costs `detour` more.
    """
    rows, columns = costs.shape
    total = np.full((rows + 1, columns + 1), np.inf).tolist()
    total[0][0] = 0.0
    for i, line in enumerate(costs.tolist()):
        above = total[i]
        here = total[i + 1]
        for j, cost in enumerate(line):
            here[j + 1] = cost + min(above[j] + cost, min(above[j + 1], here[j]) + detour)
    i = rows
    j = columns
    path = []
    while i and j:
        path.append((i - 1, j - 1))
        diagonal = total[i - 1][j - 1] + float(costs[i - 1, j - 1])
        ways = (
            (diagonal, -1, -1),
            (total[i - 1][j] + detour, -1, 0),
            (total[i][j - 1] + detour, 0, -1),
        )
        _, down, across = min(ways)
        i = i + down
        j = j + across
    ours, theirs = np.array(path[::-1]).T
    return ours, theirs
