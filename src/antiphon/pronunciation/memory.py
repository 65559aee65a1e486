"""A modern Hopfield memory: softmax attention over normalised keys, behind a similarity gate.

A key has a spelling part, with a dimension for each letter in each place, and a context part. So a
word is as near to a name as the letters that they share. Values differ in length and cannot be
blended, so attention is sharp.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ..tools.english import FUNCTION_WORDS
from ..v1.pronunciation_pb2 import PronunciationEntry
from .endings import WEAK_LETTERS, Ending, ending_after, lexicon
from .entries import CONTEXT_WORDS, entry_id, neighbours
from .spelling import folded, unaccented

Name = tuple[str, ...]
Context = dict[str, float]  # a sparse unit vector

_ACCENT_COST = 0.02  # of the cosine, where accents differ
_CONTEXT_WEIGHT = 0.01  # so that it chooses only among equal spellings
_CONTEXT_GATE = 0.2  # a shared "the" is not enough. A key with no context always scores this
_SHARPNESS = 10_000.0
_NEARNESS, _FUNCTION_WORD = (1.0, 0.8, 0.6), 0.4  # weights in a context


def _spelling(name: Name) -> str:
    return unaccented(" ".join(name))


def _context(before: Sequence[str], after: Sequence[str]) -> Context:
    """Content words count on either side; a function word only in its place next to the name."""
    weights: Context = {}
    for side, words in (("<", before[::-1]), (">", after)):
        for distance, word in enumerate(words[:CONTEXT_WORDS]):
            if word not in FUNCTION_WORDS:
                weights.setdefault(word.removesuffix("s"), _NEARNESS[distance])
            elif not distance:
                weights[side + word] = _FUNCTION_WORD
    norm = math.hypot(*weights.values())
    return {feature: weight / norm for feature, weight in weights.items()}


@dataclass(frozen=True, eq=False)
class Pattern:
    """An entry with its key."""

    entry: PronunciationEntry
    id: str
    name: Name
    code: bytes  # the letter in each place, as UTF-32
    context: Context

    @classmethod
    def of(cls, entry: PronunciationEntry) -> "Pattern":
        name = folded(entry.lesson.word)
        context = _context(*neighbours(entry.lesson))
        code = _spelling(name).encode("utf-32-le", "replace")
        return cls(entry, entry_id(entry.lesson), name, code, context)


@dataclass(frozen=True)
class Match:
    """A pattern whose spelling passes the gate."""

    pattern: Pattern
    ending: Ending
    cosine: float


def _match(pattern: Pattern, name: Name, shared: int, english: bool) -> Match | None:
    """`shared` is the number of places in which they have the same letter."""
    if pattern.name == name:
        return Match(pattern, Ending(), 1)
    key = _spelling(pattern.name)
    query = _spelling(name)
    *key_head, stem = key.split(" ")
    *head, word = query.split(" ")
    if not english or key_head != head or not (ending := ending_after(stem, word)):
        return None
    cosine = shared / math.sqrt(len(key) * len(query))
    if " ".join(name).startswith(" ".join(pattern.name)[:shared]):
        return Match(pattern, ending, cosine)
    if len(name) == 1 and stem in lexicon().common:  # "resume" is not "résumé"
        return None
    return Match(pattern, ending, cosine - _ACCENT_COST)


def attend(
    matches: Sequence[Match], before: Sequence[str], after: Sequence[str]
) -> dict[Pattern, float]:
    query = _context(before, after) if matches else {}
    similarities = {}
    for match in matches:
        key = match.pattern.context
        context = sum(w * query.get(f, 0) for f, w in key.items()) if key else _CONTEXT_GATE
        if context >= _CONTEXT_GATE:
            similarities[match.pattern] = match.cosine + _CONTEXT_WEIGHT * context
    best = max(similarities.values(), default=0)
    odds = {pattern: math.exp(_SHARPNESS * (s - best)) for pattern, s in similarities.items()}
    return {pattern: weight / sum(odds.values()) for pattern, weight in odds.items()}


class Memory:
    """Never changes once built, so any thread may read it."""

    def __init__(self, patterns: Iterable[Pattern] = (), under: "Memory | None" = None) -> None:
        """`under` is recalled too, but loses a tie."""
        self._under = under
        self._patterns = sorted(patterns, key=lambda p: -p.entry.taught_at)  # the newer wins a tie
        codes = np.array([pattern.code for pattern in self._patterns] or [bytes(4)])
        letters = codes.view("<u4").reshape(len(codes), -1)[: len(self._patterns)]
        self._letters = np.ascontiguousarray(letters.T)  # [place, pattern]; 0 past a name's end
        lengths = np.count_nonzero(letters, axis=1)
        last = letters[np.arange(len(letters)), lengths - 1]
        self._least_shared = lengths - np.isin(last, list(map(ord, WEAK_LETTERS)))
        # What a stream must wait for: the rest of a name, or the words after it.
        self.openings = {p.name[:n] for p in self._patterns for n in range(1, len(p.name))}
        self.openings |= {tuple(map(unaccented, opening)) for opening in self.openings}
        self.contextual = {pattern.name for pattern in self._patterns if pattern.context}
        if under:
            self.openings |= under.openings
            self.contextual |= under.contextual
        if self._patterns:
            lexicon()  # now, and not on the way to a reply's first audio

    def __len__(self) -> int:
        return len(self._patterns)

    def matches(self, name: Name, english: bool = True) -> list[Match]:
        """The gate: a word has all of a name's letters but a weak last one, and then an ending.

        Only English has endings, and only in English may accents differ.
        """
        query = np.array(list(map(ord, _spelling(name))), np.uint32)[: len(self._letters)]
        shared = (self._letters[: len(query)] == query[:, None]).sum(0, np.uint16)
        rows = np.flatnonzero(shared >= self._least_shared)
        found = (_match(self._patterns[row], name, int(shared[row]), english) for row in rows)
        return [*filter(None, found), *(self._under.matches(name, english) if self._under else ())]

    def attention(
        self, name: Name, before: Sequence[str] = (), after: Sequence[str] = ()
    ) -> dict[Pattern, float]:
        """The weight of each pattern that passes the gate. All others weigh exactly zero."""
        return attend(self.matches(name), before, after)

    def recall(
        self, name: Name, before: Sequence[str] = (), after: Sequence[str] = ()
    ) -> Pattern | None:
        weights = self.attention(name, before, after)
        return max(weights, key=weights.__getitem__, default=None)
