"""Notices a voice dying away, about 130 ms before the VAD can call it a pause."""

from collections import deque

_RECENT_FRAMES = 16
_DIP_DB = 16.0


class Dips:
    def __init__(self) -> None:
        self.low = False
        self.loud_frames = 0  # since the last dip
        self._levels: deque[float] = deque(maxlen=_RECENT_FRAMES)

    def push(self, level: float, speech: bool) -> None:
        self._levels.append(level)
        self.low = not speech or level < max(self._levels) - _DIP_DB
        self.loud_frames = 0 if self.low else self.loud_frames + 1
