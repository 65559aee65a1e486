"""Numbers as a region writes them, and as CLDR's rules spell them."""

import functools
from dataclasses import dataclass
from decimal import Decimal

from babel import Locale, numbers
from unicode_rbnf import RbnfEngine

from .matching import compiled

MAX_DIGITS = 15  # a longer number is read digit by digit


@dataclass(frozen=True)
class Number:
    whole: str  # digits alone
    decimals: str = ""
    point: str = ""  # "." or ",", as it was written
    grouped: bool = False  # so it is no year
    negative: bool = False

    @property
    def value(self) -> int:
        """Of the whole part."""
        return int(self.whole)

    @property
    def size(self) -> Decimal:
        return Decimal(f"{self.whole}.{self.decimals}")


class Numerals:
    def __init__(self, locale: Locale) -> None:
        names = [f"{locale.language}_{part}" for part in (locale.territory, locale.script)]
        known = RbnfEngine.get_supported_languages()
        self._engine = RbnfEngine.for_language(
            next((name for name in names if name in known), locale.language)
        )
        self.spell = functools.lru_cache(maxsize=4096)(self._spell)
        self.minus = self.spell(-1).removesuffix(self.spell(1)).strip()
        self.point = numbers.get_decimal_symbol(locale)
        # Text from an LLM mixes conventions, so only "1.234" and "1,234" go by the region.
        groups = "' " + ("." if self.point == "," else numbers.get_group_symbol(locale))
        points = ".," if locale.language not in ("zh", "ja", "hi") else "."
        self._pattern = compiled(
            rf"(?P<whole>[1-9]\d{{0,2}}(?P<group>[{groups}])\d{{3}}(?:(?P=group)\d{{3}})*"
            r"|[1-9]\d{0,2}(?P<group>[.,])\d{3}(?:(?:(?P=group)\d{3})+|(?=(?!(?P=group))[.,]\d))"
            r"|[1-9]\d?(?P<group>,)(?:\d\d,)+\d{3}"  # India's lakhs and crores
            rf"|\d+)(?!\d)(?:(?P<point>[{points}])(?P<decimals>\d++))?"
        )

    def _spell(self, value: int, form: str = "numbering") -> str:
        """`form` names a rule set, such as "cardinal-feminine"."""
        return self._engine.format_number(value, ruleset_names=[f"spellout-{form}"]).text

    def parse(self, text: str) -> tuple[Number, int] | None:
        """The number that the text starts with, and its length."""
        if not (match := self._pattern.match(text)):
            return None
        whole = "".join(filter(str.isdecimal, match["whole"]))
        number = Number(whole, match["decimals"] or "", match["point"] or "", bool(match["group"]))
        return number, match.end()
