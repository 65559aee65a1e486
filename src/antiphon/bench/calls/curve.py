"""Cut-ins against waiting time, for three ways to end a turn. It runs on the audio clock."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...recognition.end_of_turn import decision as end_of_turn
from ...recognition.end_of_turn.words import TurnWords
from ...recognition.expectation import Expect
from ...text.languages import primary_language
from ...training.end_of_turn.pauses import RealPause

Turn = Sequence[RealPause]
Wait = Callable[[RealPause], float]  # in ms

_PATIENCES = np.geomspace(0.25, 4, 49)
_TOLERATED = 2, 5, 10  # percent of turns cut in on


def _ways(language: str) -> dict[str, Wait]:
    words = TurnWords() if primary_language(language) == "en" else None

    def ours(real: RealPause) -> float:
        verdict = words("", real.pause.text) if words else None
        chance = end_of_turn.chance_finished(real.pause, verdict, real.sound, Expect())
        return end_of_turn.wait_ms(chance, real.pause)

    def by_prosody(real: RealPause) -> float:
        return end_of_turn.wait_ms(1 / (1 + np.exp(-real.sound)), end_of_turn.Pause(""))

    return {"antiphon": ours, "prosody alone": by_prosody, "silence alone": lambda _: 500.0}


def _point(turns: Sequence[Turn], wait: Wait, patience: float) -> tuple[float, float]:
    """(mean wait at the end in ms, percent of turns cut in on)."""
    cut = [any(p.length_ms >= patience * wait(p) for p in turn[:-1]) for turn in turns]
    waited = [patience * wait(turn[-1]) for turn in turns]
    return round(float(np.mean(waited))), round(100 * float(np.mean(cut)), 1)


def measure(sets: dict[str, Sequence[Turn]], language: str, plot: Path) -> dict[str, Any]:
    """Each way is swept by scaling its waits, as `patience` does."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(5 * len(sets), 3.8), layout="constrained")
    ways = _ways(language)
    report: dict[str, Any] = {}
    for axes, (name, turns) in zip(
        figure.subplots(1, len(sets), squeeze=False)[0], sets.items(), strict=True
    ):
        default = _point(turns, ways["antiphon"], 1)
        report[name] = {"turns": len(turns), "mean_wait_ms": default[0], "cut_in": default[1]}
        for way, wait in ways.items():
            points = [_point(turns, wait, patience) for patience in _PATIENCES]
            axes.plot(*zip(*points, strict=True), label=way)
            report[name][way] = {
                f"wait_ms_for_{most}%": next((ms for ms, cut in points if cut <= most), None)
                for most in _TOLERATED
            }
        axes.plot(*default, "o", color="C0", label="the default patience")
        axes.set(title=f"{name}, {len(turns)} turns", xlim=(0, 1500), ylim=(0, None))
        axes.set(xlabel="mean wait after the turn's end, ms", ylabel="turns cut in on, %")
        axes.grid(alpha=0.3)
        axes.legend()
    figure.savefig(plot, dpi=90)
    return report
