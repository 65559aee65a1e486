"""Units of measure, with or without a space before them."""

import re

from ...context import Context, Said, abbreviation_table
from .. import cldr
from ..cldr import Noun
from .currencies import SIGNS, currency
from .numbers import AMOUNT, NUMBER, SCALES, number

# By CLDR's category: each symbol, and the rest of its identifier.
_CLDR_UNITS = {
    "length": "km kilometer; m meter; cm centimeter; mm millimeter; µm micrometer; nm nanometer;"
    "mi mile; ft foot; yd yard; in inch",
    "area": "ha hectare",
    "mass": "kg kilogram; g gram; mg milligram; µg microgram; mcg microgram; lb pound; lbs pound;"
    "oz ounce",
    "volume": "l liter; L liter; ml milliliter; mL milliliter; dL deciliter; gal gallon; qt quart;"
    "tsp teaspoon; tbsp tablespoon; Tbsp tablespoon; cc cubic-centimeter",
    "duration": "h hour; hr hour; hrs hour; min minute; mins minute; s second; sec second;"
    "secs second; ms millisecond; µs microsecond; ns nanosecond; d day; wk week; wks week;"
    "mo month; yr year; yrs year",
    "speed": "mph mile-per-hour; MPH mile-per-hour; kph kilometer-per-hour; kmh kilometer-per-hour",
    "consumption": "mpg mile-per-gallon",
    "digital": "kB kilobyte; KB kilobyte; MB megabyte; GB gigabyte; TB terabyte; PB petabyte;"
    "Mb megabit; Gb gigabit",
    "frequency": "Hz hertz; kHz kilohertz; MHz megahertz; GHz gigahertz",
    "power": "W watt; kW kilowatt; MW megawatt; GW gigawatt; hp horsepower",
    "energy": "kWh kilowatt-hour; kJ kilojoule; cal calorie; kcal kilocalorie",
    "electric": "V volt; mA milliampere; Ω ohm",
    "pressure": "Pa pascal; hPa hectopascal; kPa kilopascal; mmHg millimeter-ofhg",
    "graphics": "px pixel; MP megapixel",
    "angle": "° degree",
    "temperature": "°C celsius; °F fahrenheit; ℃ celsius; ℉ fahrenheit",
}
# CLDR lacks these, or has a name that nobody says: "pound-force per square inch".
_OTHER_UNITS = """
rpm revolution per minute; bpm beat per minute; fps frame per second; psi pound per square inch;
ppm part per million; KiB kibibyte; MiB mebibyte; GiB gibibyte; kbps kilobit per second;
Mbps megabit per second; Gbps gigabit per second; Wh watt hour; MWh megawatt hour; kV kilovolt;
mV millivolt; mAh milliamp hour; dB decibel; ¢ cent
"""
_POWERS = {"²": "square ", "2": "square ", "³": "cubic ", "3": "cubic "}
_LENGTHS = frozenset("km m cm mm mi ft yd in".split())
_NOT_ALONE = frozenset({"in", "d", "ha"})  # "5 in a row"
_DOTTED = frozenset("ft lb lbs oz hr hrs min sec tsp tbsp mi yd gal qt".split())
_IRREGULAR = {"foot": "feet", "inch": "inches", "penny": "pence"}
_UNCOUNTED = ("hertz", "horsepower", "yen", "won", "yuan")
_QUANTITY = re.compile(rf"(?:.*[-/±+≈]|.*\d[x×])?(?:{AMOUNT}|\d*[½⅓⅔¼¾⅛])|{'|'.join(SCALES)}")
_ATTACHED = re.compile(rf"(-?)(?:({NUMBER})-)?({NUMBER})(-?)(\D.*)")
_DECADE = re.compile(r"(?:\d\d)?\d0s")
_PLURAL_LOOKALIKES = frozenset("as does has his is its marks this was".split())


