"""One turn's reply. This handle owns all its work, and sends nothing until it is confirmed."""

import copy
import logging
from collections import deque
from collections.abc import AsyncIterable, AsyncIterator
from dataclasses import dataclass

from opentelemetry.trace import StatusCode
from prometheus_client import Counter

from antiphon.core.errors import AntiphonError, UnavailableError
from antiphon.core.spacing import space_between
from antiphon.net.rpc import code_name
from antiphon.v1 import gateway_pb2 as pb

from ..scope import Scope
from ..storage.cards import CardMask
from .clip import Clip
from .hops import Hops
from .passages import Passages, Writer
from .playout import Playout, State
from .turn import Turn
from .turn_tools import TurnTools
from .voice import Voice

_TURNS = Counter("antiphon_turns", "Replies begun, by how they ended", ["outcome"])
for _outcome in ("completed", "interrupted", "discarded", "failed"):
    _TURNS.labels(_outcome)  # a rate needs a zero to rise from

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ReplyPlayed:
    """All of it has played, so the call can `finish` it."""

    reply: "Reply"


class Reply:
    """It ends by `cancel` or by `finish`. It is also the listener of its own synthesis."""

    def __init__(
        self,
        scope: Scope,
        turn: Turn,
        writer: Writer,
        tools: TurnTools | None,
        voice: Voice,
        playout: Playout,
        hops: Hops,
    ) -> None:
        self.turn = turn
        self.finished = False
        self.asides: deque[tuple[str, Clip | None]] = deque()  # to be said between passages
        self._scope = scope
        self._tools = tools
        self._voice = voice
        self._playout = playout
        self._hops = hops
        self._span = hops.utterance.trace
        self._context = copy.copy(scope.context)
        self._context.turn_id = turn.id
        self._context.traceparent = turn.traceparent
        self._takes_asides = turn.script is None
        self._failures: list[AntiphonError] = []
        self._answering = False  # the passage being spoken has the writer's words
        self._passages = Passages(writer)
        self._task = scope.start(self._run())

    @property
    def is_over(self) -> bool:
        return self._playout.state is State.OVER

    @property
    def text(self) -> str:
        """As far as it is written."""
        return self._playout.text

    @property
    def sounded(self) -> bool:
        return self._playout.sounded

    @property
    def heard(self) -> str:
        return self.text if self._text_only else self._playout.heard

    @property
    def _text_only(self) -> bool:
        return self.turn.asked.style.text_only

    def confirm(self) -> None:
        """Lets it be heard."""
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
            language=self._voice.language,
        )
        self._hops.utterance.confirmed = True
        self._playout.start(started)
        if self._tools:
            self._tools.confirm()

    def set_paused(self, paused: bool) -> None:
        if self._tools:
            self._tools.set_paused(paused)
        self._playout.set_paused(paused)

    def cancel(self) -> str:
        """Abandons it in every stage, and returns the part that was heard."""
        if self._tools:
            self._tools.stop()
        self._task.cancel()
        self._passages.cancel()
        heard = self.heard
        self._end(heard, "discarded" if self._playout.state is State.HELD else "interrupted")
        return heard

    def finish(self) -> str:
        """After `ReplyPlayed`. Returns what was said."""
        self.finished = True
        said = self._playout.said
        self._end(said, "failed" if self._failures else "completed")
        return said

    def add_aside(self, text: str, clip: Clip | None) -> bool:
        """It is said as soon as the reply has no words to say. False if it is too late."""
        if self._takes_asides:
            self.asides.append((text, clip))
            self.start_new_passage()
        return self._takes_asides

    def start_new_passage(self) -> None:
        """If the one that is open has no words yet: for an aside, or for another voice."""
        if self.turn.script is None:  # a script has nothing to wait for
            self._passages.give_way()
        self._playout.wake()

    def pace_changed(self) -> None:
        self._playout.wake()

    def tool_started(self) -> None:
        if self._tools:
            self._tools.wake()

    def speech_ended(self, spoke_at: float, position: float) -> None:
        if self._playout.state is State.HELD:
            self._hops.speech_ended(spoke_at, position)

    def played(self, seconds: float) -> None:
        self._playout.played(seconds)

    def received(self) -> None:
        self._hops.received()

    async def tokens(self, seconds: float, alignment: pb.Alignment, text_read: int = 0) -> None:
        if self._answering:
            self._hops.tokens_arrived(text_read)
        await self._playout.add_alignment(seconds, alignment)

    def latents(self) -> None:
        if self._answering:
            self._hops.reached("acoustic")

    async def audio(self, chunk: pb.AudioChunk) -> None:
        if self._answering:
            self._hops.reached("vocoder")
        self._voice.keep_rate(chunk.sample_rate)
        await self._playout.add_audio(chunk)

    def fell_back(self, error: AntiphonError) -> None:
        self._scope.tell_fault(error)

    async def _run(self) -> None:
        try:
            await self._speak_all()
            if failure := self._writers_failure():
                self._failures.append(failure)
                await self._apologize(self._voice.apology, None)
        except AntiphonError as error:
            if self._passages.failure and not self._failures:
                self._failures.append(self._passages.failure)
            self._failures.append(error)
            self._playout.drop_unspoken()
            if recorded := self._voice.recorded_apology():
                await self._apologize(*recorded)
        await self._playout.finish()
        self._scope.inbox.post(ReplyPlayed(self))

    async def _speak_all(self) -> None:
        try:
            while self.asides or self._passages.more:
                await self._speak_passage()
        finally:
            self._takes_asides = False
            await self._passages.aclose()

    async def _speak_passage(self) -> None:
        self._answering = False
        self._playout.begin_passage()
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
            speaker = clip or self.turn.synthesizer or self._voice.synthesizer
            await speaker.speak(self._context, deltas, self)
        self._playout.end_passage()

    async def _aside(self, text: str) -> AsyncIterator[str]:
        if text:
            yield await self._write(self._spaced(text))

    async def _answer(self, passage: AsyncIterable[str]) -> AsyncIterator[str]:
        async for delta in passage:
            if not self._answering:
                self._answering = True
                self._playout.begin_answer()
                delta = self._spaced(delta)
            self._hops.text_arrived(len(delta))
            yield await self._write(delta)
        if self._answering:
            self._hops.text_arrived(1)

    async def _write(self, delta: str) -> str:
        self.turn.written += len(delta)
        await self._playout.add_text(delta)
        return delta

    def _spaced(self, opening: str) -> str:
        """A passage's first words, set apart from those before."""
        return space_between(self.text[-1:].strip(), opening[:1].strip()) + opening

    def _writers_failure(self) -> AntiphonError | None:
        """Once all is spoken."""
        turn = self.turn
        if turn.hangs_up:
            return None
        answered = bool(self.text) if self._text_only else self._playout.has_answer
        if self._passages.failure or answered or turn.left_to_client or not turn.owes_answer:
            return self._passages.failure
        return UnavailableError("the LLM's reply has nothing that can be said")

    async def _apologize(self, text: str, clip: Clip | None) -> None:
        if text and not self.turn.hangs_up:
            self.asides = deque([(text, clip)])
            await self._speak_passage()

    def _end(self, text: str, outcome: str) -> None:
        interrupted = outcome == "interrupted"
        self._playout.close(None if interrupted else text)
        _TURNS.labels(outcome).inc()
        if outcome == "discarded":
            self._span.add_event("draft discarded")
            return
        if self._tools:
            self._tools.settle(unheard=interrupted and not text)
        self.turn.spoken = self._playout.spoken
        if outcome != "completed":
            self.turn.left_to_client.clear()
        ended = pb.TurnEnded(reply=text, interrupted=interrupted, cut_short=self.turn.cut_short)
        ended.calls.extend(self.turn.left_to_client)
        if self._failures:  # even if the apology was interrupted
            ended.error = "; ".join(map(str, self._failures))
            ended.code = code_name(self._failures[0])
            self._span.set_status(StatusCode.ERROR, ended.code)
        self._scope.tell(turn_id=self.turn.id, turn_ended=ended)
        self._hops.report()
        self._span.set_attributes({"turn.id": self.turn.id, "turn.outcome": outcome})
        if self._scope.settings.record_transcripts:
            asked, answered = map(CardMask().masked, (self.turn.transcript, text))
            self._span.set_attributes({"turn.transcript": asked, "turn.reply": answered})
            log.info("%s: %r -> %r", self._context.session_id, asked, answered)
        self._span.end()
