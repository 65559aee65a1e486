"""The person at the other end of a call, following a test's script."""

import asyncio
import itertools
from collections import deque
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from types import TracebackType
from typing import Generic, Self, TypeVar

import numpy as np

from ..audio.pcm import encode
from ..core.errors import InvalidInputError
from ..sdk.client import Client
from ..sdk.conversation import Conversation
from ..sdk.events import Audio, Event, ToolEvent, TurnEnded, TurnStarted

Kind = TypeVar("Kind")
Packet = TypeVar("Packet")

_PACKET_SECONDS = 0.02


class PacedMicrophone(Generic[Packet]):
    """An open one. Every 20 ms it sends a packet: of speech if any is waiting, or else silence."""

    def __init__(self, send: Callable[[Packet], Awaitable[None]], silence: Packet) -> None:
        self._send = send
        self._silence = silence
        self._speech: deque[Packet] = deque()
        self._spoke_at = 0.0
        self._spoken = asyncio.Event()

    async def run(self) -> None:
        clock = asyncio.get_running_loop().time
        start = clock()
        for count in itertools.count(1):
            await asyncio.sleep(start + count * _PACKET_SECONDS - clock())
            speaking = bool(self._speech)
            await self._send(self._speech.popleft() if speaking else self._silence)
            if speaking:
                self._spoke_at = clock()
            if not self._speech:
                self._spoken.set()

    async def speak(self, packets: Iterable[Packet]) -> float:
        """Returns the time at which the last was sent, on the event loop's clock."""
        self._speech.extend(packets)
        self._spoken.clear()
        await self._spoken.wait()
        return self._spoke_at


@dataclass(frozen=True)
class Response:
    """One turn of the agent's."""

    transcript: str  # what it took the caller to say; empty if it spoke unasked
    text: str  # as far as it was heard
    tools: list[ToolEvent]  # the calls that it used, in order
    interrupted: bool
    error: str
    audio: bytes = field(repr=False)  # in the call's output format


async def _ignore_events(call: Conversation) -> None:
    async for _ in call:
        pass


class ScriptedCaller:
    """Holds the microphone of `call`, while `agent` reads its events as it would in production.

    An exception in `agent` fails the test. So does a wait of over `timeout_s`.
    """

    def __init__(
        self,
        client: Client,
        call: Conversation,
        agent: Callable[[Conversation], Awaitable[object]] = _ignore_events,
        *,
        voice: str | None = None,
        timeout_s: float = 60,
    ) -> None:
        if call.input_format.channels != 1:
            raise InvalidInputError("a scripted caller speaks in mono")
        self.events: list[Event] = []
        self._client = client
        self._call = call
        self._agent = agent
        self._voice = voice
        self._timeout_s = timeout_s
        self._looked_at = 0  # events
        quiet = np.zeros(round(call.input_format.sample_rate * _PACKET_SECONDS), np.float32)
        self._silence = encode(quiet, call.input_format.encoding)
        self._microphone = PacedMicrophone(call.send_audio, self._silence)
        self._news = asyncio.Event()
        call.observe(self._see)

    async def __aenter__(self) -> Self:
        self._sending = asyncio.create_task(self._microphone.run())
        self._answering = asyncio.ensure_future(self._agent(self._call))
        self._answering.add_done_callback(lambda _: self._news.set())
        return self

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        self._sending.cancel()
        self._answering.cancel()
        await asyncio.wait([self._sending, self._answering])
        if (
            not self._answering.cancelled()
            and (failure := self._answering.exception())
            and not kind
        ):
            raise failure

    async def say(self, words: str | bytes) -> Response:
        """Speak, in real time, and hear the answer out. Bytes are in the call's input format."""
        start = len(self.events)
        await self.start_saying(words)
        return await self._answer_after(start)

    async def send_text(self, text: str) -> Response:
        """As `say`, but quicker, and with no recognition to go wrong."""
        start = len(self.events)
        await self._call.send_text(text)
        return await self._answer_after(start)

    async def start_saying(self, words: str | bytes) -> None:
        """Returns when the last word is out, without waiting for an answer."""
        if isinstance(words, str):
            speech = self._client.speak(
                words, output_format=self._call.input_format, voice=self._voice, seed=0
            )
            words = b"".join([event.data async for event in speech if isinstance(event, Audio)])
        size = len(self._silence)
        packets = (words[at : at + size] for at in range(0, len(words), size))
        await self._microphone.speak(packet + self._silence[len(packet) :] for packet in packets)

    async def listen(self) -> Response:
        """Hear the next turn out: a greeting, say."""
        ended = await self.wait_for(TurnEnded)
        before = self.events[: self._looked_at - 1]
        ends = [index for index, event in enumerate(before) if isinstance(event, TurnEnded)]
        events = before[ends[-1] + 1 :] if ends else before
        return Response(
            next((event.transcript for event in events if isinstance(event, TurnStarted)), ""),
            ended.reply,
            [event for event in events if isinstance(event, ToolEvent) and event.state == "used"],
            ended.interrupted,
            ended.error,
            b"".join(event.data for event in events if isinstance(event, Audio)),
        )

    async def wait_for(self, kind: type[Kind]) -> Kind:
        """The next such event that no earlier wait has passed over."""
        try:
            async with asyncio.timeout(self._timeout_s):
                while not isinstance(event := await self._next_event(kind.__name__), kind):
                    pass
        except TimeoutError:
            raise AssertionError(f"no {kind.__name__} came within {self._timeout_s:g} s") from None
        return event

    async def _next_event(self, wanted: str) -> Event:
        while self._looked_at == len(self.events):
            if self._answering.done():
                self._answering.result()
                raise AssertionError(f"the call ended with no {wanted}")
            self._news.clear()
            await self._news.wait()
        self._looked_at += 1
        return self.events[self._looked_at - 1]

    async def _answer_after(self, start: int) -> Response:
        """Skips the reply that the caller spoke over, and turns that the caller went on from."""
        self._looked_at = start
        while True:
            if (await self.wait_for(TurnStarted)).transcript:
                response = await self.listen()
                if response.text or not response.interrupted:
                    return response

    def _see(self, event: Event) -> None:
        self.events.append(event)
        self._news.set()
