"""The time for which a server that has failed is left alone, so that no caller waits for it."""

import math
import time
from collections.abc import Callable


class CoolDown:
    def __init__(self, seconds: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._seconds = seconds
        self._clock = clock
        self.ends_at = -math.inf  # on that clock

    def start(self) -> None:
        self.ends_at = self._clock() + self._seconds

    @property
    def is_active(self) -> bool:
        return self._clock() < self.ends_at
