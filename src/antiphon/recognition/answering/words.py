"""What a greeting's words say of its speaker: a linear model on hashed n-grams, in any language."""

import functools
import itertools
import zlib
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from ...core.errors import ModelError
from ...text.lexicon import lower_words
from ..end_of_turn.text import QUESTION_MARKS
from ..shipped import SHIPPED

WEIGHTS = SHIPPED / "answering.safetensors"
WEIGHTS_VERSION = "1"  # raise it when the features or the classes change
BUCKETS = 1 << 15
_LAST_CHARS = 600
_LAST_WORDS = 4  # a person ends on their name or a question, and a machine on an instruction
_SPELLING = 4  # letters of a word, which a misheard or inflected one may share


class Chances(NamedTuple):
    """They sum to 1. training/greetings.toml has examples of each."""

    person: float
    opener: float
    closing: float
    voicemail: float
    menu: float
    queue: float
    screener: float

    @property
    def machine(self) -> float:
        return self.voicemail + self.menu + self.queue + self.screener

    @property
    def likeliest_machine(self) -> str:
        return max(("voicemail", "menu", "queue", "screener"), key=lambda kind: getattr(self, kind))


def features(text: str) -> list[int]:
    words = ["#" if word[0].isdecimal() else word for word in lower_words(text[-_LAST_CHARS:])]
    names = [*words, *map(" ".join, itertools.pairwise(["^", *words, "$"]))]
    names += [f"{first} _ {third}" for first, third in zip(words, words[2:], strict=False)]
    for word in words:
        marked = f"<{word}>"
        names += [f"~{marked[at : at + _SPELLING]}" for at in range(len(marked) - _SPELLING + 1)]
    names += [f"last {word}" for word in words[-_LAST_WORDS:]]
    names.append(f"length {len(words).bit_length()}")
    names.append(f"asks {text.rstrip().endswith(QUESTION_MARKS)}")
    return sorted({zlib.crc32(name.encode()) % BUCKETS for name in names})


@functools.cache
def _weights() -> NDArray[np.float32]:
    """[buckets, classes]. `antiphon train-greetings` makes them."""
    with safe_open(WEIGHTS, "np") as file:
        if (file.metadata() or {}).get("version") != WEIGHTS_VERSION:
            raise ModelError(f"{WEIGHTS} was trained for another version of the greetings' model")
        return file.get_tensor("weight").astype(np.float32)


def chances(text: str) -> Chances:
    rows = features(text)
    logits = _weights()[rows].sum(0) / np.sqrt(len(rows))
    odds = np.exp(logits - logits.max())
    return Chances(*(odds / odds.sum()).tolist())
