"""The readings that SSML's `say-as` can force in English."""

import re
import unicodedata

from ...ssml import DIGITS, SPELLED, Directive, date_fields
from .calendar_names import MONTH_NAMES
from .codes import spelled
from .durations import say_duration
from .numbers import AMOUNT, digits, fraction, number, ordinal, plain_amount, year
from .roman import is_numeral, numeral_value
from .symbols import mixed
from .times import CLOCK, clock

_SIGN_NAMES = {"-": "dash", ".": "dot", "_": "underscore", "@": "at", "#": "hash", "/": "slash"}


def _character(char: str) -> str:
    if char.isalpha():
        return char.upper()
    return digits(char) or _SIGN_NAMES.get(char) or unicodedata.name(char, "").lower()


def _characters(text: str) -> str:
    return ", ".join(" ".join(map(_character, word)) for word in text.split())


def _count(text: str, as_ordinal: bool) -> str:
    if is_numeral(text):
        text = str(numeral_value(text))
    if not (match := re.fullmatch(rf"(-?)({AMOUNT})(?:st|nd|rd|th)?", text)):
        return ""
    amount = re.sub(r"^0+(?=\d)", "", plain_amount(match[2]))
    words = ordinal(amount) if as_ordinal and "." not in amount else number(amount)
    return f"minus {words}" if match[1] else words


def _date(text: str, order: str, day_first: bool) -> str:
    if not (fields := date_fields(text, order, day_first)):
        return ""
    month = MONTH_NAMES[int(fields["m"]) - 1] if "m" in fields else ""
    day = ordinal(fields["d"]) if "d" in fields else ""
    if day and (next(iter(fields)) == "d" or not month):
        words = f"the {day} of {month}" if month else f"the {day}"
    else:
        words = f"{month} {day}"
    written_year = fields.get("y", "")
    if len(written_year) == 2 and not day and month:  # else "November twenty eight" is a day
        written_year = "20" + written_year
    return f"{words} {year(written_year) if written_year else ''}"


def _fraction(text: str) -> str:
    if not (match := re.fullmatch(r"(?:(\d+)[+ ])?(\d+)/(\d+)", text)):
        return ""
    words = fraction(match[2], match[3])
    return f"{number(match[1])} {mixed(words)}" if match[1] else words


def _time(text: str) -> str:
    if not (match := CLOCK.fullmatch(re.sub(r"^(\d\d?)\.?(\d\d)$", r"\1:\2", text))):
        return ""
    words = clock(match[1], match[2], None)
    return f"{words} and {say_duration(match[3] + 's')}" if match[3] else words


def say_in_english(text: str, directive: Directive, day_first: bool) -> str:
    """Empty if the usual rules are to read it: the kind is unknown, or the text is not of it."""
    kind = directive.value
    if kind in SPELLED:
        return _characters(text)
    if kind in DIGITS:
        return ("plus " if text.startswith("+") else "") + spelled(text)
    if kind in ("cardinal", "number", "ordinal"):
        return _count(text, kind == "ordinal")
    if kind == "date":
        return _date(text, directive.format, day_first)
    if kind == "fraction":
        return _fraction(text)
    if kind == "duration":
        return say_duration(text)
    return _time(text) if kind == "time" else ""
