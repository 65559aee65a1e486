"""The caller's audio on its way to the asr service, and how far that has read it."""

import asyncio
import math
from collections.abc import Iterable

from prometheus_client import Counter

from antiphon.audio.pcm import ASR_RATE, Samples
from antiphon.core.errors import InvalidInputError, LimitError, UnavailableError
from antiphon.v1.asr_pb2 import Phrases, RecognizeConfig, RecognizeRequest, RecognizeResponse
from antiphon.v1.common_pb2 import Commit, ListenOptions, SpeechIgnored, Transcript
from antiphon.v1.gateway_pb2 import ConverseConfig
from antiphon.v1.pronunciation_pb2 import Lesson
from antiphon.v1.tools_pb2 import ToolSpec

from ..clients.asr import AsrStream, InputEnded
from ..clock import SHORTEST_WAIT
from ..scope import Scope
from .echo import EchoSuppressor
from .last_words import LastWords
from .microphone import Microphone, by_the_second
from .phrases import enum_phrases
from .utterances import Utterance

_FAULTS = Counter("antiphon_listening_faults", "Times that a conversation lost the asr service")
_FLUSH_SECONDS = 10  # and a second more for each that the asr service has yet to read
_ROUNDING_SECONDS = 0.05  # the asr service counts whole frames
_STALL_SECONDS = 0.9
_LONGEST_PACKET_SECONDS, _JITTER_SECONDS = 3.0, 0.3  # long packets come further apart


