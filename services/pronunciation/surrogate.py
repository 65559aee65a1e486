"""Predicts the speech encoder's features from a voice's latents. It is fitted to each voice.

Gradients through the vocoder and the encoder are mostly noise, since they depend on the
waveform's phase. This network stands in for both.
"""

import random
from collections.abc import Iterator
from pathlib import Path

import torch
from filelock import FileLock
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional

from antiphon.core.atomic import atomically
from antiphon.pronunciation.phoneme_recognizer import (
    FIRST_FRAME_SECONDS,
    FRAME_SECONDS,
    PhonemeRecognizer,
)
from antiphon.pronunciation.phones import CONSONANTS, PRIMARY, VOWELS, Phone, written

from .differentiable_voice import DifferentiableVoice

FORMAT_VERSION = 1

_REACH, _HIDDEN = 4, 256  # frames on each side
_FEATURES, _AXES = 768, 96  # the lower tapped layer, and those of its directions that are kept
_ROUNDS, _ROLLOUTS_A_ROUND, _WORDS_A_ROLLOUT = 9, 8, 3
_STEPS, _BATCH, _NOISE = 600, 256, 0.35
_RARE = frozenset("x ʒ ð ʊə".split())


def _babble(rng: random.Random) -> str:
    """An invented word, in which every phone is about as likely."""

    def any_of(phones: tuple[str, ...], barred: str = "") -> str:
        allowed = [phone for phone in phones if phone not in barred.split()]
        return rng.choices(allowed, [0.3 if phone in _RARE else 1 for phone in allowed])[0]

    syllables = rng.randint(1, 3)
    word = list[Phone]()
    stressed = rng.randrange(syllables)
    for syllable in range(syllables):
        word += [("", any_of(CONSONANTS, "ŋ"))] * (rng.random() < 0.85)
        weak = syllable != stressed and rng.random() < 0.4
        vowel = rng.choice("əəɪi") if weak else any_of(VOWELS, "ə i")
        word.append((PRIMARY * (syllable == stressed), vowel))
        word += [("", any_of(CONSONANTS, "h w j ɹ"))] * (rng.random() < 0.4)
    return written(word)


def _windows(latents: Tensor) -> Tensor:
    """[..., frames, dim] -> [..., frames, dim * (2 * _REACH + 1)]."""
    return functional.pad(latents, (0, 0, _REACH, _REACH)).unfold(-2, 2 * _REACH + 1, 1).flatten(-2)


class SurrogateEncoder:
    def __init__(self, voice: DifferentiableVoice, recognizer: PhonemeRecognizer) -> None:
        self._voice = voice
        self._recognizer = recognizer
        width = voice.shape.latent_dim * (2 * _REACH + 1)
        self._network = nn.Sequential(
            nn.Linear(width, _HIDDEN), nn.SiLU(), nn.Linear(_HIDDEN, _AXES)
        )
        self._projection = nn.Linear(_FEATURES, _AXES)
        self._weights = nn.ModuleList([self._network, self._projection]).requires_grad_(False)

    def __call__(self, latents: Tensor) -> Tensor:
        """For each frame, a guess at what `of_features` would give."""
        sounds: Tensor = self._network(_windows(latents))
        return sounds

    def _standard(self, features: Tensor) -> Tensor:
        head = self._recognizer.head
        return ((features - head.mean) / head.scale)[:, :_FEATURES]

    def of_features(self, features: Tensor) -> Tensor:
        """Unit vectors, along the directions in which the voice's own sounds differ."""
        return functional.normalize(self._projection(self._standard(features)))

    @torch.no_grad()
    def _examples(self, rng: random.Random) -> list[tuple[Tensor, Tensor]]:
        said = [
            " ".join(_babble(rng) for _ in range(_WORDS_A_ROLLOUT))
            for _ in range(_ROLLOUTS_A_ROUND)
        ]
        voice = self._voice
        examples = []
        unchanged = torch.zeros(max(map(len, said)), voice.shape.phoneme_dim)
        rollouts = voice.rollouts([voice.script("Tom.", slots) for slots in said], unchanged)
        for rollout, padded in zip(rollouts, voice.latents(rollouts, unchanged), strict=True):
            latents = padded[: rollout.durations.sum()]
            features = self._recognizer.encode(torch.from_numpy(voice.audio(latents)))
            seconds = FIRST_FRAME_SECONDS + FRAME_SECONDS * torch.arange(len(features))
            frames = (seconds / voice.voice.frame_seconds).long().clamp(max=len(latents) - 1)
            examples.append((_windows(latents)[frames], features))
        return examples

    def fit(self) -> Iterator[float]:
        """Has the voice babble, and learns how that is heard. Yields the share that is done."""
        rng = random.Random(0)
        examples = list[tuple[Tensor, Tensor]]()
        for done in range(1, _ROUNDS + 1):
            examples += self._examples(rng)
            yield done / (_ROUNDS + 1)
        windows, features = (torch.cat(column) for column in zip(*examples, strict=True))
        standard = self._standard(features)
        self._projection.weight.copy_(torch.pca_lowrank(standard, _AXES)[2].T)
        self._projection.bias.copy_(-self._projection.weight @ standard.mean(0))
        wanted = self.of_features(features)
        own = self._network.requires_grad_().parameters()
        optimiser = torch.optim.AdamW(own, weight_decay=0.1, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 1e-2, _STEPS, pct_start=0.1)
        for _ in range(_STEPS):
            batch = torch.randint(len(wanted), (_BATCH,))
            noisy = windows[batch] + _NOISE * torch.randn(_BATCH, windows.shape[1])
            optimiser.zero_grad()
            (self._network(noisy) - wanted[batch]).square().sum(1).mean().backward()
            optimiser.step()
            schedule.step()
        self._network.requires_grad_(False)

    def save(self, path: Path) -> None:
        with FileLock(f"{path}.lock"), atomically(path) as partial:
            save_file(self._weights.state_dict(), partial)

    def load(self, path: Path) -> None:
        self._weights.load_state_dict(load_file(path))
