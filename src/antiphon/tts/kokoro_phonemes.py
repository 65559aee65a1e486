"""Each language's text to Kokoro's symbols, by the phonemiser that it was trained with."""

import functools
import importlib.util
import logging
import re
from collections.abc import Callable
from typing import Any

import regex

from ..core.errors import ModelError
from ..text.phonemes.espeak import phonemize_tied
from .kokoro_english import English
from .kokoro_voices import LANGUAGES, KokoroLanguage

Phonemizer = Callable[[str], str]

_MARK = re.compile(r"([.,;:!?])(?= |$)")
_LATIN_WORDS = regex.compile(r"(\p{Latin}+(?:['’ -]\p{Latin}+)*)")
_HAN = re.compile("[\u4e00-\u9fff]")  # those that misaki reads
_PARTICLE = regex.compile(r"[はがをにで](?=[\p{Han}\p{Katakana}])")
# Sounds that espeak-ng ties together, and the one symbol that Kokoro has for each.
_TIED = {"a^ɪ": "I", "a^ʊ": "W", "e^ɪ": "A", "o^ʊ": "O", "ə^ʊ": "Q", "ɔ^ɪ": "Y"}
_TIED |= {"d^z": "ʣ", "d^ʒ": "ʤ", "s^s": "S", "t^s": "ʦ", "t^ʃ": "ʧ", "^": "", "-": ""}


def is_installed(language: KokoroLanguage) -> bool:
    return all(map(importlib.util.find_spec, language.modules))


def require(language: KokoroLanguage) -> None:
    if not is_installed(language):
        raise ModelError(f"Kokoro's {language.tag} needs Antiphon's [{language.extra}] extra")


def _by_espeak(voice: str, text: str) -> str:
    """As misaki calls espeak-ng. misaki's own call would load a second copy of the library."""
    parts = _MARK.split(text)  # words, mark, words ...
    parts[::2] = [" " + phonemize_tied(words, voice) for words in parts[::2]]
    symbols = "".join(parts).strip()
    for tied, single in _TIED.items():
        symbols = symbols.replace(tied, single)
    return symbols


def _with_english(native: Callable[[str], tuple[str, None]], text: str) -> str:
    """misaki would pass Latin letters on as if they were phonemes."""
    parts = _LATIN_WORDS.split(text)  # native, Latin, native ...
    parts[::2] = [native(part)[0] for part in parts[::2]]
    parts[1::2] = [phonemizer(LANGUAGES["a"])(part) for part in parts[1::2]]
    return re.sub(r" (?=[.,;:!?])", "", " ".join(" ".join(parts).split()))


def _jieba() -> Any:
    import jieba

    jieba.setLogLevel(logging.WARNING)
    return jieba


@functools.cache
def _has_a_reading(character: str) -> bool:
    from misaki.zh import ZHG2P

    try:
        ZHG2P.word2ipa(character)
    except ValueError:
        return False
    return True


def _mandarin(text: str) -> tuple[str, None]:
    """misaki raises at a rare character that has no one syllable."""
    from misaki.zh import ZHG2P

    return ZHG2P()(_HAN.sub(lambda found: found[0] * _has_a_reading(found[0]), text))


def _mandarin_phrase_ends(text: str) -> set[int]:
    """A word of one character, such as 在 or 的, leans on the next."""
    return {end for word, _, end in _jieba().tokenize(text) if len(word) > 1}


def _japanese_phrase_ends(text: str) -> set[int]:
    return {particle.end() for particle in _PARTICLE.finditer(text)}


PHRASE_ENDS = {"zh": _mandarin_phrase_ends, "ja": _japanese_phrase_ends}


@functools.cache
def phonemizer(language: KokoroLanguage) -> Phonemizer:
    """The first call loads its dictionaries, in up to a second or two."""
    if language.espeak_voice:
        return functools.partial(_by_espeak, language.espeak_voice)
    if language.tag == "zh":
        _jieba().initialize()
        _mandarin("好")  # loads the rest
        return functools.partial(_with_english, _mandarin)
    if language.tag == "ja":
        from misaki.cutlet import Cutlet  # misaki.ja only wraps it, and needs pyopenjtalk built

        return functools.partial(_with_english, Cutlet())
    return English(british=language.tag == "en-GB")
