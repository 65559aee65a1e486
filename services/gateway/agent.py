"""Carries out what turn-taking decides, with real replies."""

from collections.abc import Callable, Sequence

from antiphon.core.errors import LimitError
from antiphon.core.settings import MAX_TEXT_CHARS
from antiphon.net.rpc import Outbox
from antiphon.v1.gateway_pb2 import ClientReply, Played
from antiphon.v1.llm_pb2 import ChatMessage
from antiphon.v1.predictor_pb2 import Heard, Part
from antiphon.v1.tools_pb2 import ToolCall

from .answer import Answer, Toolkit, awaiting, with_data
from .chat import ChatSession
from .hops import Hops
from .overlaps import Overlap
from .reply import Line, Reply, Writer
from .turn_taking import Turn
from .utterances import Utterances


class LiveAgent:
    def __init__(self, line: Line, chat: ChatSession | None, ended: Callable[[str], None]) -> None:
        """With no `chat`, the client writes the replies."""
        self.utterances = Utterances(line.context)
        self.kit: Toolkit | None = None  # set if the session has tools
        self._line, self._chat, self._ended = line, chat, ended
        self._reply: Reply | None = None
        self._answer: Answer | None = None
        self._expected: Sequence[ChatMessage] = ()  # ends with what the user is saying
        self._expected_parts: Sequence[Part] = ()
        self._client_text: Outbox[str] = Outbox()
        self._client_chars = 0
        self._client_gone = False
        self._last_said = ""

    def prefill(self, history: Sequence[ChatMessage]) -> None:
        self._expected, self._expected_parts = history, ()
        if self.kit and history[-1].content:
            self.kit.predictions.hear(history[-1].content, Heard.MOMENT_PARTIAL)
        else:
            self.read_ahead()

    def planned(self, parts: Sequence[Part]) -> None:
        self._expected_parts = parts
        self.read_ahead()

    def guessed(self, call: ToolCall) -> None:
        if self.kit and not self.kit.ledger.find(call):
            self.kit.ledger.start(
                call, acts=False, early=True, traceparent=self.utterances.traceparent
            )
            if self._answer:
                self._answer.wake()

    def read_ahead(self) -> None:
        """Have the model read the prompt that the turn would get if it ended now."""
        if not self._chat or self._client_gone or self._reply or not self._expected:
            return
        messages = self._expected
        if self.kit and self._expected_parts:
            first = self._expected_parts[0]
            job = self.kit.ledger.find(first.call)
            if job and job.done.is_set():
                messages = with_data(messages[:-1], first.text, job.use)
            else:
                messages = awaiting(messages[:-1], first)
        self._chat.prefill(messages)

    def prepare(self, turn: Turn, history: Sequence[ChatMessage]) -> None:
        client_text: Outbox[str] = Outbox()
        self._client_text, self._client_chars = client_text, 0
        if self._client_gone:
            client_text.close()

        async def from_script_or_client() -> Writer:
            if turn.script is not None:
                yield turn.script
            else:
                async for text in client_text:
                    yield text

        def write(traceparent: str) -> Writer:
            if self._answer:
                return self._answer.write(traceparent)
            if self._chat and turn.script is None:
                return self._chat.generate(turn.id, traceparent, history)
            return from_script_or_client()

        def closing(unheard: bool) -> None:
            # A turn cut off unheard becomes part of the next, which will want the same calls.
            if self.kit and turn.transcript and (turn.acted or not unheard):
                self.kit.ledger.settle()
                calls = [use.call for use in turn.tools.values()]
                self.kit.predictions.previous = calls[-1] if calls else None

        def ended(text: str) -> None:
            self._reply = self._answer = None
            self._last_said = text
            self._ended(text)

        hops, self._expected = Hops(self.utterances.of(turn.speech)), ()
        if self._chat and self.kit and turn.script is None:
            self._answer = Answer(self._chat, self.kit, turn, history, hops, self._line.tasks)
        self._reply = Reply(self._line, turn, hops, write, closing, ended)

    def confirm(self) -> None:
        if self._reply:
            self._reply.confirm()
        if self.kit and self._answer:
            self.kit.predictions.next_turn()
            self._answer.confirm()

    def set_paused(self, paused: bool) -> None:
        if self._answer:
            self._answer.set_paused(paused)
        if self._reply:
            self._reply.set_paused(paused)

    def said(self) -> str | None:
        return self._reply.text if self._reply and self._reply.sounded else None

    def overlap(self, echo_share: float) -> Overlap:
        """With the reply that is sounding, or else the last one."""
        expects = bool(self._line.situations.expect)
        if self._reply and self._reply.sounded:
            return Overlap(self._reply.text, len(self._reply.heard), echo_share, expects)
        return Overlap(self._last_said, len(self._last_said), echo_share, expects)

    def speech_ended(self, spoke_at: float, position: float) -> None:
        if self._reply:
            self._reply.speech_ended(spoke_at, position)

    def stop(self) -> str:
        if self.kit and self._answer:
            self.kit.predictions.hush()
        reply, self._reply, self._answer = self._reply, None, None
        return reply.stop() if reply else ""

    def played(self, report: Played) -> None:
        self._line.client_reports = True
        if self._reply and self._reply.turn.id == report.turn_id:
            self._reply.played(report.seconds)

    def received(self, turn_id: int) -> None:
        if self._reply and self._reply.turn.id == turn_id:
            self._reply.received()

    def client_wrote(self, piece: ClientReply) -> None:
        if self._reply and self._reply.turn.id == piece.turn_id:
            self._client_chars += max(1, len(piece.text))
            if self._client_chars > MAX_TEXT_CHARS:
                raise LimitError(f"reply is longer than {MAX_TEXT_CHARS} characters")
            self._client_text.post(piece.text)
            if piece.last:
                self._client_text.close()

    def client_finished(self) -> None:
        """Nothing can interrupt or add to a reply now, so the rest goes out at full speed."""
        self._client_gone, self._line.interruptible = True, False
        self._client_text.close()
        if self._reply:
            self._reply.wake()
