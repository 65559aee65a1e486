"""Which frames each phoneme has. It teaches itself, from a flat start, on the corpus in hand.

Teachers' own durations are not used: each has its habits, and a recording has none.
"""

import functools
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from ...core.arrays import Floats, Ints
from ...text.phonemes.visemes import STRESS_MARKS
from ...voice.cloning.frames import BANDS, ENVELOPE, VOICING
from ...voice.cloning.prompt import is_speech, levelled
from ..config import Schedule
from ..trainer import Report, fit
from .utterances import PAUSES, SYMBOL_IDS, SYMBOLS, CloningUtterance

_SILENCE = 0  # a class. Each sound has two more: its first part and its second
_MODIFIERS = "ː\u0303"  # they go on with the sound before them
_SOUNDS = [SYMBOL_IDS[s] for s in SYMBOLS[1:] if s not in PAUSES + STRESS_MARKS + _MODIFIERS]
_CEPSTRA = 18
_CONTEXT = np.arange(-2, 3)
_FLOOR = -3.5  # log amplitude below the mean; it makes all silences alike
_HIDDEN = 192
_ROUNDS = 6
_ROUND_FRAMES = 300_000
_BATCH = 24  # utterances
_NEVER = np.float32(-1e30)


@dataclass(frozen=True)
class Aligned:
    utterance: CloningUtterance
    durations: Ints  # frames, for each symbol
    fit: float  # 0 if every frame is in its likeliest class, and else below


@functools.cache
def _cosines() -> Floats:
    waves = np.cos(np.pi / BANDS * np.outer(np.arange(BANDS) + 0.5, np.arange(_CEPSTRA)))
    return (waves * np.sqrt(1 + np.arange(_CEPSTRA)) / BANDS * 1.5).astype(np.float32)


def _in_context(envelope: Tensor, voicing: Tensor) -> Tensor:
    """[..., frames, BANDS] from the speaker's mean, and [..., frames] -> the network's input."""
    cepstra = envelope.clamp(min=_FLOOR) @ envelope.new_tensor(_cosines())
    own = torch.cat([cepstra, 2 * voicing[..., None]], -1)
    count = own.shape[-2]
    around = (np.arange(count)[:, None] + _CONTEXT).clip(0, count - 1)
    return own[..., around, :].flatten(-2)


def _features(utterance: CloningUtterance) -> Floats:
    frames = levelled(utterance.frames)  # type: ignore[arg-type]
    envelope = frames[:, ENVELOPE] - frames[is_speech(frames), ENVELOPE].mean(0)
    return _in_context(torch.from_numpy(envelope), torch.from_numpy(frames[:, VOICING])).numpy()


def _states(symbols: str) -> tuple[Ints, Ints, Ints]:
    """Two for each symbol: the two classes that its first frame may have, and that of later ones.

    A symbol with no sound of its own borrows a frame from a neighbour. -1 means no later frames.
    """
    parts: list[tuple[int, int] | None] = []
    for before, symbol in itertools.pairwise(" " + symbols):
        own = 2 * SYMBOL_IDS[before if symbol in _MODIFIERS else symbol]
        sounds = symbol not in PAUSES + STRESS_MARKS
        parts.append((own + (symbol in _MODIFIERS), own + 1) if sounds else None)
    states = []
    for at, (symbol, part) in enumerate(zip(symbols, parts, strict=True)):
        if part:
            states += [(half, half, half) for half in part]
            continue
        last = next((parts[i][1] for i in range(at, -1, -1) if parts[i]), _SILENCE)  # type: ignore[index]
        following = next((p[0] for p in parts[at:] if p), _SILENCE)
        if symbol in STRESS_MARKS:
            states += [(following, following, -1)] * 2
        else:
            states += [(last, _SILENCE, _SILENCE), (following, _SILENCE, -1)]
    return tuple(np.array(states).T)


def _viterbi(scores: Sequence[Floats], states: Sequence[tuple[Ints, Ints, Ints]]) -> Iterator[Ints]:
    """Each frame's state, for a batch. `scores` are [frames, classes], and the last is `_NEVER`."""
    size = max(map(len, scores)), len(scores), max(len(own[0]) for own in states)
    entering = np.full(size, _NEVER)
    staying = np.full(size, _NEVER)
    for at, (score, (first, second, later)) in enumerate(zip(scores, states, strict=True)):
        entering[: len(score), at, : len(first)] = np.maximum(score[:, first], score[:, second])
        staying[: len(score), at, : len(first)] = score[:, later]
    moved = np.zeros(size, bool)
    best = np.full(size[1:], _NEVER)
    best[:, 0] = 0
    for frame in range(1, size[0]):
        move = best[:, :-1] + entering[frame, :, 1:]
        best += staying[frame]
        np.greater(move, best[:, 1:], out=moved[frame, :, 1:])
        np.maximum(move, best[:, 1:], out=best[:, 1:])
    for at, (score, own) in enumerate(zip(scores, states, strict=True)):
        path = np.zeros(len(score), np.int64)
        state = len(own[0]) - 1
        for frame in range(len(score) - 1, 0, -1):
            path[frame] = state
            state -= int(moved[frame, at, state])
        yield path


