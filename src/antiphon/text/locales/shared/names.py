"""One locale's names for units, currencies, large numbers, months and days, from CLDR."""

import re

from babel import Locale, numbers, units

from ..cldr import Noun, currency_codes
from ..english.currencies import CODE_OF, SIGNS
from ..english.measures import IDENTIFIERS

# Symbols that only English uses, or that are words elsewhere: "mi casa", "ha dicho".
_NOT_SYMBOLS = "in d ha mi mo yr yrs wk wks qt tsp tbsp Tbsp gal MP cc sec secs".split()
_UNITS = IDENTIFIERS | {
    "%": "concentr-percent",
    "‰": "concentr-permille",
    "km/h": "speed-kilometer-per-hour",
    "m/s": "speed-meter-per-second",
    "l/100 km": "consumption-liter-per-100-kilometer",
    "cl": "volume-centiliter",
    "dl": "volume-deciliter",
    "t": "mass-tonne",
    "Kg": "mass-kilogram",
    "Km": "length-kilometer",
    "º C": "temperature-celsius",
    "° C": "temperature-celsius",
}
_UNITS |= {
    symbol + power: f"{kind}-{name}"
    for symbol, name in (("km", "kilometer"), ("m", "meter"), ("cm", "centimeter"))
    for powers, kind in (("²2", "area-square"), ("³3", "volume-cubic"))
    for power in powers
}
# "Go", "Std.". Other local symbols are too like words: "a" is Spanish for a year.
_HAS_OWN_SYMBOL = re.compile(r"digital-.*byte|duration-(?:hour|minute|second)")
_COUNT = re.compile(r"(?<!\d)[12](?!\d)")


def _spaced(text: str) -> str:
    return " ".join(text.split()).replace("’", "'")


def _template(locale: Locale, unit: str, count: int, length: str = "long") -> str:
    phrase = units.format_unit(count, unit, length, locale=locale)  # type: ignore[arg-type]
    return _spaced(_COUNT.sub(" {} ", phrase, count=1))


def unit_templates(locale: Locale) -> dict[str, Noun]:
    """By symbol, the locale's own included. "{}" stands for the number: "時速 {} キロメートル"."""
    templates: dict[str, Noun] = {}
    for symbol, unit in _UNITS.items():
        template = Noun(_template(locale, unit, 1), _template(locale, unit, 2))
        own = _template(locale, unit, 2, "short").removeprefix("{} ")
        if _HAS_OWN_SYMBOL.fullmatch(unit) and own.isascii():
            templates.setdefault(own, template)
        templates[symbol] = template
    return {symbol: name for symbol, name in templates.items() if symbol not in _NOT_SYMBOLS}


def local_currency(locale: Locale) -> str:
    return next(iter(numbers.get_territory_currencies(locale.territory or "")), "")


def currency_signs(locale: Locale) -> dict[str, str]:
    """The code for each sign. "$" is the peso in Mexico."""
    signs = {sign: CODE_OF[sign] for sign in SIGNS}
    for code in sorted(currency_codes()):
        sign = _spaced(numbers.get_currency_symbol(code, locale))
        if not sign.isalpha():
            signs.setdefault(sign, code)
    if local := local_currency(locale):
        sign = numbers.get_currency_symbol(local, locale).replace("￥", "¥")
        signs |= {local: local, sign: local}
    return signs


def currency_name(locale: Locale, code: str) -> Noun:
    return Noun(*(_spaced(numbers.get_currency_name(code, count, locale)) for count in (1, 2)))


def scale_names(locale: Locale) -> dict[str, tuple[Noun, int]]:
    """By every form, such as "Mio." and "Millionen": the name, and its power of ten."""

    def word(count: int, power: int, length: str) -> str:
        text = numbers.format_compact_decimal(
            count * 10**power,
            format_type=length,  # type: ignore[arg-type]
            locale=locale,
        )
        match = re.fullmatch(rf"{count}\s?(\D+)", text)
        return _spaced(match[1]) if match else ""

    scales: dict[str, tuple[Noun, int]] = {}
    for power in range(3, 13):
        if many := word(2, power, "long"):
            name = Noun(word(1, power, "long") or many, many)
            forms = name.one, many, word(2, power, "short")
            scales |= dict.fromkeys(filter(None, forms), (name, power))
    by_power = {scale[1]: scale for scale in scales.values()}
    letters = {"k": 3, "K": 3, "M": 6}
    return {key: by_power[power] for key, power in letters.items() if power in by_power} | scales


def short_forms(locale: Locale, kind: str) -> dict[str, str]:
    """The full name for each short one of the "months" or the "days", in lower case and bare."""
    names = getattr(locale, kind)["format"]
    return {
        short.lower().rstrip(".॰"): names["wide"][key]
        for key, short in sorted(names["abbreviated"].items())
        if not short[0].isdecimal()
    }
