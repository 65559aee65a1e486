"""Connections to the other services."""

import asyncio
import logging
import time
from collections.abc import AsyncIterable, AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, Protocol

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

from antiphon.core.errors import InvalidInputError, ModelError
from antiphon.core.settings import Settings
from antiphon.net.rpc import Rpc, open_stage_channel, task_group
from antiphon.net.tls import mesh_credentials
from antiphon.v1.acoustic_pb2_grpc import AcousticServiceStub
from antiphon.v1.asr_pb2_grpc import AsrServiceStub
from antiphon.v1.common_pb2 import End
from antiphon.v1.llm_pb2_grpc import LlmServiceStub
from antiphon.v1.lm_pb2_grpc import LmServiceStub
from antiphon.v1.load_pb2 import LoadRequest, LoadResponse
from antiphon.v1.load_pb2_grpc import LoadServiceStub
from antiphon.v1.predictor_pb2_grpc import PredictorServiceStub
from antiphon.v1.pronunciation_pb2_grpc import PronunciationServiceStub
from antiphon.v1.tts_pb2_grpc import TtsServiceStub
from antiphon.v1.vocoder_pb2_grpc import VocoderServiceStub

_METHODS: dict[str, tuple[Any, str]] = {
    "asr": (AsrServiceStub, "Recognize"),
    "predictor": (PredictorServiceStub, "Predict"),
    "llm": (LlmServiceStub, "Chat"),
    "lm": (LmServiceStub, "Generate"),
    "acoustic": (AcousticServiceStub, "Decode"),
    "vocoder": (VocoderServiceStub, "Vocode"),
    "tts": (TtsServiceStub, "Render"),
    "pronunciation": (PronunciationServiceStub, "Pronounce"),
}
_POLL_SECONDS, _REMINDER_SECONDS = 0.1, 20
_LOAD_SECONDS = 1

log = logging.getLogger(__name__)


class StageCalls(Protocol):
    """All that a conversation needs of the other services."""

    def __contains__(self, name: str) -> bool: ...

    def require(self, *names: str) -> None: ...

    def call(self, name: str, config: Any, method: str = "") -> Rpc[Any, Any]: ...


class Stages:
    def __init__(self, settings: Settings) -> None:
        tls, self._channels = settings.mesh_tls, dict[str, grpc.aio.Channel]()
        security = (mesh_credentials(tls), tls.name) if tls else (None, "")
        for name, address in settings.addresses.items():
            try:
                self._channels[name] = open_stage_channel(address, *security)
            except InvalidInputError as error:
                raise InvalidInputError(f"addresses.{name}: {error}") from None
        self._idle = set() if settings.voice.tts_engines else {"tts"}  # it need not be running
        self._stubs: dict[str, Any] = {
            name: _METHODS[name][0](channel) for name, channel in self._channels.items()
        }

    def __contains__(self, name: str) -> bool:
        return name in self._stubs

    def require(self, *names: str) -> None:
        for name in names:
            if name not in self:
                raise ModelError(f"this mesh runs without the {name} service")

    def call(self, name: str, config: Any, method: str = "") -> Rpc[Any, Any]:
        """By default, the service's main method."""
        self.require(name)
        rpc = getattr(self._stubs[name], method or _METHODS[name][1])
        return Rpc(rpc, f"the {name} service", config)

    @asynccontextmanager
    async def relay(
        self, name: str, config: Any, requests: AsyncIterable[Any]
    ) -> AsyncIterator[Rpc[Any, Any]]:
        """Passes `requests` on while the caller reads the responses."""
        with self.call(name, config) as call:

            async def send() -> None:
                async for request in requests:
                    await call.requests.send(request)
                await call.finish(type(config)(end=End()))

            async with task_group() as tasks:
                tasks.create_task(send())
                yield call

    @property
    def answering(self) -> list[str]:
        """Those whose models a reply waits for."""
        return [name for name in self._channels if name not in {*self._idle, "pronunciation"}]

    async def load(self, name: str) -> LoadResponse:
        """Of one replica. It is empty if that is down."""
        report = LoadServiceStub(self._channels[name]).Report
        try:
            return await report(LoadRequest(), timeout=_LOAD_SECONDS)
        except grpc.aio.AioRpcError:
            return LoadResponse()

    async def wait_until_serving(self) -> None:
        serving = health_pb2.HealthCheckResponse.SERVING
        for name, channel in self._channels.items():
            if name in self._idle:
                continue
            since = time.monotonic()
            check = health_pb2_grpc.HealthStub(channel).Check
            while True:
                try:
                    if (await check(health_pb2.HealthCheckRequest(), timeout=2)).status == serving:
                        break
                except grpc.aio.AioRpcError:
                    pass
                if time.monotonic() - since > _REMINDER_SECONDS:
                    since = time.monotonic()
                    log.info("waiting for the %s service", name)
                await asyncio.sleep(_POLL_SECONDS)
