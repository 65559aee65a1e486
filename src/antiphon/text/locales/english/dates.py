"""Dates. One written in figures alone is in the region's order, unless that cannot be."""

import re

from ...context import Context, Said, word_set
from .calendar_names import MONTH_NAMES, MONTHS, WEEKDAYS, read_calendar_name
from .measures import spaced_unit
from .numbers import YEAR, number, ordinal, pair, year

_ALSO_VERBS = frozenset({"may", "march", "mar"})
_DAY = r"(0?[1-9]|[12]\d|3[01])(?:st|nd|rd|th)?"
_DAYS = re.compile(rf"{_DAY}(?:-{_DAY})?")
_FIGURES = re.compile(r"(\d{1,4}|[A-Za-z]{3,9})([-/.])(\d\d?|[A-Za-z]{3,9})\2(\d{1,4})")
_ANY_YEAR = "2000"
_ERAS = frozenset({"AD", "A.D", "BC", "B.C", "BCE", "CE"})
_EXPIRES = word_set("exp expiration expire expired expires expiring expiry thru valid")
_CARDS = word_set("amex card cards credit debit exp expiration expiry mastercard thru visa")
_BEFORE_A_DATE = word_set("after before by from since starting through till")
_AFTER_A_FRACTION = word_set("a an cup day hour inch mile of off price the")  # "Tuesday 1/2 price"


def _month(written: str) -> str:
    if written.isdecimal():
        return MONTH_NAMES[int(written) - 1] if 1 <= int(written) <= 12 else ""
    return MONTHS.get(written.lower(), "")


def whole_date(core: str, day_first: bool = False) -> str:
    """The words for "2024-01-05", "1/5/24" or "5-Jan-2024"; empty if it is no date."""
    if not (match := _FIGURES.fullmatch(core)):
        return ""
    first, separator, second, last = match.groups()
    if len(first) == 4 and first.isdecimal():
        first, second, last = (last, second, first) if day_first else (second, last, first)
    if len(last) != 4 and (len(last) != 2 or separator == "."):  # "3.11.12" is a version
        return ""
    fits_day_first = _month(second) and re.fullmatch(_DAY, first)
    if _month(first) and re.fullmatch(_DAY, second) and not (day_first and fits_day_first):
        return f"{_month(first)} {ordinal(second)} {year(last)}"
    if fits_day_first:
        return f"the {ordinal(first)} of {_month(second)} {year(last)}"
    return ""


def _read_day(context: Context, days: str) -> Said | None:
    previous = context.behind()
    if _month(previous.core) and previous.core.isalpha() and previous.trail in ("", "."):
        is_verb = previous.core in _ALSO_VERBS and context.token.core.isdecimal()
        if not is_verb or re.fullmatch(YEAR, context.ahead(",").core):
            return Said(days)
    following = context.ahead()
    if following.core.lower() not in MONTHS:
        return None
    # "2 may be enough" has no date in it.
    if following.core in _ALSO_VERBS and not following.trail:
        is_plain = context.token.core.isdecimal()
        if is_plain and not re.fullmatch(YEAR, context.ahead(distance=2).core):
            return None
    return Said(f"{'' if context.before.lower() == 'the' else 'the '}{days} of")


def _is_announced(context: Context, may_be_fraction: bool) -> bool:
    """Whether the words around "1/5" make it a date."""
    before, previous = context.before.lower(), context.behind()
    if before in ("on", "until", "due"):
        return True
    has_weekday = previous.core.title() in WEEKDAYS and previous.core not in ("sat", "sun")
    if not may_be_fraction and (has_weekday or before in _BEFORE_A_DATE):
        return True
    following = context.ahead()
    if following.lead == "(" and following.core in WEEKDAYS:
        return True
    is_part = following.core.lower() in _AFTER_A_FRACTION or spaced_unit(following.core)
    return has_weekday and ":" not in previous.trail and not is_part


def _read_day_and_month(context: Context) -> Said | None:
    """ "on 25/12", where the day comes first."""
    match = re.fullmatch(rf"{_DAY}/(\d\d?)", context.token.core)
    if not match or not _month(match[2]) or context.mentions(_CARDS) or match[0] == "24/7":
        return None
    is_fraction = int(match[1]) < int(match[2]) <= 10 and match[0][0] != "0"
    if _is_announced(context, is_fraction):
        return Said(f"the {ordinal(match[1])} of {_month(match[2])}")
    return None


def _read_two_fields(context: Context) -> Said | None:
    """ "11/28" is a month with a year or a day, if it is no fraction."""
    if not (
        match := re.fullmatch(r"(0?[1-9]|1[0-2])([/-])(\d\d?|(?:19|20)\d\d)", context.token.core)
    ):
        return None
    first, separator, second = match.groups()
    month = _month(first)
    expires = context.mentions(_EXPIRES, 5) and len(second) > 1
    if len(second) == 4:
        is_date = (separator == "/" and second != "2000") or expires or first[0] == "0"
        return Said(f"{month} {year(second)}") if is_date else None
    if separator == "-":
        return None
    is_day = 1 <= int(second) <= 31
    if expires and (context.mentions(_CARDS) or not is_day):
        return Said(f"{month} {year('20' + second)}")
    is_fraction = int(first) < int(second) <= 10 or second == "16"
    if is_day and _is_announced(context, is_fraction):
        return Said(f"{month} {ordinal(second)}")
    if expires or (first[0] == "0" and len(second) == 2):  # these words are right for either
        return Said(f"{pair(first)} {pair(second)}")
    return None


def _read_span(context: Context) -> Said | None:
    """ "Tue 1/5-1/7"."""
    if not re.fullmatch(r"\d\d?/\d\d?-\d\d?/\d\d?", context.token.core):
        return None
    ends = context.token.core.split("-")
    days = [whole_date(f"{end}/{_ANY_YEAR}", context.day_first) for end in ends]
    if not all(days) or not _is_announced(context, may_be_fraction=True):
        return None
    return Said(" to ".join(day.removesuffix(f" {year(_ANY_YEAR)}") for day in days))


def _has_article(context: Context) -> bool:
    return context.day_first and context.before.lower() == "the"


def read_date(context: Context) -> Said | None:
    core = context.token.core
    if words := whole_date(core, context.day_first):
        return Said(words.removeprefix("the ") if _has_article(context) else words)
    if context.day_first and (said := _read_day_and_month(context)):
        return said
    if said := _read_two_fields(context) or _read_span(context):
        return said
    if days := _DAYS.fullmatch(core):
        return _read_day(context, " to ".join(ordinal(day) for day in days.groups() if day))
    if re.fullmatch(r"[1-9]\d[1-9]|[1-9][1-9]0", core) and context.ahead().core in _ERAS:
        return Said(f"{number(core[0])} {pair(core[1:])}")
    name = MONTHS.get(core.lower())
    if name and len(core) < len(name):  # also names and words: Jan, mar
        if _DAYS.fullmatch(context.before):
            return Said(name, stop="either")
        if context.ahead(".").core[:1].isdecimal():
            return Said(name, stop="abbreviates")
    return read_calendar_name(context)
