"""Puts a line's packets in order, covers what is lost, and keeps the audio clock running.

What comes out goes to a recogniser, which needs no steady beat. So a packet that is in order is
passed on at once, and only those behind a missing one wait. Methods take the time, in seconds.
"""

import bisect
import math
from collections import deque

from aiortp import PcmConcealer

from ..speaker import RATE

_SHORTEST_WAIT, _LONGEST_WAIT = 0.04, 0.2  # for a missing packet
_WAIT_PER_JITTER = 3
_STALL_SECONDS = 0.16  # with no packet at all, before that is taken as silence
_LONGEST_GAP = RATE // 2  # samples. A timestamp further off than this starts a new stream
_MAX_WAITING = 64
_MAX_MISORDER = 100  # packets, as in RFC 3550. One further behind starts a new stream
_REMEMBERED = 3000


def _distance(timestamp: int, origin: int) -> int:
    """Timestamps count samples in 32 bits, and wrap."""
    return (timestamp - origin + 2**31) % 2**32 - 2**31


def _advance(sequence: int, origin: int) -> int:
    """Sequence numbers count packets in 16 bits, and wrap."""
    return (sequence - origin + 2**15) % 2**16 - 2**15


class JitterBuffer:
    def __init__(self, now: float) -> None:
        self._concealer = PcmConcealer(RATE)
        self._next: int | None = None  # the timestamp that is due
        self._waiting: dict[int, tuple[bytes, float]] = {}  # PCM16 and its arrival, by timestamp
        self._ready = b""  # released, and not yet taken
        self._newest: tuple[int, int] | None = None  # by sequence number: that, and where it ends
        self._since_step = _MAX_MISORDER  # packets since timestamps last stepped back
        self._jitter = 0.0  # seconds, as in RFC 3550
        self._last = 0, now  # the last packet's timestamp and arrival
        self._due_at = now  # when the next packet would have come
        self._made_up = 0  # samples of silence since the last packet
        self._sender_is_silent = False
        self._given = 0  # samples
        self._delays: deque[tuple[int, float]] = deque(maxlen=_REMEMBERED)  # (up to, seconds)

    def delay_at(self, position: float) -> float:
        """For how long the audio at this second of the output was held."""
        index = bisect.bisect_left(self._delays, (round(position * RATE),))
        return self._delays[min(index, len(self._delays) - 1)][1] if self._delays else 0.0

    def restart(self, now: float) -> None:
        """The next packet has nothing to do with the last one, so what waits need wait no more."""
        while self._waiting:
            self._ready += self._release(now, wait=0)
        self._next = self._newest = None
        self._since_step = _MAX_MISORDER

    def expect_silence(self) -> None:
        """The sender has said that it stops sending, so there is no need to wait and see."""
        self._sender_is_silent = True

    def put(self, sequence: int, timestamp: int, pcm: bytes, now: float) -> None:
        """Only the sequence number tells a late packet from a clock that has stepped back."""
        newest, end = self._newest or (sequence - 1, timestamp)
        advance = _advance(sequence, newest)
        is_new = advance > 0 or advance < -_MAX_MISORDER
        if is_new and _distance(timestamp, end) < 0:
            self.restart(now)
            self._since_step = 0
        elif is_new:
            self._since_step += abs(advance)
        elif -advance > self._since_step:  # from before the step, so its place has passed
            return
        self._place(timestamp, pcm, now)
        if is_new or not self._newest:
            self._newest = sequence, timestamp + len(pcm) // 2

    def _place(self, timestamp: int, pcm: bytes, now: float) -> None:
        ahead = 0 if self._next is None else _distance(timestamp, self._next)
        if not -_LONGEST_GAP < ahead < self._made_up + _LONGEST_GAP:
            self.restart(now)
        if self._next is None:
            self._next = timestamp
        else:
            spacing = _distance(timestamp, self._last[0]) / RATE
            deviation = min(abs(now - self._last[1] - spacing), _LONGEST_WAIT)
            self._jitter += (deviation - self._jitter) / 16
        self._last = timestamp, now
        if pcm and _distance(timestamp, self._next) >= 0 and len(self._waiting) < _MAX_WAITING:
            self._waiting.setdefault(timestamp, (pcm, now))

    def take(self, now: float) -> bytes:
        """PCM16: all that is ready. Call after `put`, and about every 20 ms."""
        ready, self._ready = self._ready, b""
        wait = min(_LONGEST_WAIT, _SHORTEST_WAIT + _WAIT_PER_JITTER * self._jitter)
        while self._waiting and (pcm := self._release(now, wait)):
            ready += pcm
        return ready or (b"" if self._waiting else self._silence(now))

    def _release(self, now: float, wait: float) -> bytes:
        due = self._next or 0
        timestamp = min(self._waiting, key=lambda waiting: _distance(waiting, due))
        missing = _distance(timestamp, due)
        if missing > 0 and now < wait + min(arrived for _, arrived in self._waiting.values()):
            return b""
        pcm, arrived = self._waiting.pop(timestamp)
        cover = self._concealer.conceal(max(0, missing - self._made_up))
        self._concealer.update(pcm)
        self._next = (timestamp + len(pcm) // 2) % 2**32
        self._due_at = self._last[1] + len(pcm) / 2 / RATE
        self._made_up = 0
        self._sender_is_silent = False
        return self._give(cover + pcm, now - arrived)

    def _silence(self, now: float) -> bytes:
        """If the packets were only late they still count, after this: no word is dropped."""
        overdue = now - self._due_at
        if overdue < (0 if self._sender_is_silent else _STALL_SECONDS):
            return b""
        samples = math.floor(overdue * RATE) - self._made_up
        self._made_up += samples
        return self._give(self._concealer.conceal(samples), 0.0)

    def _give(self, pcm: bytes, delay: float) -> bytes:
        self._given += len(pcm) // 2
        self._delays.append((self._given, delay))
        return pcm
