"""Amounts of money. The currency is said last, on whichever side it is written."""

import re

from ...context import Context, Said, word_set
from .currencies import DOUBTFUL, SIGNS, currency, is_currency
from .measures import is_article, is_quantity, unit
from .numbers import AMOUNT, SCALES, SHORT_SCALES, YEAR, number, plain_amount

_SIGN = "|".join(map(re.escape, sorted(SIGNS, key=lambda sign: (-len(sign), sign))))
_SCALE = rf"(?i:{'|'.join([*SCALES, 'lakhs?', 'crores?', 'bn', 'mn'])}|[kmbt])"
_AFTER_SIGN = (
    rf"({AMOUNT})(?:-?({_SCALE})\b)?"
    rf"(?:-(?:{_SIGN})?({AMOUNT})(?:({_SCALE})\b)?)?(?:/([A-Za-z]+))?"
)
# A sign in letters must start its word: "hrs5" has no rupees in it.
MONEY = re.compile(rf"(?!(?<=[A-Za-z])[A-Za-z])({_SIGN}){_AFTER_SIGN}")
_ANY_CODE = re.compile(rf"([A-Z]{{2,3}}){_AFTER_SIGN}")
_MINUS_INSIDE = re.compile(r"^([^\d-]+)-(?=\.?\d)")
_SIGN_LAST = re.compile(rf"(-?)((?:{AMOUNT})(?:-(?:{AMOUNT}))?(?:{_SCALE})?)({_SIGN})")
_NO_CENTS = re.compile(r"[/.,]-$")  # "450/-", "35.-"
_DOT_GROUPED = re.compile(r"(?![12]\.\d\d9)[1-9]\d{0,2}\.\d{3}")  # but 1.859 is a price of fuel
_PRICES = word_set(
    "amount balance bill charge charged comes cost costs deposit due fare fee fees owe owes paid "
    "pay payment price priced refund rent salary send spend spent subtotal total transfer worth"
)


def _plain(sign: str, amount: str, scale: str | None = None) -> str:
    if currency(sign).grouped_by_dots and not scale and _DOT_GROUPED.fullmatch(amount):
        return amount.replace(".", "")
    return plain_amount(amount)


def _scaled(amount: str, scale: str | None) -> str:
    scale = (scale or "").lower().removesuffix("s")
    return f"{number(amount)} {SHORT_SCALES.get(scale, scale)}".strip()


def _amount(sign: str, amount: str, scale: str | None, singular: bool) -> str:
    major, minor = currency(sign).major, currency(sign).minor
    if scale:
        return f"{_scaled(amount, scale)} {major.form(singular)}"
    whole, _, cents = amount.partition(".")
    cents = cents.rstrip("0").ljust(2, "0")
    whole_words = f"{number(whole or '0')} {major.form(singular or whole == '1')}"
    if cents == "00":
        return whole_words
    if len(cents) > 2 or not minor:
        return f"{number(amount)} {major.form(singular)}"
    cents_words = f"{number(int(cents))} {minor.form(singular or cents == '01')}"
    return f"{whole_words} and {cents_words}" if whole.strip("0") else cents_words


def say_money(match: re.Match[str], singular: bool = False, later_scale: str | None = None) -> str:
    """`later_scale` is one that was written as the next word."""
    sign, amount, scale, high, high_scale, per = match.groups()
    if not high:
        scale = scale or later_scale
        words = _amount(sign, _plain(sign, amount, scale), scale, singular)
    else:
        high_scale = high_scale or later_scale
        amount = _plain(sign, amount, scale or high_scale)
        has_cents = "." in amount and not high_scale
        low = _amount(sign, amount, scale, singular) if has_cents else _scaled(amount, scale)
        words = f"{low} to {_amount(sign, _plain(sign, high, high_scale), high_scale, singular)}"
    return f"{words} per {unit(per) or per}" if per else words


def _parse(written: str) -> tuple[str, re.Match[str] | None]:
    """ "minus " or nothing, and the amount with its sign in front."""
    written = _MINUS_INSIDE.sub(r"-\1", _NO_CENTS.sub("", written))
    if last := _SIGN_LAST.fullmatch(written):
        written = last[1] + last[3] + last[2]
    minus = "minus " if written.startswith("-") else ""
    return minus, MONEY.fullmatch(written.removeprefix("-"))


