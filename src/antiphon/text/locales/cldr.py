"""Names of months, days, currencies and units, from Unicode's CLDR through Babel."""

import functools
import re
from dataclasses import dataclass

from babel import Locale, localedata, numbers, units
from babel.core import get_global

_LOCALE = Locale("en")


@dataclass(frozen=True)
class Noun:
    one: str
    many: str

    def form(self, singular: bool) -> str:
        return self.one if singular else self.many


def find_locale(language: str, tag: str) -> Locale:
    """The nearest that CLDR has to the tag's script and region. It has `language` itself."""
    subtags = re.split("[-_.@]", tag.strip())[1:4]
    script = next((part.title() for part in subtags if re.fullmatch("[A-Za-z]{4}", part)), "")
    region = next((part.upper() for part in subtags if re.fullmatch(r"\w\w|\d{3}", part)), "")
    likely = get_global("likely_subtags")
    usual = likely.get(f"{language}_{script or region}", likely[language]).split("_")
    script, region = script or usual[1], region or usual[2]
    names = (f"{language}_{script}_{region}", f"{language}_{region}", "_".join(usual))
    return Locale.parse(next(filter(localedata.exists, names), f"{language}_{usual[2]}"))


def is_day_first(locale: Locale) -> bool:
    """In a date in figures that does not start with its year."""
    pattern = locale.date_formats["short"].pattern
    if pattern.startswith("y"):
        pattern = locale.date_formats["long"].pattern
    return bool(pattern.index("d") < pattern.index("M"))


def month_names(width: str = "wide") -> list[str]:
    """From January. `width` may also be "abbreviated"."""
    return [name for _, name in sorted(_LOCALE.months["format"][width].items())]


def weekday_names(width: str = "wide") -> list[str]:
    """From Monday."""
    return [name for _, name in sorted(_LOCALE.days["format"][width].items())]


@functools.cache
def currency_codes() -> frozenset[str]:
    """The ISO 4217 codes that are legal tender somewhere."""
    lands = map(str, _LOCALE.territories)
    return frozenset(code for land in lands for code in numbers.get_territory_currencies(land))


def currency_signs() -> dict[str, str]:
    """The code for each sign, such as "€" or "R$"."""
    signs = {code: numbers.get_currency_symbol(code, _LOCALE) for code in currency_codes()}
    return {sign: code for code, sign in signs.items() if sign != code}


def currency_name(code: str) -> Noun:
    return Noun(*(numbers.get_currency_name(code, count, _LOCALE) for count in (1, 2)))


@functools.cache
def unit_name(identifier: str) -> Noun:
    """For one of CLDR's identifiers, such as "length-foot"."""
    phrases = (units.format_unit(count, identifier, "long", locale=_LOCALE) for count in (1, 2))
    return Noun(*(phrase.split(maxsplit=1)[1].replace("-", " ") for phrase in phrases))
