"""Spans and Prometheus metrics. Neither holds what was said, unless `record_transcripts` is set."""

import asyncio
import hashlib
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.id_generator import RandomIdGenerator
from opentelemetry.trace import Span, StatusCode
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator
from prometheus_client import Counter, Gauge, Histogram

_BUCKETS = 0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.75, 1, 1.5, 2.5, 5, 10  # s

OPEN_STREAMS = Gauge("antiphon_open_streams", "Streams being served", ["method"])
STREAMS = Counter("antiphon_streams", "Streams that have ended", ["method", "code"])
JOBS = Counter("antiphon_model_jobs", "Steps run on the model thread")
COMPUTE_SECONDS = Counter("antiphon_model_seconds", "Wall time spent on the model thread")
TASKS = Gauge("antiphon_tasks", "asyncio tasks, which show a leak before memory does")
QUEUED = Gauge("antiphon_queued_jobs", "Steps waiting for the model thread")
QUEUE_SECONDS = Counter("antiphon_queue_seconds", "Time that steps waited for the model thread")

_propagator = TraceContextTextMapPropagator()
_tracer = trace.get_tracer("antiphon")
_chosen_ids: ContextVar[list[str] | None] = ContextVar("chosen_ids", default=None)


class _Ids(RandomIdGenerator):
    """Random, except while `start_root` has chosen them."""

    def generate_trace_id(self) -> int:
        return int(ids[0], 16) if (ids := _chosen_ids.get()) else super().generate_trace_id()

    def generate_span_id(self) -> int:
        return int(ids[1], 16) if (ids := _chosen_ids.get()) else super().generate_span_id()


class _OnceAnHour(logging.Filter):
    """The exporter would complain about an unreachable collector several times a batch."""

    _last = float("-inf")

    def filter(self, record: logging.LogRecord) -> bool:
        if due := record.created - self._last > 3600:
            self._last = record.created
        return due


def latency_histogram(name: str, description: str, *labels: str) -> Histogram:
    return Histogram(name, description, labels, buckets=_BUCKETS)


def exemplar(of: Span, session_id: str) -> dict[str, str]:
    """What leads from an observation to its call, and to its trace if that is kept."""
    labels = {"session_id": session_id}
    if (ids := of.get_span_context()).trace_flags.sampled:
        labels["trace_id"] = trace.format_trace_id(ids.trace_id)
    return labels


def start_tracing(service: str, endpoint: str | None) -> TracerProvider:
    """Spans always get ids; they are exported, by OTLP over gRPC, only if there is an endpoint."""
    resource = Resource.create({"service.name": f"antiphon-{service}"})
    provider = TracerProvider(resource=resource, shutdown_on_exit=False, id_generator=_Ids())
    if endpoint := endpoint or os.environ.get("OTEL_EXPORTER_OTLP_ENDPOINT"):
        from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter

        logging.getLogger("opentelemetry.exporter.otlp.proto.grpc.exporter").addFilter(
            _OnceAnHour()
        )
        provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(endpoint, timeout=2)))
    trace.set_tracer_provider(provider)
    return provider


def start_span(name: str, parent: str = "", start_time: int | None = None) -> Span:
    """A child of a `traceparent`, or a new trace. Never made current: streams interleave."""
    context = _propagator.extract({"traceparent": parent}, Context())
    return _tracer.start_span(name, context, start_time=start_time)


def derived_traceparent(seed: str, number: int) -> str:
    """The same in every service. It is sampled if a new trace with that id would be."""
    ids = hashlib.sha256(f"{seed} {number}".encode()).hexdigest()
    sampler = getattr(trace.get_tracer_provider(), "sampler", None)
    sampled = (
        sampler and sampler.should_sample(Context(), int(ids[:32], 16), "").decision.is_sampled()
    )
    return f"00-{ids[:32]}-{ids[32:48]}-{bool(sampled):02}"


def start_root(name: str, identity: str = "") -> Span:
    """A new trace, whose first span has the ids of the traceparent `identity`, if one is given."""
    token = _chosen_ids.set(identity.split("-")[1:3])
    try:
        return start_span(name)
    finally:
        _chosen_ids.reset(token)


@contextmanager
def span(name: str, parent: str = "") -> Iterator[Span]:
    started = start_span(name, parent)
    try:
        yield started
    except asyncio.CancelledError:
        started.set_attribute("cancelled", True)
        raise
    except Exception as error:
        started.set_status(StatusCode.ERROR, type(error).__name__)
        raise
    finally:
        started.end()


def traceparent(of: Span) -> str:
    carrier: dict[str, str] = {}
    _propagator.inject(carrier, trace.set_span_in_context(of))
    return carrier.get("traceparent", "")
