"""One turn's reply. This handle owns all its work, and sends nothing until it is confirmed."""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from opentelemetry.trace import StatusCode
from prometheus_client import Counter

from antiphon.audio.levels import first_audible
from antiphon.audio.pcm import AudioFormat, decode
from antiphon.core.errors import AntiphonError
from antiphon.net.rpc import Outbox, code_name
from antiphon.runtime.telemetry import traceparent
from antiphon.v1 import gateway_pb2 as pb
from antiphon.v1.common_pb2 import StreamContext, WordTiming
from antiphon.voice.timing import delay

from .echo import EchoSuppressor
from .hops import Hops
from .playback import Playback, heard_text
from .situation import Situations
from .synthesis import Synthesizer
from .turn_taking import Turn

# Text deltas. None ends a passage, whose last words are then spoken without waiting for more.
Writer = AsyncGenerator[str | None, None]

_TURNS = Counter("antiphon_turns", "Replies begun, by how they ended", ["outcome"])
for _outcome in ("completed", "interrupted", "discarded", "failed"):
    _TURNS.labels(_outcome)  # a rate needs a zero to rise from
_GAPS = Counter("antiphon_playback_gaps", "Times that audio was sent after the last had played")
_GAP_SECONDS = Counter("antiphon_playback_gap_seconds", "The length of those gaps")

# Seconds of speech rendered ahead of playback. More would take CPU from other callers, for audio
# that an interruption may throw away. The stages' lookahead uses up about 0.2 s of each.
_LEAD_WHILE_HELD, _LEAD = 0.6, 1.5

log = logging.getLogger(__name__)


@dataclass
class Line:
    """What a conversation's replies share."""

    context: StreamContext
    synthesizer: Synthesizer
    responses: Outbox[pb.ConverseResponse]
    echo: EchoSuppressor
    tasks: asyncio.TaskGroup
    interruptible: bool  # if not, there is no reason to pace the audio or to wait while it plays
    cushion: Callable[[], float]  # seconds of audio to have ready before a reply starts
    client_reports: bool = False
    record_transcripts: bool = False
    situations: Situations = field(default_factory=lambda: Situations(lambda _: None))
    has_microphone: bool = True


