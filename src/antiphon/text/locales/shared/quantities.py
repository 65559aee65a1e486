"""Numbers, with their signs, ranges, units and currencies."""

from dataclasses import dataclass, field, replace

from ..cldr import Noun
from . import names
from .language import Language
from .matching import LETTER, Found, Place, any_of
from .numerals import Number

_BARE = Noun("{}", "{}")
# What a dash in a range may follow: "9:00", "10 €", "3日".
_RANGE_START = r"\d ?[^\d\s,;:()=+×*/<>]{0,3}"


@dataclass
class _Quantity:
    rest: Place
    numbers: list[Number] = field(default_factory=list)  # one, or the two ends of a range
    scale: Noun | None = None
    sign: str = ""  # of a currency
    unit: Noun = _BARE

    def take(self, pattern: str) -> str:
        """Moves past a match, and gives its first group."""
        if not (match := self.rest.match(pattern)):
            return ""
        self.rest = self.rest.skip(match.end())
        return match[1]


class Quantities:
    def __init__(self, language: Language) -> None:
        self._language = language
        self._local = names.local_currency(language.locale)
        self._codes_by_name: dict[str, str] = {}
        for code, name in language.familiar_currencies.items():
            for form in (name.one.casefold(), name.many.casefold()):
                if code == self._local or form not in self._codes_by_name:
                    self._codes_by_name[form] = code
        self._sign = any_of(language.currencies)
        self._name = any_of([*self._codes_by_name, *map(str.title, self._codes_by_name)])
        self._unit = any_of(language.units)
        self._scale = any_of(language.scales)
        symbols = (*language.currencies, *language.units, *language.scales)
        self._symbols = {symbol.replace(" ", ""): symbol for symbol in symbols}

    def read(self, place: Place) -> Found | None:
        if not (quantity := self._parse(place)):
            return None
        around = place.with_text(quantity.rest.text)
        length = len(place.text) - len(around.text)
        if quantity.sign:
            return Found(self._money(quantity, around), length)
        words = self._say(quantity, quantity.unit, around)
        noun = self._language.counted_noun(around)
        if quantity.unit is _BARE and noun.islower() and around.text.startswith(" "):
            phrase = self._language.with_unit(words, "{} " + noun)  # "un million d'habitants"
            if phrase != f"{words} {noun}" and noun.endswith(("s", "x", "i")):
                return Found(phrase, length + 1 + len(noun))
        return Found(words, length)

    def read_fraction(self, place: Place) -> Found | None:
        match = place.match(r"(?:([1-9]\d?) )?([1-9]\d?)/([1-9]\d{0,2})(?![\d/]|[.,]\d)")
        if not match or int(match[2]) >= int(match[3]):
            return None
        language = self._language
        top, bottom = int(match[2]), int(match[3])
        quantity = _Quantity(place.skip(match.end()))
        symbol = quantity.take(f" ?({self._unit})")
        unit = self._language.units[self._symbol(symbol)] if symbol else _BARE
        around = place.with_text(unit.one.partition("{}")[2] if symbol else quantity.rest.text)
        if match[1]:
            words = unit.many.format(language.mixed_number(int(match[1]), top, bottom, around))
        else:
            words = unit.one.format(language.fraction(top, bottom, around))
        return Found(words, len(place.text) - len(quantity.rest.text))

    def read_range_sign(self, place: Place) -> Found | None:
        """Between two things that were read apart: "9:00-17:00", "3月5日~7日"."""
        match = place.match(rf"[-~—]( ?)(?=-?\d|(?:{self._sign}) ?\d)")
        if not match or not place.follows(_RANGE_START):
            return None
        is_even = bool(match[1]) == place.before.endswith(" ")
        if match[0] == "-" and not is_even:  # "5 -3"
            return None
        if place.match(r"- ?[\d.,]+ ?="):
            return Found(self._language.signs["−"], 1)
        return Found(self._language.range_word(place), 1)

    def read_per(self, place: Place) -> Found | None:
        """ "3 €/kg", "100元/人"."""
        match = place.match(rf"/ ?(?:({self._unit})|(?=\p{{L}}))")
        if not match or not place.follows(r"\d ?[^\d\s/]{1,9}"):
            return None
        unit = self._language.units[self._symbol(match[1])] if match[1] else _BARE
        return Found(f"{self._language.signs['/']} {unit.one.format('')}", match.end())

    def _symbol(self, written: str) -> str:
        """As the tables have it. Spaces inside one are optional."""
        return self._symbols[written.replace(" ", "")]

    def _parse(self, place: Place) -> _Quantity | None:
        quantity = _Quantity(place)
        may_be_signed = not place.match("-") or not place.follows(rf"(?:{LETTER}+|\d)$")
        minus = quantity.take("(-)") if may_be_signed else ""
        quantity.sign = quantity.take(rf"({self._sign}) ?(?=-?\d)")
        if not self._take_number(quantity, negative=bool(minus)):
            return None
        self._take_range(quantity)
        self._take_scale(quantity)
        self._take_unit(quantity)
        return quantity

    def _take_number(self, quantity: _Quantity, negative: bool = False) -> bool:
        if quantity.sign or quantity.numbers:
            negative |= bool(quantity.take(r"(-)(?=\d)"))
        if not (parsed := self._language.numerals.parse(quantity.rest.text)):
            return False
        quantity.numbers.append(replace(parsed[0], negative=negative))
        quantity.rest = quantity.rest.skip(parsed[1])
        return True

    def _take_range(self, quantity: _Quantity) -> None:
        again = f"(?:(?:{self._sign}) ?)?" if quantity.sign else ""
        # Not the start of a time, a fraction or a sum.
        if quantity.take(rf"([-—]| [-—] | ?~ ?){again}(?=-?\d++(?![:/]\d|h\d|[\d.,]* ?=))"):
            self._take_number(quantity)

    def _take_scale(self, quantity: _Quantity) -> None:
        match = quantity.rest.match(f" ?({self._scale})")
        if not match:
            return
        rest = quantity.rest.skip(match.end())
        is_letter = len(match[1]) == 1 and match[1].isascii()  # "4K" is no number
        if not is_letter or quantity.sign or rest.match(f" ?{self._sign}"):
            quantity.scale = self._language.scales[self._symbol(match[1])][0]
            quantity.rest = rest

    def _take_unit(self, quantity: _Quantity) -> None:
        last = quantity.numbers[-1]
        if quantity.sign or quantity.rest.match(rf"[.,]--? ?(?:{self._sign}|{self._name})"):
            quantity.take(r"([.,]--?)(?!\d)")  # "12,- €" has no cents
        of = "(?:de |d'|di )?" if quantity.scale else ""
        if sign := quantity.take(rf" ?{of}({self._sign})(?! ?\d{{3}}| \d)"):
            quantity.sign = sign
            if not last.decimals and (cents := quantity.take(r"(\d\d)(?!\d)")):  # "5€50"
                point = self._language.numerals.point
                quantity.numbers[-1] = replace(last, decimals=cents, point=point)
        elif not quantity.sign and (sign := quantity.take(rf" ?({self._sign})")):
            quantity.sign = sign
        elif quantity.sign or (len(last.decimals) == 2 and not quantity.scale):
            name = quantity.take(f" ?{of}({self._name})")
            quantity.sign = name or quantity.sign
        if not quantity.sign and (symbol := quantity.take(f" ?({self._unit})")):
            quantity.unit = self._language.units[self._symbol(symbol)]

    def _say(self, quantity: _Quantity, unit: Noun, place: Place) -> str:
        is_one = self._language.is_singular(quantity.numbers[-1])
        scale = quantity.scale.form(is_one) if quantity.scale else ""
        template = unit.form(is_one and not scale)
        return self._language.quantity(quantity.numbers, scale, template, place)

    def _currency(self, written: str) -> tuple[str, Noun]:
        language = self._language
        if code := self._codes_by_name.get(written.casefold()):
            return code, language.familiar_currencies[code]
        code = language.currencies[self._symbol(written)]
        if code in language.familiar_currencies and (code == self._local or len(written) <= 2):
            return code, language.familiar_currencies[code]
        return code, names.currency_name(language.locale, code)

    def _money(self, quantity: _Quantity, place: Place) -> str:
        code, name = self._currency(quantity.sign)
        quantity.numbers = [
            replace(
                number, grouped=True, decimals="" if number.decimals == "00" else number.decimals
            )
            for number in quantity.numbers
        ]
        first, *others = quantity.numbers
        has_cents = len(first.decimals) == 2 and not others and not quantity.scale
        words = self._language.price(first, code, name, place) if has_cents else ""
        return words or self._say(quantity, Noun("{} " + name.one, "{} " + name.many), place)
