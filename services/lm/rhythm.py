"""How a model's odds for the timing patterns are bent before one is drawn."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from antiphon.core.arrays import Floats
from antiphon.voice.tracks import ADVANCE


@dataclass(frozen=True)
class Rhythm:
    longest_phoneme: int = 96  # frames, about 1.1 s. The pointer must then move, so speech ends
    sharpening: float = 1.0  # of the timings, beyond what the temperature does
    # Nats. One pattern holds a phoneme and seven end it, so sharpening alone makes speech drawl.
    advance_bonus: float = 0.0

    @cached_property
    def bonuses(self) -> Floats:
        """For each timing."""
        return np.float32(self.advance_bonus) * (ADVANCE > 0)
