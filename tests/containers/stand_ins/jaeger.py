"""conda-forge's Jaeger, in place of its makers' image.

It is version 1.31, and Jaeger reads OTLP from 1.35 on. So the export is received here, and passed
on span for span in Zipkin's format.
"""

import json
import subprocess
from concurrent import futures
from pathlib import Path
from urllib.request import Request, urlopen

import grpc
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2, trace_service_pb2_grpc

ZIPKIN = "127.0.0.1:9411"


def tags(attributes):
    return {a.key: str(getattr(a.value, a.value.WhichOneof("value"))) for a in attributes}


def as_zipkin(span, resource):
    return {
        "traceId": span.trace_id.hex(),
        "id": span.span_id.hex(),
        "parentId": span.parent_span_id.hex() or None,
        "name": span.name,
        "timestamp": span.start_time_unix_nano // 1000,
        "duration": max(1, (span.end_time_unix_nano - span.start_time_unix_nano) // 1000),
        "localEndpoint": {"serviceName": tags(resource.attributes)["service.name"]},
        "tags": tags(span.attributes),
    }


class Receiver(trace_service_pb2_grpc.TraceServiceServicer):
    def Export(self, request, _):  # noqa: N802
        spans = [
            as_zipkin(span, batch.resource)
            for batch in request.resource_spans
            for scope in batch.scope_spans
            for span in scope.spans
        ]
        headers = {"Content-Type": "application/json"}
        urlopen(Request(f"http://{ZIPKIN}/api/v2/spans", json.dumps(spans).encode(), headers))
        return trace_service_pb2.ExportTraceServiceResponse()


if __name__ == "__main__":
    server = grpc.server(futures.ThreadPoolExecutor(1))
    trace_service_pb2_grpc.add_TraceServiceServicer_to_server(Receiver(), server)
    server.add_insecure_port("0.0.0.0:4317")
    server.start()
    jaeger = Path(__file__).with_name("jaeger-all-in-one")
    subprocess.run([jaeger, f"--collector.zipkin.host-port={ZIPKIN}"], check=True)
