"""Runs the application's tools when the server asks."""

import asyncio
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..v1.gateway_pb2 import ConverseRequest
from ..v1.llm_pb2 import ChatMessage
from ..v1.tools_pb2 import ClientCall, ClientResult, ToolResult
from .link import Link
from .tools import Caller, Tool

_USUAL_TIMEOUT_SECONDS = 30.0  # for a tool that leaves its limit to the server
_REMEMBERED_OUTCOMES = 16


@dataclass(frozen=True)
class _Run:
    tool: Tool[..., Any]
    task: asyncio.Task[None]


class ToolRuns:
    def __init__(self, link: Link, tools: Sequence[Tool[..., Any]], caller: Caller) -> None:
        self.tools = {tool.spec.name: tool for tool in tools}
        self._link = link
        self._caller = caller
        self._running: dict[str, _Run] = {}  # by the call's id
        self._may_have_run: set[str] = set()
        self._outcomes: deque[ConverseRequest] = deque(maxlen=_REMEMBERED_OUTCOMES)  # of actions

    @property
    def action_seconds(self) -> float:
        """The longest that a running action may take; 0 if there is none."""
        specs = [run.tool.spec for run in self._running.values() if not run.tool.spec.read_only]
        return max((spec.timeout_s or _USUAL_TIMEOUT_SECONDS for spec in specs), default=0)

    def start(self, asked: ClientCall) -> None:
        if (tool := self.tools.get(asked.call.tool)) is None:  # a resumed call may have others
            self._refuse(asked.id, "the application has no such tool now")
            return
        self._may_have_run.add(asked.id)
        task = asyncio.create_task(self._run(tool, asked))
        self._running[asked.id] = _Run(tool, task)
        task.add_done_callback(lambda _: self._running.pop(asked.id))

    def stop_reads(self, only: str | None = None) -> None:
        """A tool with side effects is never cancelled, which could leave it half done."""
        for call_id, run in self._running.items():
            if run.tool.spec.read_only and only in (None, call_id):
                run.task.cancel()

    def inherit(self, history: Sequence[ChatMessage]) -> None:
        """Of the calls in a history that it starts from, this process can tell nothing."""
        self._may_have_run.update(use.id for item in history for use in item.tools)

    def settle(self, history: Sequence[ChatMessage]) -> None:
        """After a resume: tells what became of the actions that the line was dropped on."""
        for outcome in self._outcomes:  # the gateway ignores those that it knows
            self._link.post(outcome)
        for use in (use for item in history for use in item.tools):
            ours = use.result.pending and use.call.tool in self.tools
            if ours and use.id not in self._may_have_run:
                self._refuse(use.id, "the line dropped before it started")

    def _refuse(self, call_id: str, reason: str) -> None:
        answer = ClientResult(id=call_id, result=ToolResult(error=reason))
        self._link.post(ConverseRequest(client_result=answer))

    async def finished(self) -> None:
        if self._running:
            await asyncio.wait([run.task for run in self._running.values()])

    async def _run(self, tool: Tool[..., Any], asked: ClientCall) -> None:
        result = await tool.run(asked.call.arguments, self._caller)
        answer = ConverseRequest(client_result=ClientResult(id=asked.id, result=result))
        if not tool.spec.read_only:
            self._outcomes.append(answer)
        self._link.post(answer)
