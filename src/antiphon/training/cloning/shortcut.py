"""Kokoro's speech as frames, without running its vocoder, which is nine tenths of its work.

That vocoder's input has our frame rate. A small network learns from a few minutes of real speech
what the analysis would find in the audio.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ...core.arrays import Floats
from ...core.atomic import atomically
from ...voice.cloning.frames import BANDS, CHANNELS, ENVELOPE, LOWEST_PITCH, PITCH, VOICING
from ..trainer import Loss

_FEATURES = 512
_DIM = 192
_LAYERS = 2
_CROP = 32  # frames
_DROPOUT = 0.1
_QUIETEST = -9.5  # log amplitude; the decoder is taught silence well above this
_SOURCE_WEIGHT = 4  # of voicing and periodicity, against a band
_HELD_OUT_SHARE = 0.05


@dataclass(frozen=True)
class VocoderInput:
    """What Kokoro's vocoder is given."""

    features: Floats  # [frames, _FEATURES]
    hertz: Floats  # [frames]; near 0 where there is no voice

    def log_pitch(self) -> Floats:
        """It runs on through unvoiced sounds, as the analysis's does."""
        usual = float(np.median(self.hertz[self.hertz > LOWEST_PITCH]))
        voiced = np.flatnonzero(self.hertz > max(LOWEST_PITCH, usual / 2))
        centres = np.arange(len(self.hertz))  # Kokoro's frames start where ours are centred
        return np.interp(centres, voiced + 0.5, np.log(self.hertz[voiced])).astype(np.float32)

    def inputs(self) -> Tensor:
        pitch = np.column_stack([3 * (self.log_pitch() - 5), self.hertz > LOWEST_PITCH])
        features = torch.from_numpy(self.features).float()
        normed = functional.layer_norm(features, (_FEATURES,))
        level = features.std(1, keepdim=True).log()
        return torch.cat([normed, level, torch.from_numpy(pitch).float()], 1)


def _with_neighbours(x: Tensor) -> Tensor:
    """[B, T, dim] -> [B, T, 3 * dim]."""
    padded = torch.cat([x[:, :1], x, x[:, -1:]], 1)
    return torch.cat([padded[:, :-2], x, padded[:, 2:]], 2)


class Shortcut(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Linear(_FEATURES + 3, _DIM)
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.Linear(3 * _DIM, _DIM), nn.SiLU(), nn.Linear(_DIM, _DIM))
            for _ in range(_LAYERS)
        )
        self.head = nn.Linear(3 * _DIM, CHANNELS)
        self.head.bias.data[ENVELOPE] = _QUIETEST / 2

    def forward(self, inputs: Tensor) -> Tensor:
        x = self.first(inputs)
        for block in self.blocks:
            x = x + block(_with_neighbours(x))
        with torch.autocast(x.device.type, enabled=False):
            frames: Tensor = self.head(_with_neighbours(x.float()))
        return frames

    @torch.no_grad()
    def frames(self, said: VocoderInput) -> Floats:
        frames: Floats = self(said.inputs()[None])[0].numpy()
        frames[:, PITCH] = said.log_pitch()
        frames[:, VOICING:] = frames[:, VOICING:].clip(0, 1)
        return frames


def shortcut_loss(shortcut: Shortcut, pairs: Sequence[tuple[VocoderInput, Floats]]) -> Loss:
    """Each pair has the analysis of the audio that the vocoder made."""
    inputs = torch.cat([said.inputs()[: len(frames)] for said, frames in pairs])
    wanted = torch.cat([torch.from_numpy(frames[: len(said.hertz)]) for said, frames in pairs])
    wanted[:, ENVELOPE].clamp_(min=_QUIETEST)
    weights = torch.tensor([1] * BANDS + [0] + [_SOURCE_WEIGHT] * (CHANNELS - VOICING))
    split = int(len(inputs) * _HELD_OUT_SHARE)

    def loss(frames: int, held_out: bool) -> Tensor:
        first, last = (0, split) if held_out else (split, len(inputs) - _CROP)
        index = torch.randint(first, last, (frames // _CROP, 1)) + torch.arange(_CROP)
        made = shortcut(functional.dropout(inputs[index], _DROPOUT, training=not held_out))
        return ((made - wanted[index]).abs() * weights).mean()

    return loss


def write_example(path: Path, given: VocoderInput, frames: Floats) -> None:
    with atomically(path) as partial:
        np.savez(partial, features=given.features.astype("f2"), hertz=given.hertz, frames=frames)


def read_example(path: Path) -> tuple[VocoderInput, Floats]:
    example = np.load(path)
    return VocoderInput(example["features"], example["hertz"]), example["frames"]
