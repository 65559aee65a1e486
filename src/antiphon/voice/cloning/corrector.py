"""The vocoder's learned stage: how loud the pulses and the noise should really be in each band.

Analysis and synthesis each blur a frame, in time and between harmonics. This network undoes that.
"""

import functools
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from ...core.arrays import Floats
from .frames import BAND_HERTZ, BANDS, CHANNELS, ENVELOPE, PITCH, VOICING

WEIGHTS = Path(__file__).with_name("corrector.safetensors")
BEHIND, AHEAD = 2, 1  # frames of context
LARGEST_GAIN = 3  # log amplitude
SOFTNESS = 9  # the output at which a gain nears that

# A corrected frame has these log gains after its own channels.
PULSE_GAINS = slice(CHANNELS, CHANNELS + BANDS)
NOISE_GAINS = slice(CHANNELS + BANDS, CHANNELS + 2 * BANDS)

_HARMONIC_BANDS = 24  # those under 1.1 kHz, which are narrower than the gaps between harmonics
_CHANGE_SCALES = np.array([1] * BANDS + [8, 2, 2, 2, 2], np.float32)


@functools.cache
def _weights() -> dict[str, Floats]:
    return {name: weight.astype(np.float32) for name, weight in load_file(WEIGHTS).items()}


def features(padded: Floats) -> Floats:
    """[BEHIND + frames + AHEAD, CHANNELS] -> [frames, features], whatever their loudness."""
    frames = padded[BEHIND:-AHEAD]
    others = [padded[at : at + len(frames)] for at in range(BEHIND + 1 + AHEAD) if at != BEHIND]
    changes = [((other - frames) * _CHANGE_SCALES).clip(-4, 4) for other in others]
    shape = frames[:, ENVELOPE] - frames[:, ENVELOPE].mean(1, keepdims=True)
    source = 3 * (frames[:, PITCH] - 5), 2 * frames[:, VOICING:] - 1
    harmonic = BAND_HERTZ[:_HARMONIC_BANDS] / np.exp(frames[:, PITCH, None])  # its number
    comb = np.cos(2 * np.pi * harmonic), harmonic.clip(max=3) - 2
    return np.column_stack([shape / 2, *changes, *source, *comb]).astype(np.float32)


def _linear(x: Floats, name: str) -> Floats:
    return x @ _weights()[f"{name}.weight"].T + _weights()[f"{name}.bias"]


def _silu(x: Floats) -> Floats:
    return x / 2 * (1 + np.tanh(x / 2))


def gains(inputs: Floats) -> Floats:
    """[frames, features] -> [frames, 2 * BANDS], as `CorrectorNetwork` does in training."""
    hidden = _silu(_linear(inputs, "first"))
    hidden += _silu(_linear(hidden, "second"))
    return LARGEST_GAIN * np.tanh(_linear(np.hstack([hidden, inputs]), "head") / SOFTNESS)


class Corrector:
    def __init__(self) -> None:
        self._kept = np.zeros((0, CHANNELS), np.float32)  # the context of the next frame

    def push(self, frames: Floats, last: bool = False) -> Floats:
        """The frames whose lookahead has arrived, with their gains; with `last`, all the rest."""
        behind = self._kept if len(self._kept) else frames[:1].repeat(BEHIND, 0)
        padded = np.concatenate([behind, frames])
        if last:
            padded = np.concatenate([padded, padded[-1:].repeat(AHEAD, 0)])
        self._kept = padded[-(BEHIND + AHEAD) :]
        return np.hstack([padded[BEHIND:-AHEAD], gains(features(padded))])
