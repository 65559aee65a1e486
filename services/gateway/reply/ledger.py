"""A call's tool calls: each is started, and in the end is used or discarded."""

import asyncio
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from prometheus_client import Counter

from antiphon.core.errors import AntiphonError
from antiphon.tools.identity import SEARCHES, call_key, reworded_key
from antiphon.tools.results import bounded
from antiphon.v1.gateway_pb2 import ToolEvent
from antiphon.v1.predictor_pb2 import RunConfig, RunRequest
from antiphon.v1.tools_pb2 import (
    Caller,
    ClientCall,
    ClientResult,
    ToolCall,
    ToolResult,
    ToolSpec,
    ToolUse,
)

from ..clock import wait_at_most
from ..input.microphone import Microphone
from ..scope import Scope
from .turn import new_call_id

_CALLS = Counter("antiphon_tool_calls", "Calls, by what became of them", ["outcome"])
_HIDDEN = Counter("antiphon_tool_hidden_seconds", "Time in tools that no reply waited for")
for _outcome in ("ready", "late", "discarded"):
    _CALLS.labels(_outcome)  # a rate needs a zero to rise from

_STALE_SECONDS = 30  # a guess that no turn followed must not answer a much later one
_PENDING = ToolResult(
    text="It has been started and has not finished yet. Do not start it again.", pending=True
)
_CLIENT_LEFT = ToolResult(error="the client left without answering")


def bounded_result(result: ToolResult, limit: int) -> ToolResult:
    text, error = bounded(result.text, limit), bounded(result.error, limit)
    return ToolResult(text=text, error=error, timed_out=result.timed_out)


@dataclass(eq=False)
class Job:
    """Times ending in `_at` are on the conversation's clock."""

    event: ToolEvent  # what is known of it so far
    acts: bool  # it has side effects
    started_at: float
    idempotency_key: str = ""
    task: asyncio.Task[None] = field(init=False)
    done: asyncio.Event = field(default_factory=asyncio.Event)
    done_at: float = math.inf
    closed: bool = False  # used or discarded
    turn_over: bool = False  # so it is forgotten as soon as it has finished
    outdated: bool = False  # a read that was begun before an action

    @property
    def use(self) -> ToolUse:
        result = self.event.result if self.done.is_set() else _PENDING
        return ToolUse(id=self.event.id, call=self.event.call, result=result)


@dataclass(frozen=True)
class ToolFinished:
    job: Job
    result: ToolResult


