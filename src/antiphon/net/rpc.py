"""gRPC plumbing for both ends of a stream: bounded sending, errors and channel options."""

import asyncio
import ipaddress
import json
from collections import deque
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from typing import Any, Generic, Self, TypeVar

import grpc

from ..core.errors import (
    AntiphonError,
    AuthenticationError,
    BusyError,
    DeclinedError,
    InternalError,
    InvalidInputError,
    LimitError,
    ModelError,
    NoAnswerError,
    NotFoundError,
    NumberBusyError,
    UnavailableError,
    UnknownNumberError,
)

Message = TypeVar("Message")
Request = TypeVar("Request")
Response = TypeVar("Response")

STATUS_CODES: dict[type[AntiphonError], grpc.StatusCode] = {
    AuthenticationError: grpc.StatusCode.UNAUTHENTICATED,
    BusyError: grpc.StatusCode.RESOURCE_EXHAUSTED,
    DeclinedError: grpc.StatusCode.PERMISSION_DENIED,
    InternalError: grpc.StatusCode.INTERNAL,
    NotFoundError: grpc.StatusCode.INVALID_ARGUMENT,
    InvalidInputError: grpc.StatusCode.INVALID_ARGUMENT,
    LimitError: grpc.StatusCode.RESOURCE_EXHAUSTED,
    ModelError: grpc.StatusCode.FAILED_PRECONDITION,
    NoAnswerError: grpc.StatusCode.DEADLINE_EXCEEDED,
    NumberBusyError: grpc.StatusCode.ABORTED,
    UnavailableError: grpc.StatusCode.UNAVAILABLE,
    UnknownNumberError: grpc.StatusCode.NOT_FOUND,
}
# Of two errors with one code, the later.
ERRORS_BY_CODE = {code.name: kind for kind, code in STATUS_CODES.items()}
ERROR_TRAILER = "antiphon-error"  # marks a status that our own code chose, with its message
MAX_MESSAGE_BYTES = 4 << 20
Options = list[tuple[str, Any]]


def _keepalive(every_ms: int, timeout_ms: int) -> Options:
    return [
        ("grpc.keepalive_time_ms", every_ms),
        ("grpc.keepalive_timeout_ms", timeout_ms),
        ("grpc.http2.ping_timeout_ms", timeout_ms),
        ("grpc.http2.max_pings_without_data", 0),
    ]


SERVER_OPTIONS = [
    *_keepalive(10_000, 10_000),
    ("grpc.http2.min_ping_interval_without_data_ms", 500),
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    ("grpc.max_metadata_size", 40_000),  # a browser token can hold a prompt
    ("grpc.so_reuseport", 0),  # or a second server would share the port without complaint
]
# A gateway looks a stage's name up again only when a connection ends. Open streams are never cut.
STAGE_SERVER_OPTIONS = [*SERVER_OPTIONS, ("grpc.max_connection_age_ms", 10_000)]
_BALANCED = {"loadBalancingConfig": [{"round_robin": {}}], "healthCheckConfig": {"serviceName": ""}}
_STAGE_OPTIONS = [
    *_keepalive(1000, 3000),  # a frozen replica is given up within 4 s
    ("grpc.min_reconnect_backoff_ms", 2000),  # in fact the time that connecting may take
    ("grpc.dns_min_time_between_resolutions_ms", 1000),
    ("grpc.service_config", json.dumps(_BALANCED)),
    ("grpc.service_config_disable_resolution", 1),
]


def code_name(error: AntiphonError) -> str:
    name: str = STATUS_CODES.get(type(error), grpc.StatusCode.UNKNOWN).name
    return name


def open_channel(
    address: str, credentials: grpc.ChannelCredentials | None = None, more: Options | None = None
) -> grpc.aio.Channel:
    options = [
        *_keepalive(10_000, 10_000),
        ("grpc.initial_reconnect_backoff_ms", 100),
        ("grpc.max_reconnect_backoff_ms", 500),
        ("grpc.enable_http_proxy", 0),
        ("grpc.use_local_subchannel_pool", 1),  # a new channel owes nothing to an old one's backoff
    ]
    chosen = list(dict(options + (more or [])).items())
    if credentials:
        return grpc.aio.secure_channel(address, credentials, chosen)
    return grpc.aio.insecure_channel(address, chosen)


def open_stage_channel(
    address: str, credentials: grpc.ChannelCredentials | None = None, name: str = ""
) -> grpc.aio.Channel:
    """Takes turns among the healthy replicas: all that a name resolves to, or a list of IP:PORT."""
    if "," in address and not address.startswith(("ipv4:", "ipv6:")):
        replicas = [replica.strip() for replica in address.split(",")]
        try:
            (version,) = {
                ipaddress.ip_address(r.rpartition(":")[0].strip("[]")).version for r in replicas
            }
        except ValueError:
            raise InvalidInputError(
                "a list of replicas must be IP:PORT, of one IP version"
            ) from None
        address = f"ipv{version}:{','.join(replicas)}"
    named = [("grpc.ssl_target_name_override", name)] if credentials else []
    return open_channel(address, credentials, _STAGE_OPTIONS + named)


