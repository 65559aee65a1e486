"""Checks by synthesis: the voice says a candidate aloud, and it is compared with the recording."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from antiphon.audio.pcm import ASR_RATE
from antiphon.core.arrays import Floats
from antiphon.pronunciation.audible import WEAK_BLOCKS, sounding
from antiphon.pronunciation.verifier import WhisperVerifier, apart

from .differentiable_voice import DifferentiableVoice, Rollout

_CARRIERS = ("Say, Tom.", "Next, Tom.")  # neither is among those optimised in
_CONTEXT_FRAMES = 6  # for the vocoder
_EARLY_FRAMES, _LATE_FRAMES = 8, 6  # by which a word's sound may pass its slots


class Resynthesis:
    def __init__(self, voice: DifferentiableVoice, verifier: WhisperVerifier) -> None:
        self._voice = voice
        self._verifier = verifier

    def _word(self, rollout: Rollout, latents: Tensor) -> Floats:
        start = max(0, rollout.edges[0] - _EARLY_FRAMES)
        end = rollout.edges[-1] + _LATE_FRAMES
        lead = min(start, _CONTEXT_FRAMES)
        audio = self._voice.audio(latents[start - lead : end])
        skipped = round(lead * self._voice.voice.frame_seconds * ASR_RATE)
        return sounding(audio[skipped:], WEAK_BLOCKS)

    @torch.no_grad()
    def distances(
        self,
        recorded: Sequence[Floats],
        candidates: Sequence[str],
        shifts: tuple[Tensor, Tensor] | None = None,
    ) -> NDArray[np.float64]:
        """Of each candidate, summed over `recorded`, which are the verifier's states.

        `shifts` perturb the LM and the acoustic decoder.
        """
        none = torch.zeros(max(map(len, candidates)), self._voice.shape.phoneme_dim)
        lm, acoustic = shifts or (none, none)
        scripts = [self._voice.script(c, slots) for slots in candidates for c in _CARRIERS]
        with torch.random.fork_rng():
            torch.manual_seed(0)
            rollouts = self._voice.rollouts(scripts, lm)
            latents = self._voice.latents(rollouts, acoustic)
        said = (
            self._verifier.states(self._word(*rollout))
            for rollout in zip(rollouts, latents, strict=True)
        )
        totals = [sum(apart(ours, theirs) for theirs in recorded) for ours in said]
        means: NDArray[np.float64] = np.reshape(totals, (len(candidates), -1)).mean(1)
        return means