class Ledger:
    def __init__(self, scope: Scope, caller: Caller, microphone: Microphone) -> None:
        self.acted = False  # the cache is then not trusted, in case it missed the action
        self._scope = scope
        self._clock = scope.clock
        self._session = RunConfig(context=scope.context, caller=caller, agent=scope.agent_tools)
        self._microphone = microphone
        self._client_tools: dict[str, ToolSpec] = {}
        self._built_in: dict[str, ToolResult] = {}
        self._jobs: list[Job] = []
        self._timed_out: dict[str, str] = {}  # actions' idempotency keys, by what was asked
        self._asked_of_client: dict[str, Callable[[ToolResult], None]] = {}  # by the call's id
        self._transfer_over = asyncio.Event()
        self._transfer_over.set()
        self._client_gone = False

    @property
    def running_actions(self) -> list[Job]:
        return [job for job in self._jobs if job.acts and not job.done.is_set()]

    def declare(self, client_tools: Sequence[ToolSpec], built_in: dict[str, ToolResult]) -> None:
        """`built_in` has the results of the tools that the gateway answers, by name."""
        self._client_tools = {tool.name: tool for tool in client_tools}
        self._built_in = built_in

    def is_clients(self, call: ToolCall) -> bool:
        return call.tool in self._client_tools

    def find(self, call: ToolCall, reworded: bool = False) -> Job | None:
        """The same read, running or usable. One that has failed is worth another try."""
        key = reworded_key if reworded else call_key
        oldest = self._clock() - _STALE_SECONDS
        wanted = key(call)
        for job in reversed(self._jobs):
            usable = job.done_at > oldest and not job.event.result.error
            if usable and not (job.acts or job.outdated) and key(job.event.call) == wanted:
                return job
        return None

    def start(self, call: ToolCall, acts: bool, early: bool, traceparent: str = "") -> Job:
        if acts:  # no action changes what a search finds
            self.acted = True
            for earlier in self._jobs:
                earlier.outdated = earlier.event.call.tool not in SEARCHES
        event = ToolEvent(id=new_call_id(), call=call, early=early)
        event.started = self._microphone.position
        job = Job(event, acts, started_at=self._clock())
        if acts:
            own_key = f"{self._scope.context.session_id}-{event.id}"
            job.idempotency_key = self._timed_out.pop(call_key(call), own_key)
        after = [] if acts or call.tool in SEARCHES else self.running_actions
        # An action outlives the conversation's tasks.
        spawn = asyncio.create_task if acts else self._scope.start
        job.task = spawn(self._run(job, traceparent, after))
        self._jobs.append(job)
        self._tell(job, ToolEvent.STATE_STARTED)
        return job

    def finish(self, job: Job, result: ToolResult) -> bool:
        """False if it has been discarded meanwhile."""
        if job not in self._jobs:
            return False
        job.event.result.CopyFrom(result)
        job.event.finished = self._microphone.position
        job.done_at = self._clock()
        job.done.set()
        self._tell(job, ToolEvent.STATE_FINISHED)
        if job.acts and result.timed_out:  # so it may have been done
            self._timed_out[call_key(job.event.call)] = job.idempotency_key
        if job.acts:  # it stays in the history, whatever became of the reply
            self.used(job, job.started_at, job.done_at - job.started_at)
        if job.turn_over:
            self._jobs.remove(job)
        return True

    def used(self, job: Job, confirmed_at: float, waited: float) -> None:
        if not job.closed:
            job.closed = True
            job.event.ready, job.event.waited_ms = job.done_at <= confirmed_at, waited * 1000
            self._tell(job, ToolEvent.STATE_USED)
            _CALLS.labels("ready" if job.event.ready else "late").inc()
            _HIDDEN.inc(max(0, job.done_at - job.started_at - waited))

    def settle(self) -> None:
        """The turn is over. A running action goes on, since stopping could leave it half done."""
        for job in self._jobs:
            if job.acts or job.turn_over:
                job.turn_over = True
            else:
                self._discard(job)
        self._jobs = [job for job in self._jobs if job.turn_over and not job.done.is_set()]

    def close(self) -> None:
        """Only the server's actions go on. The outcome of a client's may come after a resume."""
        going_on = [j for j in self.running_actions if j.event.call.tool not in self._client_tools]
        for job in self._jobs:
            if not job.acts:
                self._discard(job)
            elif job not in going_on:
                job.task.cancel()
        self._jobs = going_on

    def _discard(self, job: Job) -> None:
        job.task.cancel()
        if not job.closed:
            job.closed = True
            self._tell(job, ToolEvent.STATE_DISCARDED)
            _CALLS.labels("discarded").inc()

    def awaits(self, call_id: str) -> bool:
        return call_id in self._asked_of_client

    def client_answered(self, answer: ClientResult) -> None:
        if take := self._asked_of_client.pop(answer.id, None):
            take(answer.result)

    def set_transferring(self, transferring: bool) -> None:
        if transferring:
            self._transfer_over.clear()
        else:
            self._transfer_over.set()

    def client_left(self) -> None:
        self._client_gone = True
        for call_id in list(self._asked_of_client):
            self.client_answered(ClientResult(id=call_id, result=_CLIENT_LEFT))

    def _tell(self, job: Job, state: "ToolEvent.State") -> None:
        job.event.state = state
        self._scope.tell(tool=job.event)

    async def _result(self, job: Job, traceparent: str) -> ToolResult:
        call, call_id = job.event.call, job.event.id
        if call.tool in self._built_in:
            return self._built_in[call.tool]
        config = RunConfig(call=call, early=job.event.early, idempotency_key=job.idempotency_key)
        config.MergeFrom(self._session)
        config.context.traceparent = traceparent or config.context.traceparent
        config.fresh = self.acted and call.tool not in SEARCHES
        if spec := self._client_tools.get(call.tool):
            config.client_tool.CopyFrom(spec)
        with self._scope.stages.call("predictor", RunRequest(config=config), "Run") as stream:

            def pass_on(result: ToolResult) -> None:
                stream.requests.post(RunRequest(client_result=result))

            async for response in stream:
                if response.HasField("result"):
                    return response.result
                self._asked_of_client[call_id] = pass_on
                if self._client_gone:
                    self.client_left()
                else:
                    asked = ClientCall(id=call_id, call=response.run_on_client)
                    self._scope.tell(client_call=asked)
        return ToolResult(error="the predictor service closed its stream")

    async def _after_transfer(self, job: Job, timed_out: ToolResult) -> ToolResult:
        """A desk may ring for longer than the action that asked for it is given."""
        result = timed_out
        answered = asyncio.Event()

        def take(late: ToolResult) -> None:
            nonlocal result
            result = late
            answered.set()

        self._asked_of_client[job.event.id] = take
        await self._transfer_over.wait()
        limits = self._scope.settings.tools
        await wait_at_most(answered, limits.timeout_s)
        return bounded_result(result, limits.result_chars)

    async def _run(self, job: Job, traceparent: str, after: Sequence[Job]) -> None:
        try:
            for action in after:
                await action.done.wait()
            result = await self._result(job, traceparent)
            if job.acts and self.awaits(job.event.id) and not self._transfer_over.is_set():
                result = await self._after_transfer(job, result)
        except AntiphonError as error:
            result = ToolResult(error=str(error))
        finally:
            self._asked_of_client.pop(job.event.id, None)
        self._scope.inbox.post(ToolFinished(job, result))
