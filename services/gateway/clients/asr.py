"""A call's stream to the asr service. What that hears goes to the call's inbox."""

import asyncio
import math
import secrets
from collections import deque
from dataclasses import dataclass

import numpy as np

from antiphon.audio.pcm import ASR_RATE, Samples, decode, encode
from antiphon.core.errors import AntiphonError, UnavailableError
from antiphon.runtime.telemetry import derived_traceparent
from antiphon.v1.asr_pb2 import (
    Phrases,
    RecognizeConfig,
    RecognizeRequest,
    RecognizeResponse,
    Situation,
)
from antiphon.v1.common_pb2 import End, ListenOptions

from ..scope import Scope
from .gathering import Gatherer
from .reconnecting import ReconnectingStream

_KEPT_SECONDS = 30  # of audio that no final has covered; another replica can take it over
_RETRY_SECONDS = 0.25
_STEADY_SECONDS = 3.0  # a stream that lasts longer than a failed connection was a good one
# With no VAD to ask, sound is taken for speech by its level: 25 ms above -34 dBFS.
_SPEECH_LEVEL, _SPEECH_SAMPLES = 0.02, 400
_FINISHED_SECONDS, _LONGEST_UNHEARD_SECONDS = 0.8, 8.0  # of quiet after it; of sound with no quiet


@dataclass(frozen=True)
class AsrLost:
    """Comes once for each outage."""

    error: UnavailableError


class SpeechUnheard:
    """The user has finished saying something while no asr service was there."""


class InputEnded:
    """The client sends no more, and all that it sent has been heard."""


