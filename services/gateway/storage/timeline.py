"""The clock of what is kept: seconds since the call began, without any outage."""

import bisect
from collections import deque

from antiphon.audio.pcm import ASR_RATE, Samples

from ..clock import Clock

_DRIFT_SECONDS = 0.1  # that the input's audio clock may slip before that is noted
_SLIPS_REMEMBERED = 4096


class Timeline:
    """Of a call that is not recorded. A `Recorder` is one that has audio on it."""

    def __init__(self, clock: Clock, start: float) -> None:
        """`start` is the length of the call's earlier streams."""
        self.is_muted = False
        self._clock = clock
        self._start = start
        self._began = clock()
        self._received = 0.0  # on the input's audio clock
        self._slips: deque[tuple[float, float]] = deque(maxlen=_SLIPS_REMEMBERED)  # (from, by)

    def _now(self) -> float:
        return self._clock() - self._began

    def position(self) -> float:
        return self._start + self._now()

    def agent_position(self) -> float:
        """Where the agent's next audio would sound."""
        return self.position()

    def caller(self, samples: Samples) -> None:
        slip = self._place(samples) - self._received
        if not self._slips or abs(slip - self._slips[-1][1]) > _DRIFT_SECONDS:
            self._slips.append((self._received, slip))
        self._received += len(samples) / ASR_RATE

    def _place(self, samples: Samples) -> float:
        """Returns where they start."""
        return self.position() - len(samples) / ASR_RATE

    def from_input(self, seconds: float) -> float:
        """Where a time on the input's audio clock falls."""
        index = bisect.bisect_right(self._slips, seconds, key=lambda slip: slip[0])
        slip = self._slips[max(0, index - 1)][1] if self._slips else self._start
        return max(self._start, seconds + slip)

    def silence(self, start: float, end: float, agent_too: bool = False) -> None:
        """Takes that stretch out of the caller's audio, if there is any."""
