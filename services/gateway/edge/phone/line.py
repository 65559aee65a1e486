"""One phone call, as the rest of the gateway sees it."""

import asyncio
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping

from antiphon.net.rpc import Outbox
from antiphon.v1.gateway_pb2 import ConverseRequest
from antiphon.v1.phone_pb2 import IncomingCall, PhoneEvent

from ...reply.hops import BufferDelay
from ..speaker import LineSpeaker
from .keypad import KEYS, tones
from .rates import NARROWBAND

_MAX_REQUESTS = 500  # about 10 s. A line cannot be slowed down, so audio past this is lost
_MAX_EVENTS = 256
_POLL_SECONDS = 0.02
_WITHHELD = ("anonymous", "restricted", "unavailable", "unknown")
_MAX_TEXT = 500  # Twilio's limit for a stream's parameter
# Controls and line breaks, and what XML or UTF-8 cannot hold.
_NOT_TEXT = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]+")


def plain_text(given: str) -> str:
    """What the other end says, as one short line that is safe in a log, a header or XML."""
    return _NOT_TEXT.sub(" ", given).strip()[:_MAX_TEXT]


def incoming_call(
    edge: str, number: str, name: str, dialed: str, headers: Mapping[str, str]
) -> IncomingCall:
    number = plain_text(number)
    return IncomingCall(
        number="" if number.lower() in _WITHHELD else number,
        name=plain_text(name),
        dialed=plain_text(dialed),
        edge=edge,
        headers={plain_text(key): plain_text(value) for key, value in headers.items()},
    )


class PhoneLine(ABC):
    def __init__(self, details: IncomingCall, rate: int = NARROWBAND) -> None:
        self.details = details
        self.requests: Outbox[ConverseRequest] = Outbox()  # for the conversation
        self.events: Outbox[PhoneEvent] = Outbox()  # closed when the line has ended
        self.speaker = LineSpeaker(self.requests, rate)
        self.buffer_delay: BufferDelay | None = None  # if it has a jitter buffer
        self.ended = asyncio.Event()
        self.reason = ""  # why, if it was not our doing: "caller", "transferred" or "lost"
        self.diverted: Callable[[bytes], None] | None = None  # hears it, and the agent does not
        self.is_joined = False  # to another line, so it outlasts its conversation

    @property
    def rate(self) -> int:
        """Of the PCM16 that it hears and plays, in Hz. It stays if the codec changes."""
        return self.speaker.rate

    def ring(self) -> None:  # noqa: B027
        """Tells the caller that someone has yet to pick up."""

    @abstractmethod
    async def pick_up(self) -> None: ...

    @abstractmethod
    async def transfer(self, destination: str) -> None:
        """Returns once the caller has been handed over. If it raises, the call goes on.

        Cancelling cannot undo what the other end has accepted. If that goes through, the line
        ends as "transferred".
        """

    async def press(self, keys: str) -> None:
        self.speaker.add_sound(tones(keys, self.rate))
        await self.played_out()

    async def played_out(self) -> None:
        while self.speaker.busy and not self.ended.is_set():  # noqa: ASYNC110
            await asyncio.sleep(_POLL_SECONDS)

    def end(self, reason: str = "") -> None:
        if not self.ended.is_set():
            self.reason = self.reason or reason
            self.ended.set()
            self.events.close()

    def hear(self, pcm: bytes) -> None:
        if self.diverted:
            self.diverted(pcm)
            pcm = bytes(len(pcm))
        if len(self.requests) < _MAX_REQUESTS:
            self.requests.post(ConverseRequest(audio=pcm))

    def tell(self, event: PhoneEvent) -> None:
        if len(self.events) < _MAX_EVENTS:
            self.events.post(event)

    def key_pressed(self, key: str) -> None:
        if len(key) == 1 and key.upper() in KEYS:
            self.tell(PhoneEvent(digit=key.upper()))
