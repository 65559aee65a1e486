"""One turn's tool calls: when each may start, and waiting for its result."""

import asyncio
import itertools
import logging
import math
from collections.abc import Sequence

from prometheus_client import Counter

from antiphon.core.errors import AntiphonError
from antiphon.v1.predictor_pb2 import Heard, Part
from antiphon.v1.tools_pb2 import ToolCall, ToolUse

from .hops import Hops
from .ledger import Job
from .toolkit import Toolkit
from .turn import Turn

_PREDICTOR_FAULTS = Counter("antiphon_predictor_faults", "Replies begun without the predictor")

log = logging.getLogger(__name__)


class TurnTools:
    def __init__(self, kit: Toolkit, turn: Turn, hops: Hops) -> None:
        self._kit = kit
        self._turn = turn
        self._hops = hops
        self._confirmed_at = math.inf
        self._paused = False
        self._changed = asyncio.Event()
        self._used: list[Job] = []  # before the turn was confirmed
        self._trace = ""

    @property
    def _confirmed(self) -> bool:
        return self._confirmed_at < math.inf

    def confirm(self) -> None:
        self._confirmed_at = self._hops.clock()
        for job in self._used:
            self._kit.ledger.used(job, self._confirmed_at, 0)
        self.wake()

    def set_paused(self, paused: bool) -> None:
        self._paused = paused
        self.wake()

    def stop(self) -> None:
        """Cancelling takes a few steps of the loop, in which nothing may start."""
        self._confirmed_at = math.inf

    def wake(self) -> None:
        """Call when a guess has started."""
        self._changed.set()

    async def _change(self) -> None:
        self._changed.clear()
        with self._hops.waiting("endpointing"):
            await self._changed.wait()

    async def _plan(self) -> Sequence[Part]:
        if not self._turn.transcript:
            return []
        moment = Heard.MOMENT_FINAL if self._confirmed else Heard.MOMENT_PAUSE
        silence_ms = self._hops.silence * 1000
        try:
            with self._hops.waiting("tool"):
                return await self._kit.predictions.plan(
                    self._turn.transcript, moment, silence_ms, self._trace
                )
        except AntiphonError as error:
            _PREDICTOR_FAULTS.inc()
            log.warning("answering without the predictor: %s", error)
            return []

    async def _job(self, call: ToolCall, reuse: bool = True) -> Job:
        """A read joins the same one if there is one. Otherwise it starts once the turn is
        confirmed, and an action not while the user may be taking it back.
        """
        ledger = self._kit.ledger
        acts = self._kit.acts(call)
        joins = reuse and not acts
        while not (job := ledger.find(call, reworded=not call.query) if joins else None):
            if self._confirmed and not (acts and self._paused):
                job = ledger.start(call, acts, early=False, traceparent=self._trace)
                break
            await self._change()
        if acts:
            self._turn.acted = True
            self._turn.hangs_up |= self._kit.ends_call(call)
            self._turn.record(job.use)
        return job

    async def _use(self, job: Job) -> ToolUse:
        began = self._hops.clock()
        with self._hops.waiting("tool"):
            await job.done.wait()
        if self._confirmed:
            waited = max(0, job.done_at - max(began, self._confirmed_at))
            self._kit.ledger.used(job, self._confirmed_at, waited)
        else:
            self._used.append(job)
        self._turn.record(job.use)
        return job.use

    async def _predicted_jobs(self, parts: Sequence[Part]) -> list[Job]:
        """Up to the first action. An LLM decides on all the rest."""
        reads = itertools.takewhile(lambda part: not self._kit.acts(part.call), parts)
        calls = [part.call for part in reads if not self._kit.is_left_to_client(part.call)]
        return [await self._job(call) for call in calls]

    async def _predicted_reads(self, parts: Sequence[Part]) -> list[ToolUse]:
        return [await self._use(job) for job in await self._predicted_jobs(parts)]

    async def _stragglers(self, jobs: Sequence[Job]) -> list[Job]:
        """Waits for the first result, and returns the jobs that have none by then."""
        if len(jobs) < 2:
            return []
        with self._hops.waiting("tool"):
            await asyncio.wait([job.task for job in jobs], return_when=asyncio.FIRST_COMPLETED)
        return [job for job in jobs if not job.done.is_set()]
