"""Puts a line's packets in order, decodes them, covers what is lost, and keeps the clock running.

What comes out goes to a recogniser, which needs no steady beat. So a packet that is in order is
passed on at once, and only those behind a missing one wait. Methods take the time, in seconds.
"""

import bisect
import math
from collections import deque

from aiortp import PcmConcealer

from antiphon.audio.pcm import PcmResampler
from antiphon.audio.rtp_codecs import PCMU, Codec

_SHORTEST_WAIT, _LONGEST_WAIT = 0.04, 0.2  # for a missing packet
_WAIT_PER_JITTER = 3
_STALL_SECONDS = 0.16  # with no packet at all, before that is taken as silence
_LONGEST_GAP = 0.5  # seconds. A timestamp further off than this starts a new stream
_MAX_WAITING = 64
_MAX_MISORDER = 100  # packets, as in RFC 3550. One further behind starts a new stream
_REMEMBERED = 3000


def _distance(timestamp: int, origin: int) -> int:
    """Timestamps count the ticks of the codec's clock in 32 bits, and wrap."""
    return (timestamp - origin + 2**31) % 2**32 - 2**31


def _advance(sequence: int, origin: int) -> int:
    """Sequence numbers count packets in 16 bits, and wrap."""
    return (sequence - origin + 2**15) % 2**16 - 2**15


class JitterBuffer:
    def __init__(self, now: float, rate: int) -> None:
        """It gives PCM16 at `rate`, whichever codec each packet is in."""
        self._rate = rate
        self._use(PCMU)
        self._concealer = PcmConcealer(rate)
        self._next: int | None = None  # the timestamp that is due
        self._waiting: dict[int, tuple[bytes, float]] = {}  # payload and arrival, by timestamp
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
        index = bisect.bisect_left(self._delays, (round(position * self._rate),))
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

    def put(self, codec: Codec, sequence: int, timestamp: int, payload: bytes, now: float) -> None:
        """Only the sequence number tells a late packet from a clock that has stepped back."""
        if codec != self._codec:
            self.restart(now)
            self._use(codec)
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
        ticks = codec.ticks(payload)
        self._place(timestamp, payload if ticks else b"", now)
        if is_new or not self._newest:
            self._newest = sequence, timestamp + ticks

    def take(self, now: float) -> bytes:
        """PCM16: all that is ready. Call after `put`, and about every 20 ms."""
        ready, self._ready = self._ready, b""
        wait = min(_LONGEST_WAIT, _SHORTEST_WAIT + _WAIT_PER_JITTER * self._jitter)
        while self._waiting and (pcm := self._release(now, wait)):
            ready += pcm
        return ready or (b"" if self._waiting else self._silence(now))

    def _use(self, codec: Codec) -> None:
        self._codec = codec
        self._decode = codec.decoder()
        self._resampler = PcmResampler(codec.rate, self._rate)

    def _samples(self, ticks: int) -> int:
        return ticks * self._rate // self._codec.clock_rate

    def _place(self, timestamp: int, payload: bytes, now: float) -> None:
        ahead = 0 if self._next is None else self._samples(_distance(timestamp, self._next))
        longest = _LONGEST_GAP * self._rate
        if not -longest < ahead < self._made_up + longest:
            self.restart(now)
        if self._next is None:
            self._next = timestamp
        else:
            spacing = _distance(timestamp, self._last[0]) / self._codec.clock_rate
            deviation = min(abs(now - self._last[1] - spacing), _LONGEST_WAIT)
            self._jitter += (deviation - self._jitter) / 16
        self._last = timestamp, now
        if payload and _distance(timestamp, self._next) >= 0 and len(self._waiting) < _MAX_WAITING:
            self._waiting.setdefault(timestamp, (payload, now))

    def _release(self, now: float, wait: float) -> bytes:
        due = self._next or 0
        timestamp = min(self._waiting, key=lambda waiting: _distance(waiting, due))
        missing = self._samples(_distance(timestamp, due))
        if missing > 0 and now < wait + min(arrived for _, arrived in self._waiting.values()):
            return b""
        payload, arrived = self._waiting.pop(timestamp)
        ticks = self._codec.ticks(payload)
        cover = self._concealer.conceal(missing - self._made_up) if missing > self._made_up else b""
        if pcm := self._resampler.push(self._decode(payload)):
            self._concealer.update(pcm)
        else:  # damaged
            pcm = self._concealer.conceal(self._samples(ticks))
        self._next = (timestamp + ticks) % 2**32
        self._due_at = self._last[1] + ticks / self._codec.clock_rate
        self._made_up = 0
        self._sender_is_silent = False
        return self._give(cover + pcm, now - arrived)

    def _silence(self, now: float) -> bytes:
        """If the packets were only late they still count, after this: no word is dropped."""
        overdue = now - self._due_at
        if overdue < (0 if self._sender_is_silent else _STALL_SECONDS):
            return b""
        samples = math.floor(overdue * self._rate) - self._made_up
        self._made_up += samples
        return self._give(self._concealer.conceal(samples), 0.0)

    def _give(self, pcm: bytes, delay: float) -> bytes:
        self._given += len(pcm) // 2
        self._delays.append((self._given, delay))
        return pcm