def _join(sign: str, amount: str) -> tuple[str, re.Match[str] | None]:
    """As `_parse`, for two tokens."""
    if sign not in DOUBTFUL:
        return _parse(sign + amount)
    minus = "minus " if amount.startswith("-") else ""
    return minus, _ANY_CODE.fullmatch(sign + amount.removeprefix("-"))


def _scale_ahead(context: Context, match: re.Match[str]) -> str | None:
    _, _, scale, _, high_scale, per = match.groups()
    if scale or high_scale or per:
        return None
    word = context.ahead().core
    return word if re.fullmatch(_SCALE, word) else None


def _with_scale(words: str, scale: str) -> Said:
    """Parted where the scale is written: "five", then "million dollars"."""
    scale_word = _scaled("1", scale).split()[-1]
    amount, _, name = words.rpartition(scale_word)
    return Said(amount.strip(), scale_word + name)


def _names_money(context: Context, sign: str) -> bool:
    return sign in SIGNS or (is_currency(sign) and context.mentions(_PRICES, 4))


def _read_sign(context: Context) -> Said | None:
    """A currency on its own. Before an amount, it says as much of that as is sure."""
    sign = context.token.core
    in_a_year = re.fullmatch(YEAR, context.before) and context.behind(2).core.lower() == "in"
    if is_quantity(context.before) and not in_a_year:
        singular = context.before == "1" or is_article(context.behind(2).core)
        return Said(currency(sign.lstrip("-")).major.form(singular))
    amount = context.ahead("." if sign in ("Rs", "Rp", "SFr", "kr") else "").core
    minus, match = _join(sign, amount)
    if not match:
        return None
    words = minus + say_money(match, is_article(context.before))
    if small := re.fullmatch(r"-?([1-9]\d{0,2})(?:\.\d\d?)?", amount):  # a scale may follow
        return Said(minus + number(small[1]), stop="abbreviates", opens="amount")
    first, _, rest = words.rpartition(" ")
    return Said(first, rest)


def _read_rest(context: Context) -> Said | None:
    """The amount whose whole part `_read_sign` has said."""
    _, match = _join(context.behind().core, context.token.core)
    if not match:
        return None
    scale = _scale_ahead(context, match)
    words = say_money(match, is_article(context.behind(2).core), scale)
    rest = words.removeprefix(context.last.words.removeprefix("minus ")).strip()
    if not scale:
        return Said(rest)
    first, _, name = rest.partition(" ")
    return Said(first, name)


def _read_amount(context: Context) -> Said | None:
    """A number whose cents or separators depend on a currency after it: "12,50 €"."""
    core = context.token.core
    if whole := re.fullmatch(r"(-?)([\d.]+),00", core):
        return Said(("minus " if whole[1] else "") + number(whole[2].replace(".", "")))
    has_comma = re.fullmatch(r"-?[\d.]+,\d\d", core)
    has_dot = re.fullmatch(r"-?[\d,']+\.\d\d", core) or _DOT_GROUPED.fullmatch(core)
    like_a_time = re.fullmatch(r"(?:2[0-4]|1?\d)\.[0-5]\d", core)  # which waits in any case
    if not (has_comma or like_a_time or (has_dot and context.mentions(_PRICES, 5))):
        return None
    sign = context.ahead().core
    minus, match = _join(sign, core) if _names_money(context, sign) else ("", None)
    if not match:
        return None
    first, _, rest = (minus + say_money(match, is_article(context.before))).rpartition(" ")
    return Said(first, rest)


def read_money(context: Context) -> Said | None:
    core = context.token.core
    if context.last.opens == "amount":
        return _read_rest(context)
    if _names_money(context, core) or (core[:1] == "-" and core[1:] in SIGNS):
        return _read_sign(context)
    if not any(char.isdecimal() for char in core):
        return None
    minus, match = _parse(core)
    if not match:
        return _read_amount(context)
    sign_is_last = core.lstrip("-")[:1].isdecimal()
    scale = None if sign_is_last else _scale_ahead(context, match)
    words = minus + say_money(match, is_article(context.before), scale)
    return _with_scale(words, scale) if scale else Said(words)
