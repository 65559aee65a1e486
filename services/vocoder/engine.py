"""What a reply's audio passes through in the vocoder service."""

import numpy as np

from antiphon.core.arrays import Floats

_FADE_SECONDS = 0.005


class FadeIn:
    """A reply can open one frame before its first sound, which would click at full level."""

    def __init__(self, sample_rate: int) -> None:
        self._ramp = np.linspace(0, 1, round(_FADE_SECONDS * sample_rate), dtype=np.float32)

    def apply(self, samples: Floats) -> Floats:
        ramp, self._ramp = np.split(self._ramp, [len(samples)])
        samples[: len(ramp)] *= ramp
        return samples
