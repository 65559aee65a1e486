"""Writes the reply to one turn, with whatever tools it needs."""

import asyncio
import contextlib
import itertools
import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass

from prometheus_client import Counter

from antiphon.core.errors import AntiphonError, LimitError
from antiphon.core.settings import SpeculationSettings
from antiphon.tools.identity import NOTHING_FOUND, SEARCHES, WEB_SEARCH
from antiphon.v1.llm_pb2 import ChatMessage
from antiphon.v1.predictor_pb2 import Heard, Part
from antiphon.v1.tools_pb2 import ToolCall, ToolSpec, ToolUse

from .chat import ChatSession
from .hops import Hops
from .ledger import Job, Ledger
from .predictions import Predictions
from .reply import Writer
from .turn_taking import Turn

_MAX_ROUNDS, _MAX_CALLS_A_ROUND = 4, 8

_PREDICTOR_FAULTS = Counter("antiphon_predictor_faults", "Replies begun without the predictor")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Toolkit:
    """What a session's turns share."""

    predictions: Predictions
    ledger: Ledger
    settings: SpeculationSettings

    def acts(self, call: ToolCall) -> bool:
        spec = (self.predictions.tools or {}).get(call.tool)
        return bool(spec and not spec.read_only)


def with_data(history: Sequence[ChatMessage], text: str, *uses: ToolUse) -> list[ChatMessage]:
    return [*history, ChatMessage(role="user", content=text, tools=uses)]


def awaiting(history: Sequence[ChatMessage], part: Part) -> list[ChatMessage]:
    """As much of a part's prompt as is known before its result."""
    return with_data(history, "", ToolUse(call=part.call))


def _is_whole(sentence: str) -> bool:
    return sentence.rstrip().endswith((".", "!", "?"))


def _apology(job: Job) -> str:
    """A small model would make something up, so these words are fixed."""
    call, result = job.event.call, job.event.result
    if call.tool in SEARCHES and result.text == NOTHING_FOUND:
        return f'I found nothing for "{call.query}".'
    if not result.error:
        return ""
    if job.acts:
        return (
            "Sorry, I could not confirm that it worked."
            if result.timed_out
            else "Sorry, that did not work."
        )
    return (
        f'Sorry, my look-up of "{call.query}" {"took too long" if result.timed_out else "failed"}.'
    )


