"""Phone calls that ring at the application, and those that it places."""

import asyncio
import math
from collections.abc import AsyncGenerator, Callable, Mapping
from dataclasses import dataclass, field

from ..core.errors import UnavailableError
from ..v1 import gateway_pb2 as pb
from ..v1.phone_pb2 import PhoneConfig, Waiting
from .arguments import sendable
from .link import Dial

_RETRY_SECONDS = 0.5


@dataclass(frozen=True)
class IncomingCall:
    """All but `id` and `edge` is what the other end says, and proves nothing."""

    id: str
    number: str  # the caller's, or a SIP user name; empty if it is withheld
    name: str = ""
    dialed: str = ""  # the number or user that was called
    edge: str = "sip"  # or "twilio"
    headers: Mapping[str, str] = field(default_factory=dict)  # SIP's X- ones; a stream's parameters


@dataclass(frozen=True)
class Outgoing:
    """What the agent does if a machine answers a call that we placed."""

    voicemail: str = ""  # said after the beep. With or without one, it then hangs up
    introduction: str = ""  # said to a screener; by default, the greeting
    reach: str = ""  # what to choose in a menu, such as "billing"
    wait_s: float = 0  # with only machines, before it hangs up; 0 means 180
    detect_machines: bool = True  # if not, it greets at once, and all speech is a turn

    def to_proto(self) -> pb.Outgoing:
        return pb.Outgoing(
            voicemail=sendable(self.voicemail),
            introduction=sendable(self.introduction),
            reach=sendable(self.reach),
            wait_s=self.wait_s,
            assume_person=not self.detect_machines,
        )


def phone_request(phone: PhoneConfig) -> pb.ConverseRequest:
    return pb.ConverseRequest(config=pb.ConverseConfig(phone=phone))


async def ringing(
    dial: Dial, reconnect_s: float, on_waiting: Callable[[], object] | None
) -> AsyncGenerator[IncomingCall, None]:
    """Once it has reached the server, it tries for `reconnect_s` to get back."""
    clock = asyncio.get_running_loop().time
    give_up_at = -math.inf
    while True:
        try:
            with dial(phone_request(PhoneConfig(wait=Waiting()))) as stream:
                async for response in stream:
                    if give_up_at != math.inf and on_waiting:
                        on_waiting()
                    give_up_at = math.inf
                    if response.phone.HasField("ringing"):
                        call = response.phone.ringing
                        headers = dict(call.headers)
                        yield IncomingCall(
                            call.id, call.number, call.name, call.dialed, call.edge, headers
                        )
            return
        except UnavailableError:
            give_up_at = min(give_up_at, clock() + reconnect_s)
            if clock() >= give_up_at:
                raise
        await asyncio.sleep(_RETRY_SECONDS)
