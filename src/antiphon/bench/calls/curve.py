"""Cut-ins against waiting time, for three ways to end a turn. It runs on the audio clock."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ... import samples
from ...audio.files import read_audio
from ...audio.pcm import ASR_RATE, Samples
from ...core.settings import Settings
from ...models.store import converted
from ...recognition.end_of_turn import decision as end_of_turn
from ...recognition.end_of_turn.prosody import Prosody
from ...recognition.end_of_turn.words import TurnVerdict, TurnWords
from ...recognition.expectation import Expect
from ...recognition.vad.silero import FRAME, PAUSE_FRAMES, VadStream, is_speech, load_vad
from ...recognition.whisper.model import Hypothesis, Whisper
from ...text.languages import primary_language

_FRAME_MS = 1000 * FRAME / ASR_RATE
_PATIENCES = np.geomspace(0.25, 4, 49)
_TOLERATED = 2, 5, 10  # percent of turns cut in on


@dataclass(frozen=True)
class Pause:
    length_ms: float  # infinite at the end of the turn
    hesitation_ms: float  # the longest pause before it
    text: str
    words: TurnVerdict | None
    sound: float


class PauseFinder:
    def __init__(self, settings: Settings) -> None:
        asr, sample = settings.asr, read_audio(samples.QUESTION)
        self._whisper = Whisper(converted("whisper", asr.model), sample, asr.language, asr.threads)
        self._vad, self._prosody = load_vad(), Prosody(asr.threads)
        self._words = TurnWords() if primary_language(asr.language) == "en" else None

    def pauses(self, clip: Samples) -> list[Pause]:
        """Of one turn, of which the first 28 seconds are read."""
        audio = np.pad(clip[: 28 * ASR_RATE], ASR_RATE // 2)
        spoken: list[int] = []
        for frame, (_, score) in enumerate(VadStream(self._vad).push(audio)):
            if is_speech(score, frame - spoken[-1] if spoken else len(audio)):
                spoken.append(frame)
        pauses, reading, longest = [], Hypothesis(), 0.0
        for last, silent in zip(spoken, np.diff([*spoken, np.inf]) - 1, strict=True):
            if silent >= PAUSE_FRAMES:
                so_far = audio[max(0, spoken[0] - 16) * FRAME : (last + 1 + PAUSE_FRAMES) * FRAME]
                reading = self._whisper.transcribe(so_far, guess=reading.tokens)
                words = self._words("", reading.text) if self._words else None
                length = silent * _FRAME_MS
                if reading.text:
                    pauses.append(
                        Pause(length, longest, reading.text, words, self._prosody(so_far))
                    )
                longest = max(longest, length)
        return pauses


def _ours(pause: Pause) -> float:
    chance = end_of_turn.chance_finished(pause.text, pause.words, pause.sound, Expect())
    return max(end_of_turn.wait_ms(chance), end_of_turn.after_hesitation_ms(pause.hesitation_ms))


_WAITS: dict[str, Callable[[Pause], float]] = {
    "antiphon": _ours,
    "prosody alone": lambda pause: end_of_turn.wait_ms(1 / (1 + np.exp(-pause.sound))),
    "silence alone": lambda _: 500.0,
}


def _point(
    turns: Sequence[Sequence[Pause]], wait: Callable[[Pause], float], patience: float
) -> tuple[float, float]:
    """(mean wait at the end in ms, percent of turns cut in on)."""
    cut = [any(p.length_ms >= patience * wait(p) for p in turn[:-1]) for turn in turns]
    waited = [patience * wait(turn[-1]) for turn in turns]
    return round(float(np.mean(waited))), round(100 * float(np.mean(cut)), 1)


def measure(sets: dict[str, Sequence[Sequence[Pause]]], plot: Path) -> dict[str, Any]:
    """Each way is swept by scaling its waits, as `patience` does."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(5 * len(sets), 3.8), layout="constrained")
    report: dict[str, Any] = {}
    for axes, (name, turns) in zip(
        figure.subplots(1, len(sets), squeeze=False)[0], sets.items(), strict=True
    ):
        default = _point(turns, _ours, 1)
        report[name] = {"turns": len(turns), "mean_wait_ms": default[0], "cut_in": default[1]}
        for way, wait in _WAITS.items():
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
