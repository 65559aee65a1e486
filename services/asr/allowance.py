"""The CPU time that all streams together may spend on passes that nobody is waiting for."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator

_CORES = 0.15  # about what one caller can use
_MOST_SECONDS = 2.0
_AMPLE_SECONDS = 1.0


class Allowance:
    """A token bucket. A few callers get every partial and early pass, and many share fewer."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self._seconds = _MOST_SECONDS
        self._at = clock()

    @property
    def has_some(self) -> bool:
        return self.spend(0) > 0

    @property
    def is_ample(self) -> bool:
        return self.spend(0) > _AMPLE_SECONDS

    def spend(self, seconds: float) -> float:
        """Returns what is left."""
        with self._lock:
            now = self._clock()
            self._seconds = min(_MOST_SECONDS, self._seconds + _CORES * (now - self._at)) - seconds
            self._at = now
            return self._seconds

    @contextlib.contextmanager
    def spending(self) -> Iterator[None]:
        """This thread's CPU time in the block."""
        began = time.thread_time()
        try:
            yield
        finally:
            self.spend(time.thread_time() - began)
