"""Spelled names and strings of digits, which Whisper alone takes for words or miscounts.

The dictation head finds them and offers candidates. Whisper, which has heard far more people and
knows what names look like, has a say in the choice.
"""

import itertools
import math
import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ...core.arrays import Floats
from ..ctc import Labels, prefix_search
from ..expectation import Expect, characters
from ..logits import log_softmax
from ..whisper.encoder import EncoderOutput
from ..whisper.model import Hypothesis, Whisper
from .head import FRAME_SAMPLES, DictationHead, best_path
from .name_prior import CONTEXT, EDGE, NamePrior
from .symbols import REPEATS, SYMBOLS, WORD

_SHORTEST_UNASKED = 5  # symbols in a row; fewer may be an acronym, a year or a price
_SHORTEST_AMONG_WORDS = 3
_MOST_PARTS = 5  # "B as in boy, R as in..." is better left to Whisper
_SOFTENING = 0.6  # times its logits: it is too sure of voices unlike those it was trained on
_WRONG_KIND = -4.0  # log odds
_WORD_WHEN_ASKED = -2.0
_WRONG_LENGTH = -4.0
_WHISPER_WEIGHT = 0.3  # of its log probabilities
_NAMES_WEIGHT = 0.8
_WEIGHED = 4  # candidates that Whisper weighs
_WITHIN = 5.0  # log odds behind the best, for one of those

_IS_DIGIT = np.array([symbol.isdecimal() for symbol in SYMBOLS])
_IS_LETTER = np.array([symbol.isupper() and symbol != "O" for symbol in SYMBOLS])
_OH_AMONG_DIGITS = re.compile(r"^[O\d]*\d[O\d]*$")


def _expanded(symbols: Sequence[str], kind: str) -> str:
    """("double", "7", "O") is "770"."""
    said = "".join(
        symbol * REPEATS.get(before, 1)
        for before, symbol in itertools.pairwise(["", *symbols])
        if len(symbol) == 1
    )
    return said.replace("O", "0") if kind == "digits" or _OH_AMONG_DIGITS.match(said) else said


def written(said: str) -> str:
    return said if said.isdecimal() else "-".join(said)


def _quietest(audio: Floats, first: int, last: int) -> int:
    """A sample to cut at, between two of the head's frames."""
    starts = range(first * FRAME_SAMPLES, (last + 1) * FRAME_SAMPLES, FRAME_SAMPLES)
    start = min(starts, key=lambda at: np.square(audio[at : at + FRAME_SAMPLES]).sum())
    return start + FRAME_SAMPLES // 2


def _stretches(path: Sequence[tuple[str, int]], shortest: int) -> list[tuple[bool, int, int]]:
    """(whether it is dictated, first frame, last frame). Short runs go with the words around."""
    marked: list[tuple[bool, int]] = []
    for is_word, group in itertools.groupby(path, lambda heard: heard[0] == WORD):
        frames = [frame for _, frame in group]
        marked += [(not is_word and len(frames) >= shortest, frame) for frame in frames]
    stretches = []
    for dictated, members in itertools.groupby(marked, lambda mark: mark[0]):
        frames = [frame for _, frame in members]
        stretches.append((dictated, frames[0], frames[-1]))
    return stretches


