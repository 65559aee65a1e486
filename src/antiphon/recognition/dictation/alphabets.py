"""Spelling with words, as Whisper writes it: "B as in boy", or "bravo, alpha"."""

import difflib
import functools
import re
from collections.abc import Sequence

import numpy as np

from ...core.accents import without_accents
from ...core.arrays import Floats
from .head import best_path
from .symbols import LETTERS, SYMBOLS, WORD, spoken_in
from .writing import with_digits, written

_PIECE = re.compile(r"(?i)x-ray|fox.?trot|[^\W\d_]+(?:'[^\W\d_]+)?|\d")
_ALIKE = 0.66
_LINK_WORDS = 3  # "as in boy"
_NEVER = -30.0  # a log probability
_LINK_AS_MISHEARD = {"en": ["is in", "as and", "as an", "isn't", "azin", "his in"]}


def _initial(word: str) -> str:
    return without_accents(word[0]).upper()


@functools.cache
def _link(language: str) -> re.Pattern[str]:
    """With the letter's name before it, if Whisper has written that. Group 1 is the word."""
    links = [*spoken_in(language).links, *_LINK_AS_MISHEARD.get(language, ())]
    link = "|".join(sorted(links, key=len, reverse=True))
    return re.compile(rf"(?i)(?:\b[^\W\d_]{{1,3}}[,.]? )?\b(?:{link}),? (x-ray|[^\W\d_]{{2,}})")


def linked_letters(text: str, language: str) -> list[str]:
    """["B"] for "Be as in boy, A, K"."""
    initials = map(_initial, _link(language).findall(text))
    return [initial for initial in initials if initial in LETTERS]


def without_examples(heard: Floats, letters: Sequence[str]) -> Floats:
    """The head's log probabilities, with each "B as in boy" made a plain B.

    `letters` are by Whisper's words. Words of the head's that match none of them are left alone.
    """
    path = best_path(heard)
    symbols = [symbol for symbol, _ in path]
    spans = []  # in the path, from a letter to the end of the words after it
    for at in range(1, len(path)):
        if symbols[at] == WORD and symbols[at - 1] in (*LETTERS, "4"):
            # "For" can sound like 4, and "de" like D.
            is_link = at > 1 and symbols[at - 1] in "4D" and symbols[at - 2] in letters
            end = next((n for n in range(at, len(path)) if symbols[n] != WORD), len(path))
            spans.append((at - 1 - (is_link and symbols[at - 1] not in letters), end))
    if symbols[:_LINK_WORDS] == [WORD] * _LINK_WORDS and len(spans) < len(letters):
        spans.insert(0, (0, next((n for n, s in enumerate(symbols) if s != WORD), len(path))))
    spelled: dict[tuple[int, int], list[str]] = {}
    matcher = difflib.SequenceMatcher(a=[symbols[start] for start, _ in spans], b=letters)
    for _, first, last, start, end in matcher.get_opcodes():
        for number, letter in enumerate(letters[start:end] if spans else ()):
            # One that the head has missed is among the words after the letter before it.
            span = spans[max(0, min(first + number, last - 1))]
            spelled.setdefault(span, []).append(letter)
    edited = heard.copy()
    for (start, end), said in spelled.items():
        frames = edited[path[start][1] : path[end][1] - 1 if end < len(path) else None]
        labels = [label for letter in said for label in (SYMBOLS.index(letter), 0)]
        labels = [*labels, *[0] * len(frames)][: len(frames)]
        frames[:] = np.where(np.eye(len(SYMBOLS))[labels], 0, _NEVER)
    return edited


def without_links(text: str, language: str) -> str:
    return _link(language).sub(lambda found: _initial(found[1]), text)


def _is_listed(word: str, alphabets: list[str]) -> bool:
    word = word.lower()
    rivals = [listed for listed in alphabets if _initial(listed) == _initial(word)]
    return len(word) > 2 and bool(difflib.get_close_matches(word, rivals, 1, _ALIKE))


def spelled_in_alphabet(text: str, kind: str, language: str) -> str:
    """ "It's B-A-7" for "It's bravo alpha seven". Empty unless it is mostly such words."""
    spoken = spoken_in(language)
    text = with_digits(without_links(text, language), language)
    words = [
        word
        for word in _PIECE.finditer(text)
        if len(word[0]) == 1 or word[0].lower() not in spoken.lead_ins
    ]
    listed = sum(_is_listed(word[0], spoken.alphabets) for word in words)
    if (
        listed < (2 if kind == "code" else 3)
        or listed <= sum(not w[0].isdigit() for w in words) / 2
    ):
        return ""  # "Mary King, K-I-N-G" is a name
    fitting = [
        at
        for at, word in enumerate(words)
        if len(word[0]) == 1 or _is_listed(word[0], spoken.alphabets)
    ]
    # A lone word at either end is a misheard one of them, and more are something else.
    first = 0 if fitting[0] == 1 else fitting[0]
    last = -1 if fitting[-1] >= len(words) - 2 else fitting[-1]
    spelling = "".join(_initial(word[0]) for word in words[first : last + 1 or None])
    rest = text[words[last].end() :]
    return text[: words[first].start()] + written(spelling) + (rest if rest.strip(".,!") else "")
