"""Events on their way to the client, and requests on their way to the conversation."""

import asyncio
import itertools
import secrets
from collections.abc import Callable
from typing import Any

from antiphon.core.errors import AntiphonError
from antiphon.net.rpc import Outbox, code_name
from antiphon.v1 import gateway_pb2 as pb

Json = dict[str, Any]
_CLIENTS_FAULTS = (
    "INVALID_ARGUMENT",
    "RESOURCE_EXHAUSTED",
    "FAILED_PRECONDITION",
    "UNAUTHENTICATED",
)


def new_id(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(10)}"


class RefusedError(Exception):
    """Becomes an `error` event. Clients act on some of the codes, so those are OpenAI's."""

    def __init__(self, message: str, param: str | None, code: str = "invalid_value") -> None:
        super().__init__(message)
        self.param = param
        self.code = code
        self.type = "invalid_request_error"

    @classmethod
    def of_status(cls, message: str, status: str, param: str | None = None) -> "RefusedError":
        """`status` is a gRPC status name."""
        error = cls(
            message, param, "invalid_value" if status == "INVALID_ARGUMENT" else status.lower()
        )
        if status not in _CLIENTS_FAULTS:
            error.type = "server_error"
        return error

    @classmethod
    def of(cls, error: AntiphonError, param: str | None = None) -> "RefusedError":
        return cls.of_status(str(error), code_name(error), param)

    def as_json(self, event_id: str | None = None) -> Json:
        named = f"{self.param}: {self}" if self.param else str(self)
        return {
            "type": self.type,
            "code": self.code,
            "message": named,
            "param": self.param,
            "event_id": event_id,
        }


class Events(Outbox[Json]):
    def emit(self, kind: str, **fields: Any) -> None:
        self.post({"type": kind, "event_id": new_id("event"), **fields})


class Commands(Outbox[pb.ConverseRequest]):
    """A session waits for each control's answer before it reads the client's next event."""

    def __init__(self) -> None:
        super().__init__()
        self._ids = itertools.count(1)
        self._answer: asyncio.Future[pb.ConverseResponse] | None = None
        self._done: Callable[[], None] | None = None

    def next_id(self) -> int:
        return next(self._ids)

    async def control(
        self, param: str | None, done: Callable[[], None] | None = None, **request: Any
    ) -> pb.Done:
        """A refusal names `param`. `done` is called in its place among the call's events."""
        self._answer = asyncio.get_running_loop().create_future()
        self._done = done
        request.setdefault("request_id", self.next_id())
        await self.send(pb.ConverseRequest(**request))
        answer = await self._answer
        if answer.HasField("fault"):
            raise RefusedError.of_status(answer.fault.error, answer.fault.code, param)
        return answer.done

    def answered(self, answer: pb.ConverseResponse) -> None:
        """A request with the id 0 is one that nobody waits for."""
        if not (answer.request_id and self._answer) or self._answer.done():
            return
        if self._done and answer.HasField("done"):
            self._done()
        self._answer.set_result(answer)
