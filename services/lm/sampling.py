"""Speculative sampling: tokens follow the backbone's distribution, whatever the drafts propose.

Each position's random numbers are fixed by the seed, so it does not matter when it is reached.
"""

from collections import deque

import numpy as np

from antiphon.core.arrays import Floats
from antiphon.voice.tracks import ADVANCE, TIMINGS

from .model import Step
from .rhythm import Rhythm

_COLDEST = 1e-6  # stands in for a temperature of 0


def _draw(weights: Floats, uniform: float) -> int:
    sums = weights.cumsum()
    return int(sums.searchsorted(uniform * float(sums[-1]), side="left"))


class Sampler:
    def __init__(self, codes: int, rhythm: Rhythm, temperature: float, seed: int | None) -> None:
        self._rhythm = rhythm
        self._codes = codes
        self.sharpness = 1 / max(temperature, _COLDEST)
        self._ones = np.ones(codes, np.float32)
        self._rng = np.random.default_rng(seed)
        self._uniforms: deque[list[float]] = deque()  # (draw, accept, redraw), from the next on

    def _numbers(self, ahead: int) -> list[float]:
        while len(self._uniforms) <= ahead:
            self._uniforms += (1 - self._rng.random((32, 3))).tolist()  # never 0
        return self._uniforms[ahead]

    def bars_a_timing(self, step: Step) -> bool:
        return step.max_advance < 2 or step.held >= self._rhythm.longest_phoneme

    def odds(self, logits: Floats, step: Step) -> Floats:
        """Each token's probability. The timing is tempered, then the code given the timing."""
        joint = logits.reshape(len(TIMINGS), self._codes)
        peaks = joint.max(1)
        relative = joint - peaks[:, None]
        timing = peaks + np.log(np.exp(relative) @ self._ones) + self._rhythm.bonuses
        if step.max_advance < 2:
            timing[step.max_advance < ADVANCE] = -np.inf
        if step.held >= self._rhythm.longest_phoneme:
            timing[ADVANCE == 0] = -np.inf
        timing = np.exp((timing - timing.max()) * self.sharpness * self._rhythm.sharpening)
        codes = np.exp(relative * self.sharpness)
        return (codes * (timing / (codes @ self._ones * timing.sum()))[:, None]).ravel()

    def draw(self, odds: Floats) -> int:
        return _draw(odds, self._numbers(0)[0])

    def uniforms(self, modules: int, skipped: int) -> Floats:
        """For each MTP module, the number with which `draw` would take its token."""
        numbers = [self._numbers(ahead)[0] for ahead in range(modules - skipped)]
        return np.array([1.0] * skipped + numbers, np.float32)

    def verify(self, odds: Floats, guess: int, guessed_odds: Floats) -> int:
        """The guess, as often as the backbone allows; else a token that the draft underrated."""
        _, accept, redraw = self._numbers(0)
        if accept * guessed_odds[guess] <= odds[guess]:
            return guess
        underrated = np.maximum(odds - guessed_odds, 0)
        return _draw(underrated if underrated.any() else odds, redraw)

    def advance(self) -> None:
        self._uniforms.popleft()
