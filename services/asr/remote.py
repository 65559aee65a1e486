"""A recogniser behind any OpenAI-compatible `/audio/transcriptions` endpoint."""

import asyncio
import contextlib
import io
import os
import time
from urllib.parse import parse_qsl, urlsplit

import openai
import soundfile

from antiphon.core.asr_settings import RemoteAsrSettings
from antiphon.core.errors import UnavailableError
from antiphon.recognition.engine import Engine, Speech
from antiphon.recognition.features import RATE

KEY_VARIABLE = "ANTIPHON_ASR_API_KEY"

_ROUTE = "/audio/transcriptions"
_IDLE_SECONDS = 600  # for which a connection is kept
_TRUSTED_SECONDS = 2  # after that, the server may close it before the speaker has finished
_WARMING_SECONDS = 5
_REASON_CHARS = 200


def _wav(speech: Speech) -> bytes:
    file = io.BytesIO()
    soundfile.write(file, speech.samples, RATE, "PCM_16", format="WAV")
    return file.getvalue()


class RemoteEngine(Engine):
    def __init__(self, settings: RemoteAsrSettings) -> None:
        url = urlsplit(settings.url)
        query = dict(parse_qsl(url.query))
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not self._key and url.hostname == "api.openai.com":  # no other server is sent that key
            self._key = os.environ.get("OPENAI_API_KEY", "").strip()
        self._model = settings.model
        self._server = f"the transcription server at {url.netloc.rpartition('@')[2]}"
        self._used_at = -float("inf")
        self._warming: asyncio.Task[None] | None = None
        limits = type(openai.DEFAULT_CONNECTION_LIMITS)(keepalive_expiry=_IDLE_SECONDS)
        self._http = openai.DefaultAsyncHttpxClient(limits=limits)
        self._client = openai.AsyncOpenAI(
            base_url=url._replace(path=url.path.removesuffix(_ROUTE), query="").geturl(),
            api_key=self._key or "none",
            default_query=query,
            default_headers={"api-key": self._key} if "api-version" in query else {},  # Azure
            http_client=self._http,
            max_retries=0,
            timeout=None,
        )

    async def transcribe(self, speech: Speech) -> str:
        self._used_at = -float("inf")  # a request that is cancelled takes its connection with it
        try:
            answer = await self._client.audio.transcriptions.create(
                file=("speech.wav", _wav(speech), "audio/wav"),
                model=self._model,
                language=speech.language,
                prompt=speech.prompt or openai.omit,
                response_format="json",
            )
        except openai.APIConnectionError:
            raise UnavailableError(f"cannot reach {self._server}") from None
        except openai.APIStatusError as error:
            raise UnavailableError(self._refusal(error)) from None
        except ValueError:
            raise UnavailableError(f"{self._server} sent JSON that is not valid") from None
        self._used_at = time.monotonic()
        if not isinstance(text := getattr(answer, "text", None), str):
            raise UnavailableError(f"{self._server} sent no JSON with `text`: check asr.remote.url")
        return text

    def _refusal(self, error: openai.APIStatusError) -> str:
        said = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
        reason = " ".join(str(said or "").split())
        if self._key:
            reason = reason.replace(self._key, "***")
        advice = f" (set {KEY_VARIABLE})" if error.status_code == 401 else ""
        return f"{self._server} answered {error.status_code}{advice}: {reason[:_REASON_CHARS]}"

    def keep_warm(self) -> None:
        """The handshake is then over by the time that the speaker pauses."""
        if self._warming is None and time.monotonic() - self._used_at > _TRUSTED_SECONDS:
            self._warming = asyncio.create_task(self._open_connection())

    async def _open_connection(self) -> None:
        with contextlib.suppress(Exception):  # the request that matters will report it
            await self._http.head(self._client.base_url, timeout=_WARMING_SECONDS)
        self._used_at = time.monotonic()
        self._warming = None

    async def close(self) -> None:
        if self._warming:
            self._warming.cancel()
        await self._client.close()