class Dictation:
    def __init__(self, whisper: Whisper, head: DictationHead) -> None:
        self._whisper = whisper
        self._head = head
        self._names = NamePrior()

    def _as_a_name(self, before: Labels, symbol: str) -> float:
        """How much likelier `symbol` is after `before`, if they spell a name."""
        if len(symbol) > 1:
            return 1.0
        letters = [SYMBOLS[label] for label in before[-CONTEXT:]]
        return math.exp(_NAMES_WEIGHT * self._names(letters, symbol))

    def _search(self, frames: Floats, kind: str) -> dict[Labels, float]:
        if kind != "letters":
            return prefix_search(frames)
        found = prefix_search(frames, lambda before, label: self._as_a_name(before, SYMBOLS[label]))
        return {labels: chance * self._as_a_name(labels, EDGE) for labels, chance in found.items()}

    def corrected(
        self, audio: Floats, encoded: EncoderOutput, hypothesis: Hypothesis, expect: Expect
    ) -> Hypothesis:
        """Whisper's `hypothesis`, with whatever was dictated in it heard again."""
        heard = self._head(encoded.states())
        heard[:, SYMBOLS.index(WORD)] += _WORD_WHEN_ASKED * bool(expect.kind)
        path = best_path(heard)
        has_words = any(symbol == WORD for symbol, _ in path)
        asked = _SHORTEST_AMONG_WORDS if has_words else 1
        stretches = _stretches(path, asked if expect.kind else _SHORTEST_UNASKED)
        if len(stretches) > _MOST_PARTS or not any(dictated for dictated, _, _ in stretches):
            return hypothesis
        if len(stretches) == 1:
            parts = [self._symbols(encoded, expect, hypothesis.text)]
        else:
            parts = self._part_by_part(audio, stretches, expect)
        text = " ".join(part.text for part in parts if part.text)
        dictated = (part.text for part, at in zip(parts, stretches, strict=True) if at[0])
        agrees = characters("".join(dictated)) in characters(hypothesis.text)
        if len(parts) == 1:
            agrees = not expect.kind and characters(text) == characters(hypothesis.text)
        if agrees:  # Whisper hears the words better with all of the audio
            text = hypothesis.text
        confidence = min((part.confidence for part in parts if part.text), default=0.0)
        return Hypothesis(text, hypothesis.tokens, confidence) if text else hypothesis

    def _part_by_part(
        self, audio: Floats, stretches: Sequence[tuple[bool, int, int]], expect: Expect
    ) -> list[Hypothesis]:
        gaps = itertools.pairwise(stretches)
        cuts = [_quietest(audio, before[2], after[1]) for before, after in gaps]
        parts = []
        for (dictated, _, _), piece in zip(stretches, np.split(audio, cuts), strict=True):
            encoded = self._whisper.encode(piece)
            if dictated:
                parts.append(self._symbols(encoded, expect, ""))
            else:
                parts.append(self._whisper.decode(encoded, language="en"))
        return parts

    def _symbols(self, encoded: EncoderOutput, expect: Expect, whispers: str) -> Hypothesis:
        logits = self._head(encoded.states()) * _SOFTENING
        logits[:, SYMBOLS.index(WORD)] += _WRONG_KIND
        if expect.kind in ("digits", "letters"):
            logits[:, _IS_LETTER if expect.kind == "digits" else _IS_DIGIT] += _WRONG_KIND
        chances: defaultdict[str, float] = defaultdict(float)
        for labels, chance in self._search(log_softmax(logits), expect.kind).items():
            if chance:
                chances[_expanded([SYMBOLS[label] for label in labels], expect.kind)] += chance
        scores = {said: math.log(chance) for said, chance in chances.items() if said}
        if not scores:
            return Hypothesis()
        if len(max(scores, key=scores.__getitem__)) >= expect.length - 1 > 0:  # not half said
            scores = {s: n + _WRONG_LENGTH * (len(s) != expect.length) for s, n in scores.items()}
        ranked = sorted(scores, key=scores.__getitem__, reverse=True)
        close = [said for said in ranked[:_WEIGHED] if scores[said] > scores[ranked[0]] - _WITHIN]
        if (own := characters(whispers)) in scores and own not in close:
            close.append(own)
        totals = np.array([scores[said] for said in close])
        if len(close) > 1:
            heard = [self._whisper.likelihood(encoded, "-".join(s), language="en") for s in close]
            totals += _WHISPER_WEIGHT * np.array(heard)
        confidence = float(np.exp(log_softmax(totals).max()))
        return Hypothesis(written(close[int(totals.argmax())]), confidence=confidence)
