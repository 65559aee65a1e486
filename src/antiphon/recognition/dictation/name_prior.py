"""Which letter is likely to come next in a name: it tells M from N, and F from S on a phone."""

import string
from collections.abc import Sequence

from safetensors import safe_open

from ...core.errors import ModelError
from ..shipped import SHIPPED

_WEIGHTS = SHIPPED / "names.safetensors"
WEIGHTS_VERSION = "1"
EDGE = " "  # before and after a name
LETTERS = EDGE + string.ascii_uppercase
CONTEXT = 3  # letters
_INDEX = {letter: index for index, letter in enumerate(LETTERS)}


class NamePrior:
    """`antiphon train-names` makes the table."""

    def __init__(self) -> None:
        with safe_open(_WEIGHTS, "np") as file:
            if (file.metadata() or {}).get("version") != WEIGHTS_VERSION:
                raise ModelError(f"{_WEIGHTS} was made for another version of dictation")
            self._odds = file.get_tensor("odds")  # an axis of LETTERS for each of CONTEXT + 1

    def __call__(self, before: Sequence[str], symbol: str) -> float:
        """Log odds against a typical letter. What is not a letter counts as an edge."""
        window = [*EDGE * CONTEXT, *before[-CONTEXT:], symbol][-CONTEXT - 1 :]
        return float(self._odds[tuple(_INDEX.get(letter, 0) for letter in window)])
