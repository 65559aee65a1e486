"""Runs one service: ports, health, reflection, metrics, warm-up and shutdown."""

import asyncio
import contextlib
import gc
import json
import logging
import os
import signal
import sys
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from typing import Any, ClassVar, TypeVar

import grpc
from google.protobuf import descriptor, message_factory
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection
from prometheus_client import start_http_server
from threadpoolctl import threadpool_limits

from ..core.errors import AntiphonError, UnavailableError
from ..core.logs import start_logging
from ..core.settings import Settings
from ..net.ports import claim_port, host_port
from ..net.rpc import SERVER_OPTIONS, STAGE_SERVER_OPTIONS, task_group
from ..net.tls import server_credentials
from ..v1.load_pb2_grpc import add_LoadServiceServicer_to_server
from .exposure import check_exposure
from .load import LOAD, LoadReporter
from .streams import Handler, Streams, stream_method
from .telemetry import TASKS, start_tracing
from .watchdog import start_watchdog

Announce = Callable[[dict[str, Any]], None]
Result = TypeVar("Result")

LIVE = "live"  # a health name that is serving while it loads and drains, for liveness probes
_FLUSH_SECONDS, _ORPHAN_SECONDS = 1, 5
_RETRY_SECONDS = 1
_REMINDER_SECONDS = 60
_GRACE_SECONDS = 0.3  # for the last messages and statuses to leave

log = logging.getLogger(__name__)


class NotReadyError(UnavailableError):
    """A server that a service needs in order to load does not answer, and may be starting."""


class Service(ABC):
    """Each RPC is a coroutine of the same name in lower case, taking (requests, responses)."""

    name: ClassVar[str]
    contract: ClassVar[descriptor.ServiceDescriptor]

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.links: dict[str, str] = {}  # anything else it serves, announced once ready
        self.cleanup = AsyncExitStack()  # unwound once the server has stopped
        self.capacity = 0.0  # as in load.proto
        self.warm = asyncio.Event()
        self.streams = Streams(self.warm.is_set)
        self.announce: Announce | None = None  # once it is being served

    def handler(self, method: str) -> Handler:
        return getattr(self, method.lower())

    @abstractmethod
    async def load(self) -> None:
        """Load and warm the models. Health turns to SERVING when this returns."""

    async def once_ready(self, attempt: Callable[[], Awaitable[Result]]) -> Result:
        """Tries until there is no NotReadyError. A supervisor that is told may end the wait."""
        reminder_at = 0.0
        while True:
            try:
                return await attempt()
            except NotReadyError as error:
                if self.announce is None:
                    raise
                self.announce({"waiting": str(error)})
                await asyncio.sleep(_RETRY_SECONDS)
                if time.monotonic() >= reminder_at:
                    reminder_at = time.monotonic() + _REMINDER_SECONDS
                    log.warning("%s; waiting for it to start", error)


def _handlers(service: Service) -> grpc.GenericRpcHandler:
    methods = {
        method.name: grpc.stream_stream_rpc_method_handler(
            stream_method(method.name, service.handler(method.name), service.streams),
            message_factory.GetMessageClass(method.input_type).FromString,
            message_factory.GetMessageClass(method.output_type).SerializeToString,
        )
        for method in service.contract.methods
    }
    return grpc.method_handlers_generic_handler(service.contract.full_name, methods)


def _listen(server: grpc.aio.Server, service: Service) -> int:
    settings = service.settings
    tls = settings.gateway.tls if service.name == "gateway" else settings.mesh_tls
    address = host_port(settings.host, settings.port)
    if tls:
        return int(server.add_secure_port(address, server_credentials(tls)))
    return int(server.add_insecure_port(address))


