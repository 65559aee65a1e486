"""One turn's reply. This handle owns all its work, and sends nothing until it is confirmed."""

import logging
from collections import deque
from collections.abc import AsyncIterable, AsyncIterator, Callable

from opentelemetry.trace import StatusCode
from prometheus_client import Counter

from antiphon.core.errors import AntiphonError, UnavailableError
from antiphon.core.spacing import space_between
from antiphon.net.rpc import code_name
from antiphon.runtime.telemetry import traceparent
from antiphon.v1 import gateway_pb2 as pb
from antiphon.v1.common_pb2 import StreamContext

from ..faults import fault_of
from ..line import Line
from .clip import Clip
from .hops import Hops
from .passages import Passages, Writer
from .playout import Playout, State
from .turn import Turn

_TURNS = Counter("antiphon_turns", "Replies begun, by how they ended", ["outcome"])
for _outcome in ("completed", "interrupted", "discarded", "failed"):
    _TURNS.labels(_outcome)  # a rate needs a zero to rise from

log = logging.getLogger(__name__)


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
        self.turn = turn
        self.playout = Playout(line, turn.id, hops)
        self.asides: deque[tuple[str, Clip | None]] = deque()  # to be said between passages
        self.takes_asides = True
        self.owes_answer = False  # so that silence is a failure
        self._line = line
        self._hops = hops
        self._closing = closing
        self._ended = ended
        self._span = hops.utterance.trace
        self._failures: list[AntiphonError] = []
        self._answering = False  # the passage being spoken has the writer's words
        self._passages = Passages(write(traceparent(self._span)))
        self._task = line.tasks.create_task(self._run())

    @property
    def text(self) -> str:
        return self.playout.text

    @property
    def sounded(self) -> bool:
        return self.playout.sounded

    @property
    def heard(self) -> str:
        return self.text if self._text_only else self.playout.heard

    @property
    def _text_only(self) -> bool:
        return self.turn.asked.style.text_only

    def speech_ended(self, spoke_at: float, position: float) -> None:
        if self.playout.state is State.HELD:
            self._hops.speech_ended(spoke_at, position)

    def confirm(self) -> None:
        start, end = self.turn.speech or (0, 0)
        started = pb.TurnStarted(
            transcript=self.turn.transcript,
            trace_id=f"{self._span.get_span_context().trace_id:032x}",
            speech_start=start,
            speech_end=end,
            continues_turn_id=self.turn.continues,
            confidence=self.turn.confidence,
            reply_id=self.turn.reply_id,
            request_id=self.turn.request_id,
            text_only=self._text_only,
            language=self._line.language,
        )
        if self.turn.transcript:
            self._line.situations.user_took_turn()
        self._hops.utterance.confirmed = True
        self.playout.post(turn_started=started)
        self.playout.start()

    def set_paused(self, paused: bool) -> None:
        self.playout.set_paused(paused)

    def played(self, seconds: float) -> None:
        self.playout.played(seconds)

    def received(self) -> None:
        self._hops.received()

    def wake(self) -> None:
        """Call after changing the line, or adding an aside."""
        if self.turn.script is None:  # a script has nothing to wait for
            self._passages.give_way()
        self.playout.wake()

    def stop(self) -> str:
        self._task.cancel()
        self._passages.cancel()
        heard = self.heard
        self._end(heard, "discarded" if self.playout.state is State.HELD else "interrupted")
        return heard

    def _end(self, text: str, outcome: str) -> None:
        interrupted = outcome == "interrupted"
        self.playout.close(cut_off=interrupted)
        _TURNS.labels(outcome).inc()
        if outcome == "discarded":
            self._span.add_event("draft discarded")
            return
        if self.sounded:
            self._line.situations.reply_over(None if interrupted else text)
        self._closing(interrupted and not text)
        self.turn.spoken = self.playout.spoken
        ended = pb.TurnEnded(reply=text, interrupted=interrupted, cut_short=self.turn.cut_short)
        if outcome != "completed":
            self.turn.left_to_client.clear()
        ended.calls.extend(self.turn.left_to_client)
        if failures := self._failures:  # even if the apology was interrupted
            ended.error = "; ".join(map(str, failures))
            ended.code = code_name(failures[0])
            self._span.set_status(StatusCode.ERROR, ended.code)
        self.playout.post(turn_ended=ended)
        self._hops.report()
        self._span.set_attributes({"turn.id": self.turn.id, "turn.outcome": outcome})
        if self._line.record_transcripts:
            self._span.set_attributes({"turn.transcript": self.turn.transcript, "turn.reply": text})
            log.info("%s: %r -> %r", self._line.context.session_id, self.turn.transcript, text)
        self._span.end()

    async def tokens(self, seconds: float, alignment: pb.Alignment, text_read: int = 0) -> None:
        if self._answering:
            self._hops.tokens_arrived(text_read)
        await self.playout.add_alignment(seconds, alignment)

    def latents(self) -> None:
        if self._answering:
            self._hops.reached("acoustic")

    async def audio(self, chunk: pb.AudioChunk) -> None:
        if self._answering:
            self._hops.reached("vocoder")
        await self.playout.add_audio(chunk)

    def fell_back(self, error: AntiphonError) -> None:
        self._line.responses.post(pb.ConverseResponse(fault=fault_of(error)))

    async def _write(self, delta: str) -> str:
        self.turn.written += len(delta)
        await self.playout.add_text(delta)
        return delta

    def _spaced(self, opening: str) -> str:
        """A passage's first words, set apart from those before."""
        return space_between(self.text[-1:].strip(), opening[:1].strip()) + opening

    async def _aside(self, text: str) -> AsyncIterator[str]:
        if text:
            yield await self._write(self._spaced(text))

    async def _answer(self, passage: AsyncIterable[str]) -> AsyncIterator[str]:
        async for delta in passage:
            if not self._answering:
                self._answering = True
                self.playout.begin_answer()
                delta = self._spaced(delta)
            self._hops.text_arrived(len(delta))
            yield await self._write(delta)
        if self._answering:
            self._hops.text_arrived(1)

    async def _speak_passage(self, context: StreamContext) -> None:
        self._answering = False
        self.playout.begin_passage()
        if self.asides:
            text, clip = self.asides.popleft()
            deltas = self._aside(text)
        else:
            clip = self.turn.clip
            deltas = self._answer(self._passages.next())
        if self._text_only:
            async for _ in deltas:
                pass
        else:
            speaker = clip or self.turn.synthesizer or self._line.synthesizer
            await speaker.speak(context, deltas, self)
        self.playout.end_passage()

    async def _speak_all(self, context: StreamContext) -> None:
        try:
            while self.asides or self._passages.more:
                await self._speak_passage(context)
        finally:
            self.takes_asides = False
            await self._passages.aclose()

    def _writers_failure(self) -> AntiphonError | None:
        """Once all is spoken. The application may leave a turn unanswered, but an LLM may not."""
        if self.turn.hangs_up:
            return None
        answered = bool(self.text) if self._text_only else self.playout.has_answer
        if self._passages.failure or answered or self.turn.left_to_client or not self.owes_answer:
            return self._passages.failure
        return UnavailableError("the LLM's reply has nothing that can be said")

    async def _apologize(self, context: StreamContext, clip: Clip | None) -> None:
        apology = (
            self._line.apology if clip else self._line.apology.in_language(self._line.language)
        )
        if apology.text and not self.turn.hangs_up:
            self.asides = deque([(apology.text, clip)])
            await self._speak_passage(context)

    async def _run(self) -> None:
        line = self._line
        context = StreamContext()
        context.CopyFrom(line.context)
        context.turn_id = self.turn.id
        context.traceparent = traceparent(self._span)
        failures = self._failures
        try:
            await self._speak_all(context)
            if failure := self._writers_failure():
                failures.append(failure)
                await self._apologize(context, None)
        except AntiphonError as error:
            if self._passages.failure and not failures:
                failures.append(self._passages.failure)
            failures.append(error)
            self.playout.drop_unspoken()
            if clip := line.apology.clip(line.synthesizer.output, line.sample_rate):
                await self._apologize(context, clip)
        await self.playout.finish()
        said = self.playout.said
        self._end(said, "failed" if failures else "completed")
        self._ended(said)
