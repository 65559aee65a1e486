"""A session's responses: asking for one, cancelling one, and which turn is which."""

from antiphon.v1 import gateway_pb2 as pb
from antiphon.v1.llm_pb2 import ChatMessage, History
from antiphon.v1.tools_pb2 import ClientCall

from ...call.turn_taking import REPLY_UNDER_WAY
from .options import checked_format, respond
from .outline import Outline
from .output_buffer import OutputBuffer
from .response import RealtimeResponse, usage_json
from .schema import ResponseCancel, ResponseOptions, SessionOptions
from .wire import Commands, Events, Json, RefusedError, new_id

_EARLY = ResponseOptions(conversation="none", metadata={"early": "true"})
_ALREADY_ACTIVE = "conversation_already_has_active_response"


def _field_at_fault(own: ResponseOptions) -> str:
    """If only one that can be refused is given, a refusal is about that one."""
    fields = {
        "audio.output.voice": own.audio and own.audio.output and own.audio.output.voice,
        "tools": own.tools,
        "input": own.input,
        "tool_choice": own.tool_choice,
    }
    given = [name for name, value in fields.items() if value]
    return f"response.{given[0]}" if len(given) == 1 else "response"


class Responses:
    def __init__(
        self, outline: Outline, commands: Commands, events: Events, output: OutputBuffer | None
    ) -> None:
        """With no `output`, audio goes to the client in events."""
        self._output = output
        self._outline = outline
        self._commands = commands
        self._events = events
        self._conversation_id = new_id("conv")
        self._asked: dict[int, ResponseOptions] = {}  # by request id, until each turn starts
        self._open: dict[int, RealtimeResponse] = {}  # by turn id
        self._counted = pb.Usage()  # the call's tokens that responses have reported

    @property
    def speaking(self) -> bool:
        return any(response.spoken for response in self._open.values())

    async def create(
        self,
        session: SessionOptions,
        own: ResponseOptions,
        context: list[ChatMessage] | None = None,
    ) -> None:
        if session.type == "transcription":
            raise RefusedError("a transcription session has no responses", "type")
        if own.audio and own.audio.output and own.audio.output.format:
            checked_format(own.audio.output.format, "response.audio.output.format")
        asked = respond(session, own)
        if context is not None:
            asked.input.CopyFrom(History(messages=context))
        request_id = self._commands.next_id()
        self._asked[request_id] = own
        try:
            await self._commands.control(_field_at_fault(own), request_id=request_id, respond=asked)
        except RefusedError as error:
            self._asked.pop(request_id)
            if str(error) == REPLY_UNDER_WAY:
                error.code = _ALREADY_ACTIVE
                error.param = None
            raise

    async def cancel(self, event: ResponseCancel) -> None:
        """With no id, the conversation's own."""
        for turn_id, response in self._open.items():
            if response.id == event.response_id or not (event.response_id or response.outside):
                response.cancelled_by_client = True
                await self._commands.control("response_id", interrupt=pb.Interrupt(turn_id=turn_id))
                return
        message = "Cancellation failed: no such response is under way"  # LiveKit looks for this
        raise RefusedError(message, None, "response_cancel_not_active")

    def take(self, event: pb.ConverseResponse, session: SessionOptions) -> None:
        if event.HasField("turn_started"):
            own = self._asked.pop(event.turn_started.request_id, ResponseOptions())
            self._open[event.turn_id] = self._start(session, own, event.turn_started)
        elif event.HasField("reply_text"):
            self._open[event.turn_id].text(event.reply_text)
        elif event.HasField("audio"):
            self._play(event.turn_id, event.audio.data)
        elif event.HasField("turn_ended"):
            self._end(self._open.pop(event.turn_id), event.turn_ended)
            if self._output:
                self._output.end(event.turn_id, event.turn_ended.interrupted)

    def call_early(self, asked: ClientCall, session: SessionOptions) -> None:
        """In a response outside the conversation, so that the client's usual handler runs it."""
        response = self._start(session, _EARLY, pb.TurnStarted(text_only=True))
        response.call(asked.id, asked.call, early=True)
        response.finish("completed", None, usage_json(0, 0))

    def _start(
        self, session: SessionOptions, own: ResponseOptions, started: pb.TurnStarted
    ) -> RealtimeResponse:
        response = RealtimeResponse(
            self._events, self._outline, session, own, self._conversation_id, started
        )
        response.start()
        return response

    def _play(self, turn_id: int, pcm: bytes) -> None:
        response = self._open[turn_id]
        if self._output:
            response.open_message()
            self._output.add(turn_id, response.id, response.item_id, pcm)
        else:
            response.audio(pcm)

    def _end(self, response: RealtimeResponse, ended: pb.TurnEnded) -> None:
        response.close_message(whole=not (ended.interrupted or ended.cut_short))
        for use in ended.calls:
            response.call(use.id, use.call)
        usage = self._usage(ended.usage, is_own=response.outside and not response.spoken)
        if ended.interrupted:
            reason = "client_cancelled" if response.cancelled_by_client else "turn_detected"
            response.finish("cancelled", {"reason": reason}, usage)
        elif ended.error:
            error = {"type": "server_error", "code": ended.code.lower(), "message": ended.error}
            response.finish("failed", {"error": error}, usage)
        elif ended.cut_short:
            response.finish("incomplete", {"reason": "max_output_tokens"}, usage)
        else:
            response.finish("completed", None, usage)

    def _usage(self, usage: pb.Usage, is_own: bool) -> Json:
        """Unless `usage` is the response's own, it is the whole call's."""
        before = pb.Usage() if is_own else self._counted
        prompt = max(0, usage.prompt_tokens - before.prompt_tokens)
        completion = max(0, usage.completion_tokens - before.completion_tokens)
        self._counted.prompt_tokens += prompt
        self._counted.completion_tokens += completion
        return usage_json(prompt, completion)
