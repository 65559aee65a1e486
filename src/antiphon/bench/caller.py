"""A simulated caller: an open microphone, and one question after another."""

import asyncio
import itertools
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ..audio.files import read_audio
from ..audio.levels import FRAME, speech_end
from ..audio.pcm import Samples, encode
from ..net.rpc import meanwhile
from ..sdk import events
from ..sdk.client import Client
from ..sdk.conversation import Conversation
from ..sdk.results import Speech
from ..testing.caller import PacedMicrophone
from .figures import percentiles

Kind = TypeVar("Kind")

SILENCE = np.zeros(FRAME, np.float32)
_ANSWER_SECONDS = 90


def trimmed(path: Path) -> Samples:
    """A clip cut after its last 20 ms frame of speech."""
    samples = read_audio(path)
    return np.pad(samples, (0, FRAME))[: speech_end(samples)]


def quieter(noise: Samples, speech: Sequence[Samples], decibels: float) -> Samples:
    """`noise`, that far below the level of `speech`."""
    return noise * (np.concatenate(speech).std() / noise.std() * 10 ** (-decibels / 20))


def frames(samples: Samples) -> list[Samples]:
    """Of 20 ms each. The last is filled up with silence."""
    return list(np.pad(samples, (0, -len(samples) % FRAME)).reshape(-1, FRAME))


@dataclass
class TimedAnswer:
    speech: Speech = field(default_factory=Speech)
    spoke_at: float = 0.0  # when the question's last sample was sent
    ended: events.TurnEnded | None = None
    talked_over: bool = False  # an earlier reply was heard, and the question went on

    @property
    def was_cut_in_on(self) -> bool:
        return self.talked_over or (self.ttfa_ms or 0) < 0

    @property
    def ttfa_ms(self) -> float | None:
        return self.speech.audible_at and (self.speech.audible_at - self.spoke_at) * 1000


def scores(exchanges: Sequence[TimedAnswer]) -> dict[str, Any]:
    return {
        "turns": len(exchanges),
        "failed": sum(e.ttfa_ms is None or bool(e.ended and e.ended.error) for e in exchanges),
        "cut_in": sum(e.was_cut_in_on for e in exchanges),
        "turns_with_a_gap": sum(e.speech.dry_seconds > 0 for e in exchanges),
        "longest_gap_ms": round(max((e.speech.dry_seconds for e in exchanges), default=0) * 1000),
        "ttfa_ms": percentiles(e.ttfa_ms for e in exchanges if e.ttfa_ms and e.ttfa_ms > 0),
    }


class TimedCaller:
    """Times are on the monotonic clock."""

    def __init__(self, conversation: Conversation) -> None:
        self.conversation = conversation
        self.events: list[tuple[float, events.Event]] = []  # with their arrival times
        self.microphone = PacedMicrophone(
            lambda frame: conversation.send_audio(encode(frame)), SILENCE
        )
        self._news = asyncio.Event()

    async def listen(self) -> None:
        async for event in self.conversation:
            self.events.append((time.monotonic(), event))
            self._news.set()

    async def speak(self, samples: Samples) -> float:
        """Returns when the last sample was sent."""
        return await self.microphone.speak(frames(samples))

    async def follow(self, start: int = 0) -> AsyncIterator[tuple[float, events.Event]]:
        """Events from number `start` on, waiting for those still to come."""
        for index in itertools.count(start):
            while index >= len(self.events):
                self._news.clear()
                await self._news.wait()
            yield self.events[index]

    async def first(self, kind: type[Kind]) -> tuple[float, Kind]:
        async with asyncio.timeout(_ANSWER_SECONDS):
            return await anext((at, e) async for at, e in self.follow() if isinstance(e, kind))

    async def ask(self, question: Samples, to_the_end: bool = True) -> TimedAnswer:
        """Say it, and listen until the answer has played, or only until it is heard."""
        start = len(self.events)
        exchange = TimedAnswer(spoke_at=await self.speak(question))
        async with asyncio.timeout(_ANSWER_SECONDS):
            async for arrived, event in self.follow(start):
                if isinstance(event, events.Audio):
                    exchange.speech.add(event, arrived)
                    if (
                        exchange.speech.audible_at
                        and arrived > exchange.spoke_at
                        and not to_the_end
                    ):
                        break
                elif isinstance(event, events.TurnEnded) and event.interrupted:
                    exchange.talked_over |= exchange.speech.audible_at is not None
                    exchange.speech = Speech()
                elif isinstance(event, events.TurnEnded):
                    exchange.ended = event
                    break
        return exchange


@asynccontextmanager
async def call(client: Client, **options: Any) -> AsyncIterator[TimedCaller]:
    async with client.converse(**options) as conversation:
        caller = TimedCaller(conversation)
        async with meanwhile(caller.microphone.run(), caller.listen()):
            yield caller
