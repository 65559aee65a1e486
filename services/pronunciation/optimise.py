"""FlowEdit: moves a word's phoneme embeddings until the frozen voice sounds like the recording.

The speech LM's perturbation learns the recording's rhythm. The acoustic decoder's is optimised
through the decoder, the vocoder and the listener, whose features hardly depend on the speaker.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from antiphon.pronunciation.listener import FIRST_FRAME_SECONDS, FRAME_SECONDS, Listener
from antiphon.voice import tracks

from .hearing import Target
from .rehearsal import Rehearsal, Take
from .search import Ints, warp

_LM_STEPS, _LM_RATE, _LM_DECAY = 15, 0.08, 0.05
_ACOUSTIC_RATE, _ACOUSTIC_DECAY = 0.12, 0.2
_FEATURE_WEIGHT, _DETOUR = 3.0, 0.3
_RHYTHM_SHARE = 0.5  # of the way from the voice's own durations to the recording's
_STRETCH = 0.85, 1.5  # the least and the most, for one slot


class Edit:
    """One word in one voice. `lm` and `acoustic` are the perturbations, [slots, phoneme_dim]."""

    def __init__(self, slots: str, target: Target, voice: Rehearsal, listener: Listener) -> None:
        self.lm = torch.zeros(len(slots), voice.shape.phoneme_dim)
        self.acoustic = torch.zeros_like(self.lm)
        self._target, self._voice, self._listener = target, voice, listener
        self._scripts = voice.scripts(slots)
        self._wanted = self._directions(target.features)

    def _directions(self, features: Tensor) -> Tensor:
        head = self._listener.head
        return functional.normalize((features - head.mean) / head.scale, dim=1)

    def _compare(self, take: Take) -> tuple[Tensor, Ints]:
        """How unlike the recording a take sounds, and the recording's frame at each slot's edge."""
        audio, seconds = self._voice.say(take, self.acoustic)
        features = self._listener.encode(audio)
        edges = np.ceil((seconds - FIRST_FRAME_SECONDS) / FRAME_SECONDS).astype(np.int64)
        word = slice(edges[0], edges[-1])
        phones, wanted = self._listener.head(features).frames[word], self._target.frames
        divergence = (wanted.exp() * wanted).sum(1) - phones @ wanted.exp().T
        costs = divergence + _FEATURE_WEIGHT * (
            1 - self._directions(features[word]) @ self._wanted.T
        )
        ours, theirs = warp(costs.detach().numpy(), _DETOUR)
        reached = np.append(theirs, len(wanted))[ours.searchsorted(edges - edges[0])]
        return costs[ours, theirs].mean(), reached

    @torch.no_grad()
    def distance(self, takes: int) -> float:
        """From the recording, in fresh takes."""
        fresh = self._voice.takes(self._scripts[:takes], self.lm)
        return float(np.mean([self._compare(take)[0] for take in fresh]))

    @torch.no_grad()
    def _paced(self) -> list[Take]:
        """Takes whose slots last as they should."""
        takes = self._voice.takes(self._scripts, self.lm)
        own = np.mean([np.diff(take.edges) for take in takes], 0)
        recorded = np.mean([np.diff(self._compare(take)[1]) for take in takes[:2]], 0)
        ratio = recorded * FRAME_SECONDS / self._voice.voice.frame_seconds / own
        wanted, timings = own * np.clip(ratio**_RHYTHM_SHARE, *_STRETCH), []
        for take in takes:
            durations, start = take.durations, take.script.start
            rounded = np.floor(wanted + torch.rand(len(wanted)).numpy())
            durations[start : start + len(wanted)] = rounded
            durations = np.maximum(durations, 2)
            durations[-1] += -durations.sum() % tracks.FRAMES_PER_TOKEN
            timings.append(tracks.align(durations)[0])
        return self._voice.takes(self._scripts, self.lm, timings)

    def _fit_rhythm(self, takes: Sequence[Take]) -> None:
        """Cross-entropy on the timing. The codes' odds, and so the intonation, are held still."""
        timing = pad_sequence([take.timing for take in takes], True, -100)
        codes = self._voice.logits(takes, self.lm).log_softmax(3)
        chosen = (
            functional.one_hot(timing.clamp(min=0), len(tracks.TIMINGS)) * (timing >= 0)[..., None]
        )
        optimiser = torch.optim.Adam([self.lm.requires_grad_()], _LM_RATE)
        for _ in range(_LM_STEPS):
            logits = self._voice.logits(takes, self.lm)
            drift = (codes.exp() * (codes - logits.log_softmax(3))).sum(3)
            misfit = ((drift - logits.logsumexp(3).log_softmax(2)) * chosen).sum() / len(takes)
            optimiser.zero_grad()
            (misfit + _LM_DECAY * self.lm.square().sum()).backward()
            optimiser.step()
        self.lm = self.lm.detach()

    def optimise(self, steps: int) -> Iterator[float]:
        """Yields the share that is done, so that the caller can report, pause or give up."""
        self._fit_rhythm(self._paced())
        yield 1 / (steps + 1)
        takes = self._voice.takes(self._scripts * 2, self.lm)
        optimiser = torch.optim.Adam([self.acoustic.requires_grad_()], _ACOUSTIC_RATE, (0.8, 0.99))
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps + 1)
        for step in range(steps):
            unlike, _ = self._compare(takes[step % len(takes)])
            optimiser.zero_grad()
            (unlike + _ACOUSTIC_DECAY * self.acoustic.square().mean()).backward()
            torch.nn.utils.clip_grad_norm_([self.acoustic], 1.0)
            optimiser.step()
            schedule.step()
            yield (step + 2) / (steps + 1)
        self.acoustic = self.acoustic.detach()
