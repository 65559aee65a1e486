"""Keeps a reply's audio back until it is nearly due, so that its volume can still be changed."""

import math
from collections import deque
from collections.abc import Iterator

from antiphon.audio.fader import Fader
from antiphon.audio.pcm import AudioFormat
from antiphon.v1.gateway_pb2 import AudioChunk

from .playback import Playback

_PIECE_SECONDS = 0.15


class Pacer:
    """It goes by the clock and not by the client's reports, which may wait for more audio.

    Methods take the time. `lead` is the seconds of audio that the client is to have in hand.
    """

    def __init__(self) -> None:
        self.fader = Fader()
        self.playback = Playback(client_reports=False)
        self._queue: deque[tuple[memoryview, AudioFormat]] = deque()

    def __bool__(self) -> bool:
        return bool(self._queue)

    def add(self, data: bytes, audio_format: AudioFormat) -> None:
        self._queue.append((memoryview(data), audio_format))

    def next_due(self, now: float, lead: float) -> float:
        """In seconds from now."""
        return self.playback.sent - self.playback.position(now) - lead if self else math.inf

    def due(self, now: float, lead: float) -> Iterator[AudioChunk]:
        while (wait := self.next_due(now, lead)) <= 0:
            data, audio_format = self._queue.popleft()
            bytes_a_second = audio_format.sample_rate * audio_format.frame_bytes
            seconds = min(_PIECE_SECONDS - wait, len(data) / bytes_a_second)
            size = round(seconds * audio_format.sample_rate) * audio_format.frame_bytes
            if data[size:]:
                self._queue.appendleft((data[size:], audio_format))
            self.playback.add(size / bytes_a_second, now)
            faded = self.fader.apply(bytes(data[:size]), audio_format)
            yield AudioChunk(data=faded, sample_rate=audio_format.sample_rate)
