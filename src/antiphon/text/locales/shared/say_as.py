"""The readings that SSML's `say-as` can force, outside English."""

import regex

from ...ssml import DIGITS, SPELLED, Directive, date_fields
from ..english.roman import is_numeral, numeral_value
from .calendar import written_date
from .codes import say_groups
from .language import Language
from .matching import Place
from .numerals import MAX_DIGITS, Number

_NOWHERE = Place("", "")


def _characters(language: Language, text: str) -> str:
    signs = {**language.signs, **language.address_signs}

    def name(char: str) -> str:
        return language.digits(char) if char.isdecimal() else signs.get(char, char.upper())

    return ", ".join(" ".join(map(name, word)) for word in text.split())


def _count(language: Language, text: str, as_ordinal: bool) -> str:
    if is_numeral(text):
        text = str(numeral_value(text))
    parsed = language.numerals.parse(text)
    if not parsed or parsed[1] < len(text.rstrip(".")) or len(parsed[0].whole) > MAX_DIGITS:
        return ""
    number = parsed[0]
    if as_ordinal and not number.decimals:
        return language.ordinal(number.value, _NOWHERE)
    return language.number(Number(number.whole, number.decimals, number.point, True), _NOWHERE)


def say_forced(language: Language, text: str, directive: Directive) -> str:
    """Figures may be left for the usual rules. Empty if those are to read all of it."""
    kind = directive.value
    if kind in SPELLED:
        return _characters(language, text)
    if kind == "telephone" and not any(map(str.isalpha, text)):
        return say_groups(language, text)
    if kind in DIGITS:
        return _characters(language, " ".join(regex.findall(r"\+?[^\W_]+", text)))
    if kind in ("cardinal", "number", "ordinal"):
        return _count(language, text, kind == "ordinal")
    if kind == "date" and (fields := date_fields(text, directive.format, language.day_first)):
        return written_date(language, *(fields.get(field, "") for field in "ymd"))
    if kind == "time" and (match := regex.fullmatch(r"(\d\d?)\.?(\d\d)", text)):
        return f"{match[1]}:{match[2]}"
    if kind == "fraction" and (match := regex.fullmatch(r"(\d{1,3})/([2-9]|[1-9]\d\d?)", text)):
        return language.fraction(int(match[1]), int(match[2]), _NOWHERE)
    return ""
