"""Finds in a text the English words that are known, and the endings that make new ones."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from ...core.atomic import atomically
from ...pronunciation.endings import LEXICON_VERSION
from ...text.phonemes.espeak import phonemize

_WORD = re.compile(r"\b[A-Za-z]{3,}\b")
_SHORTEST_STEM = 4  # shorter words open many others by chance
_SHORTEST_ENDING = 2
_FEWEST_STEMS = 5


def _endings(words: set[str]) -> Counter[str]:
    """For each, the number of words that it turns into another."""
    return Counter(
        word[cut:]
        for word in words
        for cut in range(_SHORTEST_STEM, len(word) - _SHORTEST_ENDING + 1)
        if word[:cut] in words
    )


def write_lexicon(lines: Iterable[str], path: Path) -> None:
    written = {word for line in lines for word in _WORD.findall(line)}
    common = {word for word in written if word.islower()}
    names = {word.lower() for word in written if word.istitle()} - common
    endings = sorted(_endings(common | names).items())
    lexicon = {
        "version": LEXICON_VERSION,
        "common": " ".join(sorted(common)),
        "names": " ".join(sorted(names)),
        "sounds": " ".join(sorted({"".join(phonemize(word, "en")) for word in common})),
        "endings": {ending: stems for ending, stems in endings if stems >= _FEWEST_STEMS},
    }
    with atomically(path) as unfinished:
        unfinished.write_text(json.dumps(lexicon, ensure_ascii=False) + "\n", "utf-8")
