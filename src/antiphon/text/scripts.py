"""Which script a language is written in."""

import contextlib
import functools

import regex
from babel.core import get_global, parse_locale

from .languages import primary_language

LATIN, HAN, KANA = "Latn", "Hani", "Kana"  # ISO 15924 codes, as are all scripts here
_MADE_OF = {"Hans": {HAN}, "Hant": {HAN}, "Jpan": {HAN, KANA}, "Kore": {HAN, "Hang"}}
_ALIASES = {"cmn": "zh"}


@functools.cache
def _usual_languages() -> dict[str, str]:
    """By script, from CLDR's likely subtags: "und_Cyrl" is Russian."""
    likely = get_global("likely_subtags").items()
    usual = {tag[4:]: full for tag, full in likely if regex.fullmatch("und_[A-Z][a-z]{3}", tag)}
    return {script: primary_language(full) for script, full in usual.items()}


@functools.cache
def _script_pattern() -> regex.Pattern:
    groups = []
    for script in _usual_languages():
        with contextlib.suppress(regex.error):  # "Jpan" is a mixture, and no script of Unicode's
            groups.append(regex.compile(rf"(?P<{script}>\p{{Script={script}}})").pattern)
    return regex.compile("|".join(groups))


@functools.lru_cache(maxsize=8192)
def script_of(char: str) -> str:
    """Empty for what is no letter, or belongs to no one script."""
    if not char.isalpha():
        return ""
    if char.isascii():
        return LATIN
    match = _script_pattern().match(char)
    return (match.lastgroup or "").replace("Hira", KANA) if match else ""


def usual_language(script: str) -> str:
    return _usual_languages()[script]


@functools.lru_cache(maxsize=256)
def scripts_of(tag: str) -> frozenset[str]:
    language = primary_language(tag)
    full = get_global("likely_subtags").get(_ALIASES.get(language, language), "und_Latn")
    script = parse_locale(full)[2] or LATIN
    return frozenset(_MADE_OF.get(script, {script}))


def is_readable_in(language: str, voice_language: str) -> bool:
    """Whether a voice has the letters of another language. Every voice has the Latin ones."""
    return scripts_of(language) <= scripts_of(voice_language) | {LATIN}
