"""The server's own agent on a phone call: an application like any other, in the gateway."""

import itertools
import json

from antiphon.core.phone_settings import PhoneSettings
from antiphon.core.settings import Settings
from antiphon.net.rpc import Outbox
from antiphon.v1.gateway_pb2 import ConverseConfig, ConverseRequest, ConverseResponse
from antiphon.v1.phone_pb2 import IncomingCall, PhoneRequest
from antiphon.v1.tools_pb2 import Caller, ClientResult, ToolResult, ToolSpec

from ...reply.fixed_lines import lines_in


def _transfer_tool(settings: PhoneSettings) -> ToolSpec:
    destination = {"type": "string", "enum": list(settings.transfers)}
    parameters = {
        "type": "object",
        "properties": {"destination": destination},
        "required": ["destination"],
    }
    return ToolSpec(
        name="transfer_call",
        description="Put the caller through to someone else. Tell them so first.",
        parameters=json.dumps(parameters),
        examples=["transfer me to {destination}", "put me through to {destination}"],
    )


class PhoneAgent:
    def __init__(self, call: IncomingCall, settings: Settings) -> None:
        # A number can be forged, so it is no caller id: that would open another's cached results.
        caller = Caller(context={"number": call.number, "dialed": call.dialed})
        tools = [_transfer_tool(settings.phone)] if settings.phone.transfers else []
        config = ConverseConfig(can_hang_up=True, caller=caller, tools=tools)
        hello = lines_in(settings.asr.language).greeting
        config.greeting = settings.gateway.greeting.strip() or hello
        self.requests: Outbox[ConverseRequest] = Outbox()
        self.requests.post(ConverseRequest(config=config))
        self._request_ids = itertools.count(1)
        self._transfers: dict[int, str] = {}  # the tool call's id, by the request's

    async def hear(self, event: ConverseResponse) -> None:
        if event.HasField("client_call"):  # whose arguments fit the schema
            name = json.loads(event.client_call.call.arguments)["destination"]
            request_id = next(self._request_ids)
            self._transfers[request_id] = event.client_call.id
            transfer = PhoneRequest(transfer=name)
            self.requests.post(ConverseRequest(phone=transfer, request_id=request_id))
        elif call_id := self._transfers.pop(event.request_id, None):
            text = "The caller has been put through." if event.HasField("done") else ""
            result = ClientResult(id=call_id, result=ToolResult(text=text, error=event.fault.error))
            self.requests.post(ConverseRequest(client_result=result))
