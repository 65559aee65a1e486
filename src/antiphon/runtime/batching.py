"""A model thread on which jobs take turns a step at a time, and share the runs of a graph.

A job is plain code for one stream. It runs in a slot, a greenlet whose stack holds the stream's
state, and stops there whenever it takes a step. The most urgent step then runs, and with it those
that are already waiting for the same graph. Nothing waits for a batch to fill.
"""

import bisect
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Protocol, TypeVar

from greenlet import getcurrent, greenlet
from prometheus_client import Counter

from .telemetry import JOBS, QUEUE_SECONDS, QUEUED
from .worker import ModelJob, Worker

Step = TypeVar("Step", contravariant=True)
Outputs = TypeVar("Outputs", covariant=True)

_TOGETHER_SECONDS = 0.25  # a step that is due later than this after another would only delay it

_STEPS = Counter("antiphon_graph_steps", "Streams' steps through a graph")
_RUNS = Counter("antiphon_graph_runs", "Runs of a graph, each for one step or more")


class Batched(Protocol[Step, Outputs]):
    sizes: Sequence[int]  # the numbers of steps that one run can take; 1 is among them

    def run_together(self, steps: Sequence[Step]) -> Sequence[Outputs]: ...


class _Slot(greenlet):
    def __init__(self, job: ModelJob) -> None:
        super().__init__(job.work)
        self.job = job
        self.graph: Batched[Any, Any] | None = None  # until its first step
        self.step: Any = None


def take_step(graph: Batched[Step, Outputs], step: Step) -> Outputs:
    """Anywhere but in a `BatchWorker`'s job, it runs at once and alone."""
    slot = getcurrent()
    if not isinstance(slot, _Slot):
        return graph.run_together([step])[0]
    slot.graph = graph
    slot.step = step
    assert slot.parent is not None
    outputs: Outputs = slot.parent.switch()
    return outputs


class BatchWorker(Worker):
    """A job whose caller is cancelled stops at its next step."""

    def _work(self) -> None:
        self._slots: list[_Slot] = []  # most urgent first
        while True:
            self._admit()
            if self._slots:
                self._take_turn()

    def _admit(self) -> None:
        while not self._slots or not self._jobs.empty():
            bisect.insort(self._slots, _Slot(self._jobs.get()), key=lambda slot: slot.job)
        for slot in [slot for slot in self._slots if slot.job.future.cancelled()]:
            self._slots.remove(slot)
            if slot.graph is None:
                QUEUED.dec()
            else:
                slot.throw()

    def _take_turn(self) -> None:
        first = self._slots[0]
        graph = first.graph
        due = [slot for slot in self._slots if slot.job.due <= first.job.due + _TOGETHER_SECONDS]
        unstarted = [slot for slot in due if slot.graph is None]
        if graph is None or (unstarted and max(graph.sizes) > 1):
            self._start(unstarted[0])
        else:
            waiting = [slot for slot in due if slot.graph is graph]
            size = max(size for size in graph.sizes if size <= len(waiting))
            together = waiting[:size]
            needed = next((slot for slot in together if not slot.job.sheddable), first)
            with self._busy(needed.job):
                self._run(graph, together)

    def _start(self, slot: _Slot) -> None:
        QUEUED.dec()
        QUEUE_SECONDS.inc(time.perf_counter() - slot.job.queued)
        with self._busy(slot.job):
            self._resume(slot, slot.switch)

    def _run(self, graph: Batched[Any, Any], slots: list[_Slot]) -> None:
        try:
            results = graph.run_together([slot.step for slot in slots])
        except Exception as error:
            if len(slots) == 1:
                self._resume(slots[0], partial(slots[0].throw, type(error), error))
            else:  # so that only the stream at fault fails
                for slot in slots:
                    self._run(graph, [slot])
            return
        _RUNS.inc()
        _STEPS.inc(len(slots))
        for slot, outputs in zip(slots, results, strict=True):
            self._resume(slot, partial(slot.switch, outputs))

    def _resume(self, slot: _Slot, switch: Callable[[], Any]) -> None:
        """Until its next step, or its end."""
        future = slot.job.future
        try:
            finish = partial(future.set_result, switch())
        except Exception as error:
            finish = partial(future.set_exception, error)
        if slot.dead:
            self._slots.remove(slot)
            JOBS.inc()
            if future.set_running_or_notify_cancel():
                finish()
