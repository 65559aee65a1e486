"""The steps that all training shares, and one resumable loop for every stage of a voice."""

import time
from collections.abc import Callable, Mapping
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor, nn

from ..core.atomic import atomically
from .config import Schedule
from .muon import Muon

Loss = Callable[[int, bool], Tensor]  # (tokens in the batch, held out?) -> loss
Report = Callable[[int, int, str], None]  # (done, total, note)
Progress = Callable[[str, int, int, str], None]  # (stage, done, total, note)

_CHECKPOINT_SECONDS = 60
_WARMUP_STEPS = 60
_DECAY_SHARE = 0.6  # of the steps, over which the rate falls to zero
_HELD_OUT_TOKENS = 16_384
_MIN_MUON_SIDE = 128


def _optimizers(model: nn.Module, rate: float) -> list[torch.optim.Optimizer]:
    """Muon for the hidden matrices, where it needs far fewer steps; AdamW for the rest."""
    hidden = {
        id(layer.weight)
        for name, layer in model.named_modules()
        if isinstance(layer, nn.Linear) and min(layer.weight.shape) >= _MIN_MUON_SIDE
        if name != "head"
    }
    trainable = [p for p in model.parameters() if p.requires_grad]
    others = [p for p in trainable if id(p) not in hidden]
    optimizers: list[torch.optim.Optimizer] = [
        torch.optim.AdamW(others, rate, betas=(0.9, 0.98), weight_decay=0.01, fused=True)
    ]
    if matrices := [p for p in trainable if id(p) in hidden]:
        optimizers.append(Muon(matrices, rate, weight_decay=0.05))
    return optimizers


def half_precision(device: torch.device) -> torch.autocast:
    """bfloat16 where the hardware has it; emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported()
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=native)


def descend(loss: Tensor, schedule: torch.optim.lr_scheduler.LRScheduler, max_norm: float) -> None:
    """One step of the schedule's optimiser, with the gradient clipped."""
    optimiser = schedule.optimizer
    optimiser.zero_grad()
    loss.backward()
    weights = [weight for group in optimiser.param_groups for weight in group["params"]]
    nn.utils.clip_grad_norm_(weights, max_norm)
    optimiser.step()
    schedule.step()


def save_halved(weights: Mapping[str, Tensor], path: Path, **metadata: str) -> None:
    with atomically(path) as partial:
        save_file({name: weight.half() for name, weight in weights.items()}, partial, metadata)


def fit(
    model: nn.Module,
    loss: Loss,
    schedule: Schedule,
    checkpoint: Path,
    report: Report,
    held_out_tokens: int = _HELD_OUT_TOKENS,
) -> float:
    """Train from `checkpoint`, if there is one, to the last step. Returns the held-out loss."""
    device = next(model.parameters()).device
    optimizers = _optimizers(model, schedule.learning_rate)
    start = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location="cpu")
        model.load_state_dict(saved["model"])
        for optimizer, state in zip(optimizers, saved["optimizers"], strict=True):
            optimizer.load_state_dict(state)
        torch.set_rng_state(saved["rng"])
        start = saved["step"]

    def held_out_loss() -> float:
        with torch.no_grad(), torch.random.fork_rng([]), half_precision(device):
            torch.manual_seed(0)
            return loss(held_out_tokens, True).item()

    saved_at, note = time.monotonic(), ""
    for step in range(start + 1, schedule.steps + 1):
        remaining = 1 - (step - 1) / schedule.steps
        rate = schedule.learning_rate * min(step / _WARMUP_STEPS, 1, remaining / _DECAY_SHARE)
        with half_precision(device):
            batch_loss = loss(schedule.batch_tokens, False)
        batch_loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        for optimizer in optimizers:
            for group in optimizer.param_groups:
                group["lr"] = rate
            with half_precision(device):
                optimizer.step()
            optimizer.zero_grad()
        if time.monotonic() - saved_at > _CHECKPOINT_SECONDS:
            states = [optimizer.state_dict() for optimizer in optimizers]
            saved = {"model": model.state_dict(), "optimizers": states, "step": step}
            with atomically(checkpoint) as partial:
                torch.save(saved | {"rng": torch.get_rng_state()}, partial)
            saved_at = time.monotonic()
            note = f"loss {batch_loss.item():.3f}, held out {held_out_loss():.3f}"
        report(step, schedule.steps, note)
    return held_out_loss()
