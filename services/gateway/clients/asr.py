"""A conversation's stream to the asr service, which is opened again whenever it breaks."""

import asyncio
import math
import secrets
import time
from collections import deque
from collections.abc import AsyncIterator, Callable

import numpy as np

from antiphon.audio.pcm import ASR_RATE, decode
from antiphon.core.errors import UnavailableError
from antiphon.net.rpc import Rpc
from antiphon.runtime.telemetry import derived_traceparent
from antiphon.v1.asr_pb2 import RecognizeConfig, RecognizeRequest, RecognizeResponse, Situation
from antiphon.v1.common_pb2 import ListenOptions

from ..clock import Clock
from .stages import StageCalls

_KEPT_SECONDS = 30  # of audio that no final has covered; another replica can take it over
_RETRY_SECONDS = 0.25
_STEADY_SECONDS = 3.0  # a stream that lasts longer than a failed connection was a good one
# With no VAD to ask, sound is taken for speech by its level: 25 ms above -34 dBFS.
_SPEECH_LEVEL, _SPEECH_SAMPLES = 0.02, 400
_FINISHED_SECONDS, _LONGEST_UNHEARD_SECONDS = 0.8, 8.0  # of quiet after it; of sound with no quiet


class Listening:
    """Takes requests as a `Rpc` does. Times, utterance ids and a detected language run on from
    stream to stream.
    """

    def __init__(
        self,
        stages: StageCalls,
        config: RecognizeConfig,
        clock: Clock = time.monotonic,
        last_utterance_id: int = 0,
        unheard: Callable[[], None] = lambda: None,
    ) -> None:
        """`unheard` is called when the user has finished saying something that was dropped."""
        self._unheard = unheard
        self._telling: asyncio.TimerHandle | None = None
        self._unheard_since = math.inf
        self._stages = stages
        self._config = config
        self._clock = clock
        self._kept: deque[tuple[float, RecognizeRequest]] = deque()  # each with its end, in seconds
        self._position = self._kept_from = 0.0
        self.last_utterance_id = last_utterance_id
        self._finished = False
        self._situation: Situation | None = None
        self._open()

    def _open(self) -> None:
        self._config.trace_seed = secrets.token_hex(16)
        self._call: Rpc[RecognizeRequest, RecognizeResponse]
        self._call = self._stages.call("asr", RecognizeRequest(config=self._config))
        self._opened_at, self._offset = self._clock(), self._kept_from
        self._first_utterance = self.last_utterance_id
        if self._situation:
            self.tell(self._situation)
        for _, request in self._kept:
            self._call.requests.post(request)

    def tell(self, situation: Situation) -> None:
        self._situation = situation
        self.post(RecognizeRequest(situation=situation))

    def set_options(self, options: ListenOptions) -> None:
        self._config.options.CopyFrom(options)
        self.post(RecognizeRequest(options=options))

    def post(self, request: RecognizeRequest) -> None:
        """To this stream alone."""
        if not self._finished:
            self._call.requests.post(request)

    async def room(self) -> None:
        await self._call.requests.room()

    def close(self) -> None:
        self._call.cancel()
        if self._telling:
            self._telling.cancel()

    def traceparent(self, utterance_id: int) -> str:
        """The one that the asr service gives its own spans."""
        return derived_traceparent(self._config.trace_seed, utterance_id - self._first_utterance)

    def _forget(self, until: float) -> None:
        while self._kept and self._kept[0][0] <= until:
            self._kept_from = self._kept.popleft()[0]

    def _drop_stale_audio(self) -> None:
        until = self._position - _RETRY_SECONDS
        samples = decode(b"".join(request.audio for end, request in self._kept if end <= until))
        self._forget(until)
        if np.count_nonzero(np.abs(samples) > _SPEECH_LEVEL) < _SPEECH_SAMPLES:
            return
        self._unheard_since = min(self._unheard_since, self._clock())
        if self._telling:
            self._telling.cancel()
        wait = min(
            _FINISHED_SECONDS, self._unheard_since + _LONGEST_UNHEARD_SECONDS - self._clock()
        )
        self._telling = asyncio.get_running_loop().call_later(wait, self._tell_unheard)

    def _tell_unheard(self) -> None:
        self._unheard_since = math.inf
        self._unheard()

    async def send(self, request: RecognizeRequest) -> None:
        self._position += len(request.audio) / 2 / ASR_RATE
        if request.audio or (self._kept and self._kept[-1][1].audio):  # one commit is enough
            self._kept.append((self._position, request))
        self._forget(self._position - _KEPT_SECONDS)
        await self._call.requests.send(request)

    async def finish(self, end: RecognizeRequest) -> None:
        self._finished = True
        await self._call.finish(end)

    def _shifted(self, heard: RecognizeResponse) -> RecognizeResponse:
        heard.position += self._offset
        if heard.HasField("mark"):
            return heard
        event = getattr(heard, heard.WhichOneof("kind") or "")
        event.utterance_id += self._first_utterance
        self.last_utterance_id = event.utterance_id
        if not heard.HasField("speech_started"):
            event.start, event.end = event.start + self._offset, event.end + self._offset
        if heard.transcript.final:
            self._forget(heard.position + 1e-6)
            self._config.held_language = heard.transcript.language or self._config.held_language
        return heard

    async def __aiter__(self) -> AsyncIterator[RecognizeResponse | UnavailableError]:
        """Yields an error once for each outage. After the audio's end, it raises it."""
        healthy = True
        while True:
            try:
                async for heard in self._call:
                    healthy = True
                    yield self._shifted(heard)
                return
            except UnavailableError as error:
                if self._finished:
                    raise
                if healthy or self._clock() - self._opened_at > _STEADY_SECONDS:
                    yield error
                else:  # no other replica took over, and words from before an outage are stale
                    await asyncio.sleep(_RETRY_SECONDS)
                    self._drop_stale_audio()
                if self._finished:
                    raise
                healthy = False
                self._open()
