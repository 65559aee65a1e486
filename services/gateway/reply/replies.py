"""Carries out what turn-taking decides, with real replies."""

from collections.abc import Callable, Sequence
from functools import partial

from antiphon.core.errors import LimitError
from antiphon.core.settings import MAX_TEXT_CHARS
from antiphon.net.rpc import Outbox
from antiphon.v1.gateway_pb2 import ClientReply, Played, ToolResults
from antiphon.v1.llm_pb2 import ChatMessage
from antiphon.v1.predictor_pb2 import Heard, Part
from antiphon.v1.tools_pb2 import ToolCall

from ..call.overlaps import Overlap
from ..clients.llm import ChatSession
from ..input.utterances import Utterances
from ..line import Line
from .hops import Hops
from .passages import Writer
from .playout import State
from .reply import Reply
from .tool_loop import Answer, awaiting, with_data
from .toolkit import Toolkit
from .turn import Turn
from .writers import ClientAnswer


def _settle(kit: Toolkit | None, turn: Turn, unheard: bool) -> None:
    """A turn cut off unheard becomes part of the next, which will want the same calls."""
    if kit and turn.transcript and (turn.acted or not unheard):
        kit.ledger.settle()
        calls = [use.call for use in turn.tools.values()]
        kit.predictions.previous = calls[-1] if calls else None


def _stands_alone(turn: Turn) -> bool:
    """Neither the predictor nor the server's tools take part in it."""
    asked = turn.asked
    return (
        asked.outside
        or asked.HasField("input")
        or bool(asked.tools)
        or asked.style.tool_choice.none
    )


async def _dictated(turn: Turn, client_text: Outbox[str]) -> Writer:
    if turn.script is not None:
        yield turn.script
    else:
        async for text in client_text:
            yield text


class LiveAgent:
    def __init__(self, line: Line, chat: ChatSession | None, ended: Callable[[str], None]) -> None:
        """With no `chat`, the client writes the replies."""
        self.utterances = Utterances(line.context, line.clock)
        self.kit: Toolkit | None = None  # set if the session has tools
        self._line = line
        self._chat = chat
        self._ended = ended
        self._last: Reply | None = None  # unless it was stopped
        self._answer: Answer | ClientAnswer | None = None
        self._expected: Sequence[ChatMessage] = ()  # ends with what the user is saying
        self._expected_parts: Sequence[Part] = ()
        self._client_text: Outbox[str] = Outbox()
        self._client_chars = 0
        self._client_gone = False
        self._last_said = ""

    @property
    def reply(self) -> Reply | None:
        """The one under way."""
        return self._last if self._last and self._last.playout.state is not State.OVER else None

    def prefill(self, history: Sequence[ChatMessage]) -> None:
        self._expected = history
        self._expected_parts = ()
        if self.kit and history[-1].content:
            self.kit.predictions.language = self._line.language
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
        if not self._chat or self._client_gone or self.reply or not self._expected:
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
        self._last_said = self._last.text if self._last else self._last_said
        self._expected = ()
        self._client_text = Outbox()
        self._client_chars = 0
        if self._client_gone:
            self._client_text.close()
        hops = Hops(self.utterances.of(turn.speech), self._line.clock)
        self._answer = self._answer_with_tools(turn, history, hops)
        write = partial(self._writer, turn, history)
        closing = partial(_settle, self.kit, turn)
        self._last = Reply(self._line, turn, hops, write, closing, self._ended)
        self._last.owes_answer = self._chat is not None and turn.script is None

    def _answer_with_tools(
        self, turn: Turn, history: Sequence[ChatMessage], hops: Hops
    ) -> Answer | ClientAnswer | None:
        line = self._line
        if not self.kit or turn.script is not None or _stands_alone(turn):
            return None
        self.kit.predictions.language = line.language
        if self._chat:
            return Answer(self._chat, self.kit, turn, history, hops, line.tasks)
        return ClientAnswer(self._client_text, self.kit, turn, line.responses, hops, line.tasks)

    def _writer(self, turn: Turn, history: Sequence[ChatMessage], traceparent: str) -> Writer:
        if self._answer:
            return self._answer.write(traceparent)
        if self._chat and turn.script is None:
            tools = turn.asked.tools
            return self._chat.answer(turn, traceparent, history, tools, turn.leave_own_call)
        return _dictated(turn, self._client_text)

    def confirm(self) -> None:
        if not (reply := self.reply):
            return
        reply.confirm()
        if self.kit and self._answer:
            self.kit.predictions.next_turn()
            self._answer.confirm()
        elif not self._chat and reply.turn.script is None:
            reply.playout.post(tool_results=ToolResults())

    def set_paused(self, paused: bool) -> None:
        if self._answer:
            self._answer.set_paused(paused)
        if self.reply:
            self.reply.set_paused(paused)

    def said(self) -> str | None:
        return self.reply.text if self.reply and self.reply.sounded else None

    def heard(self) -> str:
        """Of the reply under way."""
        return self.reply.heard if self.reply else ""

    def overlap(self, echo_share: float) -> Overlap:
        """With the reply that is sounding, or else the last one."""
        expects = bool(self._line.situations.expect)
        language = self._line.language or "en"
        if (said := self.said()) is not None:
            return Overlap(said, len(self.heard()), echo_share, expects, language)
        said = self._last.text if self._last and not self.reply else self._last_said
        return Overlap(said, len(said), echo_share, expects, language)

    def speech_ended(self, spoke_at: float, position: float) -> None:
        if self.reply:
            self.reply.speech_ended(spoke_at, position)

    def stop(self) -> str:
        if not (reply := self.reply):
            return ""
        if self._answer:
            self._answer.stop()
        if self.kit and self._answer:
            self.kit.predictions.hush()
        self._last = None
        self._answer = None
        return reply.stop()

    def played(self, report: Played) -> None:
        self._line.client_reports = True
        if self.reply and self.reply.turn.id == report.turn_id:
            self.reply.played(report.seconds)

    def received(self, turn_id: int) -> None:
        if self.reply and self.reply.turn.id == turn_id:
            self.reply.received()

    def client_wrote(self, piece: ClientReply) -> None:
        if self.reply and self.reply.turn.id == piece.turn_id:
            self._client_chars += max(1, len(piece.text))
            if self._client_chars > MAX_TEXT_CHARS:
                raise LimitError(f"reply is longer than {MAX_TEXT_CHARS} characters")
            self._client_text.post(piece.text)
            if piece.last:
                self._client_text.close()

    def client_finished(self) -> None:
        """Nothing can interrupt or add to a reply now, so the rest goes out at full speed."""
        self._client_gone = True
        self._line.interruptible = False
        self._client_text.close()
        if self.reply:
            self.reply.playout.wake()
