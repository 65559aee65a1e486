"""One client's session: each of its events goes to the part that translates it."""

import asyncio
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable
from typing import Any

from pydantic_core import from_json

from antiphon.audio.pcm import Samples
from antiphon.core.errors import AntiphonError
from antiphon.core.settings import Settings
from antiphon.core.spacing import joined
from antiphon.runtime.streams import Handler, respond
from antiphon.v1 import gateway_pb2 as pb

from . import options, schema
from .input_buffer import InputBuffer, audio_of, by_the_second
from .items import Items
from .outline import Outline
from .output_buffer import OutputBuffer
from .responses import Responses
from .user_speech import UserSpeech
from .wire import Commands, Events, Json, RefusedError

# A call that was prepared early could follow `speech_stopped` at once. Pipecat would then have its
# output while it still takes the user to be speaking, and would never ask for the next response.
_CALL_DELAY_SECONDS = 0.1
_POLL_SECONDS = 0.1
_MOST_VALUES = 50_000  # in an event; only audio makes one large, and that is quick to parse


def _fields(text: str | bytes) -> Json:
    if not isinstance(text, str):
        raise RefusedError("an event is a text frame of JSON", None, "invalid_json")
    if text.count(",") > _MOST_VALUES:
        raise RefusedError(f"an event holds at most {_MOST_VALUES} values", None)
    try:
        fields = from_json(text, allow_inf_nan=False)
    except ValueError as error:
        raise RefusedError(f"the event is not JSON: {error}", None, "invalid_json") from None
    if not isinstance(fields, dict):
        raise RefusedError("an event is a JSON object", None, "invalid_json")
    return fields


