"""FlowEdit: moves a word's phoneme embeddings until the frozen voice sounds like the recording.

The speech LM's perturbation learns the recording's rhythm. The acoustic decoder's learns its
sounds as the speech encoder has them, frame by frame, and so also those that no phone names.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from antiphon.core.arrays import Ints
from antiphon.pronunciation.alignment import warp
from antiphon.pronunciation.phoneme_recognizer import FRAME_SECONDS
from antiphon.voice import tracks

from .differentiable_voice import DifferentiableVoice, Rollout
from .recording import Target
from .surrogate import SurrogateEncoder

_LM_STEPS, _LM_RATE, _LM_DECAY = 8, 0.08, 0.15
_ACOUSTIC_RATE, _ACOUSTIC_DECAY = 0.08, 2.0
_COSINE_WEIGHT, _DETOUR, _ROLLOUTS_A_STEP = 4.0, 0.3, 4
_SPILL_WEIGHT, _SPILL_FRAMES = 1.0, 8  # for the sounds on either side, such as an ending
_RHYTHM_SHARE = 0.7  # of the way from the voice's own durations to the recording's
_STRETCH = 0.7, 1.8  # the least and the most, for one slot


class Edit:
    """One word in one voice. `lm` and `acoustic` are the perturbations, [slots, phoneme_dim]."""

    def __init__(
        self, target: Target, voice: DifferentiableVoice, surrogate: SurrogateEncoder
    ) -> None:
        self.lm = torch.zeros(len(target.slots), voice.shape.phoneme_dim)
        self.acoustic = torch.zeros_like(self.lm)
        self._voice = voice
        self._surrogate = surrogate
        self._scripts = voice.scripts(target.slots)
        stretch = FRAME_SECONDS / voice.voice.frame_seconds  # to the voice's own frame rate
        wanted = surrogate.of_features(target.features)
        self._wanted = functional.interpolate(wanted.T[None], None, stretch, "linear")[0].T

    def _sounds(self, rollouts: Sequence[Rollout]) -> Tensor:
        return self._surrogate(self._voice.latents(rollouts, self.acoustic))

    def _compare(self, rollouts: Sequence[Rollout], sounds: Tensor) -> tuple[Tensor, list[Ints]]:
        """How unlike the recording they sound, and the recording's frame at each slot's edge."""
        wanted = self._wanted
        unlike = []
        reached = []
        for rollout, heard in zip(rollouts, sounds, strict=True):
            edges = rollout.edges
            cosines = functional.normalize(heard[edges[0] : edges[-1]]) @ wanted.T  # [ours, theirs]
            costs = _COSINE_WEIGHT * (1 - cosines)
            ours, theirs = warp(costs.detach().numpy(), _DETOUR)
            unlike.append(costs[ours, theirs].mean())
            reached.append(np.append(theirs, len(wanted))[ours.searchsorted(edges - edges[0])])
        return torch.stack(unlike).mean(), reached

    @torch.no_grad()
    def _paced(self) -> list[Rollout]:
        """Takes whose slots last as they should."""
        scripts = self._scripts[::2]
        rollouts = self._voice.rollouts(scripts, self.lm)
        own = np.mean([np.diff(rollout.edges) for rollout in rollouts], 0)
        ratio = np.mean(np.diff(self._compare(rollouts, self._sounds(rollouts))[1]), 0) / own
        wanted = own * np.clip(ratio**_RHYTHM_SHARE, *_STRETCH)
        timings = []
        for rollout in rollouts:
            durations = rollout.durations
            start = rollout.script.start
            rounded = np.floor(wanted + torch.rand(len(wanted)).numpy())
            durations[start : start + len(wanted)] = rounded
            durations = np.maximum(durations, 2)
            durations[-1] += -durations.sum() % tracks.FRAMES_PER_TOKEN
            timings.append(tracks.align(durations)[0])
        return self._voice.rollouts(scripts, self.lm, timings)

    def _fit_rhythm(self, rollouts: Sequence[Rollout]) -> None:
        """Cross-entropy on the timing. The codes' odds, and so the intonation, are held still."""
        timing = pad_sequence([rollout.timing for rollout in rollouts], True, -100)
        codes = self._voice.logits(rollouts, self.lm).log_softmax(3)
        chosen = (
            functional.one_hot(timing.clamp(min=0), len(tracks.TIMINGS)) * (timing >= 0)[..., None]
        )
        optimiser = torch.optim.Adam([self.lm.requires_grad_()], _LM_RATE)
        for _ in range(_LM_STEPS):
            logits = self._voice.logits(rollouts, self.lm)
            drift = (codes.exp() * (codes - logits.log_softmax(3))).sum(3)
            misfit = ((drift - logits.logsumexp(3).log_softmax(2)) * chosen).sum() / len(rollouts)
            optimiser.zero_grad()
            (misfit + _LM_DECAY * self.lm.square().sum()).backward()
            optimiser.step()
        self.lm = self.lm.detach()

    @staticmethod
    def _spill(rollouts: Sequence[Rollout], sounds: Tensor, before: Tensor) -> Tensor:
        """How far the word's neighbours have moved from the sounds they had `before`."""
        moved = []
        for rollout, now, was in zip(rollouts, sounds, before, strict=True):
            start, *_, end = rollout.edges
            drift = (was[: len(now)] - now).square().sum(1)
            moved += [
                drift[max(0, start - _SPILL_FRAMES) : start],
                drift[end : end + _SPILL_FRAMES],
            ]
        return torch.cat(moved).mean()

    def optimise(self, steps: int) -> Iterator[float]:
        """Yields the share that is done, so that the caller can report, pause or give up."""
        self._fit_rhythm(self._paced())
        yield 1 / (steps + 1)
        rollouts = self._voice.rollouts(self._scripts * 2, self.lm)
        before = self._sounds(rollouts)
        optimiser = torch.optim.Adam([self.acoustic.requires_grad_()], _ACOUSTIC_RATE, (0.8, 0.99))
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps + 1)
        for step in range(steps):
            chosen = torch.randperm(len(rollouts))[:_ROLLOUTS_A_STEP]
            some = [rollouts[at] for at in chosen]
            sounds = self._sounds(some)
            unlike = self._compare(some, sounds)[0]
            unlike = unlike + _SPILL_WEIGHT * self._spill(some, sounds, before[chosen])
            optimiser.zero_grad()
            (unlike + _ACOUSTIC_DECAY * self.acoustic.square().mean()).backward()
            torch.nn.utils.clip_grad_norm_([self.acoustic], 1.0)
            optimiser.step()
            schedule.step()
            yield (step + 2) / (steps + 1)
        self.acoustic = self.acoustic.detach()
