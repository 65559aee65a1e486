"""Beam search on a decoder that takes one sequence.

Each step feeds the last token of every beam at once. All go into the one cache, and a mask lets
each attend only to its own forebears, so the cache is never copied or reordered.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Floats
from ..logits import log_softmax

# (tokens, their position in the text, mask [tokens, cache + tokens]) -> logits [tokens, vocabulary]
Step = Callable[[Sequence[int], int, Floats], Floats]

_HIDDEN = -1e9
_HOPELESS = 10.0  # log odds behind the best beam


@dataclass(frozen=True)
class Beam:
    tokens: tuple[int, ...] = ()
    log_probabilities: tuple[float, ...] = ()  # once it has ended, with that of the end
    places: tuple[int, ...] = ()  # in the cache, of the tokens that have been fed

    @property
    def total(self) -> float:
        return sum(self.log_probabilities)


def _mask(beams: Sequence[Beam], opening: int, cached: int) -> Floats:
    mask = np.full((len(beams), cached), _HIDDEN, np.float32)
    mask[:, :opening] = 0
    for row, beam in zip(mask, beams, strict=True):
        row[list(beam.places)] = 0
    return mask


def search(step: Step, logits: Floats, opening: int, width: int, longest: int) -> Beam | None:
    """The best beam by its mean log probability; None if none ends within `longest` tokens."""
    ended = endings(step, logits, opening, width, longest)
    return max(ended, key=lambda beam: beam.total / len(beam.log_probabilities), default=None)


def endings(step: Step, logits: Floats, opening: int, width: int, longest: int) -> list[Beam]:
    """Every beam that ends.

    `logits` is [1, vocabulary], after the `opening` tokens in the cache. The last token is the end.
    """
    beams = [Beam()]
    ended: list[Beam] = []
    cached = opening
    end = logits.shape[1] - 1
    for length in range(longest):
        odds = log_softmax(logits)
        offers = [
            (beam.total + float(row[token]), beam, int(token), float(row[token]))
            for beam, row in zip(beams, odds, strict=True)
            for token in np.argpartition(row, -width - 1)[-width - 1 :]
        ]
        offers.sort(key=lambda offer: -offer[0])
        beams = []
        for total, parent, token, own in offers:
            if len(beams) == width or total < offers[0][0] - _HOPELESS:
                break
            so_far = (*parent.log_probabilities, own)
            if token == end:
                ended.append(Beam(parent.tokens, so_far))
            else:
                places = (*parent.places, cached + len(beams))
                beams.append(Beam((*parent.tokens, token), so_far, places))
        if len(ended) >= width or not beams:
            break
        cached += len(beams)
        last_tokens = [beam.tokens[-1] for beam in beams]
        logits = step(last_tokens, opening + length, _mask(beams, opening, cached))
    return ended
