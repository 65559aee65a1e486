"""Sizes with two or three sides: "10x12 ft", "3 m x 4 m"."""

import re

from ...context import Context, Said, word_set
from ...tokens import closing_mark
from .measures import is_article, is_length, unit_name
from .numbers import NUMBER, number

_MARKS = {"'": "ft", "′": "ft", '"': "in", "″": "in"}
_SIDE = re.compile(rf"({NUMBER})([a-wyz]{{1,2}}|['′\"″])?")
_SIZES = word_set(
    "bag bed bedroom box desk dimensions frame garden kitchen luggage measure measures measuring "
    "paper photo plot print resolution room rug screen sheet size sized sizes table tile unit"
)
_SUMS = word_set("answer area equals product result so that that's total what what's which")


def _is_size(context: Context, distance: int) -> bool:
    """`distance` is that of the word before the first side."""
    lead_in = context.behind(distance).core
    describes = lead_in in ("is", "are", "about") and not context.mentions(_SUMS)
    return describes or is_article(lead_in) or context.mentions(_SIZES)


def _has_length(word: str) -> bool:
    side = _SIDE.fullmatch(word)
    return is_length(word) or bool(side and side[2] and is_length(_MARKS.get(side[2], side[2])))


def _say_side(side: re.Match[str], symbol: str | None, singular: bool) -> str:
    name = unit_name(_MARKS.get(symbol, symbol)) if symbol else None
    return f"{number(side[1])} {name.form(singular or side[1] == '1') if name else ''}".strip()


def _read_cross(context: Context) -> Said | None:
    """A cross on its own is "by" in a size, and is otherwise left to arithmetic."""
    before = context.before
    if _has_length(before) and before != "in":
        return Said("by")
    if not before[-1:].isdecimal():
        return None
    if context.token.core == "×":
        return Said("by") if _is_size(context, 2) else None
    after = context.ahead().core
    is_size = _is_size(context, 2) or _has_length(after)
    return Said("by") if after[:1].isdecimal() and is_size else None


def read_dimensions(context: Context) -> Said | None:
    core, trail = context.token.core, context.token.trail
    if core in ("x", "×"):
        return _read_cross(context)
    if core == "in" and closing_mark(trail):  # unlike "10x12 in size"
        crossed = re.search(r"\d[x×]\d", context.before) or context.behind(2).core in ("x", "×")
        inch = unit_name(core)
        if inch and crossed and context.before[-1:].isdecimal():
            return Said(inch.many, stop="either")
    written = re.split("[xX×]", core)
    sides = [side for side in map(_SIDE.fullmatch, written) if side]
    if len(written) < 2 or len(sides) < len(written) or written[0] == "0":
        return None
    if not all(_has_length(side[0]) for side in sides if side[2]):
        return None
    symbols = [side[2] for side in sides]
    if "×" in core and len(sides) == 2 and not any(symbols) and not _is_size(context, 1):
        return None
    if trail[:1] in _MARKS and not context.in_quotation:  # it was taken for a closing quote
        symbols[-1] = symbols[-1] or trail[0]
    singular = is_article(context.before)
    said = (_say_side(side, symbol, singular) for side, symbol in zip(sides, symbols, strict=True))
    return Said(" by ".join(said))
