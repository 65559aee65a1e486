"""Text that a client asks for outside the conversation. It is written beside the turn under way."""

import asyncio
import contextlib
from collections.abc import Sequence
from dataclasses import dataclass

from antiphon.core.errors import AntiphonError, LimitError
from antiphon.net.rpc import code_name
from antiphon.v1 import gateway_pb2 as pb
from antiphon.v1.llm_pb2 import ChatMessage

from ..clients.llm import LlmStream
from ..scope import Scope
from ..storage.meter import Meter
from .turn import Turn, new_item_id
from .writers import from_llm

_MOST_AT_ONCE = 4


@dataclass(frozen=True)
class _Running:
    task: asyncio.Task[None]
    ended: pb.TurnEnded  # so far


class SideReplies:
    def __init__(self, scope: Scope, meter: Meter) -> None:
        self._scope = scope
        self._meter = meter
        self._running: dict[int, _Running] = {}  # by turn id

    def start(self, turn: Turn, messages: Sequence[ChatMessage], system_prompt: str | None) -> None:
        if len(self._running) >= _MOST_AT_ONCE:
            raise LimitError(f"{_MOST_AT_ONCE} replies outside the conversation are under way")
        started = pb.TurnStarted(reply_id=new_item_id(), request_id=turn.request_id, text_only=True)
        self._scope.tell(turn_id=turn.id, turn_started=started)
        turn.traceparent = self._scope.context.traceparent
        ended = pb.TurnEnded(usage=pb.Usage())
        llm = LlmStream(self._scope, ended.usage)  # its own, since a request replaces the last
        llm.system_prompt = system_prompt
        task = self._scope.start(self._write(llm, turn, messages, ended))
        self._running[turn.id] = _Running(task, ended)

    def stop(self, turn_id: int) -> None:
        if running := self._running.get(turn_id):
            running.task.cancel()
            running.ended.interrupted = True
            self._end(turn_id)

    def stop_all(self) -> None:
        for turn_id in list(self._running):
            self.stop(turn_id)

    async def _write(
        self, llm: LlmStream, turn: Turn, messages: Sequence[ChatMessage], ended: pb.TurnEnded
    ) -> None:
        deltas = from_llm(llm, turn, messages, "", turn.asked.tools, turn.leave_own_call)
        try:
            with contextlib.closing(llm):
                async with contextlib.aclosing(deltas):
                    async for delta in deltas:
                        await self._scope.outbox.room()
                        ended.reply += delta
                        self._scope.tell(turn_id=turn.id, reply_text=delta)
            ended.calls.extend(turn.left_to_client)
            ended.cut_short = turn.cut_short
        except AntiphonError as error:
            ended.error = str(error)
            ended.code = code_name(error)
        self._end(turn.id)

    def _end(self, turn_id: int) -> None:
        ended = self._running.pop(turn_id).ended
        self._meter.add_llm(ended.usage)
        self._scope.tell(turn_id=turn_id, turn_ended=ended)
