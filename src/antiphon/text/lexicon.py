"""The small words by which talk in a language other than English is followed."""

import functools
import tomllib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import regex

from ..core.spacing import UNSPACED
from .languages import primary_language

_LISTS = Path(__file__).with_name("lexicon.toml")
_LETTER = rf"[^\W{UNSPACED}]"  # with combining marks, which the `re` module would leave out
# "l'eau" and "dis-moi" are two words each, and "12,50" is one.
WORD = regex.compile(
    rf"[{UNSPACED}]\p{{M}}*|{_LETTER}+'(?=\w|$)|(?:(?<!\S)-(?=\d))?{_LETTER}+(?:(?<=\d)[.,:/]\d+)*%?"
    r"|\p{Sc}"
)


def lower_words(text: str) -> list[str]:
    return WORD.findall(text.replace("’", "'").casefold())


class Phrases:
    """Each is found only as whole words, which are given in lower case."""

    def __init__(self, phrases: Iterable[str] = ()) -> None:
        self._phrases = {tuple(lower_words(phrase)) for phrase in phrases} - {()}
        self._lengths = sorted({len(phrase) for phrase in self._phrases}, reverse=True)

    def __or__(self, other: "Phrases") -> "Phrases":
        both = Phrases()
        both._phrases = self._phrases | other._phrases
        both._lengths = sorted({*self._lengths, *other._lengths}, reverse=True)
        return both

    def __contains__(self, word: str) -> bool:
        return (word,) in self._phrases

    def length_at(self, words: Sequence[str], start: int = 0) -> int:
        """In words, of the longest that starts there; 0 if none does."""
        fitting = (n for n in self._lengths if start + n <= len(words))
        return next((n for n in fitting if tuple(words[start : start + n]) in self._phrases), 0)

    def length_at_end(self, words: Sequence[str]) -> int:
        fitting = (n for n in self._lengths if n <= len(words))
        return next((n for n in fitting if tuple(words[-n:]) in self._phrases), 0)

    def spans(self, words: Sequence[str]) -> list[slice]:
        found = []
        at = 0
        while at < len(words):
            if length := self.length_at(words, at):
                found.append(slice(at, at + length))
            at += length or 1
        return found

    def others(self, words: Sequence[str]) -> list[int]:
        """The places of the words that are in none of them."""
        covered = {at for span in self.spans(words) for at in range(span.start, span.stop)}
        return [at for at in range(len(words)) if at not in covered]


@dataclass(frozen=True)
class WordLists:
    """lexicon.toml says what each list is for. A language that it lacks has empty ones."""

    fillers: Phrases = field(default_factory=Phrases)
    assents: Phrases = field(default_factory=Phrases)
    answers: Phrases = field(default_factory=Phrases)
    invitations: Phrases = field(default_factory=Phrases)
    never_last: Phrases = field(default_factory=Phrases)
    question_ends: Phrases = field(default_factory=Phrases)
    articles: Phrases = field(default_factory=Phrases)
    prepositions: Phrases = field(default_factory=Phrases)
    conjunctions: Phrases = field(default_factory=Phrases)
    function_words: Phrases = field(default_factory=Phrases)
    asking: Phrases = field(default_factory=Phrases)
    commands: Phrases = field(default_factory=Phrases)
    personal: Phrases = field(default_factory=Phrases)
    courtesies: Phrases = field(default_factory=Phrases)
    corrections: Phrases = field(default_factory=Phrases)
    withdrawals: Phrases = field(default_factory=Phrases)
    negations: Phrases = field(default_factory=Phrases)
    follow_ups: Phrases = field(default_factory=Phrases)
    days: Phrases = field(default_factory=Phrases)
    topics: dict[str, Phrases] = field(default_factory=dict)
    numbers: dict[str, int] = field(default_factory=dict)


@functools.cache
def lexicons() -> dict[str, WordLists]:
    def phrases(lists: dict[str, str]) -> dict[str, Phrases]:
        return {name: Phrases(listed.split(",")) for name, listed in lists.items()}

    found = {}
    for code, lists in tomllib.loads(_LISTS.read_text(encoding="utf-8")).items():
        topics = phrases(lists.pop("topics"))
        numbers = lists.pop("numbers")
        found[code] = WordLists(**phrases(lists), topics=topics, numbers=numbers)
    return found


_EMPTY = WordLists()


def lexicon_of(language: str) -> WordLists:
    code = primary_language(language)
    return _EMPTY if code == "en" else lexicons().get(code, _EMPTY)  # English waits for no file
