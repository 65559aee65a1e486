"""Judges from the sound alone whether a turn is over, in any of 23 languages.

The model is Smart Turn v3.2, and the file is its makers' (Daily; BSD-2-Clause).
"""

import numpy as np

from ...core.arrays import Floats
from ...models.onnx_runtime import open_session, session_options
from ..features import HOP, RATE, log_mel_at_level
from ..shipped import SHIPPED

_MODEL = SHIPPED / "smart_turn" / "smart-turn-v3.2-cpu.onnx"
_SAMPLES = 8 * RATE
_MELS = 80
SUREST = 4.0  # log odds; its outputs end near 1% and 99%


class Prosody:
    def __init__(self, threads: int = 1) -> None:
        self._session = open_session(_MODEL, session_options(threads))

    def __call__(self, audio: Floats) -> float:
        """Log odds that the turn is over, for audio that ends just after the speech."""
        window = np.pad(audio[-_SAMPLES:], (max(0, _SAMPLES - len(audio)), 0))
        window = (window - window.mean()) / np.sqrt(window.var() + 1e-7)
        features = log_mel_at_level(window, _SAMPLES // HOP, _MELS)
        chance = self._session.run(None, {"input_features": features[None]})[0].item()
        return float(np.clip(np.log((chance + 1e-6) / (1 - chance + 1e-6)), -SUREST, SUREST))
