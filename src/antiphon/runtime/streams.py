"""The server's end of a stream: its order of messages, its errors and its metrics."""

import asyncio
import contextlib
import logging
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextvars import ContextVar
from typing import Any, Generic, TypeVar

import grpc
from google.protobuf.message import Message

from ..core.errors import (
    AntiphonError,
    BusyError,
    InternalError,
    InvalidInputError,
    LimitError,
    UnavailableError,
)
from ..core.settings import DEFAULT_TENANT
from ..net.rpc import ERROR_TRAILER, STATUS_CODES, Outbox, code_name, together
from .telemetry import OPEN_STREAMS, STREAMS

Request = TypeVar("Request", bound=Message)
Handler = Callable[["Requests[Any]", Outbox[Any]], Coroutine[Any, Any, None]]
Write = Callable[[Any], Awaitable[None]]

TENANT = ContextVar("tenant", default=DEFAULT_TENANT)  # whose stream this task serves
AGENT = ContextVar("agent", default="")  # the name of the agent that has its call, if one does
EDGE = ContextVar("edge", default="grpc")  # by which its call came in
_CONFIG_SECONDS = 10  # for a stream's first message
_ABORT_SECONDS = 1

log = logging.getLogger(__name__)


class Requests(Generic[Request]):
    """A stream's `config`, then by iteration the messages before its `end`."""

    def __init__(self, first: Request, rest: AsyncIterator[Request]) -> None:
        if first.WhichOneof("kind") != "config":
            raise InvalidInputError("the first message must be config")
        self.first = first
        self._rest = rest

    @classmethod
    async def open(cls, stream: AsyncIterator[Request]) -> "Requests[Request]":
        try:
            async with asyncio.timeout(_CONFIG_SECONDS):
                first = await anext(stream, None)
        except TimeoutError:
            raise LimitError(f"no config came within {_CONFIG_SECONDS} s") from None
        if first is None:
            raise InvalidInputError("the stream closed before its config")
        return cls(first, stream)

    async def __aiter__(self) -> AsyncIterator[Request]:
        # A broken connection also ends this loop, but then the handler is cancelled as well.
        async for request in self._rest:
            kind = request.WhichOneof("kind")
            if kind == "end":
                return
            if kind in ("config", None):
                raise InvalidInputError("after config, a message must hold something else")
            yield request


async def respond(handler: Handler, stream: AsyncIterator[Any], write: Write) -> None:
    """Serve one stream, over any transport."""
    responses: Outbox[Any] = Outbox()
    failure: list[Exception] = []

    async def handle() -> None:
        try:
            await handler(await Requests.open(stream), responses)
        except Exception as error:  # what was produced before it is still delivered
            failure.append(error)
        responses.close()

    async def deliver() -> None:
        async for response in responses:
            await write(response)

    await together(handle(), deliver())
    if failure:
        raise failure[0]