async def _drain(streams: Streams, seconds: float, hurry: asyncio.Event) -> None:
    waits = [asyncio.ensure_future(wait) for wait in (streams.drain(), hurry.wait())]
    await asyncio.wait(waits, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
    waits[1].cancel()
    streams.cut()
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(_GRACE_SECONDS):
            await waits[0]


async def serve(
    service: Service, announce: Announce, stop: asyncio.Event, hurry: asyncio.Event
) -> None:
    """After `stop`, open streams get `drain_s` to finish, or until `hurry`."""
    settings = service.settings
    check_exposure(service.name, settings)
    options = SERVER_OPTIONS if service.name == "gateway" else STAGE_SERVER_OPTIONS
    servers = [grpc.aio.server(handlers=[_handlers(service)], options=options)]
    if service.name != "gateway":
        add_LoadServiceServicer_to_server(LoadReporter(lambda: service.capacity), servers[0])
    status = health.aio.HealthServicer()
    names = service.contract.full_name, health.SERVICE_NAME, reflection.SERVICE_NAME
    reflection.enable_server_reflection(names, servers[0])

    async def set_health(value: int) -> None:
        for name in ("", service.contract.full_name):
            await status.set(name, value)

    async def warm_up() -> None:
        service.announce = announce
        await service.load()
        LOAD.clear()  # of the loading
        service.warm.set()
        start_watchdog(asyncio.get_running_loop(), settings.stuck_s)
        await set_health(health_pb2.HealthCheckResponse.SERVING)
        announce({"ready": True, **service.links})

    await set_health(health_pb2.HealthCheckResponse.NOT_SERVING)
    await status.set(LIVE, health_pb2.HealthCheckResponse.SERVING)
    for wanted in (settings.port, settings.metrics_port, settings.health_port or 0):
        claim_port(settings.host, wanted).close()  # gRPC's own failure does not name the cause
    port = _listen(servers[0], service)
    if settings.health_port:
        servers.append(grpc.aio.server(options=SERVER_OPTIONS))
        servers[1].add_insecure_port(host_port(settings.host, settings.health_port))
    metrics, _ = start_http_server(settings.metrics_port, settings.host)
    for server in servers:
        health_pb2_grpc.add_HealthServicer_to_server(status, server)
        await server.start()
    announce({"port": port, "metrics_port": metrics.server_port})
    try:
        async with task_group() as group:
            loading = group.create_task(warm_up())
            await stop.wait()
            loading.cancel()
        await set_health(health_pb2.HealthCheckResponse.NOT_SERVING)
        if service.name == "gateway" and settings.health_port:  # probes have a port of their own
            # Clients are told to connect again for their next call, and so reach another replica.
            closing = asyncio.create_task(servers[0].stop(settings.drain_s + _GRACE_SECONDS))
            service.cleanup.callback(closing.cancel)
        await _drain(service.streams, settings.drain_s, hurry)
    finally:
        await asyncio.gather(*(server.stop(_GRACE_SECONDS) for server in servers))
        await service.cleanup.aclose()


def run(
    kind: type[Service], settings: Settings, announce: Announce, tethered: bool = False
) -> None:
    """Serve until SIGTERM, and then drain. A second one, SIGINT or, if `tethered`, the closing of
    stdin ends it at once.
    """
    threadpool_limits(1)  # numpy's products here are small; its threads would only spin
    tracing = start_tracing(kind.name, settings.otlp_endpoint)
    loop, stop, hurry = asyncio.new_event_loop(), asyncio.Event(), asyncio.Event()

    TASKS.set_function(lambda: len(asyncio.all_tasks(loop)))

    def stop_now() -> None:
        stop.set()
        hurry.set()

    loop.add_signal_handler(signal.SIGINT, stop_now)
    loop.add_signal_handler(signal.SIGTERM, lambda: stop_now() if stop.is_set() else stop.set())

    def announce_settled(event: dict[str, Any]) -> None:
        if event.get("ready"):
            # Scanning what loading made would stall every call for as long as an audio chunk lasts.
            gc.collect()
            gc.freeze()
        announce(event)

    def stop_with_parent() -> None:
        while os.read(sys.stdin.fileno(), 1):
            pass
        loop.call_soon_threadsafe(stop_now)
        time.sleep(_ORPHAN_SECONDS)
        os._exit(1)

    if tethered:
        threading.Thread(target=stop_with_parent, daemon=True).start()
    try:
        loop.run_until_complete(serve(kind(settings), announce_settled, stop, hurry))
    finally:
        flushing = threading.Thread(target=tracing.shutdown, daemon=True)
        flushing.start()
        flushing.join(_FLUSH_SECONDS)  # the collector may be unreachable


def run_supervised(kind: type[Service]) -> None:
    """A service's `__main__`: settings come as a line of JSON on stdin, events go to stdout."""

    def announce(event: dict[str, Any]) -> None:
        print(json.dumps(event), flush=True)

    start_logging(kind.name)
    code = 0
    try:
        run(kind, Settings.model_validate_json(sys.stdin.readline()), announce, tethered=True)
    except AntiphonError as error:
        announce({"error": str(error)})
        code = 1
    os._exit(code)  # a model thread may be in mid-step or mid-download; neither needs finishing
