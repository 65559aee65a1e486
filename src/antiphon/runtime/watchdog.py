"""Ends a process that is stuck, so that its streams fail and it is restarted.

gRPC's own threads go on answering keepalives when the event loop or a model hangs.
"""

import asyncio
import logging
import os
import threading
import time
from collections import Counter

from .worker import Worker

_TICK_SECONDS = 1

log = logging.getLogger(__name__)


def start_watchdog(loop: asyncio.AbstractEventLoop, seconds: float) -> None:
    """Counts ticks and not time, so a process that was suspended as a whole is left alone."""

    def watch() -> None:
        ticks: Counter[object] = Counter()
        answered = threading.Event()
        answered.set()
        while not loop.is_closed():
            if answered.is_set():
                answered = threading.Event()
                loop.call_soon_threadsafe(answered.set)
            ticks = Counter({job: ticks[job] + 1 for job in (answered, *Worker.urgent_jobs())})
            if max(ticks.values()) * _TICK_SECONDS > seconds + _TICK_SECONDS:
                log.error("one step has taken over %g s (stuck_s), so this process ends", seconds)
                os._exit(1)
            time.sleep(_TICK_SECONDS)

    threading.Thread(target=watch, name="watchdog", daemon=True).start()
