"""One turn's events, as one response's."""

import base64

from antiphon.audio.pcm import Resampler, decode, encode
from antiphon.v1.gateway_pb2 import TurnStarted
from antiphon.v1.tools_pb2 import ToolCall

from .options import FORMATS, format_json
from .outline import Entry, Outline, call_json, message_json
from .schema import Format, ResponseOptions, SessionOptions
from .wire import Events, Json, new_id


def usage_json(prompt_tokens: int, completion_tokens: int) -> Json:
    """They are the LLM's, which reads and writes only text."""
    read = {"text_tokens": prompt_tokens, "audio_tokens": 0, "cached_tokens": 0}
    return {
        "total_tokens": prompt_tokens + completion_tokens,
        "input_tokens": prompt_tokens,
        "output_tokens": completion_tokens,
        "input_token_details": read,
        "output_token_details": {"text_tokens": completion_tokens, "audio_tokens": 0},
    }


class _Transcoder:
    """From the conversation's 24 kHz PCM."""

    def __init__(self, target: Format) -> None:
        self._target = FORMATS[target.type]
        source_rate = FORMATS["audio/pcm"].sample_rate
        is_same = self._target.sample_rate == source_rate
        self._resampler = None if is_same else Resampler(source_rate, self._target.sample_rate)

    def push(self, data: bytes, last: bool = False) -> bytes:
        if not self._resampler:
            return data
        return encode(self._resampler.push(decode(data), last), self._target.encoding)


class RealtimeResponse:
    def __init__(
        self,
        events: Events,
        outline: Outline,
        session: SessionOptions,
        own: ResponseOptions,
        conversation_id: str,
        started: TurnStarted,
    ) -> None:
        self.id = new_id("resp")
        self.outside = own.conversation == "none"
        self.spoken = not started.text_only
        self.cancelled_by_client = False
        self._events = events
        self._outline = outline
        self._reply = Entry(started.reply_id, "audio" if self.spoken else "text")
        self._reply.kept = not self.outside
        self._reply.is_spoken_reply = self.spoken
        self._opened = False
        self._words = ""
        self._output: list[Json] = []
        wanted = own.audio.output if own.audio else None
        audio_format = (wanted and wanted.format) or session.audio.output.format
        voice = (wanted and wanted.voice) or session.audio.output.voice
        self._transcoder = _Transcoder(audio_format)
        self._fields = {
            "id": self.id,
            "object": "realtime.response",
            "conversation_id": None if self.outside else conversation_id,
            "output_modalities": ["audio" if self.spoken else "text"],
            "max_output_tokens": own.max_output_tokens or session.max_output_tokens,
            "audio": {"output": {"format": format_json(audio_format), "voice": voice}},
            "metadata": own.metadata,
        }

    @property
    def item_id(self) -> str:
        return self._reply.id

    def start(self) -> None:
        if not self.outside:
            self._outline.insert(self._reply)
        self._tell("created", "in_progress", None, None)

    def open_message(self) -> None:
        if not self._opened:
            self._opened = True
            item = message_json(self._reply, "assistant", "", "in_progress")
            item["content"] = []
            self._item_added(self._reply, item)
            self._of_part("content_part.added", part=self._part())

    def text(self, delta: str) -> None:
        self.open_message()
        self._words += delta
        stream = "output_audio_transcript" if self.spoken else "output_text"
        self._of_part(f"{stream}.delta", delta=delta)

    def audio(self, data: bytes, last: bool = False) -> None:
        if encoded := self._transcoder.push(data, last):
            self.open_message()
            self._of_part("output_audio.delta", delta=base64.b64encode(encoded).decode())

    def close_message(self, whole: bool) -> None:
        if not self._opened:
            return
        if self.spoken:
            self.audio(b"", last=whole)
            self._of_part("output_audio.done")
            self._of_part("output_audio_transcript.done", transcript=self._words)
        else:
            self._of_part("output_text.done", text=self._words)
        self._of_part("content_part.done", part=self._part())
        status = "completed" if whole else "incomplete"
        self._item_done(self._reply, message_json(self._reply, "assistant", self._words, status))

    def call(self, call_id: str, call: ToolCall, early: bool = False) -> None:
        entry = Entry(new_id("item"), "function_call", call_id, kept=not self.outside, early=early)
        following = self._outline.after_calls(self._reply)
        self._outline.insert(entry, following)
        arguments = call.arguments or "{}"
        self._item_added(entry, call_json(entry, call.tool, "", "in_progress"))
        where = {"item_id": entry.id, "call_id": call_id}
        self._of_output("function_call_arguments.delta", delta=arguments, **where)
        self._of_output(
            "function_call_arguments.done", name=call.tool, arguments=arguments, **where
        )
        self._item_done(entry, call_json(entry, call.tool, arguments))

    def finish(self, status: str, details: Json | None, usage: Json) -> None:
        if not self._opened:
            self._outline.remove(self._reply)
        self._tell("done", status, details and {"type": status} | details, usage)

    def _tell(self, step: str, status: str, details: Json | None, usage: Json | None) -> None:
        state = {"status": status, "status_details": details, "usage": usage}
        fields = self._fields | state | {"output": list(self._output)}
        self._events.emit(f"response.{step}", response=fields)

    def _part(self) -> Json:
        words = {"transcript" if self.spoken else "text": self._words}
        return {"type": self._reply.kind} | words

    def _item_added(self, entry: Entry, item: Json) -> None:
        self._of_output("output_item.added", item=item)
        self._outline.tell("added", entry, item)

    def _item_done(self, entry: Entry, item: Json) -> None:
        self._outline.tell("done", entry, item)
        self._of_output("output_item.done", item=item)
        self._output.append(item)

    def _of_output(self, kind: str, **fields: object) -> None:
        index = len(self._output)
        self._events.emit(f"response.{kind}", response_id=self.id, output_index=index, **fields)

    def _of_part(self, kind: str, **fields: object) -> None:
        self._of_output(kind, item_id=self._reply.id, content_index=0, **fields)
