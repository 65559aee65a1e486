"""Tells the caller's voice from clatter and distant talk, which a VAD also takes for speech.

It goes by the level of the voice's pitch, which clatter lacks: against the room's, and against the
level that the caller has had so far. What it refuses gets a second look in bystanders.py.
"""

import math
import statistics
from collections import deque
from collections.abc import Sequence

import numpy as np

from ...core.arrays import Floats
from ..features import RATE
from .silero import FRAME, SPEECH

_FFT = 2 * FRAME
_WINDOW = np.hanning(FRAME + 2)[1:-1].astype(np.float32)
_HERTZ = np.fft.rfftfreq(_FFT, 1 / RATE)
_BAND = ((_HERTZ >= 100) & (_HERTZ <= 1500)) / (_WINDOW @ _WINDOW)
_PITCH_LAGS = slice(RATE // 400, RATE // 70)

_ROOM_FRAMES = 48
_OVER_ROOM_DB = 17.0
_SURE, _SURE_FRAMES = 0.98, 6  # a VAD this sure is believed in a loud room
_CALLER_FRAMES, _CALLER_QUANTILE = 100, 0.75
_CALLER_FADES_DB = 0.5 * FRAME / RATE  # a frame, so that a caller who moves away is heard again
_AS_LOUD_DB, _FAR_OFF_DB = 9.0, 18.0  # under the caller's usual level
_NEARER_DB = 12.0  # a voice this much louder is the caller, and the one before was not
_ALWAYS_NEAR_DB = -36.0
_FAINTEST_INTERRUPTION_DB = -60.0
_SOFT_FRAMES = 14  # of consonants and trailing syllables, which go with the last near frame
_GOING_ON_FRAMES = 30
_DOUBTFUL, _CLEAR_OF_ROOM_DB, _IN_TURN_FRAMES = 0.02, 30.0, 47


def voiced_level(frame: Floats) -> float:
    """dBFS of the part of a frame that repeats at the pitch of a voice."""
    power = np.abs(np.fft.rfft(frame * _WINDOW, _FFT)) ** 2
    return float(10 * np.log10(max(np.fft.irfft(power * _BAND)[_PITCH_LAGS].max(), 1e-12)))


class Foreground:
    """One caller's state. Levels are from `voiced_level`."""

    def __init__(self) -> None:
        self.agent_speaking = False
        self.dictation_due = False
        self.in_turn = False  # the caller has begun one
        self.stands_out = False  # the last frame, from the room
        self._room: deque[float] = deque(maxlen=_ROOM_FRAMES)  # levels without the caller
        self._caller: deque[float] = deque(maxlen=_CALLER_FRAMES)
        self._since_near = _GOING_ON_FRAMES
        self._sure_frames = 0

    def _usual(self) -> float:
        if not self._caller:
            return -math.inf
        level = sorted(self._caller)[int(len(self._caller) * _CALLER_QUANTILE)]
        return level - _CALLER_FADES_DB * self._since_near

    def admit(self, levels: Sequence[float]) -> None:
        """Speech that was refused was the caller's after all."""
        self._caller = deque(levels, _CALLER_FRAMES)
        floor = min(levels)
        self._room = deque((level for level in self._room if level < floor), _ROOM_FRAMES)
        self._since_near = 0

    def is_within_reach(self, level: float) -> bool:
        return level >= min(_ALWAYS_NEAR_DB, self._usual() - _FAR_OFF_DB)

    def is_too_faint(self, level: float) -> bool:
        """For anyone who means to be heard over the agent."""
        return self.agent_speaking and level < _FAINTEST_INTERRUPTION_DB

    def _over_room(self, usual: float) -> float:
        over_room = statistics.median(self._room) + _OVER_ROOM_DB if self._room else -math.inf
        if self._sure_frames >= _SURE_FRAMES or self._since_near < _GOING_ON_FRAMES:
            return min(over_room, usual - _AS_LOUD_DB)
        return over_room

    def _is_loud_enough(self, level: float, usual: float) -> bool:
        if not self._caller:
            return level >= _ALWAYS_NEAR_DB
        return self.is_within_reach(level) if self.in_turn else level >= usual - _AS_LOUD_DB

    def _heard_caller(self, level: float, usual: float) -> None:
        if level > usual + _NEARER_DB and len(self._caller) > _ROOM_FRAMES // 2:
            self._room.extend(self._caller)
            self._caller.clear()
        self._caller.append(level)
        self._since_near = 0

    def _goes_on(self, level: float) -> bool:
        """On a phone line the VAD can lose a clear voice that says one letter after another."""
        if self._since_near > _IN_TURN_FRAMES or not (self._caller and self._room):
            return False
        over_room = sorted(self._room)[len(self._room) // 8] + _CLEAR_OF_ROOM_DB
        return level >= max(self._usual() - _AS_LOUD_DB, over_room)

    def score(self, level: float, speech: float) -> float:
        """The VAD's probability of `speech` for a frame, or 0 if it is not the caller's."""
        self._sure_frames = self._sure_frames + 1 if speech >= _SURE else 0
        self._since_near += 1
        may_be_speech = speech >= _DOUBTFUL or self.dictation_due
        if may_be_speech and speech < SPEECH and self._goes_on(level):
            self._room.append(level)  # so that a steady tone soon becomes the room
            speech = SPEECH
        usual = self._usual() if speech >= SPEECH else math.inf
        is_over_room = speech >= SPEECH and level >= self._over_room(usual)
        self.stands_out = is_over_room or self._sure_frames >= _SURE_FRAMES
        if speech < SPEECH:
            self._room.append(level)
        elif is_over_room and self._is_loud_enough(level, usual):
            self._heard_caller(level, usual)
        elif self._since_near > _GOING_ON_FRAMES and self._caller:
            self._room.append(level)
        return speech if self._since_near < _SOFT_FRAMES else 0.0
