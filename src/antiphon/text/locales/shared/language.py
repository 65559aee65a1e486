"""What each language's module fills in: the words that CLDR lacks, and the grammar of numbers."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType

from babel import Locale

from ...context import abbreviation_table
from ...tokens import Token
from .. import cldr
from ..cldr import Noun
from . import names
from .matching import LETTER, NEVER, Found, Place, any_of
from .numerals import MAX_DIGITS, Number, Numerals

_NONE: Mapping[str, str] = MappingProxyType({})
_FAMILIAR = ("USD", "EUR", "GBP", "JPY", "INR", "KRW", "BRL")


def table(text: str) -> Mapping[str, str]:
    """From "Sr. señor; p._ej. por ejemplo". After a full stop, "_" is a space."""
    return {key.replace("._", ". "): words for key, words in abbreviation_table(text).items()}


# For English words inside Mandarin or Japanese.
ENGLISH_TITLES = table("Mr. Mister; Mrs. Missus; Ms. Miz; Dr. Doctor; Prof. Professor; vs. vs")


@dataclass(frozen=True)
class Clock:
    hour: int
    minute: int
    second: int = 0
    half: str = ""  # "a" or "p", if it is written with one


class Language:
    """One locale. Patterns are in `regex`'s syntax, and those for cues ignore case."""

    by_character = False  # it is written without spaces
    word = NEVER  # there, characters that make up one reading
    lost_thought = ""
    conjunctions: frozenset[str] = frozenset()
    function_words: frozenset[str] = frozenset()  # no number counts these, and they are no names

    # Of "." and "," in a number, "-" in a range, ":" in a score, "/" for per, and other signs.
    signs: Mapping[str, str]
    address_signs: Mapping[str, str]  # in a web or e-mail address
    between = NEVER  # after this cue, a range is joined by `signs["&"]`

    titles = _NONE  # abbreviations that never end a sentence
    abbreviations = _NONE  # those that may
    labels = _NONE  # those that are one only before a number

    more_units = _NONE  # symbol: a symbol that CLDR knows, or a template
    more_currencies = _NONE  # sign: code
    familiar_names = _NONE  # code: name, where that is not one word of CLDR's name
    head_word = 0  # the index of that word: "dólares" in "dólares estadounidenses"
    hundredths = _NONE  # code: "singular plural"
    money = "{major} {minor}"  # `{cents}` is the minor part's number alone

    counted = NEVER  # after a number, a word that is surely what it counts
    numbered = NEVER  # before a number that names a thing and counts nothing: "page"
    runs_into = NEVER  # before a number, a word that would sound like its first digit
    date_cue = NEVER  # before "3/5", for it to be a date
    clipped_weekday = NEVER  # a day's name that CLDR lacks, and that may be another word too
    clock_cue = NEVER  # before "14.30", for it to be a time
    clock_suffix = NEVER  # after a time, and said as part of it
    code_cue = NEVER  # before a number that is read digit by digit
    code_after = NEVER  # after such a number, and within the look-ahead: " es su código"
    phone_cue = NEVER
    phone = NEVER  # a national form that needs no cue
    tagged_digits = 4  # so many after a letter are a code: "LH2041"

    def __init__(self, locale: Locale) -> None:
        self.locale = locale
        self.numerals = Numerals(locale)
        self.spell = self.numerals.spell
        self.day_first = cldr.is_day_first(locale)
        self.months = names.short_forms(locale, "months")
        self.weekdays = names.short_forms(locale, "days")
        self.month = f"(?i:{any_of([*self.months, *self.months.values()])})"
        names_of_days = [day for day in (*self.weekdays, *self.weekdays.values()) if len(day) > 1]
        self.weekday = any_of(names_of_days)  # alone, 水 is water
        self.scales = names.scale_names(locale)
        self.currencies = names.currency_signs(locale) | dict(self.more_currencies)
        self.units = names.unit_templates(locale)
        for symbol, meaning in self.more_units.items():
            self.units[symbol] = self.units.get(meaning) or Noun(meaning, meaning)

    @functools.cached_property
    def familiar_currencies(self) -> dict[str, Noun]:
        """Those that are said without their country, by code."""
        familiar = {}
        for code in filter(None, (*_FAMILIAR, names.local_currency(self.locale))):
            name = names.currency_name(self.locale, code)
            forms = (form.replace("-", " ").split() for form in (name.one, name.many))
            familiar[code] = Noun(*(words[self.head_word] for words in forms))
        return familiar | {code: Noun(name, name) for code, name in self.familiar_names.items()}

    def counted_noun(self, place: Place) -> str:
        """The next word, if it may be what a number counts."""
        word = place.match(rf" ?({LETTER}++)(?!')")
        return word[1] if word and word[1].lower() not in self.function_words else ""

    def is_counting(self, place: Place) -> bool:
        """Whether what follows a number shows it to be an amount."""
        return bool(place.match(self._measures))

    @functools.cached_property
    def _measures(self) -> str:
        currencies = (name.many for name in self.familiar_currencies.values())
        return f" ?(?:{any_of([*self.units, *self.currencies, *currencies])}|{self.counted})"

    def is_singular(self, number: Number) -> bool:
        return len(number.whole) < MAX_DIGITS and self.locale.plural_form(number.size) == "one"

    def digits(self, written: str) -> str:
        return " ".join(self.cardinal(int(digit)) for digit in written)

    def code(self, written: str) -> str:
        return self.digits(written)

    def phone_group(self, written: str) -> str:
        return self.code(written)

    def cardinal(self, value: int) -> str:
        """As in counting."""
        return self.spell(value)

    def ordinal(self, value: int, place: Place) -> str:
        """`place` has the text before the number and the text after it, here and below."""
        return self.spell(value, "ordinal-masculine")

    def whole(self, number: Number, place: Place) -> str:
        """A number with no decimals, agreeing with what it counts."""
        return self.cardinal(number.value)

    def decimals(self, number: Number) -> str:
        return f"{self.signs[number.point]} {self.digits(number.decimals)}"

    def number(self, number: Number, place: Place) -> str:
        if len(number.whole) > MAX_DIGITS:
            words = self.digits(number.whole)
        else:
            words = self.cardinal(number.value) if number.decimals else self.whole(number, place)
        if number.decimals:
            words += " " + self.decimals(number)
        return f"{self.numerals.minus} {words}" if number.negative else words

    def range_word(self, place: Place) -> str:
        return self.signs["&" if place.follows(rf"(?:{self.between})(?: .{{0,16}})?") else "-"]

    def quantity(self, numbers: Sequence[Number], scale: str, template: str, place: Place) -> str:
        """One number or a range, then a word such as "million", in a unit's template."""
        unit = template.partition("{}")[2].strip()
        place = place.with_text(scale or unit or (place.text if template == "{}" else ""))
        words = f" {self.range_word(place)} ".join(self.number(n, place) for n in numbers)
        return self.with_unit(f"{words} {scale}".strip(), template)

    def with_unit(self, amount: str, template: str) -> str:
        return template.format(amount)

    def price(self, number: Number, code: str, name: Noun, place: Place) -> str:
        """With two decimals. Empty if they are to be read as decimals."""
        if code not in self.hundredths:
            return ""

        def count(amount: Number, noun: Noun) -> str:
            return self.quantity([amount], "", "{} " + noun.form(self.is_singular(amount)), place)

        cents = Number(number.decimals.lstrip("0"), negative=number.negative and not number.value)
        minor = count(cents, Noun(*self.hundredths[code].split()))
        if not number.value:
            return minor
        major = count(Number(number.whole, grouped=True, negative=number.negative), name)
        return self.money.format(major=major, minor=minor, cents=self.cardinal(cents.value))

    def fraction(self, top: int, bottom: int, place: Place) -> str:
        raise NotImplementedError

    def mixed_number(self, whole: int, top: int, bottom: int, place: Place) -> str:
        part = self.fraction(top, bottom, Place("", ""))
        return f"{self.cardinal(whole)} {self.signs['&']} {part}"

    def clock(self, time: Clock, place: Place) -> str:
        """It may keep figures, which are then read by the other rules."""
        raise NotImplementedError

    def roman(self, value: int, place: Place) -> str:
        """After a name. Empty to leave its letters."""
        return ""

    def prepare(self, token: Token) -> Token:
        return token

    def read_own(self, place: Place) -> Found | None:
        """A rule of this language alone, which is tried first."""
        return None

    def keeps_stop(self, core: str) -> bool:
        """Whether a full stop after this token may belong to it, by `read_own`."""
        return False

    def opens_sentence(self, word: str) -> bool:
        return word[:1].isupper()
