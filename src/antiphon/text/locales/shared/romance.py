"""The grammar that Spanish, French, Italian and Portuguese share."""

import functools

from .gender import Gender
from .language import Language
from .matching import BOUNDARY, Found, Place
from .numerals import Number

_MILLION = 6  # as a power of ten


class Romance(Language):
    feminine: Gender
    plural = "sx"  # the letters that a plural ends in
    of = "de"  # between millions and what they count
    masculine_suffix = r"\.?º"  # of an ordinal
    feminine_suffix = r"\.?ª"
    halves: tuple[str, str]  # masculine and feminine
    parts: tuple[str, ...] = ()  # thirds and so on, as far as they are no ordinals

    @functools.cached_property
    def _millions(self) -> set[str]:
        return {form for form, (_, power) in self.scales.items() if power >= _MILLION}

    def agreeing(self, value: int, feminine: bool) -> str:
        return self.spell(value, "cardinal-feminine" if feminine else "cardinal-masculine")

    def first_day(self) -> str:
        return self.spell(1, "ordinal-masculine")

    def whole(self, number: Number, place: Place) -> str:
        if other_end := place.match(r" (?:[aàyeo]|a[lu]|et|ou) \d+(?= )"):  # "de 1 a 3 horas"
            place = place.with_text(place.text[other_end.end() :])
        if place.match(f" (?:de )?{self.month}"):
            return self.first_day() if number.value == 1 else self.cardinal(number.value)
        noun = self.counted_noun(place)
        if noun in self.units:
            noun = self.counted_noun(place.with_text(self.units[noun].many.format("")))
        fits = number.value == 1 or noun in self.scales or noun.endswith(tuple(self.plural))
        if not noun or not fits or place.follows(self.numbered):
            return self.cardinal(number.value)
        return self.agreeing(number.value, noun in self.feminine and noun not in self.scales)

    def decimals(self, number: Number) -> str:
        """Up to three are said as a number: "tres coma catorce"."""
        rest = number.decimals.lstrip("0")
        if not rest or len(number.decimals) > 3:
            return super().decimals(number)
        zeros = self.digits(number.decimals.removesuffix(rest))
        return f"{self.signs[number.point]} {zeros} {self.cardinal(int(rest))}"

    def linked(self, noun: str) -> str:
        return f"{self.of} {noun}"

    def with_unit(self, amount: str, template: str) -> str:
        noun = template.removeprefix("{} ")
        is_noun = noun != template and self.counted_noun(Place("", noun))
        if is_noun and amount.rpartition(" ")[2] in self._millions:
            return f"{amount} {self.linked(noun)}"
        return template.format(amount)

    def feminine_ordinal(self, value: int) -> str:
        return self.spell(value, "ordinal-feminine")

    def read_own(self, place: Place) -> Found | None:
        suffix = f"(?:(?P<feminine>{self.feminine_suffix})|{self.masculine_suffix})"
        if not (match := place.match(rf"([1-9]\d{{0,3}}){suffix}{BOUNDARY}")):
            return None
        if place.match(rf"\d+º ?C{BOUNDARY}"):  # typed for the degree sign
            return None
        if match["feminine"]:
            return Found(self.feminine_ordinal(int(match[1])), match.end())
        after = place.with_text(place.text[match.end() :])
        return Found(self.ordinal(int(match[1]), after), match.end())

    def plural_of(self, part: str) -> str:
        return part.removesuffix("s") + "s"

    def fraction(self, top: int, bottom: int, place: Place) -> str:
        noun = self.counted_noun(place)
        if (top, bottom) == (1, 2) and noun:
            return self.halves[noun in self.feminine]
        names = self.halves[0], *self.parts
        part = names[bottom - 2] if bottom - 2 < len(names) else self.ordinal(bottom, Place("", ""))
        words = f"{self.agreeing(top, False)} {part if top == 1 else self.plural_of(part)}"
        return f"{words} {self.of}" if noun else words

    def mixed_number(self, whole: int, top: int, bottom: int, place: Place) -> str:
        if bottom != 2:
            return super().mixed_number(whole, top, bottom, place)
        is_feminine = self.counted_noun(place) in self.feminine
        count = self.agreeing(whole, feminine=True) if is_feminine else self.cardinal(whole)
        return f"{count} {self.signs['&']} {self.halves[is_feminine]}"

    def roman(self, value: int, place: Place) -> str:
        """Monarchs and popes take an ordinal up to the tenth."""
        if value > 10:
            return self.cardinal(value)
        is_woman = place.text.endswith(("a", "bel"))
        return self.feminine_ordinal(value) if is_woman else self.spell(value, "ordinal-masculine")
