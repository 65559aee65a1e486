"""The gateway reads the time through an argument, so that a test can supply it."""

import asyncio
import contextlib
import math
from collections.abc import Callable

# Seconds. Waits are the event loop's, so this must run at the pace of `loop.time`.
Clock = Callable[[], float]

SHORTEST_WAIT = 0.001  # a timer cannot do better, and a rounding error must not spin


async def wait_at_most(event: asyncio.Event, seconds: float) -> None:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(None if seconds == math.inf else max(seconds, SHORTEST_WAIT)):
            await event.wait()
