"""Whose voice a stretch of speech is, and whether it was spoken near the microphone.

The speaker encoder is Resemblyzer's (Apache-2.0): its makers' weights, in half precision.
"""

import tempfile
from pathlib import Path

import numpy as np

from ...core.arrays import Floats
from ...models.graph import Checkpoint, GraphBuilder, build_graph
from ...models.onnx_runtime import open_session
from ..features import HOP, RATE, log_power
from ..shipped import SHIPPED

_MELS = 40
_LEVEL = 10 ** (-30 / 20)  # the RMS that it was trained on
_ONNX_GATES = [0, 3, 1, 2]  # from torch's order
# The cosine that about 4% of other people reach, by the seconds compared.
_SECONDS, _ALIKE = (0.4, 0.7, 1.5), (0.53, 0.58, 0.68)
_PHONE_BANDS = slice(2, 26)
_RANGE_DB, _LOUD_DB = 45, 25  # under the peak
_FALL_FRAMES = 5
_FLUTTER_WEIGHT = 3
_STEADY_DB = 1.5  # a drawl or a hum has no decay to judge by
_NEAR_DB = 7.5  # about 15 at a headset or handset, and 2 across a room


def _build(g: GraphBuilder, weights: Checkpoint) -> None:
    width = weights.config["hidden_size"]

    def gates(name: str) -> Floats:
        tensor = weights[f"lstm.{name}"]
        return tensor.reshape(4, width, -1)[_ONNX_GATES].reshape(1, *tensor.shape)

    x = g.input("mel", [None, 1, _MELS])
    for n in range(weights.config["layers"]):
        bias = np.concatenate([gates(f"bias_ih_l{n}"), gates(f"bias_hh_l{n}")], 1)
        parameters = map(g.constant, (gates(f"weight_ih_l{n}"), gates(f"weight_hh_l{n}"), bias))
        states, last = g.ops("LSTM", [x, *parameters], 2, hidden_size=width)
        x = g.op("Squeeze", states, g.ints(1))
    g.output(g.op("Relu", g.linear(last, weights["linear.weight"], weights["linear.bias"])))


class SpeakerEncoder:
    def __init__(self) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            with build_graph(graph := Path(scratch) / "speaker.onnx") as builder:
                _build(builder, Checkpoint(SHIPPED / "resemblyzer"))
            self._session = open_session(graph)

    def __call__(self, speech: Floats) -> Floats:
        """A unit vector."""
        levelled = speech * (_LEVEL / (speech.std() + 1e-9))
        mel = 10 ** log_power(levelled, len(speech) // HOP, _MELS)
        (embedding,) = self._session.run(None, {"mel": mel.T[:, None].astype(np.float32)})
        return embedding.ravel() / (np.linalg.norm(embedding) + 1e-9)

    def is_same(self, voice: Floats, speech: Floats) -> bool:
        return bool(voice @ self(speech) >= np.interp(len(speech) / RATE, _SECONDS, _ALIKE))


def is_near(speech: Floats) -> bool:
    """A room's reverberation slows a sound's decay, and makes a steady one flutter."""
    decibels = 10 * log_power(speech, len(speech) // HOP, _MELS)[_PHONE_BANDS, 2:-2]
    decibels = (decibels - decibels.max()).clip(min=-_RANGE_DB)
    fall = np.percentile(decibels[:, :-_FALL_FRAMES] - decibels[:, _FALL_FRAMES:], 97)
    bends = np.abs(np.diff(decibels, 2))[decibels[:, 1:-1] > -_LOUD_DB]
    flutter = np.median(bends) if bends.size else np.inf
    return bool(flutter < _STEADY_DB or fall - _FLUTTER_WEIGHT * flutter >= _NEAR_DB)