class Streams:
    """All of a service's streams, over any transport: admits, times, counts and drains them."""

    def __init__(self, is_warm: Callable[[], bool]) -> None:
        # What a service that faces clients sets. Between stages, any wait may be backpressure.
        self.admit: Callable[[str], str] | None = None  # an Authorization header to its tenant
        self.idle_s = self.slow_reader_s = math.inf
        self.draining = asyncio.Event()
        self._is_warm = is_warm
        self._open: set[asyncio.Timeout] = set()
        self._none_open = asyncio.Event()
        self._cut = False

    def _tenant(self, authorization: str) -> str:
        if not self._is_warm():
            raise UnavailableError("the server is still loading its models")
        if self.admit and self.draining.is_set():
            raise UnavailableError("the server is shutting down")
        return self.admit(authorization) if self.admit else DEFAULT_TENANT

    async def _watched(self, handler: Handler, stream: AsyncIterator[Any], write: Write) -> None:
        """One timer for the stream, since one for each message would cost more."""
        active_at = time.monotonic()
        writing_since = math.inf
        loop = asyncio.get_running_loop()

        async def read() -> AsyncIterator[Any]:
            nonlocal active_at
            async for request in stream:
                active_at = time.monotonic()
                yield request

        async def timed_write(response: Any) -> None:
            nonlocal active_at, writing_since
            active_at = writing_since = time.monotonic()
            await write(response)
            writing_since = math.inf

        timer: asyncio.TimerHandle

        def check() -> None:
            nonlocal timer
            left = (
                min(active_at + self.idle_s, writing_since + self.slow_reader_s) - time.monotonic()
            )
            if left > 0:
                timer = loop.call_later(min(left, self.slow_reader_s, 3600), check)
            elif not deadline.expired():
                deadline.reschedule(0)

        timer = loop.call_later(min(self.idle_s, self.slow_reader_s, 3600), check)
        try:
            async with self.kept_open() as deadline:
                await respond(handler, read(), timed_write)
        except TimeoutError:
            if not deadline.expired():
                raise
            if self._cut:
                raise UnavailableError("the server has shut down") from None
            if writing_since < math.inf:
                raise BusyError(f"the client read nothing for {self.slow_reader_s:g} s") from None
            raise BusyError(f"nothing was sent either way for {self.idle_s:g} s") from None
        finally:
            timer.cancel()

    @contextlib.asynccontextmanager
    async def kept_open(self) -> AsyncIterator[asyncio.Timeout]:
        """A drain waits for the block, and `cut` ends it with TimeoutError."""
        try:
            async with asyncio.timeout(None) as deadline:
                self._open.add(deadline)
                yield deadline
        finally:
            self._open.discard(deadline)
            if not self._open:
                self._none_open.set()

    async def serve(
        self,
        name: str,
        handler: Handler,
        stream: AsyncIterator[Any],
        write: Write,
        authorization: str = "",
    ) -> None:
        """Raises only AntiphonError, or what the transport raises when the client has left."""
        code = "OK"
        OPEN_STREAMS.labels(name).inc()
        try:
            TENANT.set(self._tenant(authorization))
            await self._watched(handler, stream, write)
        except AntiphonError as error:
            code = code_name(error)
            raise
        except (asyncio.CancelledError, ConnectionResetError, grpc.aio.InternalError):
            code = "CANCELLED"
            raise
        except Exception:
            log.exception("%s failed", name)
            code = "INTERNAL"
            raise InternalError("internal error; see the server's log") from None
        finally:
            OPEN_STREAMS.labels(name).dec()
            STREAMS.labels(name, code).inc()

    async def drain(self) -> None:
        """Returns once no stream is open."""
        self.draining.set()
        while self._open:
            self._none_open.clear()
            await self._none_open.wait()

    def cut(self) -> None:
        """Ends every stream with an error that says why."""
        self._cut = True
        for deadline in self._open:
            if not deadline.expired():
                deadline.reschedule(0)


def stream_method(
    name: str, handler: Handler, streams: Streams
) -> Callable[[AsyncIterator[Any], Any], Awaitable[None]]:
    """A gRPC method, whose calls `streams` admits and drains."""
    for code in ("OK", "RESOURCE_EXHAUSTED", "UNAVAILABLE", "INTERNAL"):
        STREAMS.labels(name, code)  # a rate needs a zero to rise from

    async def method(stream: AsyncIterator[Any], context: Any) -> None:
        authorization = dict(context.invocation_metadata() or ()).get("authorization", "")
        try:
            await streams.serve(name, handler, aiter(stream), context.write, authorization)
        except AntiphonError as error:
            code = STATUS_CODES.get(type(error), grpc.StatusCode.UNKNOWN)
            with contextlib.suppress(grpc.aio.InternalError, TimeoutError):  # the client is gone
                async with asyncio.timeout(_ABORT_SECONDS):
                    await context.abort(code, str(error), ((ERROR_TRAILER, "1"),))
        except (ConnectionResetError, grpc.aio.InternalError):  # a write to no one
            raise asyncio.CancelledError from None

    return method
