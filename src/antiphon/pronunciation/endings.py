"""Whether a word is a taught name with an English ending, and how that ending is said."""

import functools
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import ModelError
from ..text.phonemes.espeak import phonemize
from ..tools.english import FUNCTION_WORDS
from .phones import VOWELS, phone_at_slots, phones_of

LEXICON_VERSION = 1
WEAK_LETTERS = "aeoy"  # at a name's end, they give way to an ending's vowel

_INFLECTIONS = (  # (the written form, what the stem ends in, the ending that is said)
    (re.compile(r"(.+)'s"), "", "s"),
    (re.compile(r"(.+)'ll"), "", "l"),
    (re.compile(r"(.+)'d"), "", "d"),
    (re.compile(r"(.{2,}[^s'])s"), "", "s"),
    (re.compile(r"(.+(?:[sxzo]|[cs]h))es"), "", "s"),
    (re.compile(r"(.{2,})ies"), "y", "s"),
)
_HISSING = {"s", "z", "ʃ", "ʒ", "tʃ", "dʒ"}
_VOICELESS = {"p", "t", "k", "f", "θ", "x"}
_VOWEL_LETTERS = frozenset("aeiouy")
_SHORTEST_STEM = 3
_DISTINCT_STEM = 6  # letters; a known word that opens with so many of a name is made from it
_PRODUCTIVE = 60  # stems that take an ending, if it or the name is so short that chance could match
_SHORTEST_COMPOUNDED = 4


@dataclass(frozen=True)
class WordList:
    """`antiphon train-lexicon` makes it."""

    common: frozenset[str]
    names: frozenset[str]
    endings: dict[str, int]  # each with the number of words that it turns into another
    sounds: str  # the slots of each common word, with spaces between


@functools.cache
def lexicon() -> WordList:
    saved = json.loads(Path(__file__).with_name("lexicon.json").read_bytes())
    if saved["version"] != LEXICON_VERSION:
        raise ModelError("lexicon.json was made for another release")
    return WordList(
        frozenset(saved["common"].split()),
        frozenset(saved["names"].split()),
        saved["endings"],
        saved["sounds"],
    )


@dataclass(frozen=True)
class Ending:
    letters: str = ""  # that make another word, as "ish" does
    inflection: str = ""  # after those: "s", "l" or "d"
    clips: bool = False  # the name's last vowel is not said


def _uninflected(word: str) -> Iterator[tuple[str, str]]:
    """The word as written, then each that it could be an inflection of."""
    yield word, ""
    for pattern, stem_ends, inflection in _INFLECTIONS:
        if (found := pattern.fullmatch(word)) and word not in FUNCTION_WORDS:
            yield found[1] + stem_ends, inflection


def _is_ending(letters: str, stem: str) -> bool:
    if letters == "n":  # as in Alaskan
        return stem.endswith("a")
    if letters == "es" or _VOWEL_LETTERS.isdisjoint(letters):  # inflections have their own rules
        return False
    stems = lexicon().endings.get(letters, 0)
    if len(letters) <= 2 or len(stem) == _SHORTEST_STEM:
        return stems >= _PRODUCTIVE
    return stems > 0 or (len(letters) >= _SHORTEST_COMPOUNDED and letters in lexicon().common)


def _derived(stem: str, word: str, inflection: str, is_known: bool) -> Ending | None:
    rest = word.removeprefix(stem)
    if rest == word:
        rest = word.removeprefix(stem[:-1])
        gives_way = stem[-1] in WEAK_LETTERS and rest != word and rest.startswith(("i", "es"))
        if gives_way and not is_known and len(stem) > _SHORTEST_STEM and _is_ending(rest, stem):
            return Ending(rest, inflection, clips=stem[-1] != "e")
        return None
    is_doubled = rest[:1] == stem[-1] and rest[1:2] in _VOWEL_LETTERS
    if is_doubled and _is_ending(rest[1:], stem) and rest not in lexicon().common:
        return Ending(rest[1:], inflection)
    if stem.endswith("e") and not _is_ending(rest, stem) and _is_ending(f"e{rest}", stem):
        return Ending(f"e{rest}", inflection)
    return Ending(rest, inflection) if _is_ending(rest, stem) else None


def ending_after(stem: str, word: str) -> Ending | None:
    """None if `word` is no form of `stem`. Both are in lower case, without accents."""
    forms = list(_uninflected(word))
    for base, inflection in forms:
        if base == stem:
            return Ending(inflection=inflection)
    is_known = any(base in lexicon().common or base in lexicon().names for base, _ in forms)
    if len(stem) < _SHORTEST_STEM or (is_known and len(stem) < _DISTINCT_STEM):
        return None
    derived = (_derived(stem, base, inflection, is_known) for base, inflection in forms)
    return next(filter(None, derived), None)


def _last_phone(slots: str) -> str:
    return ["", *(phone for _, phone in phones_of(slots))][-1]


def said_ending(ending: str, slots: str) -> str:
    """Of an inflection."""
    last = _last_phone(slots)
    if ending == "s":
        return "ɪz" if last in _HISSING else "s" if last in _VOICELESS else "z"
    return ending if last in VOWELS or not ending else "ə" + ending


def _said_letters(letters: str, slots: str, espeak_voice: str) -> str:
    last = _last_phone(slots)
    if letters == "ed":
        return "ɪd" if last in ("t", "d") else "t" if last in {*_VOICELESS, "s", "ʃ", "tʃ"} else "d"
    if letters == "n":
        return "n" if last == "ə" else "ən"
    # espeak-ng reads it after a plain stem, since it may misread the name and hide where that ends.
    joint = "m" if letters.startswith("v") else "v"
    return "".join(phonemize(f"kol{joint}{letters}", espeak_voice)).partition(joint)[2]


def with_ending(slots: str, ending: Ending, espeak_voice: str) -> tuple[str, int]:
    """What is said, and how many of its symbols are the name's own."""
    owners = phone_at_slots(slots)
    if ending.clips and _last_phone(slots) in VOWELS and max(owners) > 0:
        slots = slots[: owners.index(max(owners))]
    said = slots + (ending.letters and _said_letters(ending.letters, slots, espeak_voice))
    return said + said_ending(ending.inflection, said), len(slots)
