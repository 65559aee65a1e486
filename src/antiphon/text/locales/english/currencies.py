"""The signs, codes and abbreviations of currencies, and what each is called."""

import functools
from dataclasses import dataclass

from .. import cldr
from ..cldr import Noun

# Beside those that CLDR gives English.
_MORE_SIGNS = {
    "US$": "USD",
    "C$": "CAD",
    "AU$": "AUD",
    "S$": "SGD",
    "Rs": "INR",
    "Rs.": "INR",
    "₨": "INR",
    "RM": "MYR",
    "Rp": "IDR",
    "RMB": "CNY",
    "SFr": "CHF",
    "kr": "DKK",
    "zł": "PLN",
    "Kč": "CZK",
    "₽": "RUB",
    "₺": "TRY",
    "₴": "UAH",
    "₦": "NGN",
    "฿": "THB",
}
CODE_OF = cldr.currency_signs() | _MORE_SIGNS | {code: code for code in cldr.currency_codes()}
# Also words or acronyms, so they are money only where a price is spoken of.
DOUBTFUL = frozenset(
    "ALL AMD BAM BOB BSD BTN CDF COP CRC CUP CVE DOP ERN GEL IRR KGS MAD MDL MOP NAD NPR PEN PHP "
    "RM RON RUB SCR SDG SLE SOS SSP TOP TRY WST YER".split()
)
SIGNS = frozenset(CODE_OF) - DOUBTFUL
# Said without the country: "dollars", not "US dollars".
_FAMILIAR = frozenset("$ £ ¥ ₹ ₩ ₨ Rs Rs. kr GBP JPY INR".split())
# CLDR does not name the hundredths. These go by the last word of the currency's name.
_HUNDREDTHS = {
    "dollar": Noun("cent", "cents"),
    "euro": Noun("cent", "cents"),
    "rand": Noun("cent", "cents"),
    "franc": Noun("centime", "centimes"),
    "peso": Noun("centavo", "centavos"),
    "real": Noun("centavo", "centavos"),
    "rupee": Noun("paisa", "paise"),
    "ruble": Noun("kopek", "kopeks"),
}
_PENNY = Noun("penny", "pence")
_GROUPED_BY_DOTS = frozenset("ARS BRL CLP COP DKK EUR IDR TRY VND".split())


@dataclass(frozen=True)
class Currency:
    major: Noun
    minor: Noun | None
    grouped_by_dots: bool  # "2.450" is in the thousands


def is_currency(written: str) -> bool:
    return written in CODE_OF


@functools.cache
def currency(written: str) -> Currency:
    code = CODE_OF[written]
    name = cldr.currency_name(code)
    short = Noun(name.one.split()[-1], name.many.split()[-1])
    minor = _PENNY if code == "GBP" else _HUNDREDTHS.get(short.one)
    return Currency(short if written in _FAMILIAR else name, minor, code in _GROUPED_BY_DOTS)
