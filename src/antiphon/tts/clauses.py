"""Text deltas to the clauses that an engine is given."""

import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import replace

from ..text.joining import spoken_length, spoken_pieces, spoken_text
from ..text.reader import SENTENCE_MARKS, Reader, Reading
from ..v1.common_pb2 import WordTiming
from .engine import Clause, PhraseEnds

_LONGEST_BYTES = 400  # of UTF-8, which weighs a Chinese character at about its sound's length
_PIECE_CHARS = 100
_SHORT_WORD = 3  # letters
# The rest are in words.
_SHORTEST_CLAUSE = 3  # fewer sound choppy on their own, and are over before the next is made
_SHORTEST_REST = 2  # after a cut where there is no mark
_PATIENCE = 2  # more, if every place to cut is after a word such as "the"
_FIRST_LIMIT = 4
_LAST_LIMIT = 24  # a longer clause would keep other callers waiting for seconds
_GROWTH = 1.5  # times what has been said: about what can be made while that plays


def text_of(clause: Clause, language: str = "en") -> str:
    return spoken_text(clause, language)


def timed(reading: Reading, start: float, end: float, language: str = "en") -> WordTiming:
    spoken = text_of([reading], language)
    return WordTiming(text=reading.text, offset=reading.start, spoken=spoken, start=start, end=end)


def _bounded(readings: Iterable[Reading]) -> Iterator[Reading]:
    """One token may be thousands of characters, which no engine can say in one step."""
    for reading in readings:
        if len(reading.spoken.encode(errors="replace")) <= _LONGEST_BYTES or reading.sounds:
            yield reading
            continue
        *pieces, last = textwrap.wrap(reading.spoken, _PIECE_CHARS)
        yield from (Reading("", reading.start, piece, ",") for piece in pieces)
        yield replace(reading, spoken=last)


class ClauseCutter:
    """A long `<break>` comes out as a clause of one reading, which has no words."""

    def __init__(
        self, language: str, short_start: bool = False, phrase_ends: PhraseEnds | None = None
    ) -> None:
        """With `short_start`, the first clause has a few words, and later ones grow."""
        self._language = language
        self._short_start = short_start
        self._phrase_ends = phrase_ends
        self._reader = Reader(language=language)
        self._open: Clause = []
        self._said = 0.0  # words

    def push(self, delta: str | None) -> list[Clause]:
        """None ends the text."""
        return self.cut(self.read(delta))

    def read(self, delta: str | None) -> list[Reading]:
        return self._reader.finish() if delta is None else self._reader.push(delta)

    def cut(self, readings: Iterable[Reading]) -> list[Clause]:
        clauses = []
        for reading in _bounded(readings):
            if reading.spoken:
                self._open.append(reading)
            elif self._open:
                self._open[-1] = replace(self._open[-1], mark=reading.mark)
            if self._short_start and (count := self._early_end()):
                clauses.append(self._take(count))
            is_long = spoken_length(self._open) >= _SHORTEST_CLAUSE
            has_ended = reading.mark and (is_long or reading.mark in SENTENCE_MARKS)
            size = sum(len(said.spoken.encode(errors="replace")) for said in self._open)
            if self._open and (has_ended or size > _LONGEST_BYTES):
                clauses.append(self._take(len(self._open)))
            if reading.pause:
                clauses.append([reading])
        return clauses

    def _take(self, count: int) -> Clause:
        clause, self._open = self._open[:count], self._open[count:]
        self._said += spoken_length(clause)
        return clause

    def _early_end(self) -> int:
        """How many readings to say now, though their clause goes on; 0 to wait."""
        limit = min(max(_FIRST_LIMIT, _GROWTH * self._said), _LAST_LIMIT)
        total = spoken_length(self._open)
        if total < limit + _SHORTEST_REST:
            return 0
        pieces = spoken_pieces(self._open, self._language)
        ends = self._phrase_ends("".join(pieces)) if self._phrase_ends else ()
        scores = {}
        offset = 0
        before = 0.0
        for count in range(1, len(self._open)):
            last, following = self._open[count - 1 : count + 1]
            before += spoken_length([last])
            offset += len(pieces[count - 1])
            if not (last.mark or pieces[count].startswith(" ") or offset in ends):
                continue  # in Chinese and Japanese this may be the middle of a word
            if max(limit / 2, _SHORTEST_CLAUSE) <= before <= total - _SHORTEST_REST:
                # In most languages a phrase ends with a long word, and opens with a short one.
                is_long = len(last.spoken) > _SHORT_WORD
                opens_phrase = offset in ends or (is_long and len(following.spoken) <= _SHORT_WORD)
                scores[count] = bool(last.mark), opens_phrase, is_long, count
        best = max(scores, key=scores.__getitem__, default=0)
        is_natural = best and any(scores[best][:-1])
        return best if is_natural or total >= limit + _SHORTEST_REST + _PATIENCE else 0
