"""A call's two sides on one timeline. Methods take the seconds since it began."""

import numpy as np

from antiphon.audio.pcm import ASR_RATE, Samples, encode

_SAMPLE = 2  # bytes
_JITTER_SECONDS = 0.4  # a packet this late follows the last; a later one leaves a gap
_LATEST_SECONDS = 3.5  # the longest packet and its jitter
_LONGEST_QUEUE_SECONDS = 60


def _size(seconds: float) -> int:
    return round(seconds * ASR_RATE) * _SAMPLE


def _pad(track: bytearray, size: int) -> None:
    track.extend(bytes(max(0, size - len(track))))


class Tracks:
    """Where audio comes faster than real time, the timeline runs ahead with it."""

    def __init__(self) -> None:
        self._caller = bytearray()
        self._agent = bytearray()  # as it played, which is always up to the present
        self._queued = bytearray()  # the agent's, still to play
        self._paused = False
        self._taken = 0  # bytes of each track
        self._ahead = 0

    def position(self, now: float) -> float:
        """In the recording."""
        return now + self._ahead / _SAMPLE / ASR_RATE

    def queued(self, now: float) -> float:
        """Seconds of the agent's audio that are still to play."""
        self._advance(now)
        return len(self._queued) / _SAMPLE / ASR_RATE

    def _advance(self, now: float) -> None:
        present = _size(now) + self._ahead - self._taken
        played = 0 if self._paused else max(0, present - len(self._agent))
        self._agent += self._queued[:played]
        del self._queued[:played]
        _pad(self._agent, present)

    def add_caller(self, samples: Samples, now: float) -> float:
        """Returns the position at which they start."""
        self._advance(now)
        data = encode(samples)
        if len(self._caller) + len(data) < len(self._agent) - _size(_JITTER_SECONDS):
            _pad(self._caller, len(self._agent) - len(data))
        self._caller += data
        self._ahead += max(0, len(self._caller) - len(self._agent) - _size(_JITTER_SECONDS))
        return (self._taken + len(self._caller) - len(data)) / _SAMPLE / ASR_RATE

    def add_agent(self, samples: Samples, now: float) -> None:
        self._advance(now)
        self._queued += encode(samples)
        self._ahead += max(0, len(self._queued) - _size(_LONGEST_QUEUE_SECONDS))

    def set_paused(self, paused: bool, now: float) -> None:
        self._advance(now)
        self._paused = paused

    def cut(self, now: float) -> None:
        """The agent's audio that has not played never will."""
        self.set_paused(False, now)
        self._queued.clear()

    def take(self, now: float, last: bool = False) -> bytes:
        """The stereo PCM16 that is settled, with the caller on the left."""
        self._advance(now)
        if last:
            self._agent += self._queued
            self._queued.clear()
            _pad(self._agent, len(self._caller))
        _pad(self._caller, len(self._agent) - (0 if last else _size(_LATEST_SECONDS)))
        size = min(len(self._caller), len(self._agent))
        sides = [np.frombuffer(track[:size], "<i2") for track in (self._caller, self._agent)]
        del self._caller[:size]
        del self._agent[:size]
        self._taken += size
        return np.stack(sides, axis=1).tobytes()
