"""A real Jaeger on loopback.

conda-forge has only version 1.31, and Jaeger reads OTLP from 1.35 on. So the export is received
here, and passed on span for span in Zipkin's format.
"""

import http.client
import json
from concurrent import futures

import grpc
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2, trace_service_pb2_grpc
from programs import fetch, free_port, program

_LISTENERS = (
    "admin.http.host-port",
    "collector.grpc-server.host-port",
    "collector.http-server.host-port",
    "collector.zipkin.host-port",
    "http-server.host-port",
    "processor.jaeger-binary.server-host-port",
    "processor.jaeger-compact.server-host-port",
    "processor.zipkin-compact.server-host-port",
    "query.grpc-server.host-port",
    "query.http-server.host-port",
)


def _tags(attributes):
    return {a.key: str(getattr(a.value, a.value.WhichOneof("value"))) for a in attributes}


def _zipkin(span, resource):
    return {
        "traceId": span.trace_id.hex(),
        "id": span.span_id.hex(),
        "parentId": span.parent_span_id.hex() or None,
        "name": span.name,
        "timestamp": span.start_time_unix_nano // 1000,
        "duration": max(1, (span.end_time_unix_nano - span.start_time_unix_nano) // 1000),
        "localEndpoint": {"serviceName": _tags(resource.attributes)["service.name"]},
        "tags": _tags(span.attributes),
    }


class Jaeger(trace_service_pb2_grpc.TraceServiceServicer):
    def __init__(self, processes, otlp_address):
        self.exported = []  # every request, as text
        self._addresses = {flag: f"127.0.0.1:{free_port()}" for flag in _LISTENERS}
        flags = [f"--{flag}={address}" for flag, address in self._addresses.items()]
        processes.start("jaeger", [program("jaeger-all-in-one"), *flags], environment={})
        server = grpc.server(futures.ThreadPoolExecutor(1))
        trace_service_pb2_grpc.add_TraceServiceServicer_to_server(self, server)
        server.add_insecure_port(otlp_address)
        server.start()
        processes.callback(server.stop, 0)

    def Export(self, request, _):  # noqa: N802
        self.exported.append(str(request))
        spans = [
            _zipkin(span, batch.resource)
            for batch in request.resource_spans
            for scope in batch.scope_spans
            for span in scope.spans
        ]
        connection = http.client.HTTPConnection(self._addresses["collector.zipkin.host-port"])
        headers = {"Content-Type": "application/json"}
        connection.request("POST", "/api/v2/spans", json.dumps(spans), headers)
        connection.getresponse()
        connection.close()
        return trace_service_pb2.ExportTraceServiceResponse()

    def spans(self, trace_id):
        """As its own page gets them, each with its `service` added."""
        query = self._addresses["query.http-server.host-port"]
        (trace,) = fetch(f"http://{query}/api/traces/{trace_id}")["data"]
        names = {key: process["serviceName"] for key, process in trace["processes"].items()}
        return [span | {"service": names[span["processID"]]} for span in trace["spans"]]
