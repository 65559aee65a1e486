"""What telemetry costs, what overload does to admitted calls, and how cost grows with length."""

import asyncio
import contextlib
import itertools
import os
import random
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from unittest import mock

import grpc
import numpy as np
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as otlp
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2_grpc as otlp_grpc

from ...audio.pcm import ASR_RATE, Samples
from ...core.errors import LimitError
from ...core.settings import STAGES, Settings
from ...mesh.supervisor import LOOPBACK, Child, Mesh
from ...net.ports import claim_port
from ...net.rpc import task_group
from ...sdk.client import Client
from ...sdk.recording import Replay
from ...testing.llm import ScriptedLlm
from ..caller import TimedAnswer, call, scores
from ..figures import cpu_seconds, memory_mb, percentiles
from ..meshes import started

_OVERLOAD, _RETRY_SECONDS = 10, 1.0


class _Collector(otlp_grpc.TraceServiceServicer):
    spans = 0

    def Export(self, request: Any, context: Any) -> Any:  # noqa: N802
        self.spans += sum(
            len(s.spans) for batch in request.resource_spans for s in batch.scope_spans
        )
        return otlp.ExportTraceServiceResponse()

    @contextlib.contextmanager
    def serving(self) -> Iterator[str]:
        server = grpc.server(ThreadPoolExecutor(1))
        otlp_grpc.add_TraceServiceServicer_to_server(self, server)  # type: ignore[no-untyped-call]
        port = server.add_insecure_port(f"{LOOPBACK}:0")
        server.start()
        try:
            yield f"http://{LOOPBACK}:{port}"
        finally:
            server.stop(0)


async def telemetry(settings: Settings, clips: Sequence[Samples], turns: int) -> dict[str, Any]:
    """The arms take turns on each question. The unreachable collector accepts and never answers."""
    collector, times = _Collector(), dict[str, list[float]]()
    async with contextlib.AsyncExitStack() as stack:
        llm = {"url": await stack.enter_async_context(ScriptedLlm("Paris, I think.").serving())}
        silent = stack.enter_context(claim_port(LOOPBACK, 0)).getsockname()[1]
        endpoints = {"off": None, "exporting": stack.enter_context(collector.serving())}
        meshes = {}
        for arm, endpoint in (endpoints | {"unreachable": f"http://{LOOPBACK}:{silent}"}).items():
            with mock.patch.dict(os.environ, OTEL_SDK_DISABLED=str(endpoint is None)):
                mesh = started(settings, STAGES, llm=llm, otlp_endpoint=endpoint)
                meshes[arm] = await stack.enter_async_context(mesh)
        for number, clip in enumerate(itertools.islice(itertools.cycle(clips), turns + 1)):
            for arm, running in random.Random(number).sample(list(meshes.items()), len(meshes)):
                async with Client(running.address) as client:
                    answer = (await Replay(clip).run(client, seed=number))[-1]
                times.setdefault(arm, []).append(answer.ttfa_ms or np.nan)
    report: dict[str, Any] = {"turns": turns, "spans_exported": collector.spans}
    off = np.array(times["off"][1:])  # the first is a warm-up
    for arm, own in times.items():
        extra = float(np.median((own[1:] - off) / off))
        report[arm] = {
            "ttfa_ms": percentiles(own[1:]),
            "median_extra_percent": round(100 * extra, 2),
        }
    return report


async def _second_gateway(mesh: Mesh) -> str:
    ports = {"port": 0, "metrics_port": 0}
    second = Child("gateway", mesh.children["gateway"].settings.model_copy(update=ports))
    mesh.children["second gateway"] = second  # the mesh stops it
    while "ready" not in second.facts and not second.failure():  # noqa: ASYNC110
        await asyncio.sleep(0.1)
    return second.address


async def overload(settings: Settings, clips: Sequence[Samples], seconds: float) -> dict[str, Any]:
    """Two gateways share the stages, and half of `gateway.max_conversations` each."""
    each = max(1, (settings.gateway.max_conversations or 4) // 2)
    exchanges, refusals = list[TimedAnswer](), list[float]()

    async def caller(client: Client, rng: random.Random, until: float) -> None:
        await asyncio.sleep(rng.uniform(0, _RETRY_SECONDS))
        while (asked := time.monotonic()) < until:
            try:
                async with call(client, greeting="") as line:
                    for _ in range(2):
                        await asyncio.sleep(rng.uniform(0.3, 1.5))
                        exchanges.append(await line.ask(rng.choice(clips)))
            except LimitError:
                refusals.append(1000 * (time.monotonic() - asked))
            await asyncio.sleep(_RETRY_SECONDS)

    async with contextlib.AsyncExitStack() as stack:
        running = started(
            settings, STAGES, scripted=ScriptedLlm(), gateway={"max_conversations": each}
        )
        mesh = await stack.enter_async_context(running)
        addresses = mesh.address, await _second_gateway(mesh)
        clients = [await stack.enter_async_context(Client(address)) for address in addresses]
        async with task_group() as callers:
            for seed in range(2 * each * _OVERLOAD):
                until = time.monotonic() + seconds
                callers.create_task(caller(clients[seed % 2], random.Random(seed), until))
    return {
        "seats": 2 * each,
        "callers": 2 * each * _OVERLOAD,
        "refusals": len(refusals),
        "refusal_ms": percentiles(refusals),
        **scores(exchanges),
    }


async def growth(settings: Settings, clips: Sequence[Samples], minutes: float) -> dict[str, Any]:
    """Speech with no pause that ends a turn, sent fast to a conversation, and as much to say."""
    report, reply = {}, ScriptedLlm().reply + " "
    llm = ScriptedLlm("Noted.")
    async with started(settings, STAGES, scripted=llm) as mesh, Client(mesh.address) as client:
        for length in (minutes / 10, minutes):
            before, cpu = time.monotonic(), sum(cpu_seconds(mesh).values())
            speech = np.resize(np.concatenate(clips), round(60 * length * ASR_RATE))
            answers = await Replay(speech, fast=True).run(client)
            heard_at = time.monotonic()
            async for _ in client.speak(reply * max(1, round(8 * length))):
                pass
            report[f"{length:g} min"] = {
                "words_heard": sum(len(answer.transcript.split()) for answer in answers),
                "hearing_seconds": round(heard_at - before, 1),
                "speaking_seconds": round(time.monotonic() - heard_at, 1),
                "cpu_seconds": round(sum(cpu_seconds(mesh).values()) - cpu, 1),
                "memory_mb": memory_mb(mesh)["total"],
            }
    return report
