"""An error that a stream outlives, as its client is told of it."""

from antiphon.core.errors import AntiphonError
from antiphon.net.rpc import code_name
from antiphon.v1.gateway_pb2 import Fault


def fault_of(error: AntiphonError) -> Fault:
    return Fault(error=str(error), code=code_name(error))
