"""An agent, or the server's own, on a phone call: an application like any other, in the gateway."""

import asyncio
import itertools
import json
from typing import Any

from antiphon.agents.agent import PRESS_KEYS, Agent, transfer_tool
from antiphon.audio.pcm import AudioFormat
from antiphon.core.settings import Settings
from antiphon.net.rpc import Outbox
from antiphon.v1.gateway_pb2 import ConverseConfig, ConverseRequest, ConverseResponse, Placement
from antiphon.v1.phone_pb2 import IncomingCall, PhoneConfig, PhoneRequest, WarmTransfer
from antiphon.v1.tools_pb2 import Caller, ClientResult, ToolResult

from ...reply.fixed_lines import lines_in


def answering(
    call: IncomingCall, settings: Settings, name: str, agent: Agent | None
) -> ConverseConfig:
    # A number can be forged, so it is no caller id: that would open another's cached results.
    caller = Caller(context={"number": call.number, "dialed": call.dialed})
    config = ConverseConfig(agent=name, can_hang_up=not agent, caller=caller)
    if agent:
        config.tools.extend(agent.phone_tools())
    elif settings.phone.transfers:
        config.tools.append(transfer_tool(settings.phone.transfers))
    language = agent.languages[0] if agent and agent.languages else settings.asr.language
    greeting = (agent or settings.gateway).greeting
    config.greeting = greeting.strip() or lines_in(language).greeting
    return config


def placing(wanted: Placement, agent: Agent) -> ConverseConfig:
    return ConverseConfig(
        agent=wanted.agent,
        caller=Caller(context={"number": wanted.to, **wanted.context}),
        tools=agent.phone_tools(),
        phone=PhoneConfig(dial=wanted.to, caller_id=wanted.caller_id),
    )


class PhoneAgent:
    def __init__(self, config: ConverseConfig, agent: Agent | None) -> None:
        self.session_id: asyncio.Future[str] = asyncio.Future()  # once the call is up
        self.requests: Outbox[ConverseRequest] = Outbox()
        self.requests.post(ConverseRequest(config=config))
        self._warm = agent.warm_transfer if agent else None
        self._request_ids = itertools.count(1)
        self._running: dict[int, ClientResult] = {}  # what a tool gives if its request is done

    async def hear(self, event: ConverseResponse) -> None:
        if event.HasField("ready"):
            self.session_id.set_result(event.ready.session_id)
        elif event.HasField("client_call"):  # whose arguments fit the schema
            call = event.client_call.call
            arguments = json.loads(call.arguments)
            if call.tool == PRESS_KEYS.name:
                request, text = PhoneRequest(digits=arguments["keys"]), "The keys were pressed."
            else:
                request, text = self._transfer(arguments), "The caller has been put through."
            request_id = next(self._request_ids)
            done = ClientResult(id=event.client_call.id, result=ToolResult(text=text))
            self._running[request_id] = done
            self.requests.post(ConverseRequest(phone=request, request_id=request_id))
        elif answer := self._running.pop(event.request_id, None):
            if event.HasField("fault"):
                answer.result.CopyFrom(ToolResult(error=event.fault.error))
            self.requests.post(ConverseRequest(client_result=answer))

    def _transfer(self, arguments: dict[str, Any]) -> PhoneRequest:
        name, warm = arguments["destination"], self._warm
        if not (warm and warm.applies_to(name)):
            return PhoneRequest(transfer=name)
        wanted = WarmTransfer(
            destination=name,
            briefing=arguments.get("briefing") or "",
            hold_message=warm.hold_message,
            hold_music=warm.hold_music,
            format=AudioFormat().to_proto(),
        )
        return PhoneRequest(warm_transfer=wanted)
