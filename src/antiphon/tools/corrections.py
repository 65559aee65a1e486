"""A learned tagger for the words that a speaker takes back, on the same encoder as the topics."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats
from .classifier import SentenceEncoder, read_weights
from .english import FUNCTION_WORDS
from .words import Clause

Tagger = Callable[[Clause], Floats]  # the probability of each tag for each word

WEIGHTS = Path(__file__).with_name("corrections.safetensors")
WEIGHTS_VERSION = "1"  # raise when the features or the encoder change
# In "to Leeds on Friday, sorry, York": Leeds is STALE, sorry is DROP and York is NEW.
TAGS = KEEP, DROP, STALE, NEW = range(4)
MAX_WORDS, HEADS, LAYERS = 40, 4, 2


def word_features(encoder: SentenceEncoder, words: Clause) -> Floats:
    """[words, dim]: each word's state, and what the encoder does not see or may not show."""
    states, directions = encoder.by_word([word.low + word.mark for word in words])
    marks = [word.mark for word in words]
    lows = [word.low for word in words]
    extra = [
        (mark == ",", mark in (".", "!"), mark == "?", bool(before), word.text[0].isupper())
        for word, mark, before in zip(words, marks, ["", *marks], strict=False)
    ]
    echoes = [(low in lows[:at], low in lows[at + 1 :]) for at, low in enumerate(lows)]
    # A new detail is of the same kind as the one it replaces: Saturday and Sunday.
    content = np.array([low not in FUNCTION_WORDS for low in lows])
    clause = np.cumsum([bool(mark) for mark in ["", *marks[:-1]]])
    alike = directions @ directions.T * (content & content[:, None] & (clause > clause[:, None]))
    alike[alike > 0.99] = 0
    kin = 8 * np.stack([alike.max(0), alike.max(1)], 1)
    return np.concatenate([states, 2 * np.array(extra, "f4"), 2 * np.array(echoes, "f4"), kin], 1)


def distances(count: int) -> NDArray[np.int64]:
    """[query, key]: indices into a head's learned bias."""
    return np.arange(count) - np.arange(count)[:, None] + MAX_WORDS


def load_tagger(encoder: SentenceEncoder) -> Tagger:
    """`antiphon train-corrections` makes the weights."""
    w = read_weights(WEIGHTS, WEIGHTS_VERSION)

    def linear(x: Floats, name: str, normed: bool = False) -> Floats:
        x = x / np.sqrt(np.square(x).mean(1, keepdims=True) + 1e-6) if normed else x
        return x @ w[f"{name}.weight"].T + w[f"{name}.bias"]

    def softmax(logits: Floats) -> Floats:
        odds: Floats = np.exp(logits - logits.max(-1, keepdims=True))
        return odds / odds.sum(-1, keepdims=True)

    def tag(words: Clause) -> Floats:
        x = linear(word_features(encoder, words), "input")
        for block in (f"blocks.{layer}" for layer in range(LAYERS)):
            qkv = linear(x, f"{block}.qkv", True).reshape(len(x), 3, HEADS, -1)
            query, key, value = qkv.transpose(1, 2, 0, 3)
            scores = query @ key.transpose(0, 2, 1) / np.float32(query.shape[2] ** 0.5)
            mixed = softmax(scores + w[f"{block}.bias"][:, distances(len(x))]) @ value
            x = x + linear(mixed.transpose(1, 0, 2).reshape(x.shape), f"{block}.out")
            x = x + linear(np.maximum(linear(x, f"{block}.up", True), 0), f"{block}.down")
        return softmax(linear(x, "output", True))

    return tag
