"""How busy this process's models are. Gateways admit calls by it, and autoscalers add pods."""

import math
import os
import sys
import threading
import time
from collections.abc import Callable

import grpc
from prometheus_client import Gauge

from ..v1.load_pb2 import LoadRequest, LoadResponse
from ..v1.load_pb2_grpc import LoadServiceServicer

_MEMORY_SECONDS = 20  # a few turns of each call


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


class LoadMeter:
    """The busy share of recent time. It is wall time, so it also rises on crowded cores."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self._load = 0.0
        self._at = clock()

    def worked(self, seconds: float) -> None:
        """Until now."""
        with self._lock:
            self._fade()
            self._load += 1 - math.exp(-seconds / _MEMORY_SECONDS)

    def read(self) -> float:
        with self._lock:
            self._fade()
            return self._load

    def clear(self) -> None:
        with self._lock:
            self._load = 0.0

    def _fade(self) -> None:
        now = self._clock()
        self._load *= math.exp((self._at - now) / _MEMORY_SECONDS)
        self._at = now


LOAD = LoadMeter()
Gauge("antiphon_load", "Recent share of time in work that could not wait").set_function(LOAD.read)


class LoadReporter(LoadServiceServicer):
    def __init__(self, capacity: Callable[[], float]) -> None:
        self._capacity = capacity

    async def Report(  # noqa: N802
        self, request: LoadRequest, context: "grpc.aio.ServicerContext[LoadRequest, LoadResponse]"
    ) -> LoadResponse:
        return LoadResponse(load=LOAD.read(), capacity=self._capacity())
