"""Spellings, numbers, dates and addresses, which Whisper alone takes for words or miscounts.

The dictation head finds them and offers candidates. Whisper, which has heard far more people and
knows what names look like, has a say in the choice.
"""

import itertools
import math
import string
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...core.arrays import Floats
from ..ctc import Labels, prefix_search
from ..expectation import Expect, characters
from ..logits import log_softmax
from ..whisper.encoder import EncoderOutput
from ..whisper.model import Hypothesis, Whisper
from .addresses import is_dictated_address, with_address
from .alphabets import linked_letters, spelled_in_alphabet, without_examples
from .head import FRAME_SAMPLES, DictationHead, Path, best_path
from .name_prior import CONTEXT, EDGE, NamePrior
from .symbols import ACCENTS, LETTERS, MARKS, NUMBERS, SYMBOLS, WORD, spoken_in
from .writing import groups, numeric_date, written

_SHORTEST_UNASKED = 5  # symbols in a row; fewer may be an acronym, a year or a price
_SHORTEST_AMONG_WORDS = 3
_MOST_PARTS = 5  # more are talk, which is better left to Whisper
_SOFTENING = 0.6  # times its logits: it is too sure of voices unlike those it was trained on
_WRONG_KIND = -4.0  # log odds
_WORD_WHEN_ASKED = -2.0
_WRONG_LENGTH = -4.0
_WHISPER_WEIGHT = 0.3  # of its log probabilities
_NAMES_WEIGHT = 0.8
_WEIGHED = 4  # candidates that Whisper weighs
_WITHIN = 5.0  # log odds behind the best, for one of those
_ADDRESS_BEAMS, _ADDRESS_TOKENS, _ADDRESS_PATTERNS = 5, 64, 3

_WORD = SYMBOLS.index(WORD)
_UNLIKELY = {  # by kind
    "": np.isin(SYMBOLS, [*NUMBERS, *MARKS, *ACCENTS]),
    "code": np.isin(SYMBOLS, ["@", "_", "'", *ACCENTS]),
    "digits": np.isin(SYMBOLS, [*{*LETTERS} - {"O"}, *MARKS, *ACCENTS]),
    "letters": np.isin(SYMBOLS, [*string.digits, *NUMBERS, "@", "_", "."]),
}


def _quietest(audio: Floats, first: int, last: int) -> int:
    """A sample to cut at, between two of the head's frames."""
    starts = range(first * FRAME_SAMPLES, (last + 1) * FRAME_SAMPLES, FRAME_SAMPLES)
    start = min(starts, key=lambda at: np.square(audio[at : at + FRAME_SAMPLES]).sum())
    return start + FRAME_SAMPLES // 2


