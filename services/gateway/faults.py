"""An error that a stream outlives, as its client is told of it."""

from antiphon.core.errors import AntiphonError
from antiphon.net.rpc import code_name
from antiphon.v1.gateway_pb2 import ConverseRequest, ConverseResponse, Fault


def fault_of(error: AntiphonError) -> Fault:
    return Fault(error=str(error), code=code_name(error))


def refusal(error: AntiphonError, request_id: int | None) -> ConverseResponse:
    return ConverseResponse(request_id=request_id, fault=fault_of(error))


def request_id_of(request: ConverseRequest) -> int | None:
    return request.request_id if request.HasField("request_id") else None
