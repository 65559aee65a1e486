"""Tunes the adapter on the calls in `calls/`."""

import random
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from ...core.atomic import atomically
from ...models.chat_template import ChatTemplate
from ...models.graph import Checkpoint
from ...models.llama import fingerprint
from ..trainer import Progress, descend, half_precision, save_halved
from .adapted import AdaptedGranite
from .dialogues import read_businesses
from .examples import TokenTree, token_trees

CALLS = Path(__file__).with_name("calls")

_LEARNING_RATE = 5e-4
_TREE_TOKENS = 520
_SPOKEN_WEIGHT = 0.4  # a reply has many right wordings, and a call has one
_USUAL_LEARNED = 100  # tokens of a tree, which scale its loss
_CHECKPOINT_SECONDS = 120


def _loss(model: AdaptedGranite, tree: TokenTree) -> Tensor:
    nodes, targets, spoken = zip(*tree.learned, strict=True)
    logits = model(tree.tokens, tree.parents, list(nodes))
    losses = functional.cross_entropy(
        logits, torch.tensor(targets, device=logits.device), reduction="none"
    )
    weights = torch.where(torch.tensor(spoken), _SPOKEN_WEIGHT, 1.0).to(losses)
    return (losses * weights).sum() / _USUAL_LEARNED


def tune(
    base: Path, files: Sequence[Path], epochs: int, work: Path, output: Path, report: Progress
) -> None:
    """Goes on from the checkpoint `work`, if there is one."""
    businesses = [business for file in files for business in read_businesses(file)]
    template = ChatTemplate(base)
    rng = random.Random(0)
    trees = [t for _ in range(epochs) for t in token_trees(businesses, template, _TREE_TOKENS, rng)]
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    with half_precision(device):
        like = torch.ones(1, 1, device=device) @ torch.ones(1, 1, device=device)
    weights = Checkpoint(base)
    torch.manual_seed(0)
    model = AdaptedGranite(weights, like).to(device)
    optimiser = torch.optim.AdamW(model.parameters(), betas=(0.9, 0.98), weight_decay=0, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, _LEARNING_RATE, len(trees), pct_start=0.04, anneal_strategy="linear"
    )
    parts: Sequence[Any] = model, optimiser, schedule
    if work.exists():
        for part, state in zip(parts, torch.load(work), strict=True):
            part.load_state_dict(state)
    saved_at = time.monotonic()
    for tree in trees[schedule.last_epoch :]:
        loss = _loss(model, tree)
        descend(loss, schedule, 1.0)
        report("steps", schedule.last_epoch, len(trees), f"loss {loss.item():.3f}")
        if time.monotonic() - saved_at > _CHECKPOINT_SECONDS or tree is trees[-1]:
            with atomically(work) as partial:
                torch.save([part.state_dict() for part in parts], partial)
            save_halved(model.adapter(), output, version="1", base=fingerprint(weights))
            saved_at = time.monotonic()
