"""Shallow fusion: greedy decoding that leans towards listed phrases where Whisper is in doubt.

A token's bonus depends only on the tokens before it, so a guess is still checked in one pass. A
prompt would cost time on every pass, and Whisper writes a prompt's words into other speech.
"""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from num2words import num2words

from ...core.arrays import Floats
from ..expectation import MAX_PHRASE_CHARS, MAX_PHRASES

_MOST_WORDS = 8
_FEW_PHRASES = 100
_COMMON_TOKENS = 500
_DIGITS = {num2words(number): str(number) for number in range(100)}

# In log odds.
_MOST_BONUS = 5.0
_CONTINUING = 1.0  # for each token after a phrase's first
_TELLING = 4.0  # the evidence of a phrase that is seldom said by chance
_ON_TOPIC = 3.0  # for every listed token, once such a phrase has been said


@dataclass(slots=True)
class _Node:
    evidence: float = 0.0  # how unlikely the tokens that lead here are in other speech
    ends_phrase: bool = False
    children: dict[int, "_Node"] = field(default_factory=dict)


def _rarity(token: int) -> float:
    """Whisper's tokens are numbered from the most frequent, so this follows from Zipf's law."""
    return math.log(max(1, token / _COMMON_TOKENS))


def _spellings(phrase: str) -> Iterator[list[str]]:
    """As Whisper might write it, from each word on: people leave the first ones out."""
    words = phrase.split()
    plain = phrase.lower().replace("-", " ").split()
    if len(phrase) > MAX_PHRASE_CHARS or len(plain) > _MOST_WORDS:
        return
    for written in (words, plain, [_DIGITS.get(word, word) for word in plain]):
        for at, first in enumerate(written):
            yield written[at:]
            yield [first.capitalize(), *written[at + 1 :]]
            yield [word.capitalize() for word in written[at:]]


class PhraseTrie:
    """The first `MAX_PHRASES` phrases as tokens. It never changes, so threads can share it."""

    def __init__(
        self,
        phrases: Sequence[str],
        tokens_of: Callable[[str], list[int]],
        text_of: Callable[[list[int]], str],
    ) -> None:
        phrases = phrases[:MAX_PHRASES]
        # The longer the list, the less likely each phrase is, and the more words are near one.
        self.root = _Node(evidence=-math.log(max(1, len(phrases) / _FEW_PHRASES)))
        self.text_of = text_of
        tokens_of = functools.cache(tokens_of)
        for phrase in phrases:
            for words in _spellings(phrase):
                self._add([token for word in words for token in tokens_of(word)])
        self.first_tokens = np.array(list(self.root.children), np.intp)

    def _add(self, tokens: Sequence[int]) -> None:
        node = self.root
        for token in tokens:
            if token not in node.children:
                continuing = 0 if node is self.root else _CONTINUING
                node.children[token] = _Node(node.evidence + continuing + _rarity(token))
            node = node.children[token]
        node.ends_phrase = True


class BiasedChoice:
    """Chooses the tokens of one hypothesis, in order."""

    def __init__(self, trie: PhraseTrie) -> None:
        self._trie = trie
        self._begun: list[_Node] = []  # the phrases that the last tokens could be part of
        self._topic_bonus = 0.0

    def choose(self, logits: Floats) -> int:
        """The last of `logits` is for the end, which is never overruled."""
        token = int(logits.argmax())
        is_listed = any(token in node.children for node in self._begun)
        if token < len(logits) - 1 and not is_listed:
            token = self._best(logits, token)
        parents = [self._trie.root, *self._begun]
        self._begun = [node.children[token] for node in parents if token in node.children]
        if any(node.ends_phrase and node.evidence >= _TELLING for node in self._begun):
            self._topic_bonus = _ON_TOPIC
        return token

    def _best(self, logits: Floats, likeliest: int) -> int:
        heard = self._trie.text_of([likeliest])
        if heard[-1:].isdigit():  # a number that is not listed must stay what it was
            return likeliest
        offers = [(float(logits[likeliest]), likeliest)]
        for token, bonus in self._rivals(logits, likeliest, heard):
            offers.append((logits[token] + min(_MOST_BONUS, bonus + self._topic_bonus), token))
        return max(offers)[1]

    def _rivals(self, logits: Floats, likeliest: int, heard: str) -> Iterator[tuple[int, float]]:
        """Tokens that continue a phrase or start one, each with its own bonus."""
        for node in self._begun:
            yield from ((token, child.evidence) for token, child in node.children.items())
        root = self._trie.root
        if likeliest in root.children:
            return
        first = self._trie.first_tokens
        for token in first[logits[first] > logits[likeliest] - _MOST_BONUS].tolist():
            # One with another initial is seldom a mishearing, and more often skips a short word.
            is_alike = self._trie.text_of([token])[:2].lower() == heard[:2].lower()
            yield token, (root.children[token] if is_alike else root).evidence
