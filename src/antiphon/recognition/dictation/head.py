"""A small CTC network that hears letters and digits in Whisper's encoder states."""

import numpy as np
from safetensors import safe_open

from ...core.arrays import Floats
from ...core.errors import ModelError
from ..features import HOP
from ..logits import log_softmax
from ..shipped import SHIPPED
from .symbols import LANGUAGES, SYMBOLS

_WEIGHTS = SHIPPED / "dictation.safetensors"
WEIGHTS_VERSION = "2"
BLOCKS = 3
FRAME_SAMPLES = 4 * HOP

Path = list[tuple[str, int]]


def _normalised(x: Floats) -> Floats:
    return (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)


class DictationHead:
    """`antiphon train-dictation` makes the weights."""

    def __init__(self) -> None:
        with safe_open(_WEIGHTS, "np") as file:
            metadata = file.metadata() or {}
            if metadata.get("version") != WEIGHTS_VERSION:
                raise ModelError(f"{_WEIGHTS} was trained for another version of dictation")
            self._weights = {k: file.get_tensor(k).astype(np.float32) for k in file.keys()}  # noqa: SIM118
        self.whispers = metadata["whispers"].split()  # the fingerprints of those that it can read

    def _linear(self, x: Floats, name: str) -> Floats:
        return x @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]

    def __call__(self, states: Floats, whisper: str, language: str) -> Floats:
        """[positions, dim] to log probabilities [positions / 2, SYMBOLS]."""
        frames = len(states) // 2
        own = self.whispers.index(whisper)
        x = (states[: 2 * frames] - self._weights["mean"][own]) / self._weights["scale"][own]
        x = self._linear(x.reshape(frames, -1), f"paired.{own}")
        x += self._weights["languages.weight"][LANGUAGES.index(language)]
        for block in range(BLOCKS):
            padded = np.pad(_normalised(x), ((1, 1), (0, 0)))
            around = np.concatenate([padded[:-2], padded[1:-1], padded[2:]], 1)
            x = x + np.maximum(self._linear(around, f"blocks.{block}"), 0)
        return log_softmax(self._linear(_normalised(x), "output"))


def best_path(heard: Floats) -> Path:
    """Each symbol of the likeliest alignment, with its frame."""
    best = heard.argmax(1)
    starts = np.flatnonzero((best > 0) & (np.diff(best, prepend=0) != 0))
    return [(SYMBOLS[best[frame]], int(frame)) for frame in starts]
