"""One real mesh for the whole run. Its LLM is a scripted server, so that replies are known.

Its tests run one at a time, so a test may read a stage's metrics, or break a service and
bring it back. For other settings, start only what they change: see gateways.py.
"""

import contextlib
import json
from concurrent import futures
from pathlib import Path

import grpc
import pytest
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2, trace_service_pb2_grpc

from antiphon import Client
from antiphon.core.settings import ALL_STAGES, load_settings
from antiphon.mesh.data_dir import hold
from antiphon.mesh.redis_server import redis_url
from antiphon.mesh.supervisor import Mesh
from antiphon.models.store import piper_voice
from antiphon.testing.llm import ScriptedLlm
from antiphon.testing.server import in_background


@pytest.fixture(scope="session")
def _llm_server():
    with in_background(server := ScriptedLlm()) as url:
        yield server, url


@pytest.fixture
def llm_url(_llm_server):
    return _llm_server[1]


@pytest.fixture
def llm(_llm_server):
    server, _ = _llm_server
    server.reply, server.first_word_seconds = "The capital of France is Paris.", 0.02
    server.requests.clear()
    vars(server).pop("script", None)
    return server


@contextlib.contextmanager
def _redis_in(folder):
    with hold(folder) as lock, redis_url(load_settings(data_dir=folder), lock) as url:
        assert url, "the tests need redis-server"
        yield url


@pytest.fixture(scope="session")
def redis(tmp_path_factory):
    """Not the mesh's, so a test may empty it or fill it."""
    with _redis_in(tmp_path_factory.mktemp("redis")) as url:
        yield url


@pytest.fixture(scope="session")
def collector():
    class Collector(trace_service_pb2_grpc.TraceServiceServicer):
        def __init__(self):
            self.spans = []  # (service, span)

        def Export(self, request, _):  # noqa: N802
            for batch in request.resource_spans:
                service = next(
                    a.value.string_value
                    for a in batch.resource.attributes
                    if a.key == "service.name"
                )
                self.spans += [
                    (service, span) for scope in batch.scope_spans for span in scope.spans
                ]
            return trace_service_pb2.ExportTraceServiceResponse()

    collector, server = Collector(), grpc.server(futures.ThreadPoolExecutor(1))
    trace_service_pb2_grpc.add_TraceServiceServicer_to_server(collector, server)
    collector.url = f"http://127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    yield collector
    server.stop(0)


@pytest.fixture(scope="session")
def steady_piper(tmp_path_factory):
    """Piper takes no seed, so this copy has no noise."""
    source = piper_voice("en_US-john-medium")
    model = tmp_path_factory.mktemp("piper") / source.name
    model.symlink_to(source)
    config = json.loads(Path(f"{source}.json").read_text())
    config["inference"] |= {"noise_scale": 0, "noise_w": 0}
    Path(f"{model}.json").write_text(json.dumps(config))
    return str(model)


@pytest.fixture(scope="session")
def mesh(_llm_server, collector, steady_piper, tmp_path_factory):
    remote = {"url": _llm_server[1], "languages": ["en"]}  # which has no such route, so it fails
    settings = load_settings(
        port=0,
        data_dir=tmp_path_factory.mktemp("mesh"),
        llm={"url": _llm_server[1]},
        gateway={"max_conversations": 4, "max_load": 0},  # other tests share the cores
        voice={"piper": [steady_piper], "kokoro": {"preload": []}, "remote": remote, "seed": 0},
        pronunciation={"capacity": 4, "steps": 10},
        otlp_endpoint=collector.url,
    )
    with (
        _redis_in(settings.data_dir) as url,
        Mesh(settings.model_copy(update={"redis": url}), ALL_STAGES) as running,
    ):
        yield running


@pytest.fixture
async def client(mesh, llm):
    async with Client(mesh.address) as connected:
        yield connected
