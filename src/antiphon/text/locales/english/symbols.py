"""Reads what no phrase rule took: the digits and signs inside one token."""

import functools
import re
import unicodedata
from collections.abc import Callable

from .dates import whole_date
from .measures import plural, unit, unit_name
from .money import MONEY, say_money
from .numbers import (
    FOREIGN_NUMBER,
    INTEGER,
    LONG_RUN,
    NUMBER,
    SHORT_SCALES,
    YEAR,
    decade,
    digits,
    fraction,
    is_round,
    number,
    ordinal,
    plain_amount,
    year,
)
from .roman import NUMERAL_CHARACTERS, numeral_value
from .times import CLOCK, clock

_SIGNS = {
    "%": "percent",
    "&": "and",
    "+": "plus",
    "=": "equals",
    "@": "at",
    "°": "degrees",
    "×": "times",
    "÷": "divided by",
    "±": "plus or minus",
    "≈": "about",
    "≠": "is not",
    "≤": "is at most",
    "≥": "is at least",
    "→": "to",
    "²": "squared",
    "³": "cubed",
    "π": "pi",
    "√": "the square root of",
    "§": "section",
    "¢": "cents",
}
_BETWEEN_DIGITS = {
    "*": "times",
    "x": "by",
    "^": "to the power of",
    "<": "is less than",
    ">": "is more than",
    ":": "to",
}


def _vulgar(match: re.Match[str]) -> str:
    words = fraction(*unicodedata.normalize("NFKD", match[1]).split("⁄"))
    return mixed(words) if match.string[: match.start()][-1:].isdecimal() else words


def mixed(fraction_words: str) -> str:
    """A fraction that follows a whole number: "and a half"."""
    return "and " + re.sub("^one ", "an " if " eigh" in fraction_words else "a ", fraction_words)


def _slash(match: re.Match[str]) -> str:
    top, bottom = match.groups()
    if int(top) < int(bottom):
        return fraction(top, bottom)
    return f"{number(top)} {'out of' if top == bottom else 'over'} {number(bottom)}"


def _long_run(match: re.Match[str]) -> str:
    return number(match[0]) if is_round(match[0]) else digits(match[0])


def _quantity(match: re.Match[str]) -> str:
    name = unit_name(match[2])
    return f"{number(match[1])} {name.form(match[1] == '1')}" if name else match[0]


# Applied in order.
_RULES: list[tuple[re.Pattern[str], Callable[[re.Match[str]], str]]] = [
    (re.compile(pattern), say)
    for pattern, say in [
        (r"(?<![\w%°.)-])-(?=[$£€¥]?\.?\d)", lambda _: "minus"),
        (MONEY.pattern, say_money),
        (rf"(?<![\d.,]){FOREIGN_NUMBER}(?!\.\d)", lambda m: number(plain_amount(m[0]))),
        (NUMERAL_CHARACTERS.pattern, lambda m: number(numeral_value(m[0]))),
        (r"\b(\d{4}-\d\d-\d\d)(?:T|\b)", lambda m: whole_date(m[1]) or m[1]),
        (rf"\b({YEAR})[-/]({YEAR}|\d\d)\b", lambda m: f"{year(m[1])} to {year(m[2])}"),
        (r"(?:(?<=[\d%])|(?<=\ds)|(?<=°[CF]))-(?=\d)", lambda _: "to"),
        (CLOCK.pattern, lambda m: clock(m[1], m[2], m[3])),
        (r"(?<=\d)[*x^<>:](?=\d)", lambda m: _BETWEEN_DIGITS[m[0]]),
        (r"(?<=\d)x$", lambda _: "times"),
        (r"(?<!\d)\d+(?:\.\d+){2,}", lambda m: " point ".join(map(number, m[0].split(".")))),
        (r"(?<![\d./])(\d{1,3})/(\d{1,3})(?:st|nd|rd|th)?s?(?![\d/]|\.\d)", _slash),
        (r"(?<=\d)/([A-Za-z]+)$", lambda m: f"per {unit(m[1])}" if unit(m[1]) else m[0]),
        (r"([¼-¾⅐-⅞])", _vulgar),
        (r"\b(1\d|[2-9]|[23][02-9])st\b", lambda m: f"{number(m[1])} stone"),
        (rf"\b({INTEGER})(?i:st|nd|rd|th)\b", lambda m: ordinal(m[1])),
        (r"\b([1-9]0|(?:1[1-9]|20)\d0)'?s\b", lambda m: decade(m[1])),
        (r"\b(\d)'(\d\d?)\b", lambda m: f"{number(m[1])} foot {number(m[2])}"),
        (rf"\b({NUMBER})(k|M|B|bn)\b", lambda m: f"{number(m[1])} {SHORT_SCALES[m[2].lower()]}"),
        (rf"\b({NUMBER})(°[CF]?|[A-Za-z]{{2,4}}\b)", _quantity),
        (r"(?<=\d)([AaPp])\.?[Mm]\b", lambda m: m[1].upper() + "M"),
        (rf"(?<![\d.,]){YEAR}(?![\d%]|[.,]\d)", lambda m: year(m[0])),
        (rf"(?<!\d)(?<!\d\.)\d{{{LONG_RUN},}}+(?!\.\d)", _long_run),
        (NUMBER, lambda m: number(m[0])),
        (r"°([CF])\b", lambda m: plural(unit(m[0]))),
        (r"(?<=\b[A-G])#", lambda _: "sharp"),
        (r"(?<=\w\w)\.(?=[a-z]{2})", lambda _: "dot"),
        (r"->|=>", lambda _: "to"),
        (f"[{''.join(_SIGNS)}]", lambda m: _SIGNS[m[0]]),
    ]
]


def _spaced(say: Callable[[re.Match[str]], str], match: re.Match[str]) -> str:
    return f" {say(match)} "


@functools.lru_cache(maxsize=4096)
def _sayable_character(char: str) -> str:
    """Latin letters, the names of Greek ones, and the marks that espeak-ng reads inside a word."""
    if char in "'-.":
        return char
    plain = unicodedata.normalize("NFKC", char) if char.isalpha() else char  # wide, bold, italic
    name = unicodedata.name(plain[0], "")
    if greek := re.match(r"GREEK \w+ LETTER (?:FINAL )?(\w+)", name):
        return f" {greek[1].lower().replace('lamda', 'lambda')} "
    return plain if name.startswith("LATIN") and char not in "ªº" else " "


def sayable(text: str) -> str:
    """Leaves out all else, brackets too: espeak-ng takes "[[...]]" for raw phonemes."""
    words = "".join(map(_sayable_character, text)).split()
    return " ".join(word.strip("-") for word in words if word.strip("'-."))


def spell_out(core: str) -> str:
    if core.isascii() and core.isalpha():
        return core
    for pattern, say in _RULES:
        core = pattern.sub(functools.partial(_spaced, say), core)
    return core
