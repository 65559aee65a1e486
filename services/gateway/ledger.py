"""A session's tool calls: each runs once, and in the end is used or discarded."""

import asyncio
import math
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from prometheus_client import Counter

from antiphon.core.errors import AntiphonError
from antiphon.net.rpc import Call, Outbox
from antiphon.tools.identity import SEARCHES, call_key, reworded_key
from antiphon.v1.gateway_pb2 import ConverseResponse, ToolEvent
from antiphon.v1.predictor_pb2 import RunConfig, RunRequest, RunResponse
from antiphon.v1.tools_pb2 import ClientCall, ClientResult, ToolCall, ToolResult, ToolSpec, ToolUse

from .stages import Stages

_CALLS = Counter("antiphon_tool_calls", "Calls, by what became of them", ["outcome"])
_HIDDEN = Counter("antiphon_tool_hidden_seconds", "Time in tools that no reply waited for")
for _outcome in ("ready", "late", "discarded"):
    _CALLS.labels(_outcome)  # a rate needs a zero to rise from

_STALE_SECONDS = 30  # a guess that no turn followed must not answer a much later one
_PENDING = ToolResult(text="It has been started and has not finished yet. Do not start it again.")
_CLIENT_LEFT = ToolResult(error="the client left without answering")


@dataclass(eq=False)
class Job:
    """Times ending in `_at` are on the monotonic clock."""

    event: ToolEvent  # what is known of it so far
    acts: bool  # it has side effects
    task: asyncio.Task[None] = field(init=False)
    done: asyncio.Event = field(default_factory=asyncio.Event)
    started_at: float = field(default_factory=time.monotonic)
    done_at: float = math.inf
    closed: bool = False  # used or discarded
    turn_over: bool = False

    @property
    def use(self) -> ToolUse:
        result = self.event.result if self.done.is_set() else _PENDING
        return ToolUse(id=self.event.id, call=self.event.call, result=result)


class Ledger:
    def __init__(
        self,
        stages: Stages,
        session: RunConfig,
        client_tools: dict[str, ToolSpec],
        responses: Outbox[ConverseResponse],
        tasks: asyncio.TaskGroup,
        position: Callable[[], float],
        finished: Callable[[Job], None],
    ) -> None:
        """`session` holds the context and the caller. `position` is the input's audio clock."""
        self._stages, self._session, self._client_tools = stages, session, client_tools
        self._responses, self._tasks = responses, tasks
        self._position, self._finished = position, finished
        self._jobs: list[Job] = []
        self._asked_of_client: dict[str, Call[RunRequest, RunResponse]] = {}
        self._client_gone = self._acted = False

    def find(self, call: ToolCall, reworded: bool = False) -> Job | None:
        """The same call, running or usable. A read that has failed is worth another try."""
        key, oldest = reworded_key if reworded else call_key, time.monotonic() - _STALE_SECONDS
        wanted = key(call)
        for job in reversed(self._jobs):
            usable = job.acts or (job.done_at > oldest and not job.event.result.error)
            if usable and key(job.event.call) == wanted:
                return job
        return None

    def start(self, call: ToolCall, acts: bool, early: bool, traceparent: str = "") -> Job:
        if acts:  # whatever was read from the same place may now be out of date
            self._acted = True
            self._drop(lambda job: job.done.is_set() and job.event.call.tool not in SEARCHES)
        event = ToolEvent(id=f"call_{secrets.token_hex(6)}", call=call, early=early)
        event.started = self._position()
        job = Job(event, acts)
        job.task = self._tasks.create_task(self._run(job, traceparent))
        self._jobs.append(job)
        self._tell(job, ToolEvent.STATE_STARTED)
        return job

    def used(self, job: Job, confirmed_at: float, waited: float) -> None:
        if not job.closed:
            job.closed = True
            job.event.ready, job.event.waited_ms = job.done_at <= confirmed_at, waited * 1000
            self._tell(job, ToolEvent.STATE_USED)
            _CALLS.labels("ready" if job.event.ready else "late").inc()
            _HIDDEN.inc(max(0, job.done_at - job.started_at - waited))

    def settle(self) -> None:
        """The turn is over. A running action goes on, since stopping could leave it half done."""
        self._drop(lambda job: True)
        for job in self._jobs:
            job.turn_over = True
        self._jobs = [job for job in self._jobs if not job.done.is_set()]

    def _drop(self, unwanted: Callable[[Job], bool]) -> None:
        dropped = [job for job in self._jobs if not job.acts and unwanted(job)]
        self._jobs = [job for job in self._jobs if job not in dropped]
        for job in dropped:
            job.task.cancel()
            if not job.closed:
                job.closed = True
                self._tell(job, ToolEvent.STATE_DISCARDED)
                _CALLS.labels("discarded").inc()

    def client_answered(self, answer: ClientResult) -> None:
        if stream := self._asked_of_client.pop(answer.id, None):
            stream.requests.post(RunRequest(client_result=answer.result))

    def client_left(self) -> None:
        self._client_gone = True
        for call_id in list(self._asked_of_client):
            self.client_answered(ClientResult(id=call_id, result=_CLIENT_LEFT))

    def _tell(self, job: Job, state: "ToolEvent.State") -> None:
        job.event.state = state
        self._responses.post(ConverseResponse(tool=job.event))

    async def _result(self, job: Job, traceparent: str) -> ToolResult:
        call, call_id = job.event.call, job.event.id
        config = RunConfig(call=call, early=job.event.early)
        config.MergeFrom(self._session)
        config.context.traceparent = traceparent or config.context.traceparent
        config.fresh = self._acted and call.tool not in SEARCHES
        if spec := self._client_tools.get(call.tool):
            config.client_tool.CopyFrom(spec)
        with self._stages.call("predictor", RunRequest(config=config), "Run") as stream:
            async for response in stream:
                if response.HasField("result"):
                    return response.result
                self._asked_of_client[call_id] = stream
                if self._client_gone:
                    self.client_left()
                else:
                    asked = ClientCall(id=call_id, call=response.run_on_client)
                    self._responses.post(ConverseResponse(client_call=asked))
        return ToolResult(error="the predictor service closed its stream")

    async def _run(self, job: Job, traceparent: str) -> None:
        try:
            result = await self._result(job, traceparent)
        except AntiphonError as error:
            result = ToolResult(error=str(error))
        finally:
            self._asked_of_client.pop(job.event.id, None)
        job.event.result.CopyFrom(result)
        job.event.finished, job.done_at = self._position(), time.monotonic()
        job.done.set()
        self._tell(job, ToolEvent.STATE_FINISHED)
        if job.acts:  # it stays in the history, whatever became of the reply
            self.used(job, job.started_at, job.done_at - job.started_at)
        if job.turn_over:
            self._jobs.remove(job)
        self._finished(job)