def plural(name: str) -> str:
    """By the rules of English, for a name that CLDR does not give."""
    head, rest = re.split(r"(?= per | of | Celsius| Fahrenheit|$)", name, maxsplit=1)
    start, space, noun = head.rpartition(" ")
    if not noun.endswith(_UNCOUNTED):
        noun = _IRREGULAR.get(noun, noun + "s")
    return start + space + noun + rest


IDENTIFIERS = {
    symbol: f"{category}-{name}"
    for category, table in _CLDR_UNITS.items()
    for symbol, name in abbreviation_table(table).items()
}
_OTHER_NAMES = {
    symbol: Noun(name, plural(name)) for symbol, name in abbreviation_table(_OTHER_UNITS).items()
}
_CASED = {symbol.lower(): symbol for symbol in "KB MB GB TB Mbps GHz MHz kWh".split()}


def unit_name(symbol: str) -> Noun | None:
    """For "km", "m²", "km/h" or "€/kg"."""
    top, slash, bottom = symbol.partition("/")
    if slash:
        name = unit_name(top) if bottom.isalpha() else None
        per = unit(bottom) or bottom if name else ""
        return name and Noun(f"{name.one} per {per}", f"{name.many} per {per}")
    if symbol[-1:] in _POWERS and symbol[:-1] in _LENGTHS:
        power, length = _POWERS[symbol[-1]], cldr.unit_name(IDENTIFIERS[symbol[:-1]])
        return Noun(power + length.one, power + length.many)
    symbol = _CASED.get(symbol, symbol)
    if symbol in IDENTIFIERS:
        return cldr.unit_name(IDENTIFIERS[symbol])
    return currency(symbol).major if symbol in SIGNS else _OTHER_NAMES.get(symbol)


def unit(symbol: str) -> str:
    """The singular name; empty if it is no unit."""
    name = unit_name(symbol)
    return name.one if name else ""


def spaced_unit(symbol: str) -> str:
    return "" if symbol in _NOT_ALONE else unit(symbol)


def is_length(symbol: str) -> bool:
    return symbol in _LENGTHS


def is_quantity(word: str) -> bool:
    return bool(_QUANTITY.fullmatch(word))


def is_plural(word: str) -> bool:
    return word.islower() and word.endswith("s") and word not in _PLURAL_LOOKALIKES


def is_article(word: str) -> bool:
    """After one, a quantity is an adjective and stays singular: "a 5 km run"."""
    return word.lower() in ("a", "an")


def _read_spaced(context: Context) -> Said | None:
    core, before, earlier = context.token.core, context.before, context.behind(2).core
    if core == "sq" and (name := unit_name(context.ahead(".").core)):
        return Said("square", name.form(before == "1"), "either")
    if core == "fl" and context.ahead(".").core == "oz":
        return Said("fluid", cldr.unit_name(IDENTIFIERS["oz"]).form(before == "1"), "either")
    name = unit_name(core)
    if not name or (core in _NOT_ALONE and earlier != "ft"):
        return None
    is_part = re.fullmatch(r"\d/\d|[½⅓⅔¼¾⅛]", before) and not earlier.isdigit()
    lead_in = context.behind(4).core if earlier in ("x", "×") else earlier  # "a 10 x 12 ft rug"
    singular = bool(is_part) or before in ("1", "-1") or is_article(lead_in)
    return Said(name.form(singular), stop="either" if core in _DOTTED else "ends")


def read_unit(context: Context) -> Said | None:
    core, before = context.token.core, context.before
    if is_quantity(before) and (said := _read_spaced(context)):
        return said
    match = _ATTACHED.fullmatch(core)
    if not match or not (name := unit_name(match[5])) or match[5] == "d" or _DECADE.fullmatch(core):
        return None
    sign, low, amount, hyphen, _ = match.groups()
    if hyphen and match[5] in _NOT_ALONE:
        return None
    singular = bool(hyphen) or is_article(before) or (amount == "1" and not low)
    start = ("minus " if sign else "") + (f"{number(low)} to " if low else "")
    return Said(f"{start}{number(amount)} {name.form(singular)}")
