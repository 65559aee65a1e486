"""Starts a call's replies, and has the LLM and the tools work ahead of the next."""

from collections.abc import Sequence

from antiphon.core.errors import InvalidInputError
from antiphon.runtime.telemetry import traceparent
from antiphon.v1.gateway_pb2 import ClientReply
from antiphon.v1.llm_pb2 import ChatMessage
from antiphon.v1.predictor_pb2 import Part
from antiphon.v1.tools_pb2 import ToolCall

from ..clients.llm import LlmStream
from ..input.utterances import Utterances
from ..scope import Scope
from .hops import Hops
from .ledger import Ledger
from .output import Output
from .passages import Writer
from .playout import Playout
from .reply import Reply
from .tool_loop import ToolLoop, awaiting, with_data
from .toolkit import Toolkit
from .turn import Turn
from .turn_tools import TurnTools
from .voice import Voice
from .writers import ClientText, from_llm, from_script


def _stands_alone(turn: Turn) -> bool:
    """Neither the predictor nor the server's tools write any of it."""
    asked = turn.asked
    has_own_context = asked.outside or asked.HasField("input")
    return has_own_context or bool(asked.tools) or asked.style.tool_choice.none


class Replies:
    def __init__(
        self,
        scope: Scope,
        llm: LlmStream | None,
        toolkit: Toolkit,
        ledger: Ledger,
        voice: Voice,
        output: Output,
        utterances: Utterances,
    ) -> None:
        """With no `llm`, the client writes the replies."""
        self._scope = scope
        self._llm = llm
        self._toolkit = toolkit
        self._ledger = ledger
        self._voice = voice
        self._output = output
        self._utterances = utterances
        self._latest: Reply | None = None
        self._finished_text = ""  # of the last one before it that was not cancelled
        self._expected: Sequence[ChatMessage] = ()  # ends with what the user is saying
        self._expected_parts: Sequence[Part] = ()
        self._client_text: ClientText | None = None
        self._client_finished = False

    @property
    def current(self) -> Reply | None:
        """The one under way, even if it is speculative."""
        return self._latest if self._latest and not self._latest.is_over else None

    @property
    def last_said(self) -> str:
        """The last reply that ran to its end."""
        return self._latest.text if self._latest and self._latest.finished else self._finished_text

    def start(self, turn: Turn, prompt: Sequence[ChatMessage]) -> Reply:
        """It is silent until it is confirmed."""
        self._finished_text = self.last_said
        self._expected = ()
        self._client_text = None
        utterance = self._utterances.of(turn.speech)
        hops = Hops(utterance, self._scope.clock, self._scope.context.session_id)
        turn.traceparent = traceparent(hops.utterance.trace)
        turn.may_be_silent = self._toolkit.allows_silence
        turn.owes_answer = bool(self._llm and turn.script is None and not turn.may_be_silent)
        tools = None
        answers_words = turn.transcript or not _stands_alone(turn)
        if self._toolkit.is_on and turn.script is None and answers_words:
            speculation = self._scope.settings.speculation
            early = speculation.budget if speculation.enabled else 0
            tools = TurnTools(self._toolkit, self._ledger, turn, hops, self._voice.language, early)
        writer = self._writer(turn, prompt, None if _stands_alone(turn) else tools)
        playout = Playout(self._scope, turn.id, hops, self._voice, self._output)
        self._latest = Reply(self._scope, turn, writer, tools, self._voice, playout, hops)
        return self._latest

    def prefill(self, prompt: Sequence[ChatMessage]) -> None:
        """`prompt` ends with what the user has said so far."""
        self._expected = prompt
        self._expected_parts = ()
        if self._toolkit.is_on and prompt[-1].content:
            self._toolkit.hear_partial(prompt[-1].content, self._voice.language)
        else:
            self.read_ahead()

    def planned(self, parts: Sequence[Part]) -> None:
        self._expected_parts = parts
        self.read_ahead()

    def guessed(self, call: ToolCall) -> None:
        if self._toolkit.is_on and not self._ledger.find(call):
            trace = self._utterances.traceparent
            self._ledger.start(call, acts=False, early=True, traceparent=trace)
            if self.current:
                self.current.tool_started()

    def read_ahead(self) -> None:
        """Has the model read the prompt that the turn would get if it ended now."""
        if not self._llm or self._client_finished or self.current or not self._expected:
            return
        messages = self._expected
        if self._toolkit.is_on and self._expected_parts:
            first = self._expected_parts[0]
            job = self._ledger.find(first.call)
            if job and job.done.is_set():
                messages = with_data(messages[:-1], first.text, job.use)
            else:
                messages = awaiting(messages[:-1], first)
        self._llm.prefill(messages, self._toolkit.offered)

    def client_wrote(self, piece: ClientReply) -> None:
        if self._llm:
            raise InvalidInputError("reply needs config.client_llm")
        if self.current and self._client_text and self._client_text.turn_id == piece.turn_id:
            self._client_text.take(piece)

    def client_finished(self) -> None:
        """Nothing can interrupt or add to a reply now, so the rest goes out at full speed."""
        self._client_finished = True
        self._output.is_paced = False
        if self._client_text:
            self._client_text.close()
        if self.current:
            self.current.pace_changed()

    def _writer(self, turn: Turn, prompt: Sequence[ChatMessage], tools: TurnTools | None) -> Writer:
        if turn.script is not None:
            return from_script(turn.script)
        if self._llm and tools:
            return ToolLoop(self._scope, self._llm, self._toolkit, tools, turn, prompt).write()
        if self._llm:
            language = self._voice.language
            return from_llm(
                self._llm, turn, prompt, language, turn.asked.tools, turn.leave_own_call
            )
        self._client_text = ClientText(self._scope, turn, tools)
        if self._client_finished:
            self._client_text.close()
        return self._client_text.write()
