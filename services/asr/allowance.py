"""The CPU time that all streams together may spend on passes that nobody is waiting for."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator

_MOST_SECONDS = 2.0


class Allowance:
    """A token bucket. Once it is empty, only words over the agent are read before a pause."""

    def __init__(self, cores: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._cores = cores
        self._clock = clock
        self._lock = threading.Lock()
        self._seconds = _MOST_SECONDS
        self._at = clock()

    @property
    def has_some(self) -> bool:
        return self.spend(0) > 0

    def spend(self, seconds: float) -> float:
        """Returns what is left."""
        with self._lock:
            now = self._clock()
            earned = self._cores * (now - self._at)
            self._seconds = min(_MOST_SECONDS, self._seconds + earned) - seconds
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
