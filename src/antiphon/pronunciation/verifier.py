"""Whisper's view of a lone word. It shares no weight with wav2vec 2.0, and so errs elsewhere."""

import numpy as np

from .. import samples
from ..audio.files import read_audio
from ..audio.pcm import ASR_RATE
from ..core.arrays import Floats
from ..models.store import VERIFIER_MODEL, converted
from ..recognition.whisper.model import Whisper
from .alignment import warp

_POSITION_SAMPLES = ASR_RATE // 50
_LEAD_POSITIONS, _LATE_POSITIONS = 5, 3
_TAPPED_LAYERS = 3, 5, 6  # the last is the output of Whisper base's encoder
_PEAK = 0.5
_BEAMS, _MOST_TOKENS = 8, 10
_DETOUR = 0.05


class WhisperVerifier:
    def __init__(self, model: str = VERIFIER_MODEL, threads: int = 1) -> None:
        sample = read_audio(samples.QUESTION)
        self.whisper = Whisper(converted("whisper", model), sample, "en", threads)
        states = self.whisper.encode(sample).states()
        self._mean = states.mean(0)
        self._spread = states.std(0)

    @staticmethod
    def _framed(clip: Floats) -> Floats:
        levelled = clip * np.float32(_PEAK / max(np.abs(clip).max(), 1e-4))
        return np.pad(levelled, (_LEAD_POSITIONS * _POSITION_SAMPLES, 0))

    def spellings(self, clip: Floats) -> dict[str, float]:
        """What it may write, in lower case, with log probabilities against the likeliest's."""
        encoded = self.whisper.encode(self._framed(clip))
        odds = dict[str, float]()
        for text, own in self.whisper.alternatives(encoded, _BEAMS, _MOST_TOKENS):
            if words := text.lower().strip(" .,?!-\"'"):
                odds[words] = float(np.logaddexp(odds.get(words, -np.inf), own))
        return {words: own - max(odds.values()) for words, own in odds.items()}

    def features(self, clip: Floats) -> Floats:
        """Some of the encoder's layers side by side, for every 20 ms and a little after the end."""
        layers = self.whisper.layer_values(self._framed(clip))
        end = _LEAD_POSITIONS + len(clip) // _POSITION_SAMPLES + _LATE_POSITIONS
        return np.hstack([layers[at][_LEAD_POSITIONS:end] for at in _TAPPED_LAYERS])

    def states(self, clip: Floats) -> Floats:
        """A unit vector for every 20 ms."""
        states = self.whisper.encode(self._framed(clip)).states()
        own = states[_LEAD_POSITIONS : _LEAD_POSITIONS + 1 + len(clip) // _POSITION_SAMPLES]
        scaled = (own - self._mean) / self._spread
        unit: Floats = scaled / np.linalg.norm(scaled, axis=1, keepdims=True)
        return unit


def apart(first: Floats, second: Floats) -> float:
    """Of two words' states: the mean cosine distance along the best time warp."""
    costs = 1 - first @ second.T
    return float(costs[warp(costs, _DETOUR)].mean())
