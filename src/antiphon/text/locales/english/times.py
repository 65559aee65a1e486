"""Times of day and durations."""

import re

from ...context import Context, Said
from .measures import is_plural, spaced_unit
from .numbers import number, pair

_ZONES = frozenset("ET CT MT PT EST EDT CST CDT MST MDT PST PDT UTC GMT BST CET CEST IST".split())
_HALF = r"[AaPp]\.?[Mm]"
CLOCK = re.compile(r"(?<![\d:])([01]?\d|2[0-4]):([0-5]\d)(?::([0-5]\d))?(?!\d)")
_ONE = rf"(2[0-4]|[01]?\d)(?:[:.]([0-5]\d)(?::([0-5]\d))?)?(?:({_HALF})\.?)?"
_TIMES = re.compile(rf"{_ONE}(?:-{_ONE})?([A-Za-z]{{2,4}})?")
_HALF_AND_ZONE = re.compile(rf"({_HALF})(?:\.([A-Za-z]{{2,4}}))?")


def _letters(written: str | None) -> str:
    return (written or "").replace(".", "").upper()


def _count(written: str, name: str) -> str:
    return f"{number(int(written))} {name}{'' if int(written) == 1 else 's'}"


def clock(hour: str, minute: str | None, second: str | None, has_half: bool = False) -> str:
    if minute and second and not has_half:
        return f"{_count(hour, 'hour')} {_count(minute, 'minute')} and {_count(second, 'second')}"
    words = number(int(hour))
    if minute and minute != "00":
        words += f" {pair(minute)}"
    elif minute and not has_half:
        words += " o'clock" if 1 <= int(hour) <= 12 else " hundred"
    return f"{words} and {_count(second, 'second')}" if second and second != "00" else words


def _half(core: str) -> str:
    match = _HALF_AND_ZONE.fullmatch(core)
    if not match or (match[2] and _letters(match[2]) not in _ZONES):
        return ""
    return f"{_letters(match[1])} {_letters(match[2])}".strip()


def is_zone(core: str) -> bool:
    return _letters(core) in _ZONES


def _is_dotted_time(context: Context) -> bool:
    """ "at 17.45", as it is written where the day comes first."""
    is_cued = context.day_first and context.before.lower() in ("at", "till", "until")
    if not (is_cued and re.fullmatch(r"\d\d?\.\d\d", context.token.core)):
        return False
    word = context.ahead().core
    return not (spaced_unit(word) or is_plural(word) or word in ("each", "per", "percent"))


def read_time(context: Context) -> Said | None:
    core = context.token.core
    if (words := _half(core)) and _TIMES.fullmatch(context.before):
        return Said(words, stop="either" if "." in core else "ends")
    if is_zone(core) and (_half(context.behind().core) or CLOCK.fullmatch(context.before)):
        return Said("E.T." if _letters(core) == "ET" else _letters(core))  # else a word, "et"
    match = _TIMES.fullmatch(core)
    if not match or (match[9] and not is_zone(match[9])):
        return None
    has_half = bool(match[4] or match[8] or _half(context.ahead().core))
    if not has_half and (":" not in core or "." in core) and not _is_dotted_time(context):
        return None
    times = [
        f"{clock(match[i], match[i + 1], match[i + 2], has_half)} {_letters(match[i + 3])}".strip()
        for i in (1, 5)
        if match[i]
    ]
    words = f"{' to '.join(times)} {_letters(match[9])}".strip()
    return Said(words, stop="either" if core[-2:].lower() == ".m" else "ends")
