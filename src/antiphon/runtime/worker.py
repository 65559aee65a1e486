"""The thread that runs a service's model, most urgent job first."""

import asyncio
import contextlib
import itertools
import os
import queue
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, ClassVar, TypeVar

from .load import LOAD
from .telemetry import COMPUTE_SECONDS, JOBS, QUEUE_SECONDS, QUEUED

Result = TypeVar("Result")

SPARE_TIME_NICENESS = 10  # from here on, a job may be kept waiting for any length of time


@dataclass(order=True)
class ModelJob:
    due: float
    number: int
    work: Callable[[], Any] = field(compare=False)
    sheddable: bool = field(compare=False, default=False)
    future: "Future[Any]" = field(compare=False, default_factory=Future)
    queued: float = field(compare=False, default_factory=time.perf_counter)


class Worker:
    """Jobs are short, and one whose caller is cancelled never starts: that is how work stops."""

    _all: ClassVar[list["Worker"]] = []

    def __init__(self, niceness: int = 0) -> None:
        """`niceness` yields the cores to other work, and covers thread pools that jobs start."""
        self._niceness = niceness
        self._jobs: queue.PriorityQueue[ModelJob] = queue.PriorityQueue()
        self._order = itertools.count()
        self._running: int | None = None  # a number that changes with each piece of work
        self._all.append(self)
        threading.Thread(target=self._serve, name="model", daemon=True).start()

    @classmethod
    def urgent_jobs(cls) -> list[object]:
        """A token for each running job that a caller is waiting on."""
        urgent = (worker for worker in cls._all if worker._niceness < SPARE_TIME_NICENESS)
        return [(worker, job) for worker in urgent if (job := worker._running) is not None]

    async def run(
        self, job: Callable[[], Result], deadline: float | None = None, sheddable: bool = False
    ) -> Result:
        """`deadline`, on the monotonic clock, is when the result is needed; by default, now.

        A `sheddable` job would be skipped or put off in a crowd, and is left out of the load.
        """
        due = time.monotonic() if deadline is None else deadline
        queued = ModelJob(due, next(self._order), job, sheddable)
        QUEUED.inc()
        self._jobs.put(queued)
        result: Result = await asyncio.wrap_future(queued.future)
        return result

    def _serve(self) -> None:
        if sys.platform == "linux":  # elsewhere it would apply to the whole process
            os.nice(self._niceness)
        self._work()

    def _work(self) -> None:
        while True:
            self._run_one(self._jobs.get())  # a call, so that no job outlives its turn

    def _run_one(self, job: ModelJob) -> None:
        QUEUED.dec()
        if not job.future.set_running_or_notify_cancel():
            return
        QUEUE_SECONDS.inc(time.perf_counter() - job.queued)
        with self._busy(job):
            try:
                job.future.set_result(job.work())
            except Exception as error:
                job.future.set_exception(error)
        JOBS.inc()

    @contextlib.contextmanager
    def _busy(self, job: ModelJob) -> Iterator[None]:
        self._running = next(self._order)
        started = time.perf_counter()
        yield
        self._running = None
        seconds = time.perf_counter() - started
        COMPUTE_SECONDS.inc(seconds)
        if self._niceness < SPARE_TIME_NICENESS and not job.sheddable:
            LOAD.worked(seconds)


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
