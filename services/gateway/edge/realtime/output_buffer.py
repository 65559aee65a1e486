"""The replies' audio on its way to a track. It is then the server that knows what has played."""

from collections import deque
from dataclasses import dataclass, field
from typing import Any

from antiphon.v1 import gateway_pb2 as pb
from antiphon.v1.stepwise_pb2 import Truncate

from .options import FORMATS
from .outline import Outline
from .wire import Commands, Events

RATE = FORMATS["audio/pcm"].sample_rate
_BYTES_PER_SECOND = 2 * RATE
_MAX_QUEUED_BYTES = 60 * _BYTES_PER_SECOND


@dataclass
class _Reply:
    turn_id: int
    response_id: str
    item_id: str
    pcm: bytearray = field(default_factory=bytearray)  # yet to play
    played: int = 0  # bytes
    is_whole: bool = False  # its response is done


class OutputBuffer:
    def __init__(self, outline: Outline, commands: Commands, events: Events) -> None:
        self._outline = outline
        self._commands = commands
        self._events = events
        self._replies: deque[_Reply] = deque()
        self._last_turn_id = 0  # that has had audio

    @property
    def is_full(self) -> bool:
        return sum(len(reply.pcm) for reply in self._replies) > _MAX_QUEUED_BYTES

    def add(self, turn_id: int, response_id: str, item_id: str, pcm: bytes) -> None:
        """The rest of a reply that has been cut off is dropped."""
        if turn_id != self._last_turn_id:
            self._last_turn_id = turn_id
            self._replies.append(_Reply(turn_id, response_id, item_id))
        if self._replies and self._replies[-1].turn_id == turn_id:
            self._replies[-1].pcm += pcm

    def end(self, turn_id: int, interrupted: bool) -> None:
        """Once its response is done."""
        if not self._replies or self._replies[-1].turn_id != turn_id:
            return
        self._replies[-1].is_whole = True
        if interrupted:
            self._cut(self._replies.pop())

    def take(self, size: int) -> bytes:
        """Up to `size` bytes, which then count as played."""
        if not self._replies:
            return b""
        reply = self._replies[0]
        pcm = bytes(reply.pcm[:size])
        del reply.pcm[:size]
        if pcm and not reply.played:
            self._tell("started", reply)
        reply.played += len(pcm)
        if reply.is_whole and not reply.pcm:
            self._tell("stopped", self._replies.popleft())
        return pcm

    def clear(self) -> None:
        while self._replies:
            self._cut(self._replies.popleft())

    def drop(self, item_id: str) -> None:
        """The client is about to truncate this one itself."""
        for reply in [reply for reply in self._replies if reply.item_id == item_id]:
            self._replies.remove(reply)
            self._tell("cleared", reply)

    def _cut(self, reply: _Reply) -> None:
        """Stops it, and leaves in the history what has played."""
        self._tell("cleared", reply)
        if not reply.is_whole:
            self._post(interrupt=pb.Interrupt(turn_id=reply.turn_id))
        if self._outline.find(reply.item_id):
            seconds = reply.played / _BYTES_PER_SECOND
            self._post(truncate=Truncate(item_id=reply.item_id, seconds=seconds))
            where = {"item_id": reply.item_id, "content_index": 0}
            self._events.emit(
                "conversation.item.truncated", **where, audio_end_ms=round(seconds * 1000)
            )

    def _post(self, **control: Any) -> None:
        self._commands.post(pb.ConverseRequest(request_id=0, **control))

    def _tell(self, step: str, reply: _Reply) -> None:
        self._events.emit(f"output_audio_buffer.{step}", response_id=reply.response_id)
