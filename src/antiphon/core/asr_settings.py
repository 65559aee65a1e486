"""The `[asr]` section."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from .section import Positive, Seconds, Section, Url

MULTILINGUAL_MODEL = "openai/whisper-base"
ENGLISH_MODEL = "openai/whisper-base.en"
MIN_PATIENCE = 0.25
MAX_PATIENCE = 4.0


class RemoteAsrSettings(Section):
    url: Url  # an OpenAI-compatible base URL
    model: str = "whisper-1"


class AsrSettings(Section):
    model: str = MULTILINGUAL_MODEL
    english_model: str | None = None  # where the language is set to English
    language: str = "en"  # or "auto"
    languages: tuple[str, ...] = ()  # with auto: the candidates, of which the first is assumed
    # For each finished turn: "whisper", "remote" or a package's. Unset is remote if that is given.
    engine: str | None = None
    remote: RemoteAsrSettings | None = None
    engine_options: dict[str, Any] = {}  # for a package's engine
    engine_timeout_s: Annotated[float, Field(gt=0, le=60)] = 3  # plus a fifth of the audio's length
    engine_retry_s: Seconds = 15  # for which Whisper stands in after a failure
    # For transcription, never a conversation. Unset is 5 with auto, and 1 with a fixed language.
    beams: Annotated[int, Field(ge=1, le=10)] | None = None
    threads: Positive = 2
    vocabulary: tuple[str, ...] = ()
    partial_interval_ms: Positive = 400
    end_of_turn: Literal["learned", "fixed"] = "learned"
    patience: Annotated[float, Field(ge=MIN_PATIENCE, le=MAX_PATIENCE)] = 1.0  # times every wait
    ignore_distant_talk: bool = True
    # By the kind of sentence: for transcription, and for a conversation if end_of_turn is "fixed".
    question_silence_ms: Positive = 440
    request_silence_ms: Positive = 600
    statement_silence_ms: Positive = 1050
    unfinished_silence_ms: Positive = 1500

    def model_for(self, language: str) -> str:
        """`language` is a tag, or "auto"."""
        if not re.match(r"(?i)en(?![a-z])", language):
            return self.model
        return self.english_model or (
            ENGLISH_MODEL if self.model == MULTILINGUAL_MODEL else self.model
        )

    @model_validator(mode="after")
    def _has_its_engine(self) -> Self:
        if self.engine == "remote" and not self.remote:
            raise ValueError("engine is remote, but asr.remote.url is not set")
        return self
