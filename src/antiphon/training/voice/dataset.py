"""The corpus as one long sequence of token-rate tracks, and random crops of it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ...core.arrays import Ints
from ...core.errors import InvalidInputError
from ...voice import tracks
from ...voice.shape import Shape

_HELD_OUT_SHARE = 0.01
_SENTENCE_START_SHARE = 0.25  # crops that begin as a reply does, with no history
_MIN_TOKENS = 256


@dataclass
class LatentBasis:
    """Maps the decoder's output to the vocoder's input: latent = mean + x @ axes + noise @ rest."""

    mean: NDArray[np.float32]  # [channels]
    axes: NDArray[np.float32]  # [latent_dim, channels]
    rest: NDArray[np.float32]  # [channels - latent_dim, channels]
    scale: NDArray[np.float32]  # [latent_dim]

    @classmethod
    def load(cls, corpus: Path, latent_dim: int) -> "LatentBasis":
        basis = np.load(corpus / "basis.npz")
        variance, axes = basis["variance"].clip(0).astype("f4"), basis["axes"].astype("f4")
        # Half-whitened: weak components get a say in the loss without drowning the strong ones.
        scale = variance[:latent_dim] ** 0.25
        scale *= np.sqrt((variance[:latent_dim] / scale**2).mean())
        rest = axes[latent_dim:] * np.sqrt(variance[latent_dim:, None])
        return cls(basis["mean"].astype("f4"), axes[:latent_dim] * scale[:, None], rest, scale)


def token_tracks(ids: Ints, durations: Ints, word_ends: Ints) -> dict[str, NDArray[Any]]:
    """What the networks read of a sentence's phonemes. Each array's first axis is the token."""
    timing, pointers, held = tracks.align(durations)
    window = tracks.windows(ids, pointers, tracks.horizons(pointers, word_ends), True)
    return {
        "timing": timing.astype(np.uint8),
        "held": held.astype(np.uint8),
        "window": window.astype(np.uint8),
        "frame_window": tracks.frame_windows(window, timing).astype(np.uint8),
        "opens": np.arange(len(timing)) == 0,
    }


def _shard_tracks(path: Path) -> dict[str, NDArray[np.generic]]:
    shard = dict(np.load(path))
    word_lengths = np.split(shard["word_lengths"], shard["sentence_words"].cumsum()[:-1])
    cuts = np.cumsum([lengths.sum() for lengths in word_lengths])[:-1]
    phonemes = np.split(shard["phonemes"].astype(np.int64), cuts)
    durations = np.split(shard["durations"].astype(np.int64), cuts)
    sentences = []
    for ids, frames, lengths, speed in zip(
        phonemes, durations, word_lengths, shard["speeds"], strict=True
    ):
        sentence = token_tracks(ids, frames, lengths.cumsum())
        sentence["log_speed"] = np.full(len(sentence["timing"]), np.log(speed), np.float32)
        sentences.append(sentence)
    joined = {name: np.concatenate([s[name] for s in sentences]) for name in sentences[0]}
    return joined | {"latent": shard["latents"].reshape(len(joined["timing"]), -1)}


@dataclass
class TokenDataset:
    """Every tensor's first axis is the token."""

    shape: Shape
    timing: Tensor
    held: Tensor
    window: Tensor
    frame_window: Tensor
    opens: Tensor  # true on a sentence's first token
    log_speed: Tensor
    latent: Tensor
    code: Tensor = field(init=False)  # set once the tokenizer is trained

    def __post_init__(self) -> None:
        self._starts = self.opens.nonzero().ravel()
        self._split = len(self.timing) - max(_MIN_TOKENS, int(len(self.timing) * _HELD_OUT_SHARE))
        if self._split < _MIN_TOKENS:
            raise InvalidInputError("corpus.sentences is too small to train on: use at least 20")

    @classmethod
    def load(cls, corpus: Path, shape: Shape, device: torch.device) -> "TokenDataset":
        shards = [_shard_tracks(path) for path in sorted(corpus.glob("shard-*.npz"))]
        columns = {
            name: torch.from_numpy(np.concatenate([shard[name] for shard in shards])).to(device)
            for name in shards[0]
        }
        scale = torch.from_numpy(LatentBasis.load(corpus, shape.latent_dim).scale).to(device)
        columns["latent"] /= scale.repeat(tracks.FRAMES_PER_TOKEN)
        return cls(shape, **columns)

    def crops(self, tokens: int, length: int, held_out: bool) -> Tensor:
        """Token indices [tokens // length, length]."""
        low, high = (self._split, len(self.timing)) if held_out else (0, self._split)
        count, device = max(1, tokens // length), self.timing.device
        starts = torch.randint(low, high - length, (count,), device=device)
        sentence = self._starts[torch.searchsorted(self._starts, starts, right=True) - 1]
        snap = torch.rand(count, device=device) < _SENTENCE_START_SHARE
        return torch.where(snap, sentence, starts)[:, None] + torch.arange(length, device=device)

    def tokens(self, index: Tensor) -> Tensor:
        return self.timing[index].long() * self.shape.codes + self.code[index]
