"""OpenAI's audio routes, on top of the Speak and Transcribe streams."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from typing import Any, Literal

from aiohttp import web
from pydantic import BaseModel, Field

from antiphon.audio.containers import CONTAINERS, ContainerWriter
from antiphon.audio.files import decode_audio
from antiphon.audio.pcm import ASR_RATE, AudioFormat, encode
from antiphon.core.errors import (
    AntiphonError,
    AuthenticationError,
    InvalidInputError,
    LimitError,
    ModelError,
)
from antiphon.core.settings import ENGINES, MAX_TEXT_CHARS, validated
from antiphon.runtime.streams import Handler, Write, respond
from antiphon.v1 import gateway_pb2 as pb
from antiphon.v1.common_pb2 import ListenOptions, SpeechOptions, Transcript

MAX_UPLOAD_BYTES = 25 << 20
_RATE = 24_000  # OpenAI's, which its clients assume for raw samples
_PROMPT_CHARS = 300  # the end of a prompt that is kept; it fits the vocabulary's limit
# Programs written for OpenAI send one of these, and get the server's default.
_OPENAI_VOICES = (
    "alloy ash ballad cedar coral echo fable marin nova onyx sage shimmer verse".split()
)
_STATUS: dict[type[AntiphonError], int] = {
    AuthenticationError: 401,
    InvalidInputError: 400,
    ModelError: 400,
    LimitError: 429,
}

# Admits an HTTP request to the handler of the gateway's method of that name.
Serve = Callable[[str, Handler, web.Request, AsyncIterator[Any], Write], Awaitable[None]]


class _SpeechBody(BaseModel):
    input: str = Field(min_length=1, max_length=MAX_TEXT_CHARS)
    model: str = ""  # an engine's name chooses it; anything else is ignored
    voice: str = Field("", max_length=200)
    response_format: Literal["mp3", "opus", "aac", "flac", "wav", "pcm"] = "mp3"
    speed: float | None = None
    stream_format: Literal["audio"] = "audio"
    language: str = Field("", max_length=35)


class _TranscriptionBody(BaseModel):
    language: str = Field("", max_length=35)
    prompt: str = ""
    response_format: Literal["json", "text", "verbose_json", "srt", "vtt"] = "json"
    stream: Literal["false"] = "false"


def _error(status: int, message: str) -> web.Response:
    kind = "invalid_request_error" if status < 429 else "server_error"
    fields = {"message": message, "type": kind, "param": None, "code": None}
    return web.json_response({"error": fields}, status=status)


def error_response(error: AntiphonError) -> web.Response:
    return _error(_STATUS.get(type(error), 503), str(error))


def _subtitles(finals: Sequence[Transcript], srt: bool) -> str:
    def clock(seconds: float) -> str:
        whole, milliseconds = divmod(round(seconds * 1000), 1000)
        time = f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}"
        return f"{time}{',' if srt else '.'}{milliseconds:03}"

    cues = [
        f"{number}\n{clock(final.start)} --> {clock(final.end)}\n{final.text}\n\n"
        for number, final in enumerate(finals, 1)
    ]
    return "".join(cues if srt else ["WEBVTT\n\n", *cues])


async def _serve_anyone(
    _name: str, handler: Handler, _request: web.Request, stream: AsyncIterator[Any], write: Write
) -> None:
    await respond(handler, stream, write)


class OpenAiRoutes:
    def __init__(
        self, speak: Handler, transcribe: Handler, language: str, serve: Serve = _serve_anyone
    ) -> None:
        self._speak, self._transcribe = speak, transcribe
        self._serve, self._language = serve, language

    async def speech(self, request: web.Request) -> web.StreamResponse:
        """The status waits for the first audio, so that a mistake can still be a 400."""
        response = web.StreamResponse()
        try:
            await self._stream_speech(request, response)
        except ConnectionError:
            pass  # the client has left
        except web.HTTPRequestEntityTooLarge:
            return _error(413, f"the body is larger than {MAX_UPLOAD_BYTES >> 20} MB")
        except AntiphonError as error:
            if not response.prepared:
                return error_response(error)
            if request.transport:  # so that the client does not take half a file for the whole
                request.transport.abort()
        return response

    async def _stream_speech(self, request: web.Request, response: web.StreamResponse) -> None:
        try:
            fields = dict(await request.json())
        except (ValueError, TypeError, RecursionError):
            raise InvalidInputError("the body must be a JSON object") from None
        body = validated(_SpeechBody, fields)
        options = SpeechOptions(speed=body.speed, language=body.language)
        options.engine = body.model if body.model in ENGINES else ""
        options.voice = "" if body.voice in _OPENAI_VOICES else body.voice
        writer = ContainerWriter(body.response_format, _RATE)
        response.content_type = CONTAINERS[body.response_format].media_type

        async def requests() -> AsyncIterator[pb.SpeakRequest]:
            output = AudioFormat(_RATE).to_proto()
            yield pb.SpeakRequest(config=pb.SpeakConfig(output=output, speech=options))
            yield pb.SpeakRequest(text=body.input)

        async def send(data: bytes) -> None:
            await response.prepare(request)
            await response.write(data)

        async def write(made: pb.SpeakResponse) -> None:
            if made.audio.data:
                await send(await asyncio.to_thread(writer.push, made.audio.data))

        await self._serve("Speak", self._speak, request, requests(), write)
        await send(writer.finish())

    async def transcriptions(self, request: web.Request) -> web.Response:
        try:
            return await self._transcription(request)
        except web.HTTPRequestEntityTooLarge:
            return _error(413, f"the upload is larger than {MAX_UPLOAD_BYTES >> 20} MB")
        except AntiphonError as error:
            return error_response(error)

    async def _transcription(self, request: web.Request) -> web.Response:
        try:
            form = await request.post()
        except (ValueError, LookupError):
            raise InvalidInputError("the body must be a multipart form") from None
        if not isinstance(upload := form.get("file"), web.FileField):
            raise InvalidInputError("file: an audio file is required")
        body = validated(_TranscriptionBody, {k: v for k, v in form.items() if isinstance(v, str)})
        with upload.file:
            samples = await asyncio.to_thread(lambda: decode_audio(upload.file.read(), "file"))
        vocabulary = [body.prompt[-_PROMPT_CHARS:]] if body.prompt.strip() else []
        listen = ListenOptions(language=body.language, vocabulary=vocabulary)
        finals: list[Transcript] = []

        async def requests() -> AsyncIterator[pb.TranscribeRequest]:
            config = pb.TranscribeConfig(input=AudioFormat().to_proto(), listen=listen)
            yield pb.TranscribeRequest(config=config)
            for start in range(0, len(samples), ASR_RATE):
                yield pb.TranscribeRequest(audio=encode(samples[start : start + ASR_RATE]))

        async def write(heard: pb.TranscribeResponse) -> None:
            if heard.transcript.final and heard.transcript.text:
                finals.append(heard.transcript)

        await self._serve("Transcribe", self._transcribe, request, requests(), write)
        result: dict[str, Any] = {"text": " ".join(final.text for final in finals)}
        if body.response_format == "text":
            return web.Response(text=result["text"] + "\n")
        if body.response_format in ("srt", "vtt"):
            return web.Response(text=_subtitles(finals, srt=body.response_format == "srt"))
        if body.response_format == "verbose_json":
            result["language"] = body.language or self._language
            result["duration"] = len(samples) / ASR_RATE
            result["segments"] = [
                {"id": number, "start": final.start, "end": final.end, "text": final.text}
                for number, final in enumerate(finals)
            ]
        return web.json_response(result)
