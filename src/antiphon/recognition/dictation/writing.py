"""From the symbols that were heard to what is written: ("double", "7", "20", "4") is "7724"."""

import re
import unicodedata
from collections.abc import Sequence

from text_to_num import alpha2digit

from .symbols import ACCENTS, LETTERS, NUMBERS, REPEATS

_OH_AMONG_DIGITS = re.compile(r"^[O\d]*\d[O\d]*$")
_OH = re.compile(r"\b([oO])\b")
_BETWEEN_SYMBOLS = re.compile(r"(?<=[^\W_])(?=[^\W_])")
_DATE = re.compile(r"(0 \d|\d\d?) (0 \d|\d\d?) ([\d ]+)")


def _room_after(number: int, is_last: bool, language: str) -> range:
    """The numbers that it can take in: "twenty" a "four", and "soixante" a "douze"."""
    if number % 100 == 0:  # in English, "eight hundred five five five" is a phone number
        return range(1 if is_last or language != "en" else 10, 100 if number else 0)
    if number % 10 or number % 100 < 20:
        return range(0)
    return range(1, 20 if language == "fr" and number % 100 in (60, 80) else 10)


def groups(symbols: Sequence[str], kind: str, language: str) -> list[str]:
    """A letter, a mark or a whole number in each."""
    said: list[str] = []
    times = 1
    for at, symbol in enumerate(symbols):
        before = said[-1] if said else ""
        room = range(0)
        if before.isdecimal() and times == 1:
            room = _room_after(int(before), at == len(symbols) - 1, language)
        if symbol in REPEATS:
            times = REPEATS[symbol]
            continue
        if symbol in ACCENTS and before:
            said[-1] = unicodedata.normalize("NFC", before + symbol)[0]
        elif symbol == "100" and before in list("123456789"):
            said[-1] += "00"
        elif symbol.isdecimal() and int(symbol) in room:
            said[-1] = str(int(before) + int(symbol))
        elif (kind, language, before) == ("letters", "fr", "2") and symbol in LETTERS:
            said[-1:] = [symbol] * 2  # "deux L"
        elif len(symbol) == 1 or symbol in NUMBERS:
            said += [symbol] * times
        times = 1
    said = [group for group in said if group not in ACCENTS]
    is_number = kind in ("digits", "date") or _OH_AMONG_DIGITS.match("".join(said))
    return ["0" if group == "O" and is_number else group for group in said]


def with_digits(text: str, language: str) -> str:
    """For number words. A spelled O stays a letter."""
    return "".join(
        part if part in "oO" else alpha2digit(part, language, 0) for part in _OH.split(text)
    )


def written(said: str) -> str:
    """A number as it is, and anything else spelled out: "O'B-R-I-E-N"."""
    return said if said.replace("-", "").isdecimal() else _BETWEEN_SYMBOLS.sub("-", said)


def numeric_date(said: Sequence[str]) -> str:
    """In the order in which it was said: "6/11/1967". Empty if these groups make none."""
    if not (parts := _DATE.fullmatch(" ".join(said))):
        return ""
    first, second, year = (part.replace(" ", "") for part in parts.groups())
    lower, higher = sorted([int(first), int(second)])
    is_date = 1 <= lower <= 12 and higher <= 31 and len(year) in (2, 4)
    return f"{first}/{second}/{year}" if is_date else ""
