"""Labelled speech for the listener: Piper voices say real and invented words, in made-up rooms."""

import itertools
import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...audio.pcm import ASR_RATE, Resampler
from ...pronunciation.phoneme_recognizer import FIRST_FRAME_SECONDS, FRAME_SECONDS, SpeechEncoder
from ...pronunciation.phones import (
    PHONES,
    PRIMARY,
    STRESSES,
    VOWELS,
    Phone,
    phone_at_slots,
    phones_of,
    written,
)
from ...text.phonemes.espeak import phonemize
from ..rooms import roughened
from ..teacher import Teacher

UNLABELLED = -100
_EDGE: Phone = ("", "")
_LEXICON_WORDS = 12_000
_FLATTENING = 0.55  # an exponent on counts: names hold more rare sounds than words do
_INVENTED_SHARE = 0.5
_WORDS_IN_CLIP = (1, 1, 1, 1, 2, 3, 3, 4, 5)


class LabelledClip(NamedTuple):
    features: Tensor  # [frames, FEATURE_DIM]
    phones: Tensor  # the sequence, as indices of PHONES
    frames: Tensor  # each frame's phone
    stress: Tensor  # each frame's, in vowels


class Words:
    """Words of the text, and invented ones, so that the listener cannot lean on a vocabulary."""

    def __init__(self, lines: Sequence[str]) -> None:
        counts = Counter(word for line in lines for word in line.split() if word.isalpha())
        self._spellings = [word for word, _ in counts.most_common(_LEXICON_WORDS)]
        self._real = [" ".join(phonemize(word, "en")) for word in self._spellings]
        self._next: defaultdict[tuple[Phone, ...], Counter[Phone]] = defaultdict(Counter)
        for word in self._real:
            chain = [_EDGE, _EDGE, *phones_of(word), _EDGE]
            for first, second, third in zip(chain, chain[1:], chain[2:], strict=False):
                self._next[first, second][third] += 1
                self._next[second,][third] += 1

    def _invent(self, rng: random.Random) -> str:
        while True:
            chain = [_EDGE, _EDGE]
            while len(chain) == 2 or (chain[-1] != _EDGE and len(chain) < 14):
                seen = self._next.get((*chain[-2:],)) if rng.random() < 0.75 else None
                seen = seen or self._next[chain[-1],]
                chain += rng.choices(list(seen), [count**_FLATTENING for count in seen.values()])
            primaries = sum(stress == PRIMARY for stress, _ in chain)
            if chain[-1] == _EDGE and len(chain) > 5 and primaries == 1:
                return written(chain[2:-1])

    def any(self, rng: random.Random) -> tuple[str, str]:
        """A word's spelling, which an invented one lacks, and its slots."""
        if rng.random() < _INVENTED_SHARE:
            return "", self._invent(rng)
        at = int(len(self._real) * rng.random() ** 1.3)
        return self._spellings[at], self._real[at]

    def phrase(self, rng: random.Random) -> str:
        count = rng.choice(_WORDS_IN_CLIP)
        words = [
            self._invent(rng)
            if rng.random() < (0.8 if count == 1 else 0.55)
            else self._real[int(len(self._real) * rng.random() ** (1 if count == 1 else 4))]
            for _ in range(count)
        ]
        return "^" + " ".join(words) + rng.choice("....?!") + "$"


def clips(voices: Sequence[Path], words: Words, seed: int) -> Iterator[LabelledClip]:
    """Endless. Playing a voice at another rate makes it a larger or a smaller speaker."""
    rng, noise_rng, encode = random.Random(seed), np.random.default_rng(seed), SpeechEncoder()
    teachers = [Teacher(voice) for voice in voices]
    for teacher in itertools.cycle(teachers):
        slots = "".join(s for s in words.phrase(rng) if s in teacher.phoneme_ids)
        ids = [teacher.phoneme_ids[symbol] for symbol in slots]
        noise = rng.uniform(0.3, 0.7), rng.uniform(0.2, 0.8)
        latents, durations, _ = teacher.say(ids, rng.uniform(0.75, 1.35), noise, 0)
        audio = teacher.vocode(latents)
        rate = round(teacher.sample_rate * rng.uniform(0.87, 1.15), -2)
        lead, trail = (rng.randrange(ASR_RATE // 6) for _ in range(2))
        audio = np.pad(Resampler(int(rate), ASR_RATE).push(audio, last=True), (lead, trail))
        with torch.no_grad():
            features = encode(torch.from_numpy(roughened(audio, noise_rng)))
        phones, owners = phones_of(slots), phone_at_slots(slots)
        labels = [
            (PHONES.index(phones[at][1]), STRESSES.index(phones[at][0]))
            if at >= 0
            else (0 if symbol in "^$" else UNLABELLED, UNLABELLED)
            for symbol, at in zip(slots, owners, strict=True)
        ]
        ends = lead / ASR_RATE + durations.cumsum() * teacher.frame_samples / rate
        centres = FIRST_FRAME_SECONDS + FRAME_SECONDS * np.arange(len(features))
        frames, stress = torch.tensor(labels)[ends.searchsorted(centres).clip(max=len(ends) - 1)].T
        stress[(frames < 1) | (frames > len(VOWELS))] = UNLABELLED
        sequence = torch.tensor([PHONES.index(phone) for _, phone in phones])
        yield LabelledClip(features.half(), sequence, frames, stress)
