"""A recogniser behind any OpenAI-compatible `/audio/transcriptions` endpoint."""

import io

import openai
import soundfile

from antiphon.core.asr_settings import RemoteAsrSettings
from antiphon.core.errors import UnavailableError
from antiphon.recognition.engine import Engine, Speech
from antiphon.recognition.features import RATE
from antiphon.runtime.openai_server import OpenAiServer, key_for

KEY_VARIABLE = "ANTIPHON_ASR_API_KEY"

_UTTERANCE_SECONDS = 2  # from the start of speech to its request, for a short one


def _wav(speech: Speech) -> bytes:
    file = io.BytesIO()
    soundfile.write(file, speech.samples, RATE, "PCM_16", format="WAV")
    return file.getvalue()


class RemoteRecognizer(Engine):
    def __init__(self, settings: RemoteAsrSettings) -> None:
        key = key_for(settings.url, KEY_VARIABLE)
        self._api = OpenAiServer(settings.url, key, "/audio/transcriptions")
        self._model = settings.model
        self._server = f"the transcription server at {self._api.host}"

    async def transcribe(self, speech: Speech) -> str:
        self._api.request_begins()
        try:
            answer = await self._api.client.audio.transcriptions.create(
                file=("speech.wav", _wav(speech), "audio/wav"),
                model=self._model,
                language=speech.language,
                prompt=speech.prompt or openai.omit,
                response_format="json",
            )
        except openai.APIConnectionError:
            raise UnavailableError(f"cannot reach {self._server}") from None
        except openai.APIStatusError as error:
            raise UnavailableError(
                f"{self._server} {self._api.refusal(error, KEY_VARIABLE)}"
            ) from error
        except ValueError:
            raise UnavailableError(f"{self._server} sent JSON that is not valid") from None
        self._api.request_completed()
        if not isinstance(text := getattr(answer, "text", None), str):
            raise UnavailableError(f"{self._server} sent no JSON with `text`: check asr.remote.url")
        return text

    def keep_warm(self) -> None:
        self._api.keep_warm(_UTTERANCE_SECONDS)

    async def close(self) -> None:
        await self._api.close()