class AsrStream(ReconnectingStream[RecognizeRequest, RecognizeResponse]):
    """Times, utterance ids and a detected language run on from stream to stream."""

    stage = "asr"

    def __init__(self, scope: Scope, options: ListenOptions) -> None:
        super().__init__(scope)
        self.last_utterance_id = 0
        self._config = RecognizeConfig(context=scope.context, options=options, conversation=True)
        self._kept: deque[tuple[float, RecognizeRequest]] = deque()  # each with its end, in seconds
        self._gatherer = Gatherer()
        self._position = 0.0
        self._kept_from = 0.0
        self._situation: Situation | None = None
        self._phrases = RecognizeRequest(audio=b"", phrases=Phrases())
        self._finished = False
        self._healthy = True  # it has answered since it last broke
        self._flowing = asyncio.Event()
        self._flowing.set()
        self._unheard_since = math.inf
        self._telling: asyncio.TimerHandle | None = None

    def open(self, held_language: str, eager: bool) -> None:
        self._config.held_language = held_language
        self._config.eager = eager
        self._open()

    def close(self) -> None:
        super().close()
        if self._telling:
            self._telling.cancel()

    def hold_back(self, held: bool) -> None:
        """While it is held nothing is read, so that the client's audio has to wait too."""
        if held:
            self._flowing.clear()
        else:
            self._flowing.set()

    async def send_audio(self, samples: Samples, is_speaking: bool) -> None:
        """In silence it is gathered for a while, or until another request follows it."""
        if self._gatherer.add(samples, is_speaking):
            await self.room()
            self._send_gathered()

    def post(self, request: RecognizeRequest) -> None:
        """It is lost if the stream breaks."""
        self._send_gathered()
        if self._rpc and not self._finished:
            self._rpc.requests.post(request)

    def tell(self, situation: Situation) -> None:
        self._situation = situation
        self.post(RecognizeRequest(situation=situation))

    def set_options(self, options: ListenOptions) -> None:
        self._config.options.CopyFrom(options)
        self.post(RecognizeRequest(options=options))

    def set_phrases(self, phrases: Phrases) -> None:
        if phrases != self._phrases.phrases:
            self._phrases = RecognizeRequest(audio=b"", phrases=phrases)
            self.post(self._phrases)

    async def room(self) -> None:
        if self._rpc:
            await self._rpc.requests.room()

    async def send(self, request: RecognizeRequest) -> None:
        """It is sent again if the stream breaks."""
        await self.room()
        self._send_gathered()
        self._keep_and_post(request)

    async def finish(self) -> None:
        self._send_gathered()
        self._finished = True
        if self._rpc:
            await self._rpc.finish(RecognizeRequest(end=End()))

    def traceparent(self, utterance_id: int) -> str:
        """The one that the asr service gives its own spans."""
        return derived_traceparent(self._config.trace_seed, utterance_id - self._first_utterance)

    def _send_gathered(self) -> None:
        if len(samples := self._gatherer.take()):
            self._keep_and_post(RecognizeRequest(audio=encode(samples)))

    def _keep_and_post(self, request: RecognizeRequest) -> None:
        self._position += len(request.audio) / 2 / ASR_RATE
        if request.audio or (self._kept and self._kept[-1][1].audio):  # one commit is enough
            self._kept.append((self._position, request))
        self._forget(self._position - _KEPT_SECONDS)
        if self._rpc:
            self._rpc.requests.post(request)

    def _opening(self) -> list[RecognizeRequest]:
        self._config.trace_seed = secrets.token_hex(16)
        self._opened_at = self._scope.clock()
        self._offset = self._kept_from
        self._first_utterance = self.last_utterance_id
        situation = [RecognizeRequest(situation=self._situation)] if self._situation else []
        phrases = [self._phrases] if self._phrases.phrases.texts else []
        unread = [request for _, request in self._kept]
        return [RecognizeRequest(config=self._config), *situation, *phrases, *unread]

    async def _take(self, response: RecognizeResponse) -> None:
        self._healthy = True
        self._shift(response)
        await self._scope.outbox.room()
        await self._flowing.wait()
        await self._scope.inbox.send(response)

    async def _ended(self, error: AntiphonError | None) -> None:
        if self._finished and error is None:
            self._scope.inbox.post(InputEnded())
            return
        error = error or UnavailableError("the asr service closed its stream")
        if self._finished or not isinstance(error, UnavailableError):
            raise error
        if self._healthy or self._scope.clock() - self._opened_at > _STEADY_SECONDS:
            self._scope.inbox.post(AsrLost(error))
        else:  # no other replica took over, and words from before an outage are stale
            await asyncio.sleep(_RETRY_SECONDS)
            self._drop_stale_audio()
        if self._finished:
            raise error
        self._healthy = False
        self._open()

    def _shift(self, heard: RecognizeResponse) -> None:
        """From this stream's times and ids to the call's."""
        heard.position += self._offset
        if heard.HasField("ignored"):
            heard.ignored.start += self._offset
            heard.ignored.end += self._offset
        if heard.HasField("mark"):
            return
        event = getattr(heard, heard.WhichOneof("kind") or "")
        event.utterance_id += self._first_utterance
        self.last_utterance_id = event.utterance_id
        if not heard.HasField("speech_started"):
            event.start += self._offset
            event.end += self._offset
        if heard.transcript.final:
            self._forget(heard.position + 1e-6)
            self._config.held_language = heard.transcript.language or self._config.held_language

    def _forget(self, until: float) -> None:
        while self._kept and self._kept[0][0] <= until:
            self._kept_from = self._kept.popleft()[0]

    def _drop_stale_audio(self) -> None:
        until = self._position - _RETRY_SECONDS
        samples = decode(b"".join(request.audio for end, request in self._kept if end <= until))
        self._forget(until)
        if np.count_nonzero(np.abs(samples) > _SPEECH_LEVEL) < _SPEECH_SAMPLES:
            return
        now = self._scope.clock()
        self._unheard_since = min(self._unheard_since, now)
        if self._telling:
            self._telling.cancel()
        wait = min(_FINISHED_SECONDS, self._unheard_since + _LONGEST_UNHEARD_SECONDS - now)
        self._telling = asyncio.get_running_loop().call_later(wait, self._tell_unheard)

    def _tell_unheard(self) -> None:
        self._unheard_since = math.inf
        self._scope.inbox.post(SpeechUnheard())