class Answer:
    def __init__(
        self,
        chat: ChatSession,
        kit: Toolkit,
        turn: Turn,
        history: Sequence[ChatMessage],
        hops: Hops,
        tasks: asyncio.TaskGroup,
    ) -> None:
        """`history` ends with the turn's words."""
        self._chat, self._kit, self._turn, self._history = chat, kit, turn, history
        self._hops, self._tasks = hops, tasks
        self._confirmed_at: float | None = None
        self._paused = False
        self._changed = asyncio.Event()
        self._used: list[Job] = []  # before the turn was confirmed
        self._trace = ""

    def confirm(self) -> None:
        self._confirmed_at = time.monotonic()
        for job in self._used:
            self._kit.ledger.used(job, self._confirmed_at, 0)
        self.wake()

    def set_paused(self, paused: bool) -> None:
        self._paused = paused
        self.wake()

    def wake(self) -> None:
        """Call when a guess has started."""
        self._changed.set()

    async def _job(self, call: ToolCall, reuse: bool = True) -> Job:
        """Joins the same call if there is one. Otherwise it starts once the turn is confirmed,
        and an action not while the user may be taking it back.
        """
        ledger, acts = self._kit.ledger, self._kit.acts(call)
        while not (job := ledger.find(call, reworded=not call.query) if reuse or acts else None):
            if self._confirmed_at is not None and not (acts and self._paused):
                job = ledger.start(call, acts, early=False, traceparent=self._trace)
                break
            self._changed.clear()
            with self._hops.waiting("endpointing"):
                await self._changed.wait()
        if acts:
            self._turn.acted = True
            self._turn.record(job.use)
        return job

    async def _use(self, job: Job) -> ToolUse:
        began = time.monotonic()
        with self._hops.waiting("tool"):
            await job.done.wait()
        if self._confirmed_at is None:
            self._used.append(job)
        else:
            waited = max(0, job.done_at - max(began, self._confirmed_at))
            self._kit.ledger.used(job, self._confirmed_at, waited)
        self._turn.record(job.use)
        return job.use

    async def write(self, traceparent: str) -> Writer:
        self._trace, predictions, text = traceparent, self._kit.predictions, self._turn.transcript
        moment = Heard.MOMENT_PAUSE if self._confirmed_at is None else Heard.MOMENT_FINAL
        with self._hops.waiting("tool"):
            try:
                parts = await predictions.plan(text, moment, self._hops.silence * 1000, traceparent)
            except AntiphonError as error:
                _PREDICTOR_FAULTS.inc()
                log.warning("answering without the predictor: %s", error)
                parts = []
        tools = [*(predictions.tools or {}).values()]
        if tools and await self._chat.calls_tools():
            writer = self._with_own_calls(parts, tools)
        elif parts:
            writer = self._part_by_part(parts)
        else:
            writer = self._with_own_calls([], [])
        async with contextlib.aclosing(writer):
            async for delta in writer:
                yield delta

    async def _start_in_order(self, parts: Sequence[Part], jobs: "asyncio.Queue[Job]") -> None:
        """Reads run side by side, and nothing overtakes an action or is overtaken by one."""
        started: list[Job] = []
        for part in parts:
            for earlier in started:
                if earlier.acts or (
                    self._kit.acts(part.call) and earlier.event.call.tool not in SEARCHES
                ):
                    await earlier.done.wait()
            started.append(await self._job(part.call))
            jobs.put_nowait(started[-1])

    async def _part_by_part(self, parts: Sequence[Part]) -> Writer:
        """For a model that cannot call tools. One answer does not wait for the next's result."""
        jobs: asyncio.Queue[Job] = asyncio.Queue()
        starting = self._tasks.create_task(self._start_in_order(parts, jobs))
        messages = list(self._history[:-1])
        try:
            for number, part in enumerate(parts):
                if number:
                    yield None
                    yield " "
                job = await jobs.get()
                if not job.done.is_set():
                    self._chat.prefill(awaiting(messages, part))
                messages = with_data(messages, part.text, await self._use(job))
                if said := _apology(job):
                    yield said
                else:
                    deltas = self._chat.generate(self._turn.id, self._trace, messages)
                    async with contextlib.aclosing(deltas):
                        async for delta in deltas:
                            # After its answer, a small model goes on to copy the other hits.
                            if part.call.tool == WEB_SEARCH and "\n" in delta and _is_whole(said):
                                break
                            said += delta
                            yield delta
                messages.append(ChatMessage(role="assistant", content=said))
        finally:
            starting.cancel()

    async def _injected(self, parts: Sequence[Part]) -> list[ToolUse]:
        """The predicted reads, up to the first action. The LLM decides on all the rest."""
        if not (self._kit.settings.enabled and self._kit.settings.inject):
            return []
        reads = itertools.takewhile(lambda part: not self._kit.acts(part.call), parts)
        jobs = [await self._job(part.call) for part in reads]
        return [await self._use(job) for job in jobs]

    async def _run_round(self, calls: Sequence[ToolUse]) -> list[ToolUse]:
        jobs = []
        for asked in calls:
            jobs.append(job := await self._job(asked.call, self._kit.settings.reuse))
            self._turn.own_calls.add(job.event.id)
            if job.acts:
                await self._use(job)
        results = [(await self._use(job)).result for job in jobs]
        return [
            ToolUse(id=asked.id, call=asked.call, result=result)
            for asked, result in zip(calls, results, strict=True)
        ]

    async def _with_own_calls(self, parts: Sequence[Part], tools: Sequence[ToolSpec]) -> Writer:
        messages = with_data(
            self._history[:-1], self._turn.transcript, *await self._injected(parts)
        )
        for rounds_left in reversed(range(_MAX_ROUNDS + 1)):
            calls: list[ToolUse] = []
            said, offered = "", tools if rounds_left else ()
            deltas = self._chat.generate(
                self._turn.id, self._trace, messages, offered, calls.append
            )
            async with contextlib.aclosing(deltas):
                async for delta in deltas:
                    said += delta
                    yield delta
            if not calls:
                return
            if not rounds_left or len(calls) > _MAX_CALLS_A_ROUND:
                raise LimitError(
                    f"the LLM gets {_MAX_ROUNDS} rounds of {_MAX_CALLS_A_ROUND} tool calls a turn"
                )
            running = self._tasks.create_task(self._run_round(calls))  # while `said` is spoken
            try:
                if said.strip():
                    yield None
                    yield " "
                uses = await running
            finally:
                running.cancel()
            messages.append(ChatMessage(role="tool", content=said, tools=uses))
