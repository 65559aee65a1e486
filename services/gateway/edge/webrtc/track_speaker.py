"""A socket's replies as they play on a track, and how much of them has reached the browser."""

import time
from collections import deque

from antiphon.net.rpc import Outbox
from antiphon.v1.gateway_pb2 import ConverseRequest, ConverseResponse, Played

from ..speaker import LineSpeaker, Piece

_HEARD_AFTER_SECONDS = 0.1  # from sending a packet, through the network and the browser's buffer


class TrackSpeaker:
    """Audio counts as heard only once a later packet from the browser shows that the path works."""

    def __init__(self, rate: int) -> None:
        self._reports: Outbox[ConverseRequest] = Outbox()
        self._speaker = LineSpeaker(self._reports, rate)
        self._sent: deque[tuple[float, int]] = deque()  # when, and how many bytes

    def has(self, seconds: int) -> bool:
        return self._speaker.has(seconds * self._speaker.bytes_per_second)

    def follow(self, event: ConverseResponse) -> None:
        if event.HasField("audio"):
            self._speaker.add(event.turn_id, event.audio.data)
        self._speaker.follow(event)
        if not self._speaker.in_flight:  # it has been taken back
            self._sent.clear()

    def take(self, size: int) -> bytes:
        if pcm := self._speaker.take(size):
            self._sent.append((time.monotonic(), len(pcm)))
        return pcm

    def confirm(self, arrived_at: float) -> list[ConverseRequest]:
        """A packet came from the browser at that time. Returns the `played` reports now due."""
        while self._sent and self._sent[0][0] + _HEARD_AFTER_SECONDS <= arrived_at:
            self._speaker.played(self._sent.popleft()[1])
        return self._reports.take_all()

    def stop(self) -> tuple[Played, list[Piece]]:
        """Returns how far the browser is known to have got, and all the audio after that."""
        self._speaker.set_volume(paused=True)
        played = self._reports.take_all()[-1].played
        self._speaker.set_volume(paused=False)
        while self._speaker.take(self._speaker.bytes_per_second):
            pass
        return played, list(self._speaker.in_flight)
