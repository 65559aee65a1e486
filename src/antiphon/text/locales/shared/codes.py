"""What is read out rather than counted: phone numbers, codes, versions and addresses."""

import regex

from ..english.numbers import LONG_RUN, is_round
from .language import Language
from .matching import LETTER, Found, Place

_PHONE_DIGITS = range(7, 20)  # a card's number is read in the same way
# This is tried at each group of a long list, so it must stop where no number could go on.
_GROUPS = (
    r"\+?(?:\(\+?\d{1,5}\) ?)?\d++"
    rf"(?:(?:[-./ ]| [-/] | ?\(\d{{1,5}}\) ?)\d++){{0,{_PHONE_DIGITS.stop}}}+(?![,:]\d)"
)
_DIGITS = regex.compile(r"\d+")
_THOUSANDS = regex.compile(r"(?<!\d)[1-9]\d{0,2}(?:[. ]\d{3})+(?!\d)")


def say_groups(language: Language, written: str) -> str:
    groups = [language.phone_group(group) for group in _DIGITS.findall(written)]
    return (f"{language.signs['+']} " if "+" in written else "") + ", ".join(groups)


def _is_phone(language: Language, place: Place, written: str) -> bool:
    groups = _DIGITS.findall(written)
    size = sum(map(len, groups))
    if size >= 3 and place.follows(language.phone_cue):
        return size in _PHONE_DIGITS or not language.is_counting(place.skip(len(written)))
    if size not in _PHONE_DIGITS:
        return False
    if regex.match(r"0\d|\(|\+(?!\d{1,3}(?:[. ]\d{3})* ?000)", written):
        return True
    if language.is_counting(place.skip(len(written))):
        return False
    if regex.fullmatch(language.phone, written) and not written.endswith("000"):
        return True
    if regex.fullmatch(r"\d{3}-\d{4}", written):
        return not written.endswith("00")  # "500-1000" is a range
    is_list = all(regex.fullmatch(r"(?:19|20)\d\d|\d", group) for group in groups)
    is_plain = len(groups) < 3 or "." in written or _THOUSANDS.search(written)
    return size >= 8 and not is_list and not (is_plain and written.count("-") < 2)


def read_phone(language: Language, place: Place) -> Found | None:
    match = place.match(_GROUPS)
    if not match or not _is_phone(language, place, match[0]):
        return None
    return Found(say_groups(language, match[0]), match.end())


def read_code(language: Language, place: Place) -> Found | None:
    if match := place.match(r"\d++(?:([.,])\d++)(?:\1\d++)+"):  # "3.11.2", "1,2,3"
        parsed = language.numerals.parse(place.text)
        if not parsed or parsed[1] < match.end():
            joint = ", " if match[1] == "," else f" {language.address_signs['.']} "
            return Found(match[0].replace(match[1], joint), match.end(), reread=True)
    if not (match := place.match(r"\d++(?![.,:]\d| \d{3}(?!\d))")):
        return None
    written = match[0]
    rest = place.skip(match.end())
    is_padded = len(written) > 2 and written[0] == "0"
    is_long = len(written) >= 7 and not is_round(written)
    is_tagged = len(written) >= language.tagged_digits and place.follows(rf"{LETTER}+-?$")
    is_cued = len(written) >= 3 and place.follows(language.code_cue)
    is_named = len(written) >= 4 and not is_round(written) and rest.match(language.code_after)
    is_sure = is_padded or is_named or (is_long and len(written) >= LONG_RUN)
    if is_sure or ((is_long or is_tagged or is_cued) and not language.is_counting(rest)):
        return Found(language.code(written), match.end())
    return None


def say_address(language: Language, address: str) -> str:
    parts = regex.findall(r"[0-9]+|[\p{L}\p{M}]+|[.@_+-]", address.strip("."))
    signs = {**language.signs, **language.address_signs}
    return " ".join(
        language.digits(part) if part.isdecimal() else signs.get(part, part) for part in parts
    )
