"""What the dictation head can hear, and how people say it."""

import functools
import string
import tomllib
from dataclasses import dataclass
from pathlib import Path

from num2words import num2words

LANGUAGES = ("en", "es", "fr")
BLANK = ""
WORD = "word"  # any word that is not dictated
REPEATS = {"double": 2, "triple": 3}
LETTERS = (*string.ascii_uppercase, "Ñ")
ACCENTS = ("\u0301", "\u0300", "\u0327")  # acute, grave and cedilla, as combining characters
MARKS = (".", "@", "-", "_", "'")
NUMBERS = tuple(map(str, (*range(10, 20), *range(20, 101, 10))))  # those that are one word
SYMBOLS = (BLANK, *LETTERS, *ACCENTS, *string.digits, *NUMBERS, *MARKS, *REPEATS, WORD)
DIGIT_NAMES = "zero one two three four five six seven eight nine".split()

_SPOKEN = Path(__file__).with_name("spoken.toml")


@dataclass(frozen=True)
class Spoken:
    """One language's words. spoken.toml says what each list is for."""

    names: dict[str, list[str]]  # by symbol
    links: list[str]
    alphabets: list[str]
    example: str
    lead_ins: list[str]
    asks: dict[str, list[str]]  # by kind


@functools.cache
def spoken_in(language: str) -> Spoken:
    lists = tomllib.loads(_SPOKEN.read_text(encoding="utf-8"))[language]
    names = dict(zip(string.ascii_uppercase, lists["letters"].split(","), strict=True))
    names |= {number: num2words(number, lang=language) for number in (*string.digits, *NUMBERS)}
    names |= lists["marks"]
    return Spoken(
        {symbol: said.split("|") for symbol, said in names.items()},
        lists["links"].split(","),
        lists["alphabets"].split(","),
        lists["example"],
        lists["lead_ins"].split(","),
        {kind: words.split(", ") for kind, words in lists.get("asks", {}).items()},
    )
