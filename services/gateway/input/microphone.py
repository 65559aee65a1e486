"""A client's audio on its way to the asr service."""

import asyncio
import bisect
import itertools
import math
import time
from collections import deque
from collections.abc import Callable

import numpy as np

from antiphon.audio.levels import FRAME, last_loud_frame
from antiphon.audio.pcm import ASR_RATE, AudioFormat, Samples, StreamDecoder, encode
from antiphon.net.rpc import Rpc
from antiphon.v1.asr_pb2 import RecognizeRequest, RecognizeResponse
from antiphon.v1.common_pb2 import Commit, End

from ..clients.asr import Listening
from ..clock import SHORTEST_WAIT, Clock

_REMEMBERED_PACKETS = 3000
_STALL_SECONDS, _VAD_ERROR = 0.9, 0.1
_LONGEST_PACKET_SECONDS, _JITTER_SECONDS = 3.0, 0.3  # long packets come further apart


class Microphone:
    def __init__(
        self,
        asr: Rpc[RecognizeRequest, RecognizeResponse] | Listening,
        audio_format: AudioFormat,
        clean: Callable[[Samples], Samples] = lambda samples: samples,
        clock: Clock = time.monotonic,
    ) -> None:
        self.may_stall = False  # as with push to talk
        self._asr = asr
        self._clean = clean
        self._clock = clock
        self._send = asr.send if isinstance(asr, Listening) else asr.requests.send
        self._unmeasured = np.zeros(0, np.float32)  # less than a frame
        self._powers: deque[float] = deque(maxlen=_REMEMBERED_PACKETS)  # of the last frames
        self._decoder = StreamDecoder(audio_format)
        self._samples = 0
        self._stalls_at = math.inf
        self._arrivals: deque[tuple[float, float]] = deque(maxlen=_REMEMBERED_PACKETS)

    @property
    def position(self) -> float:
        """Seconds received."""
        return self._samples / ASR_RATE

    async def send(self, data: bytes, last: bool = False) -> None:
        self._stalls_at = math.inf  # waiting for a busy asr service is not the client's stall
        samples = self._decoder.push(data, last)
        self._arrivals.append(((self._samples + len(samples)) / ASR_RATE, self._clock()))
        self._samples += len(samples)
        self._measure(samples)
        for start in range(0, len(samples), ASR_RATE):
            audio = encode(self._clean(samples[start : start + ASR_RATE]))
            await self._send(RecognizeRequest(audio=audio))
        next_packet = min(_LONGEST_PACKET_SECONDS, len(samples) / ASR_RATE)
        self._stalls_at = self._clock() + max(_STALL_SECONDS, next_packet + _JITTER_SECONDS)

    def _measure(self, samples: Samples) -> None:
        joined = np.concatenate([self._unmeasured, samples])
        whole = len(joined) - len(joined) % FRAME
        self._powers += np.square(joined[:whole]).reshape(-1, FRAME).mean(1).tolist()
        self._unmeasured = joined[whole:]

    def speech_end(self, start: float, end: float) -> float:
        """By level, as time to first audio is defined. The VAD's `end` comes a little later."""
        oldest = self._samples // FRAME - len(self._powers)
        first, last = (
            max(0, int(s * ASR_RATE) // FRAME - oldest) for s in (start, end + _VAD_ERROR)
        )
        if not (powers := list(itertools.islice(self._powers, first, last))):
            return end
        return (oldest + first + last_loud_frame(np.array(powers)) + 1) * FRAME / ASR_RATE

    async def commit_on_stalls(self) -> None:
        """Runs until cancelled: ends the open utterance whenever audio stops arriving."""
        while True:
            await asyncio.sleep(min(_STALL_SECONDS, self._stalls_at - self._clock()))
            if self._clock() + SHORTEST_WAIT >= self._stalls_at:
                self._stalls_at = math.inf
                if not self.may_stall:
                    await self.commit()

    async def commit(self) -> None:
        await self._send(RecognizeRequest(commit=Commit()))

    async def finish(self) -> None:
        await self.send(b"", last=True)
        await self._asr.finish(RecognizeRequest(end=End()))

    def arrival(self, position: float) -> float:
        """When the audio at `position` seconds came in."""
        index = bisect.bisect_left(self._arrivals, (position - 1e-6,))
        return self._arrivals[min(index, len(self._arrivals) - 1)][1]
