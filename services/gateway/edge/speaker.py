"""The agent's audio on its way down a line, and how much of it has played."""

import asyncio
from collections import deque
from dataclasses import dataclass

from antiphon.audio.fader import Fader
from antiphon.audio.pcm import AudioFormat
from antiphon.net.rpc import Outbox
from antiphon.v1.gateway_pb2 import ConverseRequest, ConverseResponse, Played

_REPORT_SECONDS = 0.1


@dataclass(frozen=True)
class Piece:
    turn_id: int
    start: int  # bytes into its turn's audio
    pcm: bytes

    @property
    def end(self) -> int:
        return self.start + len(self.pcm)


class LineSpeaker:
    """A line takes pieces from it, and says when each has played."""

    def __init__(self, reports: Outbox[ConverseRequest], rate: int) -> None:
        self.rate = rate  # Hz. Lines are given PCM16, since a call may change its codec
        self.paused = False
        self.changed = asyncio.Event()
        self.in_flight: deque[Piece] = deque()  # taken, and not played yet
        self.recalls = 0  # times that what was in flight has been taken back
        self._reports = reports
        self._fader = Fader()
        self._queue: deque[Piece] = deque()
        self._added = Piece(0, 0, b"")  # the last
        self._played = self._reported = self._added

    @property
    def bytes_per_second(self) -> int:
        return 2 * self.rate

    @property
    def busy(self) -> bool:
        return bool(self._queue or self.in_flight)

    @property
    def has_words(self) -> bool:
        return any(piece.turn_id for piece in (*self.in_flight, *self._queue))

    def has(self, size: int) -> bool:
        """Whether `take` would give this many bytes."""
        for piece in self._queue:
            if (size := size - len(piece.pcm)) <= 0:
                return not self.paused
        return False

    def add(self, turn_id: int, pcm: bytes) -> None:
        start = self._added.end if self._added.turn_id == turn_id else 0
        self._added = Piece(turn_id, start, pcm)
        self._queue.append(self._added)
        self.changed.set()

    def add_sound(self, pcm: bytes) -> None:
        """It belongs to no turn: a key's tone, music, or another line."""
        self._queue.append(Piece(0, 0, pcm))
        self.changed.set()

    def drop_sounds(self) -> None:
        """Those that have not been taken."""
        self._queue = deque(piece for piece in self._queue if piece.turn_id)

    def take(self, size: int) -> bytes:
        """Up to `size` bytes, which are then in flight."""
        taken = b""
        while self._queue and not self.paused and (room := size - len(taken)):
            piece = self._queue.popleft()
            if rest := piece.pcm[room:]:
                self._queue.appendleft(Piece(piece.turn_id, piece.start + room, rest))
            self.in_flight.append(Piece(piece.turn_id, piece.start, piece.pcm[:room]))
            taken += piece.pcm[:room]
        return self._fader.apply(taken, AudioFormat(self.rate))

    def played(self, size: int) -> None:
        """Of the oldest `take` that is in flight."""
        while self.in_flight and size > 0:
            self._played = self.in_flight.popleft()
            size -= len(self._played.pcm)
        new_turn = self._played.turn_id != self._reported.turn_id
        unreported = (self._played.end - self._reported.end) / self.bytes_per_second
        if new_turn or not self.busy or unreported >= _REPORT_SECONDS:
            self.report()

    def report(self) -> None:
        """A reply waits for as long as it is told that it has got no further."""
        self._reported = self._played
        turn_id, position = self._played.turn_id, self._played.end
        if self._queue and not self.in_flight:
            turn_id, position = self._queue[0].turn_id, self._queue[0].start
        played = Played(turn_id=turn_id, seconds=position / self.bytes_per_second)
        self._reports.post(ConverseRequest(played=played))

    def follow(self, event: ConverseResponse) -> None:
        """Acts on the call's events that say how to play a turn."""
        match event.WhichOneof("kind"):
            case "ducked":
                self.set_volume(paused=False, gain=event.ducked.gain)
            case "paused":
                self.set_volume(paused=True)
            case "resumed":
                self.set_volume(paused=False)
            case "turn_ended":
                self._end_turn(event.turn_id, event.turn_ended.interrupted)

    def set_volume(self, paused: bool, gain: float = 1.0) -> None:
        self.paused = paused
        self._fader.gain = gain
        if paused:
            self._recall()
            self.report()
        self.changed.set()

    def _end_turn(self, turn_id: int, interrupted: bool) -> None:
        if interrupted:
            self._recall()
            self._queue = deque(piece for piece in self._queue if piece.turn_id != turn_id)
        self.set_volume(paused=False)

    def _recall(self) -> None:
        self.recalls += bool(self.in_flight)
        self._queue.extendleft(reversed(self.in_flight))
        self.in_flight.clear()
