"""Reads a conversation's stream, so that tools run and controls are answered at any time."""

import asyncio
import contextlib
from collections import deque
from collections.abc import AsyncIterator, Iterator

from ..core.errors import AntiphonError, UnavailableError
from ..v1 import gateway_pb2 as pb
from . import events
from .history import ToolUse, Usage, usage_from, use_from
from .link import Link
from .tool_runs import ToolRuns

_READ_AHEAD = 32  # events; an application that reads no more holds the server back


class EventQueue:
    def __init__(self, link: Link, runs: ToolRuns) -> None:
        self.usage = Usage()  # as last told
        self.last: events.CallEnded | None = None
        self.outage = ""  # why the line is down, while it is
        self._link = link
        self._runs = runs
        self._events: deque[events.Event] = deque()
        self._failure: Exception | None = None
        self._finished = False
        self._turn_id = 0  # that has started and not ended
        self._results: list[ToolUse] | None = None  # for that turn
        self._waiters = 0  # for whom reading must go on
        self._changed = asyncio.Event()

    async def run(self) -> None:
        try:
            async for response in self._link:
                self._changed.set()
                if isinstance(response, UnavailableError):
                    self._dropped(response)
                    continue  # to resume, whether or not anyone is reading
                self._take(response)
                while len(self._events) >= _READ_AHEAD and not self._waiters:
                    await self._change()
        except Exception as error:  # it is raised to whoever reads the events
            self._failure = error
        finally:
            self._link.close(self._failure if isinstance(self._failure, AntiphonError) else None)
            self._finished = True
            self._changed.set()

    async def __aiter__(self) -> AsyncIterator[events.Event]:
        while self._events or not self._finished:
            if self._events:
                self._changed.set()
                yield self._events.popleft()
            else:
                await self._change()
        if self._failure:
            raise self._failure

    @contextlib.contextmanager
    def reading_on(self) -> Iterator[None]:
        self._waiters += 1
        self._changed.set()
        try:
            yield
        finally:
            self._waiters -= 1

    async def tool_results(self, turn_id: int) -> list[ToolUse]:
        with self.reading_on():
            while turn_id == self._turn_id and self._results is None and not self._finished:
                await self._change()
        return (self._results or []) if turn_id == self._turn_id else []

    async def _change(self) -> None:
        self._changed.clear()
        await self._changed.wait()

    def _take(self, response: pb.ConverseResponse) -> None:
        match response.WhichOneof("kind"):
            case "ready" if self.outage:
                self._resumed(response.ready)
            case "client_call":
                self._runs.start(response.client_call)
            case "latency":
                self._link.post(pb.ConverseRequest(received=response.turn_id))
            case "tool" if response.tool.state > pb.ToolEvent.STATE_STARTED:
                self._runs.stop_reads(response.tool.id)  # nobody waits for it now
            case "turn_started":
                self._turn_id = response.turn_id
                self._results = None
            case "tool_results":
                self._results = [use_from(use) for use in response.tool_results.uses]
            case "turn_ended":
                self._turn_id = 0
                self.usage = usage_from(response.turn_ended.usage)
        if event := events.event_from(response):
            self._events.append(event)
        if isinstance(event, events.CallEnded):
            self.last = event
            self.usage = event.usage

    def _dropped(self, error: UnavailableError) -> None:
        self.outage = str(error)
        self._runs.stop_reads()
        if self._turn_id:
            self._events.append(events.Paused(self._turn_id))

    def _resumed(self, ready: pb.Ready) -> None:
        if turn_id := self._turn_id:
            said = (
                m.content for m in ready.history if m.turn_id == turn_id and m.role == "assistant"
            )
            self._events.append(events.TurnEnded(turn_id, " ".join(said), True, ""))
        self._turn_id = 0
        self._runs.settle(ready.history)
        self._events.append(events.Reconnected(self.outage))
        self.outage = ""
