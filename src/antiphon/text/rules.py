"""What the reader needs of a language, and which rules serve a language tag."""

import functools
import importlib
from collections.abc import Set
from typing import Protocol

from babel import Locale

from .context import Context, Said
from .languages import primary_language
from .locales import cldr
from .locales.english.rules import EnglishRules
from .locales.plain import PlainRules
from .ssml import Directive
from .tokens import Token, TokenSplitter

# Each is a class in the module of that name in `locales`, which loads when it is first asked for.
LANGUAGES = {
    "de": "German",
    "es": "Spanish",
    "fr": "French",
    "hi": "Hindi",
    "it": "Italian",
    "ja": "Japanese",
    "pt": "Portuguese",
    "zh": "Mandarin",
}
_ALIASES = {"cmn": "zh"}


class Rules(Protocol):
    """They keep no state, so every stream in a locale shares them."""

    conjunctions: Set[str]  # a long sentence may be cut before one
    day_first: bool
    lost_thought: str  # the reader's fallback line; empty for the English one

    def splitter(self) -> TokenSplitter: ...

    def prepare(self, token: Token) -> Token: ...

    def read(self, context: Context) -> Said:
        """Raises `UndecidedError` if the reading depends on a token that has not arrived."""

    def say_as(self, text: str, directive: Directive) -> str:
        """Empty if the usual rules are to read it."""

    def opens_sentence(self, token: Token) -> bool:
        """After a full stop that may only have closed an abbreviation: "at 5 p.m. Then"."""


@functools.cache
def _locale_rules(locale: Locale) -> Rules:
    from .locales.shared.scanner import Scanner

    name = LANGUAGES[locale.language]
    module = importlib.import_module(f".locales.{name.lower()}", __package__)
    return Scanner(getattr(module, name)(locale))


@functools.lru_cache(maxsize=256)
def rules_for(tag: str) -> Rules:
    """A language with no rules here only loses its markup."""
    language = primary_language(tag)
    language = _ALIASES.get(language, language)
    if language == "en":
        return EnglishRules(tag != "en" and cldr.is_day_first(cldr.find_locale(language, tag)))
    return _locale_rules(cldr.find_locale(language, tag)) if language in LANGUAGES else PlainRules()