class Session:
    """Serve `commands` as a Converse stream, give its responses to `take`, and send `events`."""

    def __init__(
        self,
        settings: Settings,
        first: Json,
        transcribe: Handler,
        agent: str = "",
        has_tracks: bool = False,
    ) -> None:
        """`first` is what the request and the client secret say of the session.

        With tracks, give the microphone to `hear`, and take the replies from `output`.
        """
        self.events = Events()
        self.commands = Commands()
        self._settings = settings
        self._first = first
        self._transcribe = transcribe
        self._options = schema.SessionOptions(instructions=settings.llm.system_prompt)
        self._id = ""
        self._calls_due = 0.0  # on the loop's clock
        self._ready = asyncio.Event()
        self._opened = asyncio.Event()  # with its first options
        outline = Outline(self.events)
        self._items = Items(outline, self.commands, self.events, self._transcript_of)
        self.output = OutputBuffer(outline, self.commands, self.events)
        output = self.output if has_tracks else None
        self._responses = Responses(outline, self.commands, self.events, output)
        self._speech = UserSpeech(outline, self.events)
        self._buffer = InputBuffer(options.FORMATS["audio/pcm"], self.commands, self.events)
        self._handlers: dict[str, tuple[type[schema.Event], Callable[[Any], Awaitable[None]]]] = {
            "session.update": (schema.SessionUpdate, self._update),
            "input_audio_buffer.append": (schema.Append, self._buffer.append),
            "input_audio_buffer.commit": (schema.Event, self._buffer.commit),
            "input_audio_buffer.clear": (schema.Event, self._clear),
            "conversation.item.create": (schema.ItemCreate, self._items.create),
            "conversation.item.retrieve": (schema.OfItem, self._items.retrieve),
            "conversation.item.delete": (schema.OfItem, self._items.delete),
            "conversation.item.truncate": (schema.ItemTruncate, self._truncate),
            "response.create": (schema.ResponseCreate, self._respond),
            "response.cancel": (schema.ResponseCancel, self._responses.cancel),
        }
        if has_tracks:
            self._handlers["output_audio_buffer.clear"] = schema.Event, self._clear_output
        config = options.opening(self._options)
        config.agent = agent
        config.client_llm = "llm" not in settings.addresses  # which leaves transcription
        self.commands.post(pb.ConverseRequest(config=config))

    async def read(self, messages: AsyncIterable[str | bytes]) -> None:
        await self._ready.wait()
        await self._open()
        self._opened.set()
        async for text in messages:
            await self.events.room()
            event_id = None
            try:
                fields = _fields(text)
                event_id = given if isinstance(given := fields.get("event_id"), str) else None
                await self._handle(fields)
            except RefusedError as error:
                self.events.emit("error", error=error.as_json(event_id))

    async def hear(self, samples: Samples) -> None:
        await self._opened.wait()
        await self._buffer.hear(samples)

    async def take(self, event: pb.ConverseResponse) -> None:
        await self.events.room()
        while self.output.is_full:  # noqa: ASYNC110
            await asyncio.sleep(_POLL_SECONDS)
        now = asyncio.get_running_loop().time()
        if event.HasField("committed"):
            self._calls_due = now + _CALL_DELAY_SECONDS
        elif event.turn_ended.calls and now < self._calls_due:
            await asyncio.sleep(self._calls_due - now)
        if event.HasField("request_id"):
            self.commands.answered(event)
        elif event.HasField("ready"):
            self._id = f"sess_{event.ready.session_id}"
            self._ready.set()
        elif event.HasField("client_call"):
            self._responses.call_early(event.client_call, self._options)
        elif event.HasField("idle"):
            self._speak_into_silence()
        else:
            interruptions = self._speech.interruptions
            self._speech.take(event, self._options, self._responses.speaking)
            if self._speech.interruptions > interruptions:
                self.output.clear()
            self._responses.take(event, self._options)

    async def _open(self) -> None:
        try:
            await self._change(self._first)
        except RefusedError as error:
            self._tell_options("session.created")
            self.events.emit("error", error=error.as_json())
        else:
            self._tell_options("session.created")

    def _tell_options(self, kind: str) -> None:
        self.events.emit(kind, session=options.session_json(self._options, self._id))

    async def _handle(self, fields: Json) -> None:
        kind = fields.get("type")
        if not isinstance(kind, str) or kind not in self._handlers:
            raise RefusedError(f"choose from {', '.join(self._handlers)}", "type")
        model, handler = self._handlers[kind]
        if kind not in ("input_audio_buffer.append", "response.create"):
            self._items.answered_early = False
        await handler(schema.parsed(model, fields))

    async def _update(self, event: schema.SessionUpdate) -> None:
        await self._change(event.session)
        self._tell_options("session.updated")

    async def _change(self, fields: Json) -> None:
        """All of it, or none."""
        new = options.changed(self._options, fields)
        before = options.updates(self._options, self._settings.voice.speed)
        made: list[str] = []
        try:
            for param, update in options.updates(new, self._settings.voice.speed).items():
                if update != before[param]:
                    await self.commands.control(param, update=update)
                    made.append(param)
        except RefusedError:
            for param in made:
                await self.commands.control(param, update=before[param])
            raise
        self._options = new
        await self._buffer.set_format(options.FORMATS[new.audio.input.format.type])

    async def _clear(self, _: schema.Event) -> None:
        await self._buffer.clear()
        self._speech.forget()

    async def _clear_output(self, _: schema.Event) -> None:
        self.output.clear()

    async def _truncate(self, event: schema.ItemTruncate) -> None:
        self.output.drop(event.item_id)
        await self._items.truncate(event)

    async def _respond(self, event: schema.ResponseCreate) -> None:
        if self._items.answered_early:  # a client asks after every output; this one needs no reply
            self._items.answered_early = False
            return
        own = event.response or schema.ResponseOptions()
        context = None if own.input is None else await self._items.context(own.input)
        await self._responses.create(self._options, own, context)

    def _speak_into_silence(self) -> None:
        detection = self._options.audio.input.turn_detection
        if not (detection and detection.idle_timeout_ms) or self._options.type != "realtime":
            return
        self._speech.timed_out(self._buffer.position, detection.idle_timeout_ms / 1000)
        asked = options.respond(self._options, schema.ResponseOptions())
        self.commands.post(pb.ConverseRequest(request_id=0, respond=asked))

    async def _transcript_of(self, audio: str, param: str) -> str:
        """Of the audio in an item, which does not pass through the input buffer."""
        data = audio_of(audio, param)
        audio_format = self._buffer.format
        listen = options.listening(self._options)
        finals: list[str] = []

        async def requests() -> AsyncIterator[pb.TranscribeRequest]:
            config = pb.TranscribeConfig(input=audio_format.to_proto(), listen=listen)
            yield pb.TranscribeRequest(config=config)
            for piece in by_the_second(data, audio_format):
                yield pb.TranscribeRequest(audio=piece)

        async def write(heard: pb.TranscribeResponse) -> None:
            if heard.transcript.final:
                finals.append(heard.transcript.text)

        try:
            await respond(self._transcribe, requests(), write)
        except AntiphonError as error:
            raise RefusedError.of(error, param) from None
        return joined(finals)
