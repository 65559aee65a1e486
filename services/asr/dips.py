"""Notices a voice dying away, about 130 ms before the VAD can call it a pause."""

from collections import deque

from antiphon.core.arrays import Floats

_RECENT_FRAMES = 16
_DIP_DB = 16.0
_SILENT_SHARE = 1e-3  # of the loudest recent frame's energy: 30 dB down


class Dips:
    def __init__(self) -> None:
        self.low = False  # the pitch has dropped out, if only for a consonant
        self.silent_frames = 0  # in a row, for which all other sound has too
        self.loud_frames = 0  # since the last dip
        self._levels: deque[float] = deque(maxlen=_RECENT_FRAMES)
        self._energies: deque[float] = deque(maxlen=_RECENT_FRAMES)

    def push(self, frame: Floats, voiced_level: float, speech: bool) -> None:
        self._levels.append(voiced_level)
        self._energies.append(float(frame @ frame))
        is_silent = not speech or self._energies[-1] < _SILENT_SHARE * max(self._energies)
        self.silent_frames = self.silent_frames + 1 if is_silent else 0
        self.low = is_silent or voiced_level < max(self._levels) - _DIP_DB
        self.loud_frames = 0 if self.low else self.loud_frames + 1
