"""The one form in which written words are compared."""

import itertools
import re
import string
import unicodedata
from collections.abc import Sequence

from ..core.accents import without_accents

FEWEST_LETTERS = 3  # of a word that is spelled out

_PIECE = re.compile(r"[\w\u0300-\u036f]+(?:['&.][\w\u0300-\u036f]+)*[+#]*")
_STROKED = str.maketrans({"ł": "l", "ø": "o", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})


def pieces(text: str) -> list[str]:
    """The words of `text` without their punctuation, cut at hyphens too, in their own case."""
    plain = unicodedata.normalize("NFC", text).replace("’", "'").replace("_", " ")
    return _PIECE.findall(plain)


def folded(text: str) -> tuple[str, ...]:
    return tuple(piece.casefold() for piece in pieces(text))


def spelled_out(words: Sequence[str]) -> list[range]:
    """The runs of words that are single letters, as in "it's n i a m h"."""
    runs = []
    for is_letter, run in itertools.groupby(range(len(words)), lambda at: _is_letter(words[at])):
        places = list(run)
        if is_letter and len(places) >= FEWEST_LETTERS:
            runs.append(range(places[0], places[-1] + 1))
    return runs


def _is_letter(word: str) -> bool:
    return len(word) == 1 and word in string.ascii_lowercase


def unaccented(folded_text: str) -> str:
    return without_accents(folded_text).translate(_STROKED)


def find(name: tuple[str, ...], words: tuple[str, ...]) -> int | None:
    """Where `name` first stands in `words`, perhaps as a possessive."""
    for at in range(len(words) - len(name) + 1):
        *head, last = words[at : at + len(name)]
        if (*head, last) == name or (*head, last.removesuffix("'s")) == name:
            return at
    return None
