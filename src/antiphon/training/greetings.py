"""Fits the model of who picked up, on greetings that are put together from greetings.toml."""

import random
import re
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from ..recognition.answering.words import BUCKETS, WEIGHTS_VERSION, Chances, features
from .trainer import save_halved

Phrases = dict[str, Any]  # one language's table
Example = tuple[str, str]  # a text and its class

_PHRASES = Path(__file__).with_name("greetings.toml")
# For each class, the ways to make a greeting from the lists. One with a ? is there half the time.
_RECIPES = {
    "person": ["hello", "hello? opener? person person?", "opener opener? person", "opener hello"],
    "opener": ["opener", "opener opener? opener?", "hello opener"],
    "closing": ["closing closing?"],
    "voicemail": [
        "opener? voicemail closing?",
        "hello? opener? voicemail voicemail? voicemail? options? closing?",
        "opener? queue? voicemail voicemail options?",
    ],
    "menu": ["opener? menu", "opener? queue? menu menu? menu? queue?"],
    "queue": ["opener? queue queue? closing?"],
    "screener": ["opener? screener screener?"],
}
_ENGLISH_EXAMPLES, _OTHER_EXAMPLES = 1200, 250  # for each recipe
_DROPPED, _MISHEARD = 0.08, 0.08  # of words
_CHATTY = 0.15  # of greetings, which hold a sentence about anything
_EPOCHS, _BATCH, _LEARNING_RATE, _L2 = 8, 1024, 0.15, 2e-6


def read_phrases() -> dict[str, Phrases]:
    return tomllib.loads(_PHRASES.read_text(encoding="utf-8"))


def _filled(template: str, phrases: Phrases, rng: random.Random) -> str:
    chosen = re.sub(r"\(([^()]*)\)", lambda choice: rng.choice(choice[1].split("|")), template)
    return re.sub(r"\{(\w+)\}", lambda slot: rng.choice(phrases[slot[1]].split(", ")), chosen)


def _as_heard(text: str, rng: random.Random) -> str:
    """With words lost, and others that the model has never seen."""
    words = text.split()
    if len(words) < 3:
        return text
    kept = [word for word in words if rng.random() > _DROPPED] or words
    return " ".join(
        "".join(rng.sample(word, len(word))) if rng.random() < _MISHEARD else word for word in kept
    )


def _greeting(recipe: str, phrases: Phrases, rng: random.Random) -> list[str]:
    lists = [name.rstrip("?") for name in recipe.split() if name[-1] != "?" or rng.random() < 0.5]
    return [_filled(rng.choice(phrases[name]), phrases, rng) for name in lists]


def examples(languages: dict[str, Phrases], talk: Sequence[str], seed: int = 0) -> list[Example]:
    """`talk` is any people's sentences. It teaches that unknown words are no sign of a machine."""
    rng = random.Random(seed)
    made = [(sentence, "opener") for sentence in talk]
    for language, phrases in languages.items():
        count = _ENGLISH_EXAMPLES if language == "en" else _OTHER_EXAMPLES
        for label, recipes in _RECIPES.items():
            for recipe in recipes * count:
                sentences = _greeting(recipe, phrases, rng)
                if talk and len(sentences) > 1 and label != "closing" and rng.random() < _CHATTY:
                    sentences.insert(rng.randrange(1, len(sentences)), rng.choice(talk))
                made.append((_as_heard(" ".join(sentences), rng), label))
    return made


def fit(made: Sequence[Example]) -> Tensor:
    """[buckets, classes]"""
    torch.manual_seed(0)
    rows = [torch.tensor(features(text)) for text, _ in made]
    labels = torch.tensor([Chances._fields.index(label) for _, label in made])
    batches = [batch for _ in range(_EPOCHS) for batch in torch.randperm(len(rows)).split(_BATCH)]
    weight = torch.zeros(BUCKETS, len(Chances._fields), requires_grad=True)
    optimizer = torch.optim.Adam([weight], _LEARNING_RATE)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, len(batches))
    for batch in batches:
        chosen = [rows[index] for index in batch.tolist()]
        lengths = torch.tensor([len(row) for row in chosen])
        offsets = lengths.cumsum(0) - lengths
        sums = nn.functional.embedding_bag(torch.cat(chosen), weight, offsets, mode="sum")
        loss = nn.functional.cross_entropy(sums / lengths.sqrt()[:, None], labels[batch])
        optimizer.zero_grad()
        (loss + _L2 * weight.square().sum()).backward()
        optimizer.step()
        schedule.step()
    return weight.detach()


def train(talk: Sequence[str], output: Path) -> None:
    weight = fit(examples(read_phrases(), talk))
    save_halved({"weight": weight}, output, version=WEIGHTS_VERSION)
