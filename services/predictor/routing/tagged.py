"""Applies what the learned tagger says was taken back."""

from dataclasses import replace

import numpy as np

from antiphon.tools.corrections import DROP, KEEP, MAX_WORDS, NEW, STALE, Tagger
from antiphon.tools.english import FUNCTION_WORDS
from antiphon.tools.words import Clause

from .repairs import same_kind

_LEAST_CERTAINTY = 0.9  # that the words it would drop are no part of the request
_MOST_STRAYS = 2  # words inside a correction that it would keep; more, and it is confused
_PART_OF_DETAIL = 0.2  # a neighbour of the stale word that is this likely to be stale goes too


def _stale(request: Clause, detail: Clause, odds: np.ndarray) -> slice:
    """A day replaces a day and a number a number, whatever the tagger thinks."""
    span = same_kind(request, detail)
    if span and span.start < span.stop:
        return span
    start = int(odds.argmax())
    stop = start + 1
    while start and odds[start - 1] > _PART_OF_DETAIL:
        start -= 1
    while stop < len(odds) and odds[stop] > _PART_OF_DETAIL:
        stop += 1
    return slice(start, stop)


def repaired(words: Clause, tagger: Tagger) -> Clause | None:
    """What was meant; None unless the tagger is sure that something was taken back."""
    earlier, words = words[:-MAX_WORDS], words[-MAX_WORDS:]
    if not any(word.mark for word in words[1:-1]):
        return None  # a correction is set off by a pause
    odds = tagger(words)
    tags = odds.argmax(1)
    dropped, new = np.flatnonzero(tags == DROP), np.flatnonzero(tags == NEW)
    # "Paris, Texas" is one place, so some word must say that there was a mistake.
    if not len(dropped) or odds[dropped, KEEP].mean() > 1 - _LEAST_CERTAINTY:
        return None
    if not len(new):
        if dropped[0] or len(dropped) <= dropped[-1]:
            return None
        return earlier + words[dropped[-1] + 1 :]  # withdrawn, perhaps for another request
    detail = [replace(words[at], mark="") for at in new]
    kept = np.flatnonzero((tags == KEEP) | (tags == STALE))
    after_a_start = dropped[dropped > kept[0]] if len(kept) else dropped
    turn = min([new[0], *after_a_start[:1]])  # where the correction begins
    said_first, strays = kept[kept < turn], (kept > turn) & (kept < new[0])
    if len(said_first) < 2 or strays.sum() > _MOST_STRAYS:
        return None
    if all(word.low in FUNCTION_WORDS for word in detail):
        return None
    request = [words[at] for at in said_first]
    stale = _stale(request, detail, odds[said_first, STALE])
    rest = [words[at] for at in kept[kept > new[0]]]
    return earlier + request[: stale.start] + detail + request[stale.stop :] + rest
