"""Text that a client asks for outside the conversation. It is written beside the turn under way."""

import asyncio
import contextlib
from collections.abc import Sequence
from typing import Any

from antiphon.core.errors import AntiphonError, LimitError
from antiphon.net.rpc import code_name
from antiphon.v1 import gateway_pb2 as pb
from antiphon.v1.llm_pb2 import ChatConfig, ChatMessage

from ..clients.llm import ChatSession
from ..parts import Parts
from .turn import Turn, new_item_id

_MOST_AT_ONCE = 4


class SideReplies:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._running: dict[int, asyncio.Task[None]] = {}

    async def start(self, turn: Turn, messages: Sequence[ChatMessage]) -> None:
        if len(self._running) >= _MOST_AT_ONCE:
            raise LimitError(f"{_MOST_AT_ONCE} replies outside the conversation are under way")
        self._running[turn.id] = self._parts.line.tasks.create_task(self._run(turn, messages))
        await asyncio.sleep(0)  # a task that is cancelled before its first step would tell no one

    def stop(self, turn_id: int) -> None:
        if task := self._running.get(turn_id):
            task.cancel()

    def close(self) -> None:
        for task in self._running.values():
            task.cancel()

    def _post(self, turn: Turn, **event: Any) -> None:
        self._parts.events.post(pb.ConverseResponse(turn_id=turn.id, **event))

    async def _write(
        self, turn: Turn, messages: Sequence[ChatMessage], ended: pb.TurnEnded
    ) -> None:
        """On a stream of its own, since each request on one replaces the last."""
        parts = self._parts
        opening = ChatConfig(context=parts.line.context)
        chat = ChatSession(parts.stages, opening, parts.line.tasks, ended.usage)
        chat.system_prompt = parts.chat.system_prompt if parts.chat else None
        trace = parts.line.context.traceparent
        deltas = chat.answer(turn, trace, messages, turn.asked.tools, turn.leave_own_call)
        with contextlib.closing(chat):
            async with contextlib.aclosing(deltas):
                async for delta in deltas:
                    await parts.events.room()
                    ended.reply += delta
                    self._post(turn, reply_text=delta)

    async def _run(self, turn: Turn, messages: Sequence[ChatMessage]) -> None:
        started = pb.TurnStarted(reply_id=new_item_id(), request_id=turn.request_id, text_only=True)
        self._post(turn, turn_started=started)
        ended = pb.TurnEnded(usage=pb.Usage())
        try:
            await self._write(turn, messages, ended)
            ended.calls.extend(turn.left_to_client)
            ended.cut_short = turn.cut_short
        except AntiphonError as error:
            ended.error = str(error)
            ended.code = code_name(error)
        except asyncio.CancelledError:
            ended.interrupted = True
            raise
        finally:
            del self._running[turn.id]
            self._parts.meter.add_llm(ended.usage)
            self._post(turn, turn_ended=ended)
