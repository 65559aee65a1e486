"""Sends a slow read a second time, and takes whichever answer comes first."""

import asyncio
import statistics
from collections import deque
from collections.abc import Callable, Coroutine
from typing import Any

from prometheus_client import Counter

_HEDGES = Counter("antiphon_tool_hedges", "Slow searches that were sent again")

_SLOW = 1.5  # times the median, so a server that is slow for everyone gets no more load
_LEAST_SECONDS = 1.0
_ASSUMED_SECONDS = (1.5,) * 3  # until there are times of this server's own
_REMEMBERED = 63


class Hedger:
    """For one server."""

    def __init__(self) -> None:
        self._seconds = deque(_ASSUMED_SECONDS, _REMEMBERED)

    async def run(self, read: Callable[[], Coroutine[Any, Any, str]]) -> str:
        """It fails only if every attempt that was made fails."""
        clock = asyncio.get_running_loop().time
        started = clock()
        patience = max(_LEAST_SECONDS, _SLOW * statistics.median(self._seconds))
        attempts = [asyncio.create_task(read())]
        try:
            done, running = await asyncio.wait(attempts, timeout=patience)
            if not done:
                _HEDGES.inc()
                attempts.append(asyncio.create_task(read()))
                done, running = await asyncio.wait(attempts, return_when=asyncio.FIRST_COMPLETED)
            answered = [attempt for attempt in done if not attempt.exception()]
            text = await [*answered, *running, *done][0]
        finally:
            for attempt in attempts:
                attempt.cancel()
        self._seconds.append(clock() - started)
        return text
