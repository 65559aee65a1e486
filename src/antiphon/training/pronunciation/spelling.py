"""Trains the spelling model on pronouncing dictionaries, without their held-out words."""

import itertools
import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import torch
from torch import Tensor

from ...core.errors import InvalidInputError
from ...pronunciation.phones import Sound, sound_of
from ...pronunciation.spelling_model import WEIGHTS_VERSION, SpellingModel, letters_of
from ..trainer import Progress, descend, half_precision, save_halved
from .dictionaries import Entry, as_british, split_of

Example = tuple[Tensor, Sound]  # letters, and how they are said

_BATCH = 96
_NAME_REPEATS = 3  # against a word of CMUdict, whose names are nearly all said as in America
_UNSPELLED_SHARE = 0.12  # of the batches, which teach the phonotactic model
_RATE = 6e-3


def _examples(entries: Iterable[Entry]) -> list[Example]:
    """A name that several dictionaries agree on counts once."""
    unique = {(word.lower(), sound_of(as_british(word.lower(), slots))) for word, slots in entries}
    return [
        (letters_of(word), sound) for word, sound in sorted(unique) if split_of(word) == "train"
    ]


def _batches(examples: Sequence[Example]) -> Iterator[tuple[Tensor, list[Sound]]]:
    """Endless. The words of a batch have one number of letters."""
    rng = random.Random(0)
    while True:
        by_length = defaultdict(list)
        for example in rng.sample(examples, len(examples)):
            by_length[len(example[0])].append(example)
        epoch = [
            own[at : at + _BATCH] for own in by_length.values() for at in range(0, len(own), _BATCH)
        ]
        for batch in rng.sample(epoch, len(epoch)):
            yield torch.stack([letters for letters, _ in batch]), [sound for _, sound in batch]
            if rng.random() < _UNSPELLED_SHARE:
                yield letters_of("")[None], [sound for _, sound in rng.choices(examples, k=_BATCH)]


def train(
    names: Iterable[Entry], words: Iterable[Entry], steps: int, output: Path, progress: Progress
) -> None:
    examples = _examples(names) * _NAME_REPEATS + _examples(words)
    if not examples:
        raise InvalidInputError("the dictionaries hold no word to learn from")
    torch.manual_seed(0)
    model = SpellingModel()
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _RATE, steps, pct_start=0.05)
    for done, (letters, sounds) in enumerate(itertools.islice(_batches(examples), steps), 1):
        with half_precision(torch.device("cpu")):
            loss = -model(letters, sounds).sum() / _BATCH
        descend(loss, schedule, 3.0)
        progress("spelling", done, steps, f"{loss.item():.2f} nats a word")
    save_halved(model.state_dict(), output, version=WEIGHTS_VERSION)
