"""The listener's second stage: adapters and the head learn from words cut out of many voices."""

import itertools
import random
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from ...audio.pcm import ASR_RATE, Samples
from ...pronunciation.phoneme_recognizer import (
    PhoneHead,
    SpeechEncoder,
)
from ..trainer import Progress, descend, half_precision
from .excerpts import Corpus, Excerpt, by_frame, excerpts_of, recorded
from .head import misheard

_POOL, _BATCH_SAMPLES = 256, 16 * ASR_RATE
_RANK, _LAYERS = 16, 9
_ADAPTED = ("qkv", "out_proj", "intermediate_dense", "output_dense")
_ADAPTER_RATE, _HEAD_RATE = 1.5e-3, 7e-4


def _batches(corpus: Corpus) -> Iterator[list[Excerpt]]:
    """Endless. Those of a batch have one length, with quiet on either side."""
    rng, noise_rng = random.Random(0), np.random.default_rng(0)
    excerpts = excerpts_of(corpus, rng)
    while True:
        pool = sorted(itertools.islice(excerpts, _POOL), key=lambda excerpt: -len(excerpt[0]))
        batches = []
        while pool:
            # Few lengths, since a kernel is compiled for each.
            size = (len(pool[0][0]) // 3200 + rng.choice((2, 2, 3))) * 3200
            count, batch = max(1, _BATCH_SAMPLES // size), []
            for audio, labels, times in pool[:count]:
                lead = round((size - len(audio)) * rng.uniform(0.25, 0.75))
                padded = np.pad(audio, (lead, size - len(audio) - lead))
                batch.append((recorded(padded, noise_rng), labels, times + lead / ASR_RATE))
            if len(batch) == count:
                batches.append(batch)
            del pool[:count]
        yield from rng.sample(batches, len(batches))


class _TunedEncoder(SpeechEncoder):
    """The adapters stay apart from the frozen matrices, which then need no gradient."""

    def __init__(self) -> None:
        super().__init__()
        self.adapters: dict[str, Tensor] = {}
        for name in (f"{layer}.{part}" for layer in range(_LAYERS) for part in _ADAPTED):
            outputs, inputs = self._w[f"{name}.weight"].shape
            self.adapters[f"{name}.down"] = torch.randn(_RANK, inputs) * (3 * inputs) ** -0.5
            self.adapters[f"{name}.up"] = torch.zeros(outputs, _RANK)
        with half_precision(torch.device("cpu")):
            kind = (torch.ones(1, 1) @ torch.ones(1, 1)).dtype
        self._w = {name: w.to(kind) if w.dim() > 1 else w for name, w in self._w.items()}

    def _linear(self, x: Tensor, name: str) -> Tensor:
        frozen = super()._linear(x, name)
        if f"{name}.up" not in self.adapters:
            return frozen
        return frozen + x @ self.adapters[f"{name}.down"].T @ self.adapters[f"{name}.up"].T

    def of_batch(self, clips: Sequence[Samples]) -> Tensor:
        # On clips so short, the fused attention's gradient is several times slower.
        with half_precision(torch.device("cpu")), sdpa_kernel(SDPBackend.MATH):
            frames = torch.stack([self._frames(torch.from_numpy(clip)) for clip in clips])
            return self._tapped(self._placed(frames)).float()


def tune(head: PhoneHead, corpus: Corpus, steps: int, progress: Progress) -> dict[str, Tensor]:
    """Trains `head` further, and returns the adapters that it then needs."""
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    encoder = _TunedEncoder()
    adapters = [weight.requires_grad_() for weight in encoder.adapters.values()]
    own = [*head.train().requires_grad_().parameters()]
    groups: list[dict[str, Any]] = [{"params": adapters}, {"params": own}]
    optimiser = torch.optim.AdamW(groups, weight_decay=0.05, fused=True)
    rates = [_ADAPTER_RATE, _HEAD_RATE]
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rates, steps, pct_start=0.08)
    for done, batch in enumerate(itertools.islice(_batches(corpus), steps), 1):
        heard = head(encoder.of_batch([audio for audio, _, _ in batch]))
        phones = [labels[:, 0] for _, labels, _ in batch]
        framed = [by_frame(labels, times, heard.frames.shape[1]) for _, labels, times in batch]
        loss = misheard(heard, phones, [f for f, _ in framed], [stress for _, stress in framed])
        descend(loss, schedule, 2.0)
        progress("adapters", done, steps, f"loss {loss.item():.3f}")
    head.eval()
    return {name: weight.detach() for name, weight in encoder.adapters.items()}
