"""Muon in autocast's precision. torch's own needs bfloat16, fifty times slower if emulated."""

from collections.abc import Iterable

import torch
from torch import Tensor

_MOMENTUM, _NEWTON_SCHULZ_STEPS = 0.95, 5
_QUINTIC = 3.4445, -4.775, 2.0315


def _orthogonalised(update: Tensor) -> Tensor:
    tall = update.shape[0] > update.shape[1]
    x, (a, b, c) = (update.T if tall else update) / (update.norm() + 1e-7), _QUINTIC
    for _ in range(_NEWTON_SCHULZ_STEPS):
        gram = x @ x.T
        x = x.addmm(gram.addmm(gram, gram, beta=b, alpha=c), x, beta=a)
    return x.T if tall else x


class Muon(torch.optim.Optimizer):
    """Its steps are scaled to the size of AdamW's, so the two share a learning rate."""

    def __init__(self, matrices: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(matrices, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for matrix in (m for m in group["params"] if m.grad is not None):
                mean = self.state[matrix].setdefault("momentum_buffer", torch.zeros_like(matrix))
                update = matrix.grad.lerp(mean.lerp_(matrix.grad, 1 - _MOMENTUM), _MOMENTUM)
                matrix.mul_(1 - group["lr"] * group["weight_decay"])
                size = 0.2 * max(matrix.shape) ** 0.5
                matrix.sub_(_orthogonalised(update), alpha=group["lr"] * size)
