"""What a conversation's parts tell it. They post these, and it acts on them in its own time."""

import asyncio
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from antiphon.v1.predictor_pb2 import Part
from antiphon.v1.tools_pb2 import ToolCall

from .reply.ledger import Job


@dataclass(frozen=True)
class ReplyEnded:
    heard: str


@dataclass(frozen=True)
class Guessed:
    call: ToolCall


@dataclass(frozen=True)
class Planned:
    parts: Sequence[Part]


@dataclass(frozen=True)
class ToolFinished:
    job: Job


class SpeechUnheard:
    """The user has said something while no asr service was there."""


Notice = ReplyEnded | Guessed | Planned | ToolFinished | SpeechUnheard


class Notices:
    def __init__(self) -> None:
        self.news = asyncio.Event()
        self._waiting: deque[Notice] = deque()

    def post(self, notice: Notice) -> None:
        self._waiting.append(notice)
        self.news.set()

    def take(self) -> Iterator[Notice]:
        while self._waiting:
            yield self._waiting.popleft()
