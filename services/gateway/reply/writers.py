"""A reply that the client writes, and the results that it is given to write it from."""

import asyncio
from collections.abc import AsyncIterable

from antiphon.net.rpc import Outbox
from antiphon.v1.gateway_pb2 import ConverseResponse, ToolResults

from .hops import Hops
from .passages import Writer
from .toolkit import Toolkit
from .turn import Turn
from .turn_tools import TurnTools


class ClientAnswer(TurnTools):
    def __init__(
        self,
        text: AsyncIterable[str],
        kit: Toolkit,
        turn: Turn,
        responses: Outbox[ConverseResponse],
        hops: Hops,
        tasks: asyncio.TaskGroup,
    ) -> None:
        super().__init__(kit, turn, hops)
        self._text = text
        self._responses = responses
        self._tasks = tasks

    async def write(self, traceparent: str) -> Writer:
        self._trace = traceparent
        looking_up = self._tasks.create_task(self._look_up())
        try:
            async for delta in self._text:
                yield delta
        finally:
            looking_up.cancel()

    async def _look_up(self) -> None:
        uses = await self._predicted_reads(await self._plan())
        while not self._confirmed:
            await self._change()
        results = ToolResults(uses=uses)
        self._responses.post(ConverseResponse(turn_id=self._turn.id, tool_results=results))
