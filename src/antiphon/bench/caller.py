"""A simulated caller: an open microphone, and one question after another."""

import asyncio
import itertools
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ..audio.files import read_audio
from ..audio.levels import FRAME, speech_end
from ..audio.pcm import ASR_RATE, Samples, encode
from ..net.rpc import task_group
from ..sdk import events
from ..sdk.client import Client
from ..sdk.conversation import Conversation
from ..sdk.results import Speech

Kind = TypeVar("Kind")

_ANSWER_SECONDS = 90


def trimmed(path: Path) -> Samples:
    """A clip cut after its last 20 ms frame of speech."""
    samples = read_audio(path)
    return np.pad(samples, (0, FRAME))[: speech_end(samples)]


@dataclass
class Exchange:
    speech: Speech = field(default_factory=Speech)
    spoke_at: float = 0.0  # when the question's last sample was sent
    ended: events.TurnEnded | None = None

    @property
    def ttfa_ms(self) -> float | None:
        return self.speech.audible_at and (self.speech.audible_at - self.spoke_at) * 1000


class Caller:
    def __init__(self, conversation: Conversation) -> None:
        self.conversation = conversation
        self.events: list[tuple[float, events.Event]] = []  # with their arrival times
        self._frames: deque[Samples] = deque()
        self._sent_at = 0.0
        self._news = asyncio.Event()

    async def _microphone(self) -> None:
        start = time.monotonic()
        for count in itertools.count(1):
            await asyncio.sleep(start + count * FRAME / ASR_RATE - time.monotonic())
            speaking = bool(self._frames)
            frame = self._frames.popleft() if speaking else np.zeros(FRAME, np.float32)
            await self.conversation.send_audio(encode(frame))
            if speaking and not self._frames:
                self._sent_at = time.monotonic()
                self._news.set()

    async def _listen(self) -> None:
        async for event in self.conversation:
            self.events.append((time.monotonic(), event))
            self._news.set()

    async def _wait(self) -> None:
        self._news.clear()
        await self._news.wait()

    async def speak(self, samples: Samples) -> float:
        """Returns when the last sample was sent."""
        self._frames.extend(np.pad(samples, (0, -len(samples) % FRAME)).reshape(-1, FRAME))
        while self._frames:
            await self._wait()
        return self._sent_at

    async def follow(self, start: int = 0) -> AsyncIterator[tuple[float, events.Event]]:
        """Events from number `start` on, waiting for those still to come."""
        for index in itertools.count(start):
            while index >= len(self.events):
                await self._wait()
            yield self.events[index]

    async def first(self, kind: type[Kind]) -> tuple[float, Kind]:
        async with asyncio.timeout(_ANSWER_SECONDS):
            return await anext((at, e) async for at, e in self.follow() if isinstance(e, kind))

    async def ask(self, question: Samples) -> Exchange:
        """Say it, and listen until the answer has played."""
        start = len(self.events)
        exchange = Exchange(spoke_at=await self.speak(question))
        async with asyncio.timeout(_ANSWER_SECONDS):
            async for arrived, event in self.follow(start):
                if isinstance(event, events.Audio):
                    exchange.speech.add(event, arrived)
                elif isinstance(event, events.TurnEnded) and not event.interrupted:
                    exchange.ended = event
                    break
        return exchange


@asynccontextmanager
async def call(client: Client, **options: Any) -> AsyncIterator[Caller]:
    async with client.converse(**options) as conversation, task_group() as tasks:
        caller = Caller(conversation)
        running = [tasks.create_task(job) for job in (caller._microphone(), caller._listen())]
        yield caller
        for task in running:
            task.cancel()
