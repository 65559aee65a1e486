"""The call log, as `Client.calls`. A call is a dictionary, the same as HTTP and webhooks give."""

from collections.abc import AsyncIterator, Callable, Mapping
from datetime import datetime
from typing import Any

from ..core.times import timestamp_of
from ..net.proto_json import as_json
from ..net.rpc import Rpc
from ..v1 import gateway_pb2 as pb
from .arguments import sendable

Stream = Rpc[pb.CallsRequest, pb.CallsResponse]


class Calls:
    def __init__(self, open_stream: Callable[[pb.CallsRequest], Stream]) -> None:
        self._open = open_stream

    async def _run(self, **command: Any) -> pb.CallsResponse:
        with self._open(pb.CallsRequest(config=pb.CallsConfig(**command))) as stream:
            (answer,) = [answer async for answer in stream]
        return answer

    async def list(
        self,
        *,
        search: str = "",
        agent: str = "",
        caller: str = "",
        ended: str = "",
        since: str | datetime | None = None,
        until: str | datetime | None = None,
    ) -> AsyncIterator[dict[str, Any]]:
        """All that match, newest first, without their turns and transcripts."""
        wanted = pb.CallFilter(
            search=sendable(search),
            agent=sendable(agent),
            caller=sendable(caller),
            ended=sendable(ended),
            since=timestamp_of("since", since) if since else None,
            until=timestamp_of("until", until) if until else None,
        )
        while True:
            page = await self._run(list=wanted)
            for call in page.calls:
                yield as_json(call)
            if not page.next:
                return
            wanted.cursor = page.next

    async def place(
        self, agent: str, to: str, *, caller_id: str = "", context: Mapping[str, str] | None = None
    ) -> str:
        """Have an agent make a call by itself. Returns its session id once they have picked up,
        or raises as `dial` does. `context` fills each {name} in the [outgoing] table of its file.
        """
        wanted = pb.Placement(agent=sendable(agent), to=sendable(to), caller_id=sendable(caller_id))
        wanted.context.update({key: sendable(str(value)) for key, value in (context or {}).items()})
        return (await self._run(place=wanted)).calls[0].session_id

    async def get(self, session_id: str) -> dict[str, Any]:
        return as_json((await self._run(get=sendable(session_id))).calls[0])

    async def delete(self, session_id: str) -> None:
        """With its recording. A call that is under way goes on, and no more of it is kept."""
        await self._run(delete=sendable(session_id))

    async def delete_caller(self, caller: str) -> int:
        """All the calls of this id or phone number. Returns how many there were."""
        return (await self._run(delete_caller=sendable(caller))).deleted
