"""What the parts of one call share: its identity, its tasks, its inbox and its outbox."""

import asyncio
import math
from collections import deque
from collections.abc import Coroutine
from dataclasses import dataclass
from typing import Any, TypeVar

from antiphon.agents.agent import Agent
from antiphon.core.errors import AntiphonError
from antiphon.core.settings import Settings
from antiphon.net.rpc import Outbox
from antiphon.v1.common_pb2 import StreamContext
from antiphon.v1.gateway_pb2 import ConverseResponse

from .clients.stages import StageCalls
from .clock import Clock, wait_at_most
from .faults import refusal

Result = TypeVar("Result")

_INSIST_SECONDS = 0.2  # between cancellations of a task that goes on


@dataclass(frozen=True)
class TaskFailed:
    error: BaseException


class Inbox:
    """All that happens to a call, in order. Only the call takes from it."""

    def __init__(self) -> None:
        self._events: deque[tuple[object, asyncio.Event | None]] = deque()
        self._news = asyncio.Event()

    def post(self, event: object, taken: asyncio.Event | None = None) -> None:
        self._events.append((event, taken))
        self._news.set()

    async def send(self, event: object) -> None:
        """Returns once the call has acted on it, so that a reader never runs ahead."""
        taken = asyncio.Event()
        self.post(event, taken)
        await taken.wait()

    async def take(self, seconds: float = math.inf) -> object:
        """None if nothing happens for that long."""
        if not self._events:
            self._news.clear()
            await wait_at_most(self._news, seconds)
        if not self._events:
            return None
        event, taken = self._events.popleft()
        if taken:
            taken.set()
        return event

    def take_all(self) -> list[object]:
        events = [event for event, _ in self._events]
        self._events.clear()
        return events


class Scope:
    def __init__(
        self,
        stages: StageCalls,
        context: StreamContext,
        settings: Settings,
        clock: Clock,
        agent: Agent | None = None,
    ) -> None:
        self.stages = stages
        self.context = context
        self.settings = settings
        self.clock = clock
        self.agent = agent  # as its file was when the stream began
        self.agent_tools = agent.tools_to_proto() if agent else None
        self.inbox = Inbox()
        self.outbox: Outbox[ConverseResponse] = Outbox()  # for the client
        self._tasks: set[asyncio.Task[Any]] = set()
        self.is_closed = False
        self._insisting: asyncio.TimerHandle | None = None

    def tell(self, **event: Any) -> None:
        """The client."""
        self.outbox.post(ConverseResponse(**event))

    def tell_fault(self, error: AntiphonError, request_id: int | None = None) -> None:
        self.outbox.post(refusal(error, request_id))

    def start(self, work: Coroutine[Any, Any, Result]) -> asyncio.Task[Result]:
        """The task ends with the call, and if it raises, the call ends with that error."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._ended)
        if self.is_closed:
            task.cancel()
        return task

    def close(self) -> None:
        """Cancels the tasks, and again any that a dependency lets go on."""
        self.is_closed = True
        for task in self._tasks:
            task.cancel()
        if self._tasks:
            self._insisting = asyncio.get_running_loop().call_later(_INSIST_SECONDS, self.close)

    async def wait_closed(self) -> None:
        """Only for a moment: ending a call does not rely on its tasks."""
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=_INSIST_SECONDS)

    def _ended(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if self._insisting and not self._tasks:
            self._insisting.cancel()
        if not task.cancelled() and (error := task.exception()):
            self.inbox.post(TaskFailed(error))
