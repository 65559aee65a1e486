"""An agent, or the server's own, on a phone call: an application like any other, in the gateway."""

import itertools
import json

from antiphon.agents.agent import Agent, transfer_tool
from antiphon.core.settings import Settings
from antiphon.net.rpc import Outbox
from antiphon.v1.gateway_pb2 import ConverseConfig, ConverseRequest, ConverseResponse
from antiphon.v1.phone_pb2 import IncomingCall, PhoneRequest
from antiphon.v1.tools_pb2 import Caller, ClientResult, ToolResult

from ...reply.fixed_lines import lines_in


class PhoneAgent:
    def __init__(
        self, call: IncomingCall, settings: Settings, name: str, agent: Agent | None
    ) -> None:
        # A number can be forged, so it is no caller id: that would open another's cached results.
        caller = Caller(context={"number": call.number, "dialed": call.dialed})
        transfers = (agent or settings.phone).transfers
        tools = [transfer_tool(transfers)] if transfers else []
        config = ConverseConfig(agent=name, can_hang_up=not agent, caller=caller, tools=tools)
        language = agent.languages[0] if agent and agent.languages else settings.asr.language
        greeting = (agent or settings.gateway).greeting
        config.greeting = greeting.strip() or lines_in(language).greeting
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
