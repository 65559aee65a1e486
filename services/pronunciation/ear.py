"""Tells which phone a voice's latents sound like. It is fitted in seconds, to any voice.

Gradients through the vocoder and the listener are mostly noise, since they depend on the
waveform's phase. This network stands in for both.
"""

import random
from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn import functional

from antiphon.pronunciation.phones import (
    CONSONANTS,
    PHONES,
    PRIMARY,
    VOWELS,
    Phone,
    phone_at_slots,
    phones_of,
    written,
)

from .rehearsal import Rehearsal

_REACH, _HIDDEN = 4, 192  # frames on each side
_ROUNDS, _TAKES_A_ROUND, _WORDS_A_TAKE = 3, 32, 4
_STEPS, _BATCH, _NOISE = 400, 256, 0.35
_RARE = frozenset("x ʒ ð ʊə".split())


def _babble(rng: random.Random) -> str:
    """An invented word, in which every phone is about as likely."""

    def any_of(phones: tuple[str, ...], barred: str = "") -> str:
        allowed = [phone for phone in phones if phone not in barred.split()]
        return rng.choices(allowed, [0.3 if phone in _RARE else 1 for phone in allowed])[0]

    syllables, word = rng.randint(1, 3), list[Phone]()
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


class Ear:
    def __init__(self, voice: Rehearsal) -> None:
        self._voice = voice
        width = voice.shape.latent_dim * (2 * _REACH + 1)
        self._network = nn.Sequential(
            nn.Linear(width, _HIDDEN), nn.SiLU(), nn.Linear(_HIDDEN, len(PHONES))
        )

    def __call__(self, latents: Tensor) -> Tensor:
        """Log probabilities of PHONES for each frame."""
        logits: Tensor = self._network(_windows(latents))
        return logits.log_softmax(-1)

    @torch.no_grad()
    def _examples(self, rng: random.Random) -> Iterator[tuple[Tensor, Tensor]]:
        said = [" ".join(_babble(rng) for _ in range(_WORDS_A_TAKE)) for _ in range(_TAKES_A_ROUND)]
        voice, unchanged = (
            self._voice,
            torch.zeros(max(map(len, said)), self._voice.shape.phoneme_dim),
        )
        takes = voice.takes([voice.script("Tom.", slots) for slots in said], unchanged)
        for slots, take, latents in zip(said, takes, voice.latents(takes, unchanged), strict=True):
            classes = [*(PHONES.index(phone) for _, phone in phones_of(slots)), -1]
            labels = torch.tensor([-1, *(classes[at] for at in phone_at_slots(slots)), -1, 0])
            labels = labels.repeat_interleave(torch.from_numpy(take.durations))
            yield _windows(latents)[: len(labels)][labels >= 0], labels[labels >= 0]

    def fit(self) -> Iterator[float]:
        """Has the voice babble, and learns what it meant to say. Yields the share that is done."""
        rng, examples = random.Random(0), list[tuple[Tensor, Tensor]]()
        for done in range(1, _ROUNDS + 1):
            examples += self._examples(rng)
            yield done / (_ROUNDS + 1)
        windows, labels = (torch.cat(column) for column in zip(*examples, strict=True))
        optimiser = torch.optim.AdamW(self._network.parameters(), weight_decay=0.1, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 1e-2, _STEPS, pct_start=0.1)
        for _ in range(_STEPS):
            batch = torch.randint(len(labels), (_BATCH,))
            noisy = windows[batch] + _NOISE * torch.randn(_BATCH, windows.shape[1])
            optimiser.zero_grad()
            functional.cross_entropy(self._network(noisy), labels[batch]).backward()
            optimiser.step()
            schedule.step()
        self._network.requires_grad_(False)