class Reply:
    def __init__(
        self,
        line: Line,
        turn: Turn,
        hops: Hops,
        write: Callable[[str], Writer],
        closing: Callable[[bool], None],
        ended: Callable[[str], None],
    ) -> None:
        """`write` takes the turn's traceparent. `closing` is called just before the client hears
        that the turn is over, with whether it was cut off unheard. `ended` gets the text heard.
        """
        self.turn, self.text = turn, ""
        self._line, self._hops, self._closing, self._ended = line, hops, closing, ended
        self._passage_start = 0, 0.0  # in the text, and in the audio
        self._more_passages = True
        self._span = hops.utterance.trace
        self._heard_sound = False
        self._playback = Playback(line.client_reports)
        self._words: list[WordTiming] = []
        self._rendered = 0.0  # seconds of tokens passed on
        self._held: list[dict[str, Any]] = []
        self._vocoded = 0.0  # seconds of audio received
        self._confirmed = self._cushioned = self._paused = self._over = False
        self._changed = asyncio.Event()
        self._task = line.tasks.create_task(self._run(write(traceparent(self._span))))

    @property
    def sounded(self) -> bool:
        return self._playback.sent > 0

    @property
    def heard(self) -> str:
        return heard_text(self.text, self._words, self._playback.heard(time.monotonic()))

    def speech_ended(self, spoke_at: float, position: float) -> None:
        if not self._confirmed:
            self._hops.speech_ended(spoke_at, position)

    def confirm(self) -> None:
        start, end = self.turn.speech or (0, 0)
        started = pb.TurnStarted(
            transcript=self.turn.transcript, speech_start=start, speech_end=end
        )
        started.trace_id = f"{self._span.get_span_context().trace_id:032x}"
        started.continues_turn_id = self.turn.continues
        started.confidence = self.turn.confidence
        if self.turn.transcript:
            self._line.situations.user_took_turn()
        self._confirmed = self._hops.utterance.confirmed = True
        self._post(turn_started=started)
        self._release()

    def set_paused(self, paused: bool) -> None:
        if paused != self._paused:
            self._paused = self._line.echo.paused = paused
            self._playback.set_paused(paused, time.monotonic())
            self._post(**{"paused": pb.Paused()} if paused else {"resumed": pb.Resumed()})
            self._release()

    def played(self, seconds: float) -> None:
        self._playback.report(seconds, time.monotonic())
        self._changed.set()

    def received(self) -> None:
        self._hops.received()

    def wake(self) -> None:
        """Call after changing the line."""
        self._changed.set()

    def stop(self) -> str:
        self._task.cancel()
        heard = self.heard
        if self._confirmed:
            self._line.echo.clear()
        self._end(heard, "interrupted" if self._confirmed else "discarded")
        return heard

    def _end(self, text: str, outcome: str, failures: Sequence[AntiphonError] = ()) -> None:
        self._over = True
        _TURNS.labels(outcome).inc()
        if not self._confirmed:
            self._span.add_event("draft discarded")
            return
        if self.sounded:
            self._line.situations.reply_over(None if outcome == "interrupted" else text)
        self._closing(outcome == "interrupted" and not text)
        ended = pb.TurnEnded(reply=text, interrupted=outcome == "interrupted")
        if failures:
            ended.error, ended.code = "; ".join(map(str, failures)), code_name(failures[0])
            self._span.set_status(StatusCode.ERROR, ended.code)
        self._post(turn_ended=ended)
        self._hops.report()
        self._span.set_attributes({"turn.id": self.turn.id, "turn.outcome": outcome})
        if self._line.record_transcripts:
            self._span.set_attributes({"turn.transcript": self.turn.transcript, "turn.reply": text})
            log.info("%s: %r -> %r", self._line.context.session_id, self.turn.transcript, text)
        self._span.end()

    def _post(self, **event: Any) -> None:
        self._line.responses.post(pb.ConverseResponse(turn_id=self.turn.id, **event))

    @property
    def _audible(self) -> bool:
        return self._confirmed and not self._paused and not self._over

    def _release(self) -> None:
        while self._held and self._audible:
            if chunk := self._held[0].get("audio"):
                if not self._cushioned:
                    break
                self._count_audio(chunk)
            self._post(**self._held.pop(0))
        self._changed.set()

    def _count_audio(self, chunk: pb.AudioChunk) -> None:
        if not self.sounded:
            self._post(latency=self._hops.finish())
            self._line.situations.reply_sounded()
            self._line.echo.clear()  # of audio that a silent microphone never used up
        self._measure(chunk)
        self._playback.add(self._seconds(chunk), time.monotonic())
        if self._line.interruptible and self._line.has_microphone:
            played = AudioFormat(chunk.sample_rate, self._line.synthesizer.output.encoding)
            self._line.echo.play(chunk.data, played)

    def _measure(self, chunk: pb.AudioChunk) -> None:
        """Waiting for a tool between two passages is no gap."""
        sent, gap = self._playback.sent, self._playback.dry(time.monotonic())
        if gap and sent > self._passage_start[1] + 1e-3:
            _GAPS.inc()
            _GAP_SECONDS.inc(gap)
        if not self._heard_sound:
            loud = first_audible(decode(chunk.data, self._line.synthesizer.output.encoding))
            if loud is not None:
                self._heard_sound = True
                self._hops.audible_after(sent + loud / chunk.sample_rate)

    def _seconds(self, chunk: pb.AudioChunk) -> float:
        return len(chunk.data) / self._line.synthesizer.output.frame_bytes / chunk.sample_rate

    def _stop_buffering(self) -> None:
        self._cushioned = True
        self._hops.reached("buffering")

    async def _emit(self, **event: Any) -> None:
        await self._line.responses.room()
        self._held.append(event)
        self._release()

    async def _wait(self, seconds_left: Callable[[], float]) -> None:
        """Until `seconds_left` is none. It counts down only while the reply is audible."""
        while (left := seconds_left()) > 0:
            self._changed.clear()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(left if self._audible else None):
                    await self._changed.wait()

    def _too_far_ahead(self) -> float:
        if not self._confirmed:
            return self._rendered - _LEAD_WHILE_HELD
        if not self._line.interruptible:
            return 0
        return self._rendered - self._playback.position(time.monotonic()) - _LEAD

    def _still_playing(self) -> float:
        if not self._audible:
            return float("inf")
        return self._playback.remaining(time.monotonic()) if self._line.interruptible else 0

    async def tokens(self, seconds: float, alignment: pb.Alignment, text_read: int = 0) -> None:
        self._hops.tokens_arrived(text_read)
        await self._wait(self._too_far_ahead)
        self._rendered += seconds
        offset, start = self._passage_start
        for word in alignment.words:
            word.offset += offset
        delay(alignment.words, alignment.visemes, start)
        self._words += alignment.words
        if alignment.words or alignment.visemes:
            await self._emit(alignment=alignment)

    def latents(self) -> None:
        self._hops.reached("acoustic")

    async def audio(self, chunk: pb.AudioChunk) -> None:
        self._hops.reached("vocoder")
        self._vocoded += self._seconds(chunk)
        if self._vocoded >= self._line.cushion():
            self._stop_buffering()
        await self._emit(audio=chunk)

    async def _passage(self, text: Writer, failures: list[AntiphonError]) -> AsyncIterator[str]:
        """If the writer fails, what it has written is still said."""
        try:
            async for delta in text:
                if delta is None:
                    self._more_passages = True
                    break
                self._hops.text_arrived(len(delta))
                self.text += delta
                await self._emit(reply_text=delta)
                yield delta
        except AntiphonError as error:
            failures.append(error)
        self._hops.text_arrived(1)

    async def _run(self, text: Writer) -> None:
        context = StreamContext()
        context.CopyFrom(self._line.context)
        context.turn_id, context.traceparent = self.turn.id, traceparent(self._span)
        failures: list[AntiphonError] = []
        try:
            async with contextlib.aclosing(text):
                while self._more_passages:
                    self._more_passages = False
                    self._passage_start = len(self.text), self._vocoded
                    await self._line.synthesizer.speak(context, self._passage(text, failures), self)
                    self._stop_buffering()
                    self._release()
            said = self.text
        except AntiphonError as error:
            failures.append(error)
            said = None
        self._stop_buffering()
        await self._emit(audio_ended=pb.AudioEnded())
        await self._wait(self._still_playing)
        if said is None:
            said = heard_text(self.text, self._words, self._playback.sent)
        self._end(said, "failed" if failures else "completed", failures)
        self._ended(said)
