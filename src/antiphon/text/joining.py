"""Readings back to one text, for an engine that takes a clause at a time."""

import re
from collections.abc import Iterable

from ..core.spacing import HAN_OR_KANA, spoken_words, starts_unspaced
from .languages import primary_language
from .reader import Reading

_WIDE_MARKS = dict.fromkeys(("zh", "cmn", "yue"), str.maketrans(".?!;:,", "。？！；：，"))
_WIDE_MARKS["ja"] = str.maketrans(".?!;:,", "。？！；：、")


def _gap(previous: Reading, reading: Reading, wide: bool) -> str:
    if previous.mark:
        return "" if wide else " "
    if HAN_OR_KANA.match(previous.spoken[-1:]) or HAN_OR_KANA.match(reading.spoken):
        return ""
    was_cut = previous.start + len(previous.text) == reading.start
    return "" if was_cut and starts_unspaced(reading.spoken) else " "


def spoken_pieces(readings: Iterable[Reading], language: str) -> list[str]:
    """One for each reading: the space before it, if any, its words and its mark."""
    wide = _WIDE_MARKS.get(primary_language(language))
    pieces = []
    previous = None
    for reading in readings:
        gap = _gap(previous, reading, bool(wide)) if previous and reading.spoken else ""
        words, mark = reading.spoken.removesuffix(reading.mark), reading.mark
        if wide:
            words = re.sub(", ?", ",".translate(wide), words)
            mark = mark.translate(wide)
        pieces.append(gap + words + mark)
        previous = reading
    return pieces


def spoken_text(readings: Iterable[Reading], language: str) -> str:
    """With the spaces and punctuation that the language is written with."""
    return "".join(spoken_pieces(readings, language))


def spoken_length(readings: Iterable[Reading]) -> float:
    """In words, so that one limit on a clause's length serves every language."""
    return sum(spoken_words(reading.spoken) for reading in readings)
