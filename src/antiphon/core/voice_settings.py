"""The `[voice]` section."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, TypeAdapter, field_validator, model_validator

from .section import Positive, Seconds, Section, Url

Engine = Literal["antiphon", "piper", "supertonic", "kokoro", "remote"]

ENGINES: tuple[str, ...] = get_args(Engine)
MIN_SPEED, MAX_SPEED = 0.5, 2.0
MAX_STEPS = 32


def _table_or_switch(value: Any) -> Any:
    """`true` is a table of defaults, and `false` is none."""
    if not isinstance(value, bool | int | str):
        return value
    try:
        return {} if TypeAdapter(bool).validate_python(value) else None
    except ValueError:
        raise ValueError("must be true, false or a table") from None


class SupertonicSettings(Section):
    model: str = "supertonic-3"
    folder: Path | None = None  # unset downloads it
    voice: str = "F1"
    steps: Annotated[int, Field(ge=1, le=MAX_STEPS)] = 5


class KokoroSettings(Section):
    voices: tuple[str, ...] = ()  # each is its language's default; the first is the engine's
    folder: Path | None = None  # unset downloads it
    quantized: bool = True
    threads: Positive = 2
    preload: tuple[str, ...] | None = None  # languages; others load on use. Unset is all installed


class RemoteVoiceSettings(Section):
    url: Url  # an OpenAI-compatible base URL
    model: str = "tts-1"
    voice: str = "alloy"
    voices: dict[str, str] = {}  # by language, over `voice`
    languages: tuple[str, ...] = ()  # unset is any; the first is for requests that name none
    language_field: str = ""  # of the request, for a server that must be told
    format: Literal["pcm", "wav"] = "pcm"
    sample_rate: Annotated[int, Field(ge=8000, le=192_000)] = 24_000  # of its pcm
    extra: dict[str, Any] = {}  # for each request
    timeout_s: Annotated[float, Field(gt=0, le=60)] = 3  # with no audio
    retry_s: Seconds = 15  # for which it is not asked again after that

    @property
    def language(self) -> str:
        return self.languages[0] if self.languages else "en"

    @field_validator("extra")
    @classmethod
    def _keeps_the_audio(cls, extra: dict[str, Any]) -> dict[str, Any]:
        for key in ("input", "response_format", "stream_format"):
            if key in extra:
                raise ValueError(f"cannot set {key}")
        return extra


class VoiceSettings(Section):
    engine: str = "antiphon"  # one of ENGINES, or of `plugins`
    piper: tuple[str, ...] = ()  # names or .onnx files; the first is that engine's default
    supertonic: Annotated[SupertonicSettings | None, BeforeValidator(_table_or_switch)] = None
    kokoro: Annotated[KokoroSettings | None, BeforeValidator(_table_or_switch)] = None
    remote: RemoteVoiceSettings | None = None
    plugins: dict[str, dict[str, Any]] = {}  # other packages' engines, each with its options
    threads: Positive = 1
    default: str = "ljspeech"  # a shipped voice, or a folder from `antiphon train`
    others: tuple[str, ...] = ("ljspeech", "john")
    cloning: bool = True  # false: no voice can be cloned or imported, and no clone speaks
    cloning_model: Path | None = None  # a folder from `antiphon voice train`; unset is the shipped
    max_clones: Positive = 100  # for each tenant
    default_clone: str = ""  # speaks in place of `default`, for a request that names no voice
    speed: Annotated[float, Field(ge=MIN_SPEED, le=MAX_SPEED)] = 1.0
    temperature: Annotated[float, Field(ge=0, le=2)] = 0.7
    seed: Annotated[int, Field(ge=0, lt=2**64)] | None = None  # for requests that give none
    draft_modules: Annotated[int, Field(ge=0)] = 3
    steps: Annotated[int, Field(ge=1, le=MAX_STEPS)] = 1
    noise: Annotated[float, Field(ge=0, le=2)] = 0.7
    light_vocoder: bool = True  # for a small voice that has one; false is its teacher's
    first_chunk_ms: Positive = 100

    @property
    def tts_engines(self) -> tuple[str, ...]:
        """Those that the tts service runs."""
        return (*(name for name in ENGINES[1:] if getattr(self, name)), *self.plugins)

    @property
    def engines(self) -> tuple[str, ...]:
        return ("antiphon", *self.tts_engines)

    @model_validator(mode="after")
    def _has_its_engine(self) -> Self:
        if taken := sorted(self.plugins.keys() & {*ENGINES}):
            raise ValueError(f"plugins.{taken[0]} has the name of a built-in engine")
        if self.engine in self.engines:
            return self
        if self.engine in ENGINES:
            raise ValueError(f"engine is {self.engine}, but voice.{self.engine} is not set")
        raise ValueError(f"engine must be one of {', '.join(ENGINES)}, or of voice.plugins")
