"""Roman numerals, in letters or in Unicode's own characters."""

import re
import unicodedata

from ...context import Context, Said, word_set
from .numbers import number, ordinal, year

NUMERAL_CHARACTERS = re.compile("[Ⅰ-ⅿ]+")
_ROMAN = re.compile(r"(?=.)(L?X{0,3}|XL)(IX|IV|V?I{0,3})")
_YEAR = re.compile(r"(?=.{4})(?:MCM|MM)(?:XC|XL|L?X{0,3})(?:IX|IV|V?I{0,3})")
_VALUES = {"I": 1, "V": 5, "X": 10, "L": 50, "C": 100, "D": 500, "M": 1000}
_COUNTED = word_set(
    "act annex appendix article book bowl category chapter class division episode grade level "
    "part phase psalm round scene schedule season section stage tier title type vol volume war"
)
_RULERS = word_set(
    "Albert Alexander Alfonso Benedict Boniface Carlos Catherine Charles Christian Clement "
    "Constantine David Edward Elizabeth Felipe Ferdinand Francis Frederick George Gregory Gustav "
    "Harald Henry Innocent Ivan James John Joseph Leo Leopold Louis Mary Napoleon Nicholas Otto "
    "Paul Peter Philip Pius Ramesses Ramses Richard Robert Thutmose Urban Wilhelm William"
)
_TITLES = word_set("Czar Emperor Empress Kaiser King Pharaoh Pope Prince Queen Sultan Tsar")
_HEADINGS = word_set("Act Chapter Part Phase Title Type Volume")
# Capitalised words that are no title of a work: "The IV is in", "Size XXX".
_NO_TITLE = word_set(
    "a administer an and any begin both but by check continue each for give her his if in insert "
    "is my no of on one or our remove size some start stop take that the their these this use via "
    "when with your"
)
_SHOWS = word_set("film game movie play played playing saw see seen watch watched watching")
_ONLY_NUMERALS = re.compile("II|III|VII|VIII|XII|XIII|XIV|XVI{1,3}|XIX|XXI{1,3}")


def numeral_value(numeral: str) -> int:
    values = [_VALUES[letter] for letter in unicodedata.normalize("NFKC", numeral).upper()]
    return sum(-v if v < after else v for v, after in zip(values, [*values[1:], 0], strict=True))


def is_numeral(written: str) -> bool:
    return bool(_ROMAN.fullmatch(written) or _YEAR.fullmatch(written))


def _is_counted(word: str) -> bool:
    return word.lower().removesuffix("s") in _COUNTED or word.lower() in _COUNTED


def _follows_title(context: Context) -> bool:
    names = (context.before, context.behind(2).core)
    return context.before.istitle() and (names[1] in _TITLES and names[0] not in _TITLES)


def _follows_person(context: Context) -> bool:
    before = context.before
    is_surname = before.istitle() and context.behind(2).core in _RULERS and not _is_counted(before)
    return before in _RULERS or _follows_title(context) or is_surname


def _is_number(context: Context, numeral: str) -> bool:
    before = context.before
    in_list = before in ("", "and", "or", "to", "through") and context.mentions(_COUNTED, 5)
    if _ONLY_NUMERALS.fullmatch(numeral) or _is_counted(before):
        return True
    if (in_list or before in ("and", "or", "to")) and len(numeral) > 1:
        return any(is_numeral(context.behind(distance).core) for distance in (1, 2))
    if not before.istitle() or before.lower() in _NO_TITLE or numeral in ("X", "XL", "XXX"):
        return False
    if numeral == "V":  # it may be an initial
        return context.mentions(_SHOWS) or not context.token.trail.startswith(".")
    return True


def _read_one(context: Context) -> str:
    """ "I" is nearly always the pronoun."""
    before, earlier = context.before, context.behind(2).core
    if before in _RULERS and earlier in _TITLES:
        return "the first"
    return "one" if before in _HEADINGS or (earlier, before) == ("World", "War") else ""


def _read_numeral(context: Context, numeral: str) -> str:
    is_sure = bool(NUMERAL_CHARACTERS.fullmatch(numeral))
    if numeral == "I":
        return _read_one(context)
    if _YEAR.fullmatch(numeral):
        return year(str(numeral_value(numeral)))
    if numeral.islower() and len(numeral) > 1 and _is_counted(context.before):
        numeral = numeral.upper()
    if not is_sure and (not _ROMAN.fullmatch(numeral) or numeral == "L"):
        return ""
    if _follows_person(context):
        return f"the {ordinal(numeral_value(numeral))}"
    # Left alone, espeak-ng says "roman two".
    if is_sure or _is_number(context, numeral):
        return number(numeral_value(numeral))
    return "I.V." if numeral == "IV" else ""


def read_roman(context: Context) -> Said | None:
    numeral, possessive, _ = context.token.core.partition("'s")
    words = _read_numeral(context, numeral)
    return Said(words + possessive) if words else None
