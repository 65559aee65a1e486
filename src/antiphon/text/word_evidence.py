"""How much a word speaks for each language that is written in Latin letters."""

import functools
import math
from collections.abc import Iterable, Mapping

import regex

# Those that the reader has rules for. Where words fit two equally, the earlier is the likelier.
CANDIDATES = ("en", "es", "fr", "pt", "it", "de")
WORD = regex.compile(r"[¿¡]|\p{L}+(?:'\p{L}+)?")
_UNLISTED = 2e-7  # a frequency; the lists stop at one word in a million
_ELISION = regex.compile(r"(?:[cdjlmnst]|qu|all|dell|un)(?=')")  # "l'eau" is listed as two words
_OWN_LETTERS = {"es": "ñ", "pt": "ãõ", "de": "ßäö", "fr": "œ"}
_OWN_LETTER = 1e-5  # the frequency of a word that has one of those, and is not listed
_INVERTED_MARK = 1e-3


@functools.cache
def frequencies(language: str) -> Mapping[str, float]:
    """Empty for a language that has no list."""
    import wordfreq  # it takes 0.2 s, which only a call that detects its language needs

    if language not in wordfreq.available_languages("small"):
        return {}
    words: Mapping[str, float] = wordfreq.get_frequency_dict(language, "small")
    return words


def load_lists() -> None:
    for language in CANDIDATES:
        frequencies(language)


def _log_frequency(word: str, language: str) -> float:
    if word in ("¿", "¡"):
        return math.log10(_INVERTED_MARK if language == "es" else _UNLISTED)
    has_own_letter = any(letter in word for letter in _OWN_LETTERS.get(language, ""))
    unlisted = _OWN_LETTER if has_own_letter else _UNLISTED
    return math.log10(frequencies(language).get(word.casefold(), unlisted))


def evidence(word: str, against: str, languages: Iterable[str]) -> dict[str, float]:
    """For each language, log10 of how much commoner the word is there than in `against`."""
    word = word.lower()
    if elision := _ELISION.match(word):
        word = word[elision.end() + 1 :]
    base = _log_frequency(word, against)
    return {language: _log_frequency(word, language) - base for language in languages}
