"""Fills in the words of the dictation head's pattern from Whisper's text, by edit distance."""

import functools
from collections.abc import Iterator, Sequence

from ...core.accents import without_accents
from .symbols import MARKS, WORD, spoken_in

_ANY, _MORE = "?", "*"  # a word is two characters, and any more
# Costs, beside 1 for a character that only one of the two has.
_OTHER_CHARACTER, _OTHER_MARK, _MARK_IN_WORD, _SEPARATOR = 1.2, 0.6, 1.5, 0.3
_MISHEARD_NAME = 0.8  # for each letter, as in "dog" for "dot"


def _steps(symbol: str, rest: str, language: str) -> Iterator[tuple[float, int, str]]:
    """The ways to get past `symbol`: (cost, characters of `rest` used up, what is written)."""
    if symbol == _MORE:
        yield 0, 0, ""
        return
    yield 1, 0, symbol.strip(_ANY)
    if not rest:
        return
    if symbol == _ANY:
        yield _MARK_IN_WORD * (rest[0] in (*MARKS, " ")), 1, rest[0].upper()
        return
    other = _OTHER_MARK if rest[0] in MARKS and symbol in MARKS else _OTHER_CHARACTER
    yield other * (rest[0] != symbol), 1, symbol
    for name in map(without_accents, spoken_in(language).names.get(symbol.upper(), ())):
        wrong = sum(map(str.__ne__, name, rest))
        if len(name) > 1 and wrong <= len(name) / 2 <= len(rest):
            yield _MISHEARD_NAME * wrong, len(name), symbol


def matched(pattern: Sequence[str], text: str, language: str) -> tuple[float, str]:
    """(its cost, the result). `pattern` has characters in lower case, as `text` has, and WORD.

    What fills a WORD is in capitals.
    """
    symbols = "".join(_ANY + _ANY + _MORE if symbol == WORD else symbol for symbol in pattern)

    @functools.cache
    def best(done: int, used: int) -> tuple[float, str]:
        rest = text[used:]
        if done == len(symbols):
            return len(rest), ""
        offers = []
        for cost, size, piece in _steps(symbols[done], rest, language):
            later_cost, later = best(done + 1, min(len(text), used + size))
            offers.append((cost + later_cost, piece + later))
        if rest:
            later_cost, later = best(done, used + 1)
            if symbols[done] == _MORE:  # on a tie, a mark's name is not taken for part of a word
                cost = _MARK_IN_WORD if rest[0] in MARKS else 0.01
                offers.append((cost + later_cost, rest[0].upper() + later))
            else:
                cost = 0 if rest[0] == " " else _SEPARATOR if rest[0] in ".-" else 1
                offers.append((cost + later_cost, later))
        return min(offers)

    return best(0, 0)
