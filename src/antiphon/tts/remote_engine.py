"""A voice behind any OpenAI-compatible `/audio/speech` endpoint."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator
from functools import partial
from typing import Any

import numpy as np
import openai

from ..audio.pcm import Samples
from ..core.errors import InvalidInputError, UnavailableError
from ..core.voice_settings import RemoteVoiceSettings
from ..runtime.cool_down import CoolDown
from ..runtime.openai_server import OpenAiServer, key_for
from ..text.languages import primary_language
from ..v1.common_pb2 import SpeechOptions
from .choice import best_for, cannot_speak
from .clauses import text_of
from .engine import Clause, Rendered, Speaker
from .estimates import WordEstimator
from .remote_audio import BodyDecoder

_KEY_VARIABLE = "ANTIPHON_TTS_API_KEY"
_SLACK_SECONDS = 10  # a clause's audio may last this, and a second for each of its characters


class RemoteEngine:
    def __init__(self, settings: RemoteVoiceSettings) -> None:
        self._settings = settings
        self._api = OpenAiServer(
            settings.url, key_for(settings.url, _KEY_VARIABLE), "/audio/speech"
        )
        self._server = f"the speech server at {self._api.host}"
        self._create = self._api.client.audio.speech.with_streaming_response.create
        self._cool_down = CoolDown(settings.retry_s)

    def speaker(self, options: SpeechOptions, speed: float) -> Speaker:
        """A reply asks before its first words are written, so this is when to connect."""
        settings = self._settings
        tag = options.language or settings.language
        if settings.languages and not best_for(tag, ((t, t) for t in settings.languages)):
            raise cannot_speak("the remote engine", primary_language(tag))
        request: dict[str, Any] = {
            "model": settings.model,
            "voice": options.voice or best_for(tag, settings.voices.items()) or settings.voice,
            "response_format": settings.format,
            "speed": openai.omit if speed == 1 else speed,
            "extra_body": dict(settings.extra),
        }
        if settings.language_field:
            request["extra_body"][settings.language_field] = tag
        if not self._cool_down.is_active:
            self._api.keep_warm()
        say = partial(self._say, request, tag, WordEstimator(tag, speed))
        return Speaker(settings.sample_rate, tag, say)

    async def _say(
        self, request: dict[str, Any], tag: str, words: WordEstimator, clause: Clause
    ) -> AsyncGenerator[Rendered, None]:
        if self._cool_down.is_active:
            raise UnavailableError(f"{self._server} was too slow a moment ago")
        text = text_of(clause, tag)
        seconds = 0.0
        words.begin(clause)
        try:
            async with contextlib.aclosing(self._audio(request | {"input": text})) as pieces:
                async for samples in pieces:
                    seconds += len(samples) / self._settings.sample_rate
                    if seconds > _SLACK_SECONDS + len(text):
                        raise InvalidInputError("far more audio than its text could fill")
                    yield Rendered(samples, words.reached(seconds))
        except Exception as error:  # mid-stream, the client lets its HTTP library's errors through
            raise UnavailableError(self._explain(error)) from None
        if not seconds:
            raise UnavailableError(f"{self._server} sent no audio")
        yield Rendered(np.zeros(0, np.float32), words.ended(seconds))

    async def _audio(self, request: dict[str, Any]) -> AsyncGenerator[Samples, None]:
        """Only waits for the server are timed, and not those for a listener who is behind."""
        settings = self._settings
        self._api.request_begins()
        async with contextlib.AsyncExitStack() as stack:
            async with asyncio.timeout(settings.timeout_s) as first:
                response = await stack.enter_async_context(self._create(**request))
            kind = response.headers.get("content-type", "")
            decoder = BodyDecoder(kind, settings.format, settings.sample_rate)
            body = response.iter_bytes()
            due = first.when()
            data: bytes | None = b""
            while data is not None:
                async with asyncio.timeout_at(due):
                    data = await anext(body, None)
                samples = decoder.push(data or b"", last=data is None)
                if len(samples):
                    yield samples
                    due = asyncio.get_running_loop().time() + settings.timeout_s
        self._api.request_completed()

    def _explain(self, error: Exception) -> str:
        if isinstance(error, TimeoutError):
            self._cool_down.start()  # or each reply would wait
            return f"{self._server} sent no audio for {self._settings.timeout_s:g} s"
        if isinstance(error, InvalidInputError):
            return f"{self._server} sent audio that cannot be played: {error}"
        if isinstance(error, openai.APIConnectionError):
            return f"cannot reach {self._server}"
        if not isinstance(error, openai.APIStatusError):
            return f"{self._server} broke off ({type(error).__name__})"
        return f"{self._server} {self._api.refusal(error, _KEY_VARIABLE)}"
