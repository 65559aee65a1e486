"""What the voices' recipes share. A finished stage is a file, so any run resumes."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path

import torch
from torch import nn

from ..core.atomic import atomically
from ..core.errors import InvalidInputError


def training_device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise InvalidInputError("device is cuda, but torch finds no GPU")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def check_same_run(work: Path, run: Mapping[str, object]) -> None:
    path = work / "run.json"
    if not path.exists():
        with atomically(path) as partial:
            partial.write_text(json.dumps(run))
    earlier = json.loads(path.read_text())
    if changed := [key for key in run if run[key] != earlier.get(key)]:
        raise InvalidInputError(
            f"{work} holds a run with a different {changed[0]}; use a new folder"
        )


def finish_stage(work: Path, stage: str, model: nn.Module, learn: Callable[[Path], float]) -> float:
    """Loads the stage's result into `model`, and returns its held-out loss.

    If there is none yet, `learn` trains the model first, from the checkpoint that it is given.
    """
    result, checkpoint = work / f"{stage}.pt", work / f"{stage}-checkpoint.pt"
    if not result.exists():
        held_out = learn(checkpoint)
        with atomically(result) as partial:
            torch.save({"model": model.state_dict(), "held_out": held_out}, partial)
        checkpoint.unlink(missing_ok=True)
    saved = torch.load(result, map_location="cpu")
    model.load_state_dict(saved["model"])
    return round(float(saved["held_out"]), 4)
