"""The thread that runs a service's model, most urgent job first."""

import asyncio
import itertools
import os
import queue
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, ClassVar, TypeVar

from .telemetry import COMPUTE_SECONDS, JOBS, QUEUE_SECONDS, QUEUED

Result = TypeVar("Result")

_SPARE_TIME_NICENESS = 10  # from here on, a job may be kept waiting for any length of time


class Worker:
    """Jobs are short, and one whose caller is cancelled never starts: that is how work stops."""

    _all: ClassVar[list["Worker"]] = []

    def __init__(self, niceness: int = 0) -> None:
        """`niceness` yields the cores to other work, and covers thread pools that jobs start."""
        self._niceness = niceness
        self._jobs: queue.PriorityQueue[tuple[float, int, float, Callable[[], Any], Future[Any]]]
        self._jobs = queue.PriorityQueue()
        self._order = itertools.count()
        self._running: int | None = None  # the job's number
        self._all.append(self)
        threading.Thread(target=self._serve, name="model", daemon=True).start()

    @classmethod
    def urgent_jobs(cls) -> list[object]:
        """A token for each running job that a caller is waiting on."""
        urgent = (worker for worker in cls._all if worker._niceness < _SPARE_TIME_NICENESS)
        return [(worker, job) for worker in urgent if (job := worker._running) is not None]

    async def run(self, job: Callable[[], Result], deadline: float | None = None) -> Result:
        """`deadline`, on the monotonic clock, is when the result is needed; by default, now."""
        future: Future[Result] = Future()
        due = time.monotonic() if deadline is None else deadline
        QUEUED.inc()
        self._jobs.put((due, next(self._order), time.perf_counter(), job, future))
        return await asyncio.wrap_future(future)

    def _serve(self) -> None:
        if sys.platform == "linux":  # elsewhere it would apply to the whole process
            os.nice(self._niceness)
        while True:
            self._run_one(*self._jobs.get()[1:])  # a call, so that no job outlives its turn

    def _run_one(
        self, number: int, queued: float, job: Callable[[], Any], future: "Future[Any]"
    ) -> None:
        QUEUED.dec()
        if not future.set_running_or_notify_cancel():
            return
        self._running, started = number, time.perf_counter()
        try:
            future.set_result(job())
        except Exception as error:
            future.set_exception(error)
        self._running = None
        JOBS.inc()
        QUEUE_SECONDS.inc(started - queued)
        COMPUTE_SECONDS.inc(time.perf_counter() - started)


class PlayoutDeadline:
    """When a speech stream's next chunk is needed. First chunks come before all later ones."""

    _HEAD_START = 0.05  # seconds; a later chunk that is this overdue goes first after all

    def __init__(self) -> None:
        self._played_out: float | None = None

    @property
    def next(self) -> float:
        return time.monotonic() - self._HEAD_START if self._played_out is None else self._played_out

    def produced(self, seconds: float) -> None:
        if seconds:
            self._played_out = max(self._played_out or 0, time.monotonic()) + seconds
