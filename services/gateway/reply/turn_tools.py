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
from .ledger import Job, Ledger
from .toolkit import Toolkit
from .turn import Turn

_PREDICTOR_FAULTS = Counter("antiphon_predictor_faults", "Replies begun without the predictor")

log = logging.getLogger(__name__)


class TurnTools:
    def __init__(
        self,
        toolkit: Toolkit,
        ledger: Ledger,
        turn: Turn,
        hops: Hops,
        language: str,
        early_calls: int,
    ) -> None:
        """`early_calls` is how many of the LLM's reads may start before the turn is confirmed."""
        self.language = language  # of the turn's words
        self._toolkit = toolkit
        self._ledger = ledger
        self._turn = turn
        self._hops = hops
        self._early_calls = early_calls
        self._confirmed_at = math.inf
        self._paused = False
        self._changed = asyncio.Event()
        self._used: list[Job] = []  # before the turn was confirmed

    @property
    def _confirmed(self) -> bool:
        return self._confirmed_at < math.inf

    def confirm(self) -> None:
        self._toolkit.turn_confirmed()
        self._confirmed_at = self._hops.clock()
        for job in self._used:
            self._ledger.used(job, self._confirmed_at, 0)
        self.wake()

    def set_paused(self, paused: bool) -> None:
        self._paused = paused
        self.wake()

    def stop(self) -> None:
        """Cancelling takes a few steps of the loop, in which nothing may start."""
        self._confirmed_at = math.inf
        self._early_calls = 0
        self._toolkit.turn_stopped()

    def settle(self, unheard: bool) -> None:
        self._toolkit.turn_over(self._turn, unheard)

    def wake(self) -> None:
        """Call when a guess has started."""
        self._changed.set()

    async def plan(self) -> Sequence[Part]:
        if not self._turn.transcript:
            return []
        heard = Heard(
            text=self._turn.transcript,
            moment=Heard.MOMENT_FINAL if self._confirmed else Heard.MOMENT_PAUSE,
            silence_ms=self._hops.silence * 1000,
            traceparent=self._turn.traceparent,
            language=self.language,
        )
        try:
            with self._hops.waiting("tool"):
                return await self._toolkit.plan(heard)
        except AntiphonError as error:
            _PREDICTOR_FAULTS.inc()
            log.warning("answering without the predictor: %s", error)
            return []

    async def start(self, call: ToolCall, reuse: bool = True) -> Job:
        """A read joins the same one if there is one, and the LLM's own starts at once. Any other
        waits until the turn is confirmed, and an action while the user may be taking it back.
        """
        acts = self._toolkit.acts(call)
        joins = reuse and not acts
        while not (job := self._ledger.find(call, reworded=not call.query) if joins else None):
            early = not (self._confirmed or acts or call.query) and self._early_calls > 0
            if early or (self._confirmed and not (acts and self._paused)):
                self._early_calls -= early
                job = self._ledger.start(call, acts, early, self._turn.traceparent)
                break
            await self._change()
        if acts:
            self._turn.acted = True
            self._turn.hangs_up |= self._toolkit.ends_call(call)
            self._turn.record(job.use)
        return job

    async def use(self, job: Job) -> ToolUse:
        """Waits for its result, on which the reply then depends."""
        began = self._hops.clock()
        with self._hops.waiting("tool"):
            await job.done.wait()
        if self._confirmed:
            waited = max(0, job.done_at - max(began, self._confirmed_at))
            self._ledger.used(job, self._confirmed_at, waited)
        else:
            self._used.append(job)
        self._turn.record(job.use)
        return job.use

    async def start_reads(self, parts: Sequence[Part]) -> list[Job]:
        """Up to the first action. An LLM decides on all the rest."""
        reads = itertools.takewhile(lambda part: not self._toolkit.acts(part.call), parts)
        calls = [part.call for part in reads if not self._toolkit.is_left_to_client(part.call)]
        return [await self.start(call) for call in calls]

    async def predicted_reads(self) -> list[ToolUse]:
        """Their results, once the turn is confirmed."""
        uses = [await self.use(job) for job in await self.start_reads(await self.plan())]
        while not self._confirmed:
            await self._change()
        return uses

    async def stragglers(self, jobs: Sequence[Job]) -> list[Job]:
        """Waits for the first result, and returns the jobs that have none by then."""
        if len(jobs) < 2:
            return []
        waits = [asyncio.create_task(job.done.wait()) for job in jobs]
        try:
            with self._hops.waiting("tool"):
                await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for wait in waits:
                wait.cancel()
        return [job for job in jobs if not job.done.is_set()]

    async def _change(self) -> None:
        self._changed.clear()
        with self._hops.waiting("endpointing"):
            await self._changed.wait()
