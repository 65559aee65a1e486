"""The user's side of a call: audio goes to the asr service, and what it hears to turn-taking."""

import asyncio
from collections.abc import Callable

from prometheus_client import Counter

from antiphon.audio.pcm import AudioFormat, Samples
from antiphon.core.errors import LimitError, UnavailableError
from antiphon.v1.asr_pb2 import RecognizeRequest, RecognizeResponse
from antiphon.v1.common_pb2 import Transcript
from antiphon.v1.gateway_pb2 import ConverseResponse, Fault

from ..call.turn_taking import TurnTaking
from ..clients.asr import Listening
from ..faults import fault_of
from ..line import Line
from ..reply.replies import LiveAgent
from ..reply.voice import Voicing
from .last_words import LastWords
from .microphone import Microphone

_FAULTS = Counter("antiphon_listening_faults", "Times that a conversation lost the asr service")
_UNREAD_SECONDS = 0.1  # the asr service counts whole frames
_FLUSH_SECONDS = 10  # and a second more for each that the asr service has yet to read


class Hearing:
    def __init__(
        self,
        asr: Listening,
        audio_format: AudioFormat,
        line: Line,
        agent: LiveAgent,
        turns: TurnTaking,
        voicing: Voicing,
        max_utterance_s: float,
        tap: Callable[[Samples], None] | None,
    ) -> None:
        """`tap` gets the audio as it came, echo included."""
        self.asr = asr
        self.microphone = Microphone(asr, audio_format, self._clean, line.clock)
        self.last_words = LastWords()
        self._line = line
        self._agent = agent
        self._turns = turns
        self._voicing = voicing
        self._max_utterance_s = max_utterance_s
        self._tap = tap
        self._utterance = Transcript(final=True)  # the last one begun; its text is not kept
        self._read_to = 0.0  # the position of the asr service's last answer
        self._asked_to = 0.0
        self._marks = 0
        self._flushed: asyncio.Future[None] | None = None
        self._discarding = False

    async def flush(self) -> None:
        """Ends the open utterance, and returns once all that was heard has been taken."""
        self._marks += 1
        self._flushed = asyncio.get_running_loop().create_future()
        try:
            async with asyncio.timeout(_FLUSH_SECONDS + self.microphone.position - self._read_to):
                await self.microphone.commit()
                await self.asr.send(RecognizeRequest(mark=self._marks))
                await self._flushed
        except TimeoutError:
            raise UnavailableError("the asr service does not answer") from None
        finally:
            self._flushed = None

    def has_read(self, position: float) -> bool:
        """Whether all speech before it has been reported. If not, the asr service is asked."""
        if self._read_to < position and self._asked_to < position:
            self._asked_to = position
            self.asr.post(RecognizeRequest(mark=0))
        return self._read_to >= position - _UNREAD_SECONDS

    async def clear(self) -> None:
        self._discarding = True
        self._turns.speech_lost()
        self._end_utterance()
        try:
            await self.flush()
        finally:
            self._discarding = False

    def take(self, heard: RecognizeResponse | UnavailableError) -> None:
        if isinstance(heard, UnavailableError):
            self._lost(heard)
            return
        self._read_to = heard.position
        if heard.fault:  # the local recogniser stands in, so nothing was lost
            fault = Fault(error=heard.fault, code="UNAVAILABLE")
            self._line.responses.post(ConverseResponse(fault=fault))
        if heard.HasField("mark"):
            if self._flushed and not self._flushed.done() and heard.mark == self._marks:
                self._flushed.set_result(None)
        elif self._discarding:
            return
        elif heard.HasField("speech_started"):
            self._speech_started(heard.speech_started.utterance_id, heard.position)
        else:
            self._words(heard)

    def _clean(self, samples: Samples) -> Samples:
        if self._tap:
            self._tap(samples)
        cleaned = self._line.echo.filter(samples)
        self.last_words.push(cleaned)
        return cleaned

    def _speech_started(self, utterance_id: int, position: float) -> None:
        self._utterance = Transcript(utterance_id=utterance_id)
        if self._turns.hung_up_by:
            return
        self._agent.utterances.begin(self.asr.traceparent(utterance_id))
        if self._agent.said() is not None:
            self._line.situations.spoken_over(self._agent.overlap(0).question)
        self._turns.speech_started(position)

    def _words(self, heard: RecognizeResponse) -> None:
        kind = heard.WhichOneof("kind") or "transcript"
        words: Transcript = getattr(heard, kind)
        if words.end - words.start > (limit := self._max_utterance_s):
            raise LimitError(f"an utterance is too long: gateway.max_utterance_s is {limit:g}")
        if kind == "transcript":
            self._line.responses.post(ConverseResponse(transcript=words))
        else:
            self._time_speech(heard, words)
        if self._turns.hung_up_by:
            return
        is_partial = kind == "transcript" and not words.final  # whose language is a guess
        if not is_partial and self._voicing.follow(words.language):
            self._turns.reconsider()
        if kind == "draft":
            self._turns.draft(words)
        elif words.final:
            self.last_words.keep(words)
            self._turns.final(words, heard.position)
            self._end_utterance()
        else:
            overlap = self._agent.overlap(self._line.echo.share(words.start, words.end))
            if kind == "pause":
                self._turns.pause(words, overlap, draft=False)
            else:
                self._turns.partial(Transcript(text=heard.reading or words.text), overlap)

    def _time_speech(self, heard: RecognizeResponse, words: Transcript) -> None:
        if not (utterance := self._agent.utterances.open):
            return
        speech_end = self.microphone.speech_end(words.start, words.end)
        spoke_at = self.microphone.arrival(speech_end)
        if heard.HasField("pause"):
            self._agent.speech_ended(spoke_at, speech_end)
        elif utterance.end == words.end:
            return  # the draft of a pause that is already timed
        utterance.end = words.end
        utterance.position = heard.position
        utterance.paused_at = self.microphone.arrival(heard.position)
        utterance.silence = max(0, utterance.paused_at - spoke_at)
        utterance.vad_silence = heard.position - words.end

    def _end_utterance(self) -> None:
        self._utterance.final = True
        self._agent.utterances.end([turn.speech[1] for turn in self._turns.waiting if turn.speech])

    def _lost(self, error: UnavailableError) -> None:
        _FAULTS.inc()
        if self._flushed and not self._flushed.done():
            self._flushed.set_exception(error)
        self._line.responses.post(ConverseResponse(fault=fault_of(error)))
        self._turns.speech_lost()
        if not self._utterance.final:  # an empty final clears its partials
            self._end_utterance()
            self._line.responses.post(ConverseResponse(transcript=self._utterance))
