"""Health, telemetry and leaks."""

import contextlib
import time

import grpc
import psutil
import pytest
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)
from support import eventually, serving, silence

from antiphon import Audio
from antiphon.audio.pcm import encode
from antiphon.bench.figures import memory_mb, metric
from antiphon.core.settings import SERVICES
from antiphon.sdk.recording import Replay
from antiphon.v1 import gateway_pb2, gateway_pb2_grpc


def with_open_streams(mesh):
    return [name for name in SERVICES if metric(mesh, name, "antiphon_open_streams")]


@pytest.mark.parametrize("name", SERVICES)
def test_every_service_has_health_and_reflection(mesh, name):
    address = mesh.children[name].address
    assert serving(address)
    with grpc.insecure_channel(address) as channel:
        listed = ProtoReflectionDescriptorDatabase(channel).get_services()
    assert f"antiphon.v1.{name.capitalize()}Service" in listed


def test_a_stream_must_open_with_its_config(mesh):
    with grpc.insecure_channel(mesh.address) as channel:
        call = gateway_pb2_grpc.GatewayServiceStub(channel).Speak(
            iter([gateway_pb2.SpeakRequest(text="Hi")])
        )
        with pytest.raises(grpc.RpcError):
            list(call)
    assert (call.code(), call.details()) == (
        grpc.StatusCode.INVALID_ARGUMENT,
        "the first message must be config",
    )


async def test_a_turn_is_one_trace_and_shows_in_the_metrics(client, mesh, collector, question):
    before = metric(mesh, "gateway", "antiphon_ttfa_seconds_count")
    (answer,) = await Replay(question, fast=True).run(client)
    assert metric(mesh, "gateway", "antiphon_ttfa_seconds_count") == before + 1

    def spans():
        return [(name, s) for name, s in collector.spans if s.trace_id.hex() == answer.trace_id]

    expected = {
        f"antiphon-{name}" for name in SERVICES if name not in ("pronunciation", "predictor", "tts")
    }
    await eventually(
        lambda: (
            {name for name, _ in spans()} == expected and any(s.name == "turn" for _, s in spans())
        )
    )
    hops = {s.name: (s.end_time_unix_nano - s.start_time_unix_nano) / 1e6 for _, s in spans()}
    assert hops["hop.asr"] == pytest.approx(answer.hops["asr"], abs=1)
    assert not any(b"France" in span.SerializeToString() for _, span in collector.spans)


@pytest.mark.slow
async def test_sessions_and_silence_leave_nothing_behind(client, mesh, llm):
    llm.first_word_seconds = 0

    async def session(number):
        async with client.converse() as conversation:
            await conversation.send_text("Hello.")
            if number % 3 == 0:
                await conversation.end()
            if number % 3 != 2:  # the third kind never reads
                async for event in conversation:
                    if number % 3 and isinstance(event, Audio):
                        break

    async def usage(sessions, seconds):
        for number in range(sessions):
            await session(number)
        minute = encode(silence(60))
        assert [t async for t in client.transcribe([minute] * (seconds // 60))] == []
        with contextlib.suppress(TimeoutError):
            await eventually(lambda: not with_open_streams(mesh))
        assert with_open_streams(mesh) == []
        time.sleep(0.5)
        processes = [psutil.Process(child.process.pid) for child in mesh.children.values()]
        return (
            memory_mb(mesh)["total"],
            sum(p.num_threads() for p in processes),
            sum(p.num_fds() for p in processes),
            sum(metric(mesh, name, "antiphon_tasks") for name in SERVICES),
        )

    warm_memory, warm_threads, warm_files, warm_tasks = await usage(30, 120)
    memory, threads, files, tasks = await usage(90, 300)
    assert memory < 1.1 * warm_memory
    assert threads <= warm_threads + 12  # gRPC's own pools come and go
    assert tasks <= warm_tasks + 2  # a health watch may be starting
    assert files <= warm_files + 6
