"""Word times for speech that comes with none, from the length of each word."""

import unicodedata
from collections import deque

from ..v1.common_pb2 import WordTiming
from .clauses import timed
from .engine import Clause

_LETTERS_A_SECOND = 15  # of ordinary speech, spaces included
_WIDE_LETTERS = 3  # that a Chinese character or a kana is worth


def _letters(spoken: str) -> int:
    wide = sum(unicodedata.east_asian_width(char) == "W" for char in spoken)
    return len(spoken) + (_WIDE_LETTERS - 1) * wide + (not wide)


class WordEstimator:
    """Times words while their audio is still coming, so that a barge-in knows what was heard."""

    def __init__(self, language: str, speed: float) -> None:
        self._language = language
        self._seconds = 1 / speed  # of speech so far, starting from a guess
        self._letters = _LETTERS_A_SECOND
        self.begin([])

    def begin(self, clause: Clause) -> None:
        self._waiting = deque(clause)
        self._length = sum(_letters(reading.spoken) for reading in clause)
        self._timed_to = 0.0

    def _take(self, pace: float) -> list[WordTiming]:
        reading = self._waiting.popleft()
        start = self._timed_to
        self._timed_to += pace * _letters(reading.spoken)
        return [timed(reading, start, self._timed_to, self._language)] if reading.text else []

    def reached(self, seconds: float) -> list[WordTiming]:
        """The words that are probably over. The last waits for the end."""
        pace = self._seconds / self._letters
        words = []
        while len(self._waiting) > 1:
            if self._timed_to + pace * _letters(self._waiting[0].spoken) > seconds:
                break
            words += self._take(pace)
        return words

    def ended(self, seconds: float) -> list[WordTiming]:
        """The rest, which share the time that is left."""
        self._seconds += seconds
        self._letters += self._length
        pace = (seconds - self._timed_to) / sum(_letters(r.spoken) for r in self._waiting)
        return [word for _ in range(len(self._waiting)) for word in self._take(pace)]