class Input:
    """Positions are seconds on the input's audio clock."""

    def __init__(
        self,
        scope: Scope,
        config: ConverseConfig,
        microphone: Microphone,
        echo: EchoSuppressor,
        asr: AsrStream,
    ) -> None:
        self.is_on = config.HasField("input")
        self._scope = scope
        self._asr = asr
        self._echo = echo
        self._microphone = microphone
        self._last_words = LastWords()
        self._may_stall = config.listen.push_to_talk
        self._stalls_at = math.inf
        self._utterance = Transcript(final=True)  # the last one begun; its text is not kept
        self._read_to = 0.0  # the position of the asr service's last answer
        self._asked_to = 0.0  # the position for which `has_read` last asked
        self._marks = 0
        self._flushed: asyncio.Future[None] | None = None
        self._committed_at = math.inf  # while the asr service has yet to reach a client's commit
        self._discarding = False
        self._tools: list[ToolSpec] = []  # whose enums the asr service has

    @property
    def position(self) -> float:
        return self._microphone.position

    def open(self, held_language: str, eager: bool) -> None:
        if self.is_on:
            self._asr.open(held_language, eager)
            self._stall_watch = self._scope.start(self._commit_on_stalls())

    def set_options(self, options: ListenOptions) -> None:
        self._may_stall = options.push_to_talk
        self._asr.set_options(options)

    def listen_for(self, tools: Iterable[ToolSpec]) -> None:
        """Biases recognition towards the values in their enums."""
        if self.is_on and (listed := list(tools)) != self._tools:
            self._tools = listed
            self._asr.set_phrases(Phrases(texts=enum_phrases(listed)))

    async def check_options(self, options: ListenOptions) -> None:
        """On a stream of their own, which a mistake can end."""
        if self.is_on:
            config = RecognizeConfig(context=self._scope.context, options=options)
            await self._scope.stages.call("asr", RecognizeRequest(config=config)).try_config()

    def decode(self, packet: bytes) -> Samples:
        self._require_on()
        return self._microphone.decode(packet, last=False)

    async def send(self, samples: Samples) -> None:
        self._stalls_at = math.inf  # waiting for a busy asr service is not the client's stall
        for second in by_the_second(samples):
            cleaned = self._echo.filter(second)
            self._last_words.push(cleaned)
            await self._asr.send_audio(cleaned, is_speaking=not self._utterance.final)
        next_packet = min(_LONGEST_PACKET_SECONDS, len(samples) / ASR_RATE)
        self._stalls_at = self._scope.clock() + max(_STALL_SECONDS, next_packet + _JITTER_SECONDS)

    async def commit(self) -> None:
        """Ends the open utterance."""
        self._require_on()
        await self._asr.send(RecognizeRequest(commit=Commit()))

    async def finish(self) -> None:
        """`InputEnded` follows."""
        if not self.is_on:
            self._scope.inbox.post(InputEnded())
            return
        self._stall_watch.cancel()
        await self.send(self._microphone.decode(b"", last=True))
        await self._asr.finish()

    async def flush(self, discard: bool) -> None:
        """Commits for the client, and returns once the call has taken all that was heard."""
        self._marks += 1
        self._flushed = asyncio.get_running_loop().create_future()
        self._committed_at = self.position
        self._discarding = discard
        try:
            async with asyncio.timeout(_FLUSH_SECONDS + self.position - self._read_to):
                await self.commit()
                await self._asr.send(RecognizeRequest(mark=self._marks))
                await self._flushed
        except TimeoutError:
            raise UnavailableError("the asr service does not answer") from None
        finally:
            self._flushed = None
            self._committed_at = math.inf
            self._discarding = False

    def is_flushed(self, position: float) -> bool:
        """Whether a final at `position` comes from the client's commit, and not from silence."""
        return position >= self._committed_at - _ROUNDING_SECONDS

    def has_read(self, position: float) -> bool:
        """Whether all speech before it has been reported. If not, the asr service is asked."""
        if max(self._read_to, self._asked_to) < position:
            self._asked_to = position
            self._asr.post(RecognizeRequest(mark=0))
        return self._read_to >= position - 2 * _ROUNDING_SECONDS

    def note(self, heard: RecognizeResponse) -> bool:
        """Keeps track of the asr service. Returns whether that is news of the caller's speech."""
        self._read_to = heard.position
        if heard.fault:  # the local recogniser stands in, so nothing was lost
            self._scope.tell_fault(UnavailableError(heard.fault))
        if heard.HasField("ignored") and not self._discarding:
            self._scope.tell(speech_ignored=heard.ignored)
        if heard.HasField("mark"):
            if self._flushed and not self._flushed.done() and heard.mark == self._marks:
                self._flushed.set_result(None)
            return False
        if self._discarding:
            self._utterance.final = True
            return False
        if heard.HasField("speech_started"):
            self._utterance = Transcript(utterance_id=heard.speech_started.utterance_id)
            return True
        words: Transcript = getattr(heard, heard.WhichOneof("kind") or "transcript")
        if words.end - words.start > (limit := self._scope.settings.gateway.max_utterance_s):
            raise LimitError(f"an utterance is too long: gateway.max_utterance_s is {limit:g}")
        if heard.HasField("transcript"):
            self._scope.tell(transcript=words)
        if heard.transcript.final:
            self._utterance.final = True
            self._last_words.keep(words)
        return True

    def ignored(self, words: Transcript, reason: str) -> None:
        """Tells the client, if there is a reason."""
        if reason:
            told = SpeechIgnored(reason=reason, start=words.start, end=words.end, text=words.text)
            self._scope.tell(speech_ignored=told)

    def lost(self, error: UnavailableError) -> None:
        _FAULTS.inc()
        if self._flushed and not self._flushed.done():
            self._flushed.set_exception(error)
        self._scope.tell_fault(error)
        if not self._utterance.final:  # an empty final clears its partials
            self._utterance.final = True
            self._scope.tell(transcript=self._utterance)

    def echo(self, words: Transcript) -> float:
        """Its share of the microphone's energy while they were said."""
        return self._echo.share(words.start, words.end)

    def speech_end(self, words: Transcript) -> tuple[float, float]:
        """When their last sound came in, and its position."""
        position = self._microphone.speech_end(words.start, words.end)
        return self._microphone.arrival(position), position

    def time_pause(self, utterance: Utterance, words: Transcript, position: float) -> None:
        """`position` is where the asr service noticed the pause."""
        spoke_at, _ = self.speech_end(words)
        utterance.end = words.end
        utterance.position = position
        utterance.paused_at = self._microphone.arrival(position)
        utterance.silence = max(0, utterance.paused_at - spoke_at)
        utterance.vad_silence = position - words.end

    def lesson(self, word: str, heard_as: str) -> Lesson:
        """From the last utterance."""
        return self._last_words.lesson(word, heard_as)

    def _require_on(self) -> None:
        if not self.is_on:
            raise InvalidInputError("config.input must be set before audio is sent")

    async def _commit_on_stalls(self) -> None:
        """Ends the open utterance whenever audio stops arriving."""
        clock = self._scope.clock
        while True:
            await asyncio.sleep(min(_STALL_SECONDS, self._stalls_at - clock()))
            if clock() + SHORTEST_WAIT >= self._stalls_at:
                self._stalls_at = math.inf
                if not self._may_stall:
                    await self.commit()
