"""A modern Hopfield memory: softmax attention over normalised keys, behind a similarity gate.

A key has a spelling part and a context part. Spellings are random codes, so look-alikes are as far
apart as any two words. Values differ in length and cannot be blended, so attention is sharp.
"""

import functools
import hashlib
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..tools.english import FUNCTION_WORDS
from ..v1.pronunciation_pb2 import PronunciationEntry
from .entries import CONTEXT_WORDS, entry_id, neighbours
from .spelling import folded

Name = tuple[str, ...]
Context = dict[str, float]  # a sparse unit vector

_CODE_BITS = 64
_SPELLING_GATE = 0.95  # cosine; of two other spellings, fewer than 1 pair in 10^17 passes
_CONTEXT_GATE = 0.2  # a shared "the" is not enough. A key with no context always scores this
_SHARPNESS = 200.0
_NEARNESS, _FUNCTION_WORD = (1.0, 0.8, 0.6), 0.4  # weights in a context


def _code(name: Name) -> NDArray[np.float32]:
    digest = hashlib.blake2b(" ".join(name).encode(errors="replace"), digest_size=_CODE_BITS // 8)
    bits = np.unpackbits(np.frombuffer(digest.digest(), np.uint8)).astype(np.float32)
    return (2 * bits - 1) / math.sqrt(_CODE_BITS)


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
    code: bytes
    context: Context

    @classmethod
    def of(cls, entry: PronunciationEntry) -> "Pattern":
        name, context = folded(entry.lesson.word), _context(*neighbours(entry.lesson))
        return cls(entry, entry_id(entry.lesson), name, _code(name).tobytes(), context)


class Memory:
    """Never changes once built, so any thread may read it."""

    def __init__(self, patterns: Iterable[Pattern] = ()) -> None:
        self._patterns = sorted(patterns, key=lambda p: -p.entry.taught_at)  # the newer wins a tie
        codes = b"".join(pattern.code for pattern in self._patterns)
        self._codes = np.frombuffer(codes, np.float32).reshape(-1, _CODE_BITS)
        # What a stream must wait for: the rest of a name, or the words after it.
        self.openings = {p.name[:n] for p in self._patterns for n in range(1, len(p.name))}
        self.contextual = {pattern.name for pattern in self._patterns if pattern.context}

    def __len__(self) -> int:
        return len(self._patterns)

    def attention(
        self, name: Name, before: Sequence[str] = (), after: Sequence[str] = ()
    ) -> dict[Pattern, float]:
        """The weight of each pattern that passes the gate. All others weigh exactly zero."""
        spelling, similarities = self._codes @ _code(name), {}
        query = functools.cache(lambda: _context(before, after))
        for row in np.flatnonzero(spelling >= _SPELLING_GATE):
            key = self._patterns[row].context
            context = sum(w * query().get(f, 0) for f, w in key.items()) if key else _CONTEXT_GATE
            if context >= _CONTEXT_GATE:
                similarities[self._patterns[row]] = float(spelling[row] + context) / 2
        odds = {pattern: math.exp(_SHARPNESS * (s - 1)) for pattern, s in similarities.items()}
        return {pattern: weight / sum(odds.values()) for pattern, weight in odds.items()}

    def recall(
        self, name: Name, before: Sequence[str] = (), after: Sequence[str] = ()
    ) -> Pattern | None:
        weights = self.attention(name, before, after)
        return max(weights, key=weights.__getitem__, default=None)
