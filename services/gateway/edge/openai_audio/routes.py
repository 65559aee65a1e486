"""OpenAI's audio routes, on top of the Speak and Transcribe streams."""

import asyncio
import base64
import json
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, closing
from typing import Literal

from aiohttp import web
from pydantic import BaseModel, Field

from antiphon.audio.containers import CONTAINERS, ContainerWriter
from antiphon.audio.pcm import AudioFormat
from antiphon.core.errors import AntiphonError, InvalidInputError
from antiphon.core.settings import validated
from antiphon.core.spacing import space_between
from antiphon.core.voice_settings import ENGINES
from antiphon.net.rpc import Outbox, code_name
from antiphon.runtime.serving import Service
from antiphon.runtime.streams import Requests
from antiphon.v1 import gateway_pb2 as pb
from antiphon.v1.common_pb2 import ListenOptions, SpeechOptions, Transcript

from ...admission import Seats
from ...options import bounded_text
from ..openai_names import own_voice, vocabulary_of
from ..responses import EVENT_STREAM, Streamed, event, json_bytes, serve
from .transcripts import subtitles, verbose, whole_text
from .uploads import Upload

_RATE = 24_000  # OpenAI's, which its clients assume for raw samples
_UNBILLED = {"input_tokens": 0, "output_tokens": 0, "total_tokens": 0}  # a required field


class _SpeechBody(BaseModel):
    input: str = Field(min_length=1)
    model: str = ""  # an engine's name chooses it; anything else is ignored
    voice: str = Field(default="", max_length=200)
    response_format: Literal["mp3", "opus", "aac", "flac", "wav", "pcm"] = "mp3"
    speed: float | None = None
    stream_format: Literal["audio", "sse"] = "audio"
    language: str = Field(default="", max_length=35)


class _TranscriptionBody(BaseModel):
    language: str = Field(default="", max_length=35)
    prompt: str = ""
    response_format: Literal["json", "text", "verbose_json", "srt", "vtt"] = "json"
    stream: bool = False
    timestamp_granularities: list[Literal["word", "segment"]] = []

    @property
    def with_words(self) -> bool:
        return self.response_format == "verbose_json" and "word" in self.timestamp_granularities

    def listen_options(self) -> ListenOptions:
        return ListenOptions(
            language=self.language,
            vocabulary=vocabulary_of(self.prompt),
            word_times=self.with_words,
        )


async def _speech_body(request: web.Request) -> _SpeechBody:
    try:
        fields = dict(json.loads(await json_bytes(request)))
    except (ValueError, TypeError, RecursionError):
        raise InvalidInputError("the body must be a JSON object") from None
    body = validated(_SpeechBody, fields)
    bounded_text("input", body.input)
    return body


class OpenAiRoutes:
    def __init__(self, gateway: Service) -> None:
        self._gateway = gateway
        self._settings = settings = gateway.settings
        self._uploads = Seats("uploads", settings.gateway.max_requests, setting="max_requests")

    async def speech(self, request: web.Request) -> web.StreamResponse:
        output = Streamed(request)
        try:
            await self._speech(request, output)
        except (AntiphonError, ConnectionError) as error:
            return output.broken_off(error)
        return output.response

    async def _speech(self, request: web.Request, output: Streamed) -> None:
        body = await _speech_body(request)
        options = SpeechOptions(speed=body.speed, language=body.language)
        if body.model in (*ENGINES, *self._settings.voice.plugins):
            options.engine = body.model
        options.voice = body.voice if body.model == "remote" else own_voice(body.voice)
        writer = ContainerWriter(body.response_format, _RATE)
        as_events = body.stream_format == "sse"
        media_type = CONTAINERS[body.response_format].media_type
        output.response.content_type = EVENT_STREAM if as_events else media_type

        async def requests() -> AsyncIterator[pb.SpeakRequest]:
            samples = AudioFormat(_RATE).to_proto()
            yield pb.SpeakRequest(config=pb.SpeakConfig(output=samples, speech=options))
            yield pb.SpeakRequest(text=body.input)

        async def send(data: bytes) -> None:
            if data and as_events:
                data = event("speech.audio.delta", audio=base64.b64encode(data).decode())
            await output.send(data)

        has_audio = False

        async def write(made: pb.SpeakResponse) -> None:
            nonlocal has_audio
            if made.fault.code == code_name(InvalidInputError()):  # this API has no warnings
                raise InvalidInputError(made.fault.error)
            if made.audio.data:
                has_audio = True
                await send(await asyncio.to_thread(writer.push, made.audio.data))

        await serve(self._gateway, "Speak", request, requests(), write)
        if not has_audio:
            raise InvalidInputError("input has nothing that can be said")
        await send(writer.finish())
        if as_events:
            await output.send(event("speech.audio.done", usage=_UNBILLED))

    async def transcriptions(self, request: web.Request) -> web.StreamResponse:
        output = Streamed(request)
        output.response.content_type = EVENT_STREAM
        try:
            with closing(Upload()) as upload:
                return await self._transcription(request, upload, output)
        except (AntiphonError, ConnectionError) as error:
            return output.broken_off(error)

    async def _transcription(
        self, request: web.Request, upload: Upload, output: Streamed
    ) -> web.StreamResponse:
        body = _TranscriptionBody()
        finals: list[Transcript] = []

        async def once_admitted(
            requests: Requests[pb.TranscribeRequest], responses: Outbox[pb.TranscribeResponse]
        ) -> None:
            nonlocal body
            with self._uploads.hold():
                await upload.receive(request)
                body = validated(_TranscriptionBody, upload.fields)
                requests.first.config.listen.CopyFrom(body.listen_options())
                await self._gateway.handler("Transcribe")(requests, responses)

        async def messages() -> AsyncGenerator[pb.TranscribeRequest, None]:
            yield pb.TranscribeRequest(config=pb.TranscribeConfig(input=AudioFormat().to_proto()))
            async with aclosing(upload.pcm()) as pieces:
                async for piece in pieces:
                    yield pb.TranscribeRequest(audio=piece)

        async def write(heard: pb.TranscribeResponse) -> None:
            if not (heard.transcript.final and heard.transcript.text):
                return
            if body.stream:
                text = heard.transcript.text
                delta = space_between(finals[-1].text if finals else "", text) + text
                await output.send(event("transcript.text.delta", delta=delta))
            finals.append(heard.transcript)

        async with aclosing(messages()) as stream:
            await serve(self._gateway, "Transcribe", request, stream, write, once_admitted)
        if body.stream:
            await output.send(event("transcript.text.done", text=whole_text(finals)))
            return output.response
        return self._formatted(body, finals, upload.seconds)

    def _formatted(
        self, body: _TranscriptionBody, finals: list[Transcript], seconds: float
    ) -> web.Response:
        if body.response_format == "text":
            return web.Response(text=whole_text(finals) + "\n")
        if body.response_format in ("srt", "vtt"):
            return web.Response(text=subtitles(finals, srt=body.response_format == "srt"))
        if body.response_format == "verbose_json":
            language = body.language or self._settings.asr.language
            return web.json_response(verbose(finals, language, seconds, body.with_words))
        return web.json_response({"text": whole_text(finals)})
