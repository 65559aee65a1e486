"""The front end for each language that our cloning model speaks, with one set of phonemes."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import regex

from ...core.errors import ModelError
from ..languages import has_japanese, primary_language
from ..reader import Reading
from . import mandarin
from .espeak import phonemize
from .frontend import SENTENCE_START, Corrections, FrontEnd, PhonemizedWord, pronounce

_LATIN_WORDS = regex.compile(r"(\p{Latin}+(?:['’ -]\p{Latin}+)*)")
_BEHIND = 4  # readings kept to settle a pronunciation
_MANDARIN_AHEAD = 3
_ANY_WORD = "tata"  # for the unseen next one, so that espeak-ng gives a weak, mid-sentence form


@dataclass(frozen=True)
class _Language:
    # (the clause's readings before it, its words, the readings after it) -> IPA
    say: Callable[[list[str], str, list[str]], str]
    ahead: Callable[[str], int] = lambda spoken: 0  # how many readings must follow
    gap: str = " "


def _by_espeak(voice: str, before: list[str], spoken: str, after: list[str]) -> str:
    previous = before[-1].split()[-1] if before else ""
    following = after[0].split()[0] if after else ""
    return pronounce(previous, spoken, following, voice).replace("-", "")


def _may_link(spoken: str) -> int:
    """A French word whose last consonant sounds only before a vowel waits for the next."""
    return int(pronounce("", spoken, "ami", "fr") != pronounce("", spoken, _ANY_WORD, "fr"))


def _english(words: str) -> str:
    return " ".join(phonemize(words, "en-us"))


def _mandarin(before: list[str], spoken: str, after: list[str]) -> str:
    start = sum(map(len, before))
    sounds = mandarin.syllables("".join([*before, spoken, *after]))[start : start + len(spoken)]
    for latin in _LATIN_WORDS.finditer(spoken):
        sounds[latin.start()] = _english(latin[0])
    return "".join(sounds)


@functools.cache
def _cutlet() -> Any:
    if not has_japanese():
        raise ModelError("Japanese needs Antiphon's [kokoro-ja] extra")
    from misaki.cutlet import Cutlet

    return Cutlet()


def _japanese(before: list[str], spoken: str, after: list[str]) -> str:
    parts = _LATIN_WORDS.split(spoken)  # Japanese, Latin, Japanese ...
    parts[::2] = [_cutlet()(part)[0].replace(" ", "") for part in parts[::2]]
    parts[1::2] = map(_english, parts[1::2])
    return "".join(parts)


def _language(tag: str) -> _Language:
    language = primary_language(tag)
    if language == "zh":
        return _Language(_mandarin, lambda spoken: _MANDARIN_AHEAD, gap="")
    if language == "ja":
        return _Language(_japanese)
    if language == "fr":
        return _Language(functools.partial(_by_espeak, "fr"), _may_link)
    is_american = language == "es" and tag.lower()[3:] not in ("", "es")
    return _Language(functools.partial(_by_espeak, "es-419" if is_american else language))


class _ForeignFrontEnd(FrontEnd):
    def __init__(self, ids: Mapping[str, int], taught: Corrections | None, tag: str) -> None:
        super().__init__(ids, "", taught, tag)
        self._language = _language(tag)
        self._said: list[str] = []  # lately, in this clause
        self._waiting: list[Reading] = []

    def _read(self, reading: Reading) -> list[PhonemizedWord]:
        if reading.spoken:
            self._waiting.append(reading)
        ends_clause = bool(reading.mark) or not reading.spoken
        words = []
        while self._waiting:
            ahead = self._language.ahead(self._waiting[0].spoken)
            if len(self._waiting) <= ahead and not ends_clause:
                break
            first = self._waiting.pop(0)
            words.append(self._say_as_taught(first) if first.sounds else self._say_next(first))
            self._said = [*self._said, first.spoken][-_BEHIND:]
        if ends_clause:
            self._said = []
        return words if reading.spoken else [*words, *self._pause(reading)]

    def _say_next(self, reading: Reading) -> PhonemizedWord:
        *groups, last = reading.spoken.split(", ")  # a phone number has pauses inside it
        after = [waiting.spoken for waiting in self._waiting]
        if not (after or reading.mark):
            after = [_ANY_WORD]
        ipa = [self._language.say([], group, []) for group in groups]
        ipa.append(self._language.say([] if groups else self._said, last, after))
        gap = self._language.gap if self._said else " "
        opening = gap if self._in_sentence else SENTENCE_START
        self._in_sentence = True
        return self._word(reading, opening + ", ".join(ipa))


def front_end_for(
    ids: Mapping[str, int], tag: str, taught: Corrections | None = None, english: str = "en-us"
) -> FrontEnd:
    """`english` is espeak-ng's voice for it."""
    if primary_language(tag) == "en":
        return FrontEnd(ids, english, taught, tag)
    return _ForeignFrontEnd(ids, taught, tag)


@functools.cache
def load_language(language: str) -> None:
    """Its dictionaries, which takes up to a second, once."""
    _language(language).say([], "一" if language in ("zh", "ja") else "a", [])
