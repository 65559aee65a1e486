"""How much of a reply the user has heard. Methods take the time, so there is no clock here."""

import enum
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from antiphon.v1.common_pb2 import WordTiming

_REPORT_SLACK = 0.03  # seconds; a client's count may fall a few samples short
_REPORT_GRACE = 2.0  # seconds to wait for a last report that may never come


class Volume(enum.Enum):
    FULL = enum.auto()
    DUCKED = enum.auto()
    PAUSED = enum.auto()


class Playback:
    def __init__(self, client_reports: bool) -> None:
        self.sent = 0.0  # seconds of audio
        self._reported: float | None = 0.0 if client_reports else None
        self._position, self._since = 0.0, 0.0  # played `_position` seconds at time `_since`
        self._paused = False

    def position(self, now: float) -> float:
        """The estimate: audio plays as it arrives, from the last report on."""
        return (
            self._position if self._paused else min(self.sent, self._position + now - self._since)
        )

    def dry(self, now: float) -> float:
        """Seconds for which there has been nothing left to play."""
        return 0.0 if self._paused else max(0.0, self._position + now - self._since - self.sent)

    def _anchor(self, now: float) -> None:
        self._position, self._since = self.position(now), now

    def add(self, seconds: float, now: float) -> None:
        self._anchor(now)
        self.sent += seconds

    def set_paused(self, paused: bool, now: float) -> None:
        self._anchor(now)
        self._paused = paused

    def report(self, seconds: float, now: float) -> None:
        self._reported = self._position = min(max(seconds, 0), self.sent)
        self._since = now

    def heard(self, now: float) -> float:
        """A client that reports is taken at its word."""
        return self.position(now) if self._reported is None else self._reported

    def remaining(self, now: float) -> float:
        """Seconds until everything sent can be taken as heard, if nothing changes."""
        if self.heard(now) >= self.sent - _REPORT_SLACK:
            return 0.0
        grace = 0.0 if self._reported is None else _REPORT_GRACE
        return self.sent + grace - self._position - (0 if self._paused else now - self._since)


def heard_text(text: str, words: Iterable[WordTiming], seconds: float) -> str:
    """`text` up to the last word that is at least half played."""
    ends = [word.offset + len(word.text) for word in words if word.start + word.end <= 2 * seconds]
    return text[: max(ends, default=0)]


@dataclass(frozen=True)
class Spoken:
    """A reply as far as it was rendered."""

    text: str
    words: Sequence[WordTiming]
    seconds: float

    def up_to(self, seconds: float) -> str:
        return heard_text(self.text, self.words, seconds)
