"""Words that are cut out of many voices, as if each had been recorded somewhere else."""

import itertools
import math
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ...audio.pcm import ASR_RATE, Resampler, Samples
from ...core.atomic import atomically
from ...core.errors import InvalidInputError
from ...pronunciation.phoneme_recognizer import (
    FIRST_FRAME_SECONDS,
    FRAME_SECONDS,
    PhonemeRecognizer,
)
from ...pronunciation.phones import VOWELS
from ..rooms import over_the_phone, roughened
from ..trainer import Progress
from .aligned_speech import AlignedSpeech, by_kokoro, by_people, by_piper
from .corpus import UNLABELLED, Words

Corpus = Mapping[str, Sequence[AlignedSpeech]]  # by source
Excerpt = tuple[Samples, Tensor, Tensor]  # with an AlignedSpeech's labels and times

_PIPER_SHARD, _KOKORO_SHARD, _FILES_A_SHARD = 120, 40, 30  # utterances, and recordings
_AUDIO = (".wav", ".flac", ".opus", ".ogg", ".mp3", ".m4a")
_SHARES = {"people": 0.42, "kokoro": 0.3, "piper": 0.28}  # of the excerpts
_WORDS = (1,) * 9 + (2, 3, 4, 6)  # in an excerpt
_FEWEST_PHONES = 3
_CUT_ERROR, _KEPT_PAUSE = 0.015, 0.12  # seconds
_PHONE_SHARE, _CLEAN_SHARE = 0.15, 0.25


def recordings_in(folders: Sequence[Path]) -> list[Path]:
    found = []
    for folder in folders:
        if not (own := sorted(p for p in folder.rglob("*") if p.suffix.lower() in _AUDIO)):
            raise InvalidInputError(f"{folder} is no folder with {', '.join(_AUDIO)} files")
        found += own
    return found


def gather_speech(
    lines: Sequence[str],
    recordings: Sequence[Path],
    aligner: PhonemeRecognizer,
    shards: int,
    work: Path,
    progress: Progress,
) -> Corpus:
    """Resumes from the shards in `work`."""
    words = cache(lambda: Words(lines))
    makers: dict[str, Callable[[int], Iterator[AlignedSpeech]]] = {
        "people": lambda n: by_people(recordings[n * _FILES_A_SHARD :][:_FILES_A_SHARD], aligner),
        "piper": lambda n: itertools.islice(by_piper(words(), n), _PIPER_SHARD),
        "kokoro": lambda n: itertools.islice(by_kokoro(words(), aligner, -1 - n), _KOKORO_SHARD),
    }
    counts = {"piper": math.ceil(shards * 2 / 3), "kokoro": math.ceil(shards / 2)}
    counts["people"] = math.ceil(len(recordings) / _FILES_A_SHARD)
    corpus: dict[str, list[AlignedSpeech]] = {source: [] for source in makers}
    for source, make in makers.items():
        count = counts[source]
        for number in range(count):
            if not (path := work / f"{source}-{number:03}.pt").exists():
                with atomically(path) as partial:
                    torch.save([tuple(utterance) for utterance in make(number)], partial)
            corpus[source] += [AlignedSpeech(*fields) for fields in torch.load(path)]
            progress(source, number + 1, count, "")
    return corpus


def excerpts_of(corpus: Corpus, rng: random.Random) -> Iterator[Excerpt]:
    """Endless. Mostly lone words, cut a little off, as by a larger or a smaller speaker."""
    sources = [source for source in _SHARES if corpus[source]]
    lengths = {s: [*itertools.accumulate(len(u.labels) for u in corpus[s])] for s in sources}
    while True:
        (source,) = rng.choices(sources, [_SHARES[source] for source in sources])
        (utterance,) = rng.choices(corpus[source], cum_weights=lengths[source])
        audio, labels, times = utterance
        first = int(labels[rng.randrange(len(labels)), 2])  # so long words come more often
        own = utterance.phones_in(first, rng.choice(_WORDS))
        if len(own) < _FEWEST_PHONES:
            continue
        start, end = utterance.seconds_of(own, _KEPT_PAUSE)
        start = max(0, start + rng.gauss(0, _CUT_ERROR))
        end += rng.gauss(0, _CUT_ERROR)
        cut = audio[round(start * ASR_RATE) : round(end * ASR_RATE)].float().numpy()
        if len(cut) > 2 * FRAME_SECONDS * ASR_RATE * len(own):
            rate = int(round(ASR_RATE * rng.uniform(0.86, 1.16), -2))
            resized = Resampler(rate, ASR_RATE).push(cut, last=True)
            yield resized, labels[own], (times[own] - start) * ASR_RATE / rate


def recorded(audio: Samples, rng: np.random.Generator) -> Samples:
    if (chance := rng.random()) < _CLEAN_SHARE:
        return audio
    rough = roughened(audio, rng)
    if chance < 1 - _PHONE_SHARE:
        return rough
    heard = over_the_phone(rough * rng.uniform(0.1, 0.9) / np.abs(rough).max())
    return np.pad(heard, (0, len(audio)))[: len(audio)]


def by_frame(labels: Tensor, times: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Each frame's phone and stress. Just outside a phone, a frame may be either it or silence."""
    centres = FIRST_FRAME_SECONDS + FRAME_SECONDS * torch.arange(count)[:, None]
    apart, nearest = torch.maximum(times[:, 0] - centres, centres - times[:, 1]).min(1)
    phones = labels[nearest, 0].masked_fill(apart > 0, UNLABELLED)
    phones = phones.masked_fill(apart > 3 * FRAME_SECONDS, 0)
    is_vowel = (phones > 0) & (phones <= len(VOWELS))
    return phones, labels[nearest, 1].masked_fill(~is_vowel, UNLABELLED)
