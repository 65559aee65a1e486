"""Names for made-up callers to say and spell, and the statistics of their letters."""

import zlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import save_file

from ...core.atomic import atomically
from ...core.errors import InvalidInputError
from ...recognition.dictation.name_prior import CONTEXT, EDGE, LETTERS, WEIGHTS_VERSION
from ...tools.intents import read_rows

_ANY_LETTER = 1e-4  # a floor, so that no spelling is ruled out
_HELD_OUT = 5  # one name in this many is never trained on


def read_names(table: Path) -> list[str]:
    words = {row.get("word", "") for row in read_rows(table)}
    names = [w for w in words if w.isascii() and w.isalpha() and w.istitle() and 4 <= len(w) <= 11]
    if not (kept := sorted(name for name in names if zlib.crc32(name.encode()) % _HELD_OUT)):
        raise InvalidInputError(f"{table} needs a column `word` that holds capitalised names")
    return kept


def letter_odds(names: Iterable[str]) -> NDArray[np.float64]:
    """The table of `NamePrior`: an n-gram model with Witten-Bell smoothing."""
    counts = np.zeros((len(LETTERS),) * (CONTEXT + 1))
    for name in {name.upper() for name in names}:
        letters = [LETTERS.index(letter) for letter in EDGE * CONTEXT + name + EDGE]
        for end in range(CONTEXT + 1, len(letters) + 1):
            counts[tuple(letters[end - CONTEXT - 1 : end])] += 1
    chances = np.full(len(LETTERS), 1 / len(LETTERS))
    for forgotten in reversed(range(CONTEXT + 1)):
        seen = counts.sum(tuple(range(forgotten)))
        kinds = np.maximum((seen > 0).sum(-1, keepdims=True), 1)
        chances = (seen + kinds * chances) / (seen.sum(-1, keepdims=True) + kinds)
    log_chances = np.log(chances + _ANY_LETTER)
    return log_chances - np.average(log_chances, weights=counts)


def save(odds: NDArray[np.float64], path: Path) -> None:
    with atomically(path) as unfinished:
        save_file({"odds": odds.astype(np.float16)}, unfinished, {"version": WEIGHTS_VERSION})
