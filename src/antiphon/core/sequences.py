"""Small helpers on sequences."""

from collections.abc import Sequence


def shared_prefix(first: Sequence[object], second: Sequence[object]) -> int:
    """How many leading items are equal."""
    for index, (one, other) in enumerate(zip(first, second, strict=False)):
        if one != other:
            return index
    return min(len(first), len(second))