class Outbox(Generic[Message]):
    """Messages on their way out through one writer, as gRPC requires.

    `send` waits for room, which slows a producer to its reader's pace. `post` never waits, so
    whatever causes posts must itself wait for `room`.
    """

    def __init__(self, capacity: int = 32) -> None:
        self._messages: deque[Message] = deque()
        self._capacity = capacity
        self._closed = False
        self._has_room, self._has_news = asyncio.Event(), asyncio.Event()

    def post(self, message: Message) -> None:
        if not self._closed:
            self._messages.append(message)
            self._has_news.set()

    async def room(self) -> None:
        while len(self._messages) >= self._capacity and not self._closed:
            self._has_room.clear()
            await self._has_room.wait()

    async def send(self, message: Message) -> None:
        await self.room()
        self.post(message)

    def close(self) -> None:
        """What is queued still goes out; anything later is dropped."""
        self._closed = True
        self._has_news.set()
        self._has_room.set()

    async def news(self) -> bool:
        """Wait for a message; False once it is closed and empty."""
        while not self._messages and not self._closed:
            self._has_news.clear()
            await self._has_news.wait()
        return bool(self._messages)

    def peek(self) -> Message:
        """After `news`, as is `take`."""
        return self._messages[0]

    def take(self) -> Message:
        self._has_room.set()
        return self._messages.popleft()

    def take_all(self) -> list[Message]:
        """For a reader that works in batches: whatever is waiting."""
        messages = list(self._messages)
        self._messages.clear()
        self._has_room.set()
        return messages

    def __len__(self) -> int:
        return len(self._messages)

    async def __aiter__(self) -> AsyncIterator[Message]:
        while await self.news():
            yield self.take()


class _KeepsServerStatus:
    """Works around grpc/grpc#36066: a write that races the server's error replaces that error
    with INTERNAL. A write fails only once the call is over, so the real status is on its way.
    """

    def __init__(self, core_call: Any) -> None:
        self._core_call = core_call

    def __getattr__(self, name: str) -> Any:
        return getattr(self._core_call, name)

    def set_internal_error(self, _: str) -> None:
        pass


class Rpc(Generic[Request, Response]):
    """The client's end of a stream. Leaving the `with` block cancels the server's work."""

    def __init__(self, method: Callable[..., Any], peer: str, config: Request) -> None:
        self.requests: Outbox[Request] = Outbox()
        self.requests.post(config)
        self._peer = peer
        self._call = method(aiter(self.requests))
        if hasattr(self._call, "_cython_call"):
            self._call._cython_call = _KeepsServerStatus(self._call._cython_call)
        self._call.add_done_callback(lambda _: self.requests.close())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cancel()

    def cancel(self) -> None:
        self._call.cancel()
        self.requests.close()

    async def try_config(self) -> None:
        """Sends nothing more, and raises whatever error the config causes."""
        with self:
            self.requests.close()
            async for _ in self:
                pass

    async def finish(self, end: Request) -> None:
        await self.requests.send(end)
        self.requests.close()

    async def __aiter__(self) -> AsyncIterator[Response]:
        try:
            async for response in self._call:
                yield response
        except grpc.aio.AioRpcError as error:
            raise self._translated(error) from None

    def _translated(self, error: grpc.aio.AioRpcError) -> AntiphonError:
        ours = any(key == ERROR_TRAILER for key, _ in error.trailing_metadata() or ())
        kind = ERRORS_BY_CODE.get(error.code().name)
        if kind and (ours or kind is LimitError):
            return kind(error.details())
        if ours:
            return AntiphonError(f"{self._peer}: {error.details()}")
        if (
            "CERTIFICATE_VERIFY_FAILED" in error.details()
            or "Hostname Verification" in error.details()
        ):
            return UnavailableError(f"{self._peer} has a certificate that is not trusted")
        return UnavailableError(f"{self._peer} does not answer ({error.code().name})")


@asynccontextmanager
async def task_group() -> AsyncIterator[asyncio.TaskGroup]:
    """A task group whose first failure is raised as it is, not inside an exception group."""
    try:
        async with asyncio.TaskGroup() as group:
            yield group
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from failures.exceptions[0].__cause__


async def together(*jobs: Coroutine[Any, Any, None]) -> None:
    """Run jobs at once until all finish. The first failure cancels the rest."""
    async with task_group() as group:
        for job in jobs:
            group.create_task(job)


@asynccontextmanager
async def meanwhile(*jobs: Coroutine[Any, Any, None]) -> AsyncIterator[None]:
    """Run jobs for as long as the block does. If one fails, so does the block."""
    async with task_group() as group:
        tasks = [group.create_task(job) for job in jobs]
        yield
        for task in tasks:
            task.cancel()