def _evenly(utterance: CloningUtterance) -> Ints:
    """The flat start: the sounds share the speech equally."""
    speech = is_speech(utterance.frames.astype(np.float32))
    later = _states("".join(utterance.words))[2]
    sounds = later[later > _SILENCE]
    place = (speech.cumsum() - 1) * len(sounds) // speech.sum()
    return np.where(speech, sounds[place], _SILENCE)


def alignable(utterance: CloningUtterance) -> bool:
    symbols = "".join(utterance.words)
    return bool(symbols.strip(PAUSES)) and len(utterance.frames) > 2 * len(symbols)


class Aligner(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.log_prior = nn.Buffer(torch.zeros(2 * len(SYMBOLS)))
        self.layers = nn.Sequential(
            nn.Linear(len(_CONTEXT) * (_CEPSTRA + 1), _HIDDEN),
            nn.SiLU(),
            nn.Linear(_HIDDEN, _HIDDEN),
            nn.SiLU(),
        )
        self.head = nn.Linear(_HIDDEN, len(self.log_prior))

    def forward(self, features: Tensor) -> Tensor:
        logits: Tensor = self.head(self.layers(features))
        return logits

    def mishearing(self, relative: Tensor, symbols: Tensor) -> Tensor:
        """The cross-entropy of frames [B, T, CHANNELS] as their symbols [B, T], if those sound."""
        logits = self(_in_context(relative[..., ENVELOPE], relative[..., VOICING])).float()
        by_symbol = logits.unflatten(2, (-1, 2)).logsumexp(3)
        sounds = torch.isin(symbols, symbols.new_tensor(_SOUNDS))
        return functional.cross_entropy(by_symbol[sounds], symbols[sounds])

    @torch.no_grad()
    def _scores(self, utterance: CloningUtterance) -> Floats:
        scores = self(torch.from_numpy(_features(utterance))) - self.log_prior
        scores -= scores.amax(1, keepdim=True)
        return functional.pad(scores, (0, 1), value=float(_NEVER)).numpy()

    def _paths(self, utterances: Sequence[CloningUtterance]) -> Iterator[tuple[Aligned, Ints]]:
        """With each frame's class. Utterances of like length should come together."""
        for start in range(0, len(utterances), _BATCH):
            batch = utterances[start : start + _BATCH]
            scores = [self._scores(utterance) for utterance in batch]
            states = [_states("".join(utterance.words)) for utterance in batch]
            for at, path in enumerate(_viterbi(scores, states)):
                first, second, later = (classes[path] for classes in states[at])
                frames = np.arange(len(path))
                entered = np.where(
                    scores[at][frames, first] > scores[at][frames, second], first, second
                )
                classes = np.where(np.diff(path, prepend=-1) > 0, entered, later)
                durations = np.bincount(path // 2, minlength=len(states[at][0]) // 2)
                fit = float(scores[at][frames, classes].mean())
                yield Aligned(batch[at], durations, fit), classes

    def align(self, utterances: Sequence[CloningUtterance]) -> list[Aligned]:
        order = sorted(range(len(utterances)), key=lambda at: len(utterances[at].frames))
        found = dict(zip(order, self._paths([utterances[at] for at in order]), strict=True))
        return [found[at][0] for at in range(len(utterances))]

    def learn(
        self, utterances: Sequence[CloningUtterance], schedule: Schedule, work: Path, report: Report
    ) -> float:
        """Each round fits the classes to the last alignment, and aligns again. Returns the loss."""
        shuffled = [utterances[at] for at in np.random.default_rng(0).permutation(len(utterances))]
        enough = np.searchsorted(np.cumsum([len(u.frames) for u in shuffled]), _ROUND_FRAMES)
        sample = sorted(shuffled[: enough + 1], key=lambda utterance: len(utterance.frames))
        features = torch.from_numpy(np.concatenate([_features(u) for u in sample]))
        classes: list[NDArray[np.int64]] = [_evenly(utterance) for utterance in sample]
        labels = torch.zeros(len(features), dtype=torch.long)

        def loss(frames: int, held_out: bool) -> Tensor:
            index = torch.randint(len(labels), (frames,))
            return functional.cross_entropy(self(features[index]), labels[index])

        for done in range(1, _ROUNDS + 1):
            labels.copy_(torch.from_numpy(np.concatenate(classes)))
            checkpoint = work / "aligner-checkpoint.pt"
            error = fit(self, loss, schedule, checkpoint, lambda *_: None, schedule.batch_tokens)
            checkpoint.unlink(missing_ok=True)
            self.log_prior.copy_((labels.bincount(minlength=len(self.log_prior)) + 20).log())
            if done < _ROUNDS:
                classes = [own for _, own in self._paths(sample)]
            report(done, _ROUNDS, f"loss {error:.3f}")
        return error