def _stretches(path: Path, shortest: int) -> list[tuple[bool, int, int]]:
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
    """For one language, and a Whisper that the head can read."""

    def __init__(
        self, whisper: Whisper, head: DictationHead, names: NamePrior, language: str
    ) -> None:
        self._whisper = whisper
        self._head = head
        self._names = names
        self._language = language

    def corrected(
        self, audio: Floats, encoded: EncoderOutput, hypothesis: Hypothesis, expect: Expect
    ) -> Hypothesis:
        """Whisper's `hypothesis`, with whatever was dictated in it heard again."""
        heard = self._hear(encoded)
        symbols = [symbol for symbol, _ in best_path(heard)]
        if expect.kind == "email" or is_dictated_address(hypothesis.text, symbols):
            return self._address(encoded, heard, hypothesis)
        if expect.kind == "date":
            date = WORD not in symbols and numeric_date(groups(symbols, "date", self._language))
            return replace(hypothesis, text=date or hypothesis.text)
        if expect.kind in ("letters", "code") and WORD in symbols[1:]:
            # Unprompted, Whisper runs "as in" into the letter, and misses an alphabet's words.
            prompt = self._whisper.prompt((), spoken_in(self._language).example)
            worded = self._whisper.decode(encoded, prompt, language=self._language)
            if text := spelled_in_alphabet(worded.text, expect.kind, self._language):
                return replace(hypothesis, text=text, confidence=worded.confidence)
            if letters := linked_letters(worded.text, self._language):
                plain = without_examples(heard, letters)
                return self._spelling(audio, None, plain, hypothesis, expect)
        return self._spelling(audio, encoded, heard, hypothesis, expect)

    def _hear(self, encoded: EncoderOutput) -> Floats:
        return self._head(encoded.states(), self._whisper.fingerprint, self._language)

    def _address(self, encoded: EncoderOutput, heard: Floats, greedy: Hypothesis) -> Hypothesis:
        language = self._language
        longest = min(_ADDRESS_TOKENS, 2 * len(greedy.tokens) + _ADDRESS_BEAMS)
        texts = dict(self._whisper.alternatives(encoded, _ADDRESS_BEAMS, longest, language))
        heard = without_examples(heard, linked_letters(greedy.text, language))
        likeliest = [*prefix_search(log_softmax(heard * _SOFTENING)).items()][:_ADDRESS_PATTERNS]
        patterns = {tuple(SYMBOLS[n] for n in labels): math.log(p) for labels, p in likeliest if p}
        if not (found := with_address(texts or {greedy.text: 0}, patterns, language)):
            return greedy
        confidence = float(np.exp(log_softmax(np.array([*found.values()])).max()))
        return replace(greedy, text=max(found, key=found.__getitem__), confidence=confidence)

    def _spelling(
        self,
        audio: Floats,
        encoded: EncoderOutput | None,
        heard: Floats,
        hypothesis: Hypothesis,
        expect: Expect,
    ) -> Hypothesis:
        """With no `encoded`, Whisper has no say: the audio holds more than what is written."""
        leaning = heard.copy()
        leaning[:, _WORD] += _WORD_WHEN_ASKED * bool(expect.kind)
        path = best_path(leaning)
        if not expect.kind:
            path = [(WORD if symbol in NUMBERS else symbol, frame) for symbol, frame in path]
        has_words = any(symbol == WORD for symbol, _ in path)
        asked = _SHORTEST_AMONG_WORDS if has_words else 1
        stretches = _stretches(path, asked if expect.kind else _SHORTEST_UNASKED)
        if len(stretches) > _MOST_PARTS or not any(dictated for dictated, _, _ in stretches):
            return hypothesis
        if len(stretches) == 1:
            parts = [self._symbols(heard, encoded, expect, hypothesis.text)]
        else:
            parts = self._part_by_part(audio, heard, encoded is not None, stretches, expect)
        text = " ".join(part.text for part in parts if part.text)
        dictated = (part.text for part, at in zip(parts, stretches, strict=True) if at[0])
        agrees = characters("".join(dictated)) in characters(hypothesis.text)
        if len(parts) == 1:
            agrees = not expect.kind and characters(text) == characters(hypothesis.text)
        if agrees and encoded:  # Whisper hears the words better with all of the audio
            text = hypothesis.text
        confidence = min((part.confidence for part in parts if part.text), default=0.0)
        return Hypothesis(text, hypothesis.tokens, confidence) if text else hypothesis

    def _part_by_part(
        self,
        audio: Floats,
        heard: Floats,
        weighs: bool,
        stretches: Sequence[tuple[bool, int, int]],
        expect: Expect,
    ) -> list[Hypothesis]:
        gaps = itertools.pairwise(stretches)
        cuts = [_quietest(audio, before[2], after[1]) for before, after in gaps]
        frames = np.split(heard, [cut // FRAME_SAMPLES for cut in cuts])
        parts = []
        for stretch, piece, own in zip(stretches, np.split(audio, cuts), frames, strict=True):
            if not stretch[0]:
                parts.append(self._whisper.transcribe(piece, language=self._language))
            else:
                encoded = self._whisper.encode(piece) if weighs else None
                parts.append(self._symbols(own, encoded, expect, ""))
        return parts

    def _as_a_name(self, before: Labels, symbol: str) -> float:
        """How much likelier `symbol` is after `before`, if they spell a name."""
        if symbol not in (*LETTERS, EDGE):
            return 1.0
        letters = [SYMBOLS[label] for label in before[-CONTEXT:]]
        return math.exp(_NAMES_WEIGHT * self._names(letters, symbol))

    def _search(self, frames: Floats, kind: str) -> dict[Labels, float]:
        if kind != "letters":
            return prefix_search(frames)
        found = prefix_search(frames, lambda before, label: self._as_a_name(before, SYMBOLS[label]))
        return {labels: chance * self._as_a_name(labels, EDGE) for labels, chance in found.items()}

    def _candidates(self, heard: Floats, kind: str) -> dict[str, float]:
        """What may have been dictated, with log probabilities."""
        logits = heard * _SOFTENING
        logits[:, _WORD] += _WRONG_KIND
        logits[:, _UNLIKELY[kind]] += _WRONG_KIND
        chances: defaultdict[str, float] = defaultdict(float)
        for labels, chance in self._search(log_softmax(logits), kind).items():
            symbols = [SYMBOLS[label] for label in labels]
            chances["".join(groups(symbols, kind, self._language))] += chance
        return {said: math.log(chance) for said, chance in chances.items() if said and chance}

    def _symbols(
        self, heard: Floats, encoded: EncoderOutput | None, expect: Expect, whispers: str
    ) -> Hypothesis:
        if not (scores := self._candidates(heard, expect.kind)):
            return Hypothesis()
        if len(max(scores, key=scores.__getitem__)) >= expect.length - 1 > 0:  # not half said
            scores = {s: n + _WRONG_LENGTH * (len(s) != expect.length) for s, n in scores.items()}
        ranked = sorted(scores, key=scores.__getitem__, reverse=True)
        close = [said for said in ranked[:_WEIGHED] if scores[said] > scores[ranked[0]] - _WITHIN]
        if (own := characters(whispers)) in scores and own not in close:
            close.append(own)
        totals = np.array([scores[said] for said in close])
        if encoded and len(close) > 1:
            odds = [
                self._whisper.likelihood(encoded, "-".join(s), (), self._language) for s in close
            ]
            totals += _WHISPER_WEIGHT * np.array(odds)
        confidence = float(np.exp(log_softmax(totals).max()))
        return Hypothesis(written(close[int(totals.argmax())]), confidence=confidence)
