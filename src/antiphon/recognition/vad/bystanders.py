"""Judges speech that is too quiet to be taken for the caller's by its level alone.

| It is the caller's, or a second speaker's, if | and |
|---|---|
| it has the caller's voice | is near, or long enough to be sure of the voice |
| it is near | is only a little quieter, answers the agent, or nobody has spoken yet |
| nobody has spoken yet | it answers the agent, or is a second try after a silence |
"""

from collections import deque
from dataclasses import dataclass, field

import numpy as np

from ...core.arrays import Floats
from .foreground import Foreground
from .silero import SPEECH
from .voices import SpeakerEncoder, is_near

# In frames of 32 ms.
_BEFORE = 16  # kept from before a stretch, since the VAD fires late on a soft start
_SHORTEST = 6  # of speech
_EARLY_LOOKS = 10, 16, 24, 36
_SURE = 48  # and the time between later looks
_PAUSE = 8  # after which a stretch that is too short for its next look gets one
_OVER = 24  # of silence
_LONGEST = 300  # after which talk that goes on is reported
_SECOND_TRY = 62  # of silence
_VOICE_FRAMES, _FEWEST_VOICE_FRAMES = 80, 16

_OTHER_VOICE_DB = 12

Frame = tuple[Floats, float]  # samples, and the VAD's probability of speech


@dataclass
class Stretch:
    """Positions are frame counts since the stream began."""

    start: int
    end: int  # of its speech so far
    frames: list[Frame]  # from a little before `start` until now
    levels: list[float] = field(default_factory=list)  # of its speech
    stands_out: bool = False
    is_answer: bool = False
    is_second_try: bool = False
    is_callers: bool = False

    def gives_way_to(self, level: float) -> bool:
        return len(self.levels) >= _SHORTEST and level > max(self.levels) + _OTHER_VOICE_DB


class Bystanders:
    """One call's state."""

    def __init__(self, encoder: SpeakerEncoder) -> None:
        self.gate = Foreground()
        self.answer_due = False  # the agent has asked something, and waits
        self._encoder = encoder
        self._before: deque[Frame] = deque(maxlen=_BEFORE)
        self._stretch: Stretch | None = None
        self._ignored_until: int | None = None
        self._callers_speech: deque[Floats] = deque(maxlen=_VOICE_FRAMES)
        self._callers_voice: Floats | None = None  # found only when it is needed

    def push(self, frame: Frame, level: float, position: int) -> tuple[float, Stretch | None]:
        """The gate's score for the frame, and a stretch once it is judged."""
        score = self.gate.score(level, frame[1])
        return score, self._follow(frame, level, score >= SPEECH, position)

    def finish(self) -> Stretch | None:
        """Judges what is open, since no more of it will come."""
        if self._stretch:
            self._judge(self._stretch)
        return self._end()

    def _follow(self, frame: Frame, level: float, passed: bool, position: int) -> Stretch | None:
        is_speech = frame[1] >= SPEECH
        earlier = None
        if self._stretch and (passed or (is_speech and self._stretch.gives_way_to(level))):
            # A short one is only the soft start of what follows, which keeps its audio.
            earlier = self._end(position - self._stretch.start > _BEFORE)
        if is_speech and not passed and not self._stretch:
            self._stretch = self._begin(position)
        self._before.append(frame)
        if passed:
            self._callers_speech.append(frame[0])
            self._callers_voice = None
        if not (stretch := self._stretch):
            return earlier
        stretch.frames.append(frame)
        if is_speech:
            stretch.end = position
            stretch.levels.append(level)
            stretch.stands_out |= self.gate.stands_out
        count = len(stretch.levels)
        is_due = count in _EARLY_LOOKS or count % _SURE == 0
        if is_due if is_speech else position - stretch.end == _PAUSE:
            self._judge(stretch)
        is_over = position - stretch.end >= _OVER or position - stretch.start >= _LONGEST
        return self._end() if stretch.is_callers or is_over else earlier

    def _end(self, is_lost: bool = True) -> Stretch | None:
        """The open stretch, unless it was only a noise."""
        stretch = self._stretch
        self._stretch = None
        if not (stretch and is_lost and stretch.stands_out and len(stretch.levels) >= _SHORTEST):
            return None
        if stretch.is_callers:
            self.gate.admit(stretch.levels)
        else:
            self._ignored_until = stretch.end
        return stretch

    def _begin(self, position: int) -> Stretch:
        stretch = Stretch(position - 1, position, [*self._before])
        quiet_for = position - (self._ignored_until or -_SECOND_TRY)
        stretch.is_answer = self.answer_due and quiet_for >= _SECOND_TRY
        stretch.is_second_try = bool(self._ignored_until) and quiet_for >= _SECOND_TRY
        return stretch

    def _judge(self, stretch: Stretch) -> None:
        if not stretch.stands_out or len(stretch.levels) < _SHORTEST:
            return
        spoken = [samples for samples, score in stretch.frames if score >= SPEECH]
        speech = np.concatenate(spoken[-min(_SURE, len(stretch.levels)) :])
        level = float(np.percentile(stretch.levels[-_SURE:], 75))
        if self.gate.is_too_faint(level):
            return
        near = is_near(speech)
        if len(self._callers_speech) < _FEWEST_VOICE_FRAMES:
            is_waiting = stretch.is_second_try and not self.gate.agent_speaking
            stretch.is_callers = near or stretch.is_answer or is_waiting
        elif near and (stretch.is_answer or self.gate.is_within_reach(level)):
            stretch.is_callers = True
        elif near or len(stretch.levels) >= _SURE:
            stretch.is_callers = self._has_callers_voice(speech)

    def _has_callers_voice(self, speech: Floats) -> bool:
        if self._callers_voice is None:
            self._callers_voice = self._encoder(np.concatenate(self._callers_speech))
        return self._encoder.is_same(self._callers_voice, speech)
