"""Durations in single letters, where "m" is not meters and "30s" is no decade."""

import re

from ...context import Context, Said, word_set
from .. import cldr
from .measures import is_article
from .numbers import number

_SYMBOLS = {
    "week": "w wk wks",
    "day": "d",
    "hour": "h hr hrs",
    "minute": "m min mins",
    "second": "s sec secs",
}
_UNIT_OF = {symbol: unit for unit, symbols in _SYMBOLS.items() for symbol in symbols.split()}
_SMALLER = dict(zip(_SYMBOLS, list(_SYMBOLS)[1:], strict=False))
_PART = re.compile(r"(\d{1,4}(?:\.\d{1,3})?)([a-z]*)")
_PARTS = re.compile(r"(?:\d{1,4}(?:\.\d{1,3})?[a-z]{1,4}){1,5}(?:[0-5]\d)?")
_RANGE = re.compile(r"(\d{1,3})-(\d{1,3}[dms])")
_MOST_MINUTES = 100  # "it takes 200m of cable"
_TAKES_TIME = word_set(
    "delay delayed duration eta every hold lasted lasting lasts layover runtime take takes taking "
    "time timeout timer took wait waited waiting"
)
# What may stand between such a word and its duration.
_LINKS = word_set(
    "about almost another approximately around at be by for is just least me nearly of only over "
    "roughly to under up us was will you"
)


def _unit_behind(context: Context, distance: int) -> str:
    """The unit of a duration that ends `distance` tokens back: "3h", "3 hours", "3h and"."""
    if context.behind(distance).core == "and":
        distance += 1
    word = context.behind(distance).core.lower()
    if match := re.search(r"\d([a-z]+)$", word):
        return _UNIT_OF.get(match[1], "")
    counted = context.behind(distance + 1).core[-1:].isdecimal()
    return _UNIT_OF.get(word, word.removesuffix("s")) if counted else ""


def _is_expected(context: Context, count: str, unit: str, distance: int) -> bool:
    """`distance` is that of the word before `count`."""
    if _SMALLER.get(_unit_behind(context, distance)) == unit:
        return True
    words = [word for word in context.recent()[distance - 1 :] if word not in _LINKS]
    if unit == "minute" and (float(count) >= _MOST_MINUTES or words[:1] == ["every"]):
        return False
    return bool(words) and words[0] in _TAKES_TIME


def _has_seconds_next(context: Context) -> bool:
    """ "20m 30s"."""
    is_minutes = re.fullmatch(r"\d\d?m", context.token.core)
    return bool(is_minutes and re.fullmatch(r"[0-5]?\ds", context.ahead().core))


def _name(unit: str, singular: bool) -> str:
    return cldr.unit_name(f"duration-{unit}").form(singular)


def _parts(core: str) -> list[tuple[str, str]]:
    """(amount, unit), largest first; empty if it is no duration."""
    parts: list[tuple[str, str]] = []
    for amount, symbol in _PART.findall(core) if _PARTS.fullmatch(core) else []:
        follows_hours = bool(parts) and parts[-1][1] == "hour"
        unit = "minute" if follows_hours and not symbol else _UNIT_OF.get(symbol, "")  # "1h30"
        if not unit:
            return []
        parts.append((re.sub(r"^0+(?=\d)", "", amount), unit))
    ranks = [list(_SYMBOLS).index(unit) for _, unit in parts]
    return parts if ranks == sorted(set(ranks)) else []


def say_duration(written: str, singular: bool = False) -> str:
    """The words for "3h20m"; empty if it is no duration."""
    return " ".join(
        f"{number(count)} {_name(unit, singular or count == '1')}"
        for count, unit in _parts(written)
    )


def read_duration(context: Context) -> Said | None:
    core, before = context.token.core, context.before
    if core in ("m", "d") and before.isdecimal():
        unit = _UNIT_OF[core]
        return Said(_name(unit, before == "1")) if _is_expected(context, before, unit, 2) else None
    if re.match(r"\d+H", core) or _unit_behind(context, 1) == "hour":
        core = core.lower()
    span = _RANGE.fullmatch(core)
    written = span[2] if span else core
    parts = _parts(written)
    if not parts:
        return None
    is_sure = len(parts) > 1 or _is_expected(context, *parts[0], distance=1)
    if not is_sure and not _has_seconds_next(context):
        return None
    words = say_duration(written, is_article(before))
    return Said(f"{number(span[1])} to {words}" if span else words)
