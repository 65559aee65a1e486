"""Fits the weights of a pause's evidence to people's turns: short waits, and few cut in on."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ...recognition.end_of_turn import decision
from ...recognition.end_of_turn.words import TurnWords
from .pauses import RealPause

Turn = Sequence[RealPause]

_CUT_IN_MS = 1000  # of waiting, that one cut-in is as bad as
_SOFTNESS_MS = 60  # so that a near miss has a gradient
_QUESTIONS = "", "How can I help?", "Anything else?"  # the recordings do not say what was asked
_STEPS, _RATE, _DECAY = 600, 0.03, 4.0
# Bounds, for what orders and read passages hold too little of: broken-off speech, and questions.
_LEAST = {
    "words": 0.8,
    "sound": 0.15,
    "one_question": 2.0,
    "request_sound": 0.7,
    "question_mark": 0,
    "full_stop": 0,
}
_MOST = {"comma": -1.0}


def _wait_ms(odds: Tensor) -> Tensor:
    chance = odds.sigmoid()
    slopes = np.diff(decision.WAITS_MS) / np.diff(decision.CHANCES)
    wait = torch.full_like(odds, decision.LONGEST_WAIT_MS)
    for slope, low, high in zip(slopes, decision.CHANCES, decision.CHANCES[1:], strict=False):
        wait = wait + slope * (chance.clamp(low, high) - low)
    return wait


def _is_one_turn(turn: Turn) -> bool:
    """A silence that outlasts any wait, as after a chapter's title, divides two."""
    return bool(turn) and all(real.length_ms < decision.LONGEST_WAIT_MS for real in turn[:-1])


def fit(kinds: Sequence[Sequence[Turn]], words: TurnWords) -> dict[str, float]:
    """Each kind of turn, such as orders or read passages, counts the same."""
    rows, lengths, least, shares = [], [], [], []
    for turns in ([*filter(_is_one_turn, every)] for every in kinds):
        for real in (real for turn in turns for real in turn):
            for question in _QUESTIONS:
                verdict = words(question, real.pause.text)
                rows.append(decision.evidence(real.pause, verdict.finished, real.sound))
                lengths.append(real.length_ms)
                least.append(decision.least_wait_ms(real.pause))
                shares.append(1 / (len(turns) * len(_QUESTIONS) * len(kinds)))
    names = list(rows[0])
    found = torch.tensor([[float(value) for value in row.values()] for row in rows])
    length_ms, least_ms, share = (torch.tensor(column) for column in (lengths, least, shares))
    low = torch.tensor([_LEAST.get(name, -np.inf) for name in names])
    high = torch.tensor([_MOST.get(name, np.inf) for name in names])
    weights = torch.zeros(len(names)).clamp(low, high).requires_grad_()
    optimiser = torch.optim.Adam([weights], _RATE)
    is_end = length_ms.isinf()
    for _ in range(_STEPS):
        wait_ms = _wait_ms(found @ weights).maximum(least_ms)
        cut_in = ((length_ms[~is_end] - wait_ms[~is_end]) / _SOFTNESS_MS).sigmoid()
        cost = share[is_end].float() @ wait_ms[is_end].float()
        cost = cost + _CUT_IN_MS * share[~is_end].float() @ cut_in.float()
        optimiser.zero_grad()
        (cost + _DECAY * weights.square().sum()).backward()
        optimiser.step()
        weights.data.clamp_(low, high)
    return {name: round(weight, 3) for name, weight in zip(names, weights.tolist(), strict=True)}


def save(weights: dict[str, float], folder: Path) -> None:
    text = json.dumps(weights, indent=1) + "\n"
    (folder / decision.WEIGHTS_FILE).write_text(text, encoding="utf-8")
