"""Finds speech that a hypothesis has no words for, and decodes it apart from its neighbours.

Given two voices or two levels in one window, Whisper often writes down only one of them, and is
sure of itself. Alone, the other is decoded as well as any speech.
"""

import itertools
from collections.abc import Awaitable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Protocol

import numpy as np

from antiphon.core.arrays import Floats
from antiphon.core.spacing import joined, word_count
from antiphon.recognition.features import RATE
from antiphon.recognition.vad.silero import FRAME, SPEECH
from antiphon.recognition.whisper.model import Hypothesis
from antiphon.recognition.whisper.word_times import TimedWord

Span = tuple[int, int]  # frames

_CUT_WEIGHTS = (1, 2, 4, 2, 1)  # the frame cut at must be quiet, and so should its neighbours
_MOST_ROUNDS = 3  # of parts within parts
_SURE = 0.5  # a hypothesis's confidence
_MOST_IMAGINED_WORDS = 2  # in a breath or a knock, as in "Thank you."
_TAIL_SHARE = 0.1  # of a word's level: 20 dB down
_MUCH_THE_SAME = 0.75  # of the audio's length

# In frames.
_SHORTEST_WORD = 10
_SURELY_WORDS = 40  # of speech; no tail of a word is as long
_LONGEST_TAIL = 25
_CUT_SEARCH = 5  # on each side of a gap's edge; further in, a cut could take off a word


class TimedDecoder(Protocol):
    def __call__(self, audio: Floats, /, language: str = "") -> Awaitable[Hypothesis]:
        """With `words`. Given a `language`, it does not detect one."""


def _levels(audio: Floats) -> Floats:
    levels: Floats = np.sqrt(np.square(audio).reshape(-1, FRAME).mean(1))
    return levels


def quietest(audio: Floats, scores: Floats) -> int:
    """The best frame to cut at. `scores` has each frame's probability of speech."""
    level = _levels(audio)
    cost = scores + level / (level.mean() + 1e-9)
    return int(np.convolve(cost, _CUT_WEIGHTS, "valid").argmin()) + len(_CUT_WEIGHTS) // 2


def _cut(audio: Floats, scores: Floats, start: int, end: int) -> int:
    return start + quietest(audio[start * FRAME : end * FRAME], scores[start:end])


def _after_tail(levels: Floats, scores: Floats, end: int) -> int:
    """Where a word that was timed to `end` stops sounding, if it is only drawn out."""
    loudest = levels[max(0, end - _SHORTEST_WORD) : end].max(initial=0)
    tail = slice(end, end + _LONGEST_TAIL)
    stopped = (scores[tail] < SPEECH) | (levels[tail] < _TAIL_SHARE * loudest)
    return end + int(stopped.argmax()) if end and stopped.any() else end


def _gaps(audio: Floats, scores: Floats, words: Sequence[TimedWord]) -> Iterator[Span]:
    """Stretches with speech but no words, cut where it is quiet."""
    total = len(scores)
    levels = _levels(audio)

    def near(edge: int) -> int:
        if edge < _CUT_SEARCH:
            return 0
        if edge > total - _CUT_SEARCH:
            return total
        return _cut(audio, scores, edge - _CUT_SEARCH, edge + _CUT_SEARCH)

    edges = [round(time * RATE / FRAME) for word in words for time in (word.start, word.end)]
    last = 0
    for word_end, end in zip([0, *edges[1::2]], [*edges[::2], total], strict=True):
        start = _after_tail(levels, scores, word_end)
        if _speech_frames(scores[start:end]) >= _SHORTEST_WORD:
            first = max(near(start), last)  # around a short word, two gaps could overlap
            last = near(end)
            yield first, last


def _to_decode(
    audio: Floats, scores: Floats, words: Sequence[TimedWord], again: bool
) -> Iterator[Span]:
    """A gap is halved if Whisper has already failed on much the same audio."""
    for start, end in _gaps(audio, scores, words):
        share = (end - start) / len(scores)
        failed = share == 1 or (again and share > _MUCH_THE_SAME)
        least = 2 * _SHORTEST_WORD if words else _SURELY_WORDS
        if failed and _speech_frames(scores[start:end]) >= least:
            third = (end - start) // 3
            middle = _cut(audio, scores, start + third, end - third)
            yield from ((start, middle), (middle, end))
        elif share < 1:
            yield start, end


def _speech_frames(scores: Floats) -> int:
    return int((scores >= SPEECH).sum())


def _joined(parts: dict[Span, Hypothesis], whole: Hypothesis) -> Hypothesis:
    spans = sorted(span for span in parts if parts[span].text)
    words = [word.later(span[0] * FRAME / RATE) for span in spans for word in parts[span].words]
    text = joined(parts[span].text for span in spans)
    confidence = min(parts[span].confidence for span in spans)
    first = whole if whole.text else parts[spans[0]]  # its language is theirs
    return replace(first, text=text, tokens=whole.tokens, confidence=confidence, words=tuple(words))


async def transcribe_fully(
    decode: TimedDecoder,
    audio: Floats,
    scores: Floats,
    whole: Hypothesis,
    rounds: int = _MOST_ROUNDS,
) -> Hypothesis:
    """`scores` has the probability of speech for each frame of `audio`, and `whole` its words."""

    async def decode_part(start: int, end: int) -> Hypothesis:
        if not _speech_frames(scores[start:end]):
            return Hypothesis()
        piece = audio[start * FRAME : end * FRAME]
        # A part is too short to show its language.
        held = decode
        if whole.text and whole.language:
            held = partial(decode, language=whole.language)
        return await transcribe_fully(held, piece, scores[start:end], await held(piece), rounds - 1)

    if not rounds:
        return whole
    again = rounds < _MOST_ROUNDS
    parts: dict[Span, Hypothesis] = {}
    for start, end in _to_decode(audio, scores, whole.words, again):
        part = await decode_part(start, end)
        is_long = _speech_frames(scores[start:end]) >= _SURELY_WORDS
        is_wordy = again and word_count(part.text) > _MOST_IMAGINED_WORDS
        # Whisper finds words in a breath or the tail of a word too, but doubts them.
        if part.text and (is_long or is_wordy or part.confidence >= _SURE):
            parts[start, end] = part
    if not parts:
        return whole
    # The rest is decoded again too, so that no word at a cut is written twice.
    cuts = sorted({0, len(scores), *itertools.chain(*parts)})
    for span in itertools.pairwise(cuts):
        if span not in parts:
            parts[span] = await decode_part(*span)
    fuller = _joined(parts, whole)
    return fuller if len(fuller.words) > len(whole.words) else whole
