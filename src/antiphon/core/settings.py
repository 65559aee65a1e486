"""Settings: defaults, then a TOML file, then ANTIPHON_* variables, then command-line flags."""

import os
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    SerializerFunctionWrapHandler,
    ValidationError,
    field_validator,
    model_serializer,
    model_validator,
)
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict, SettingsError

from .asr_settings import AsrSettings
from .errors import InvalidInputError
from .phone_settings import PhoneSettings
from .section import Days, Port, Positive, Seconds, Section, Sentence, Tenant, Url, WebhookSecret
from .voice_settings import VoiceSettings
from .webrtc_settings import WebRtcSettings

Topic = Literal[
    "weather",
    "places",
    "exchange",
    "markets",
    "news",
    "sport",
    "traffic",
    "transit",
    "events",
    "shopping",
    "recipes",
    "facts",
]
Device = Annotated[str, Field(pattern=r"^(auto|cpu|cuda|\w+ExecutionProvider)$")]
Stage = Literal["asr", "predictor", "llm", "lm", "acoustic", "vocoder", "tts", "pronunciation"]
ApiKeys = Annotated[
    tuple[Annotated[str, Field(pattern=r"^[!-~]{1,256}$")], ...],
    BeforeValidator(lambda keys: [str(keys)] if isinstance(keys, str | int) else keys),
    Field(min_length=1),
]
Model = TypeVar("Model", bound=BaseModel)

DEFAULT_PORT = 7710
DEFAULT_TENANT = "default"
DEFAULT_LLM = "ibm-granite/granite-4.0-350m"
SPEECH_STAGES = ("lm", "acoustic", "vocoder")
STAGES = ("asr", "predictor", "llm", *SPEECH_STAGES)
ALL_STAGES = (*STAGES, "pronunciation")  # the last takes no part in a turn
SERVICES = ("gateway", *ALL_STAGES, "tts")  # a mesh adds the last if the settings need it
MAX_CLIP_SECONDS = 120  # of a recording that the agent plays
MAX_TEXT_CHARS = 20_000  # in one reply, typed turn, prompt or text to speak


def _keeps_the_request(extra: dict[str, Any]) -> dict[str, Any]:
    if taken := sorted(extra.keys() & {"messages", "model", "n", "stream", "tools"}):
        raise ValueError(f"cannot set {taken[0]}")
    return extra


class FallbackSettings(Section):
    url: Url
    model: str | None = None
    api_key_env: str | None = None  # the variable that holds its key; it never gets the first's
    extra: Annotated[dict[str, Any], AfterValidator(_keeps_the_request)] = {}
    calls_tools: bool | None = None
    starts_in_reasoning: bool = False


class LlmSettings(Section):
    enabled: bool = True
    url: Url | None = None  # an OpenAI-compatible base URL; unset runs the model in the mesh
    model: str | None = None
    system_prompt: str = "You are a voice assistant. Answer in one or two short sentences."
    temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    top_p: Annotated[float, Field(gt=0, le=1)] | None = None
    max_tokens: Positive = 200
    context_tokens: Annotated[int, Field(ge=128)] = 4096  # unless set, a remote server's own
    extra: Annotated[dict[str, Any], AfterValidator(_keeps_the_request)] = {}  # for each request
    timeout_s: Annotated[float, Field(gt=0)] = 8  # with no word to say
    fallbacks: tuple[FallbackSettings, ...] = ()  # in the order to try them
    threads: Positive = 2
    starts_in_reasoning: bool = False  # the model sends only the closing tag
    calls_tools: bool | None = None  # unset asks the server, or goes by the embedded model
    search_chars: Annotated[int, Field(ge=40)] = 240  # for a small model

    @model_serializer(mode="wrap")
    def _keep_unset(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """Settings are copied and sent to the services as dumps."""
        fields: dict[str, Any] = dump(self)
        if "context_tokens" not in self.model_fields_set:
            fields.pop("context_tokens", None)
        return fields


class WebSettings(Section):
    provider: Literal["searxng", "exa"]
    url: Url | None = None
    results: Annotated[int, Field(ge=1, le=10)] = 3
    expiry_s: dict[Topic, Seconds] = {}  # over the defaults

    @model_validator(mode="after")
    def _has_an_address(self) -> Self:
        if self.provider == "searxng" and not self.url:
            raise ValueError("searxng needs the url of your own instance")
        return self


class McpToolSettings(Section):
    examples: tuple[str, ...] = ()
    read_only: bool | None = None  # unset takes the server's word
    shared: bool = False
    expiry_s: Seconds = 0
    timeout_s: Seconds = 0
    context: dict[str, str] = {}  # argument -> the key of the caller's context that fills it


class McpSettings(Section):
    command: tuple[str, ...] = ()
    env: dict[str, str] = {}
    url: Url | None = None
    headers: dict[str, str] = {}
    tools: dict[str, McpToolSettings] = {}

    @model_validator(mode="after")
    def _has_one_transport(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("set either command or url")
        return self


class ToolSettings(Section):
    timeout_s: Annotated[float, Field(gt=0, le=600)] = 10
    result_chars: Annotated[int, Field(ge=40, le=MAX_TEXT_CHARS)] = 1500
    web: WebSettings | None = None
    documents: Path | None = None
    mcp: dict[str, McpSettings] = {}


class SpeculationSettings(Section):
    enabled: bool = True
    model: Literal["learned", "rules"] = "learned"
    threshold: Annotated[float, Field(gt=0, le=1)] = 0.5
    budget: Annotated[int, Field(ge=0, le=32)] = 12  # calls started early in one turn
    drafts: Annotated[int, Field(ge=0, le=32)] = 3  # replies started early in one turn
    first_words: Positive = 3
    every_words: Positive = 1
    pause_ms: Annotated[int, Field(ge=0)] = 90
    sentence_marks: str = ".?!;"
    conjunctions: tuple[str, ...] = ("and", "but", "also", "then", "while", "plus", "because", "so")
    # With an LLM that calls tools: put results in its prompt; answer its calls from earlier ones.
    inject: bool = True
    reuse: bool = True
    hedge: bool = True  # send a slow web search a second time


class PronunciationSettings(Section):
    capacity: Positive = 10_000  # entries of one tenant
    when_full: Literal["refuse", "evict"] = "refuse"  # evict drops the least recently used
    steps: Annotated[int, Field(ge=0, le=1000)] = 16
    threads: Positive = 2


class TlsSettings(Section):
    cert: Path
    key: Path


class MeshTlsSettings(TlsSettings):
    ca: Path
    name: str = "antiphon"  # in every stage's certificate, since their addresses come and go


class GatewaySettings(Section):
    agents: Path | None = None  # a folder, in which NAME.toml is an agent
    greeting: str = ""
    # Said when a turn fails, and when speech is lost because asr is down. Empty says nothing.
    apology: Sentence = "Sorry, something went wrong on my side. Please try again."
    not_heard: Sentence = "Sorry, I could not hear that. Please say it again in a moment."
    # By language, over those. A default that is unchanged follows the call's language by itself.
    apology_in: dict[str, Sentence] = {}
    not_heard_in: dict[str, Sentence] = {}
    max_conversations: Positive | None = None  # unset is what the machine can serve
    max_load: Annotated[float, Field(ge=0, le=1)] = 0.4  # of a stage; 0 is no limit
    max_requests: Positive = 32  # speak and transcribe streams at once
    max_conversations_per_tenant: Positive | None = None
    streams_per_minute: Positive = 3000  # that one tenant may open
    max_utterance_s: Annotated[float, Field(gt=0)] = 900  # in a conversation
    idle_s: Annotated[float, Field(gt=0)] = 900  # with no message in either direction
    slow_reader_s: Annotated[float, Field(gt=0)] = 120  # for a client to take one message
    resume_s: Seconds = 600  # for which Redis keeps a call after its line drops; 0 stores nothing
    record: Literal["asked", "always", "never"] = "asked"
    recordings: Path | None = None  # unset is `recordings` in the data folder
    database: str = Field(default="", repr=False)  # a URL; empty is `calls.db` in the data folder
    # These three are for a call whose agent does not say, or that has none.
    keep_days: Days = 30
    mask_cards: bool = True
    webhook_secret: WebhookSecret = Field(default="", repr=False)  # empty makes one
    api_keys: dict[Tenant, ApiKeys] = Field(default={}, repr=False)
    tls: TlsSettings | None = None
    page: bool = True
    allowed_origins: tuple[str, ...] = ()  # other sites whose pages may open the WebSocket
    http_port: Port | None = None  # the page; unset tries the gRPC port + 1, then any

    @field_validator("api_keys")
    @classmethod
    def _each_key_has_one_tenant(cls, keys: dict[str, ApiKeys]) -> dict[str, ApiKeys]:
        listed = [key for own in keys.values() for key in {*own}]
        if len({*listed}) < len(listed):
            raise ValueError("two tenants have the same key")
        return keys


def _default_data_dir() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "antiphon"


class Settings(Section):
    version: Literal[1] = 1
    host: str = "127.0.0.1"
    port: Port = DEFAULT_PORT
    metrics_port: Port = 0
    health_port: Port | None = None  # gRPC health alone and never TLS, for probes
    insecure: bool = False  # listen beyond loopback with no API key or mutual TLS
    mesh_tls: MeshTlsSettings | None = None
    drain_s: Seconds = 30  # for open streams to finish after SIGTERM
    stuck_s: Annotated[float, Field(ge=1)] = 60  # a step that takes longer ends the process
    data_dir: Path = Field(default_factory=_default_data_dir)
    redis: str | None = None
    device: Device = "auto"
    otlp_endpoint: str | None = None
    record_transcripts: bool = False  # in the gateway's log and in traces
    addresses: dict[Stage, str] = {}
    gateway: GatewaySettings = GatewaySettings()
    phone: PhoneSettings = PhoneSettings()
    webrtc: WebRtcSettings = WebRtcSettings()
    asr: AsrSettings = AsrSettings()
    llm: LlmSettings = LlmSettings()
    voice: VoiceSettings = VoiceSettings()
    tools: ToolSettings = ToolSettings()
    speculation: SpeculationSettings = SpeculationSettings()
    pronunciation: PronunciationSettings = PronunciationSettings()

    @model_validator(mode="before")
    @classmethod
    def _without_retired_keys(cls, fields: Any) -> Any:
        """A config file of 0.1 may set `batch`."""
        is_table = isinstance(fields, dict)
        return {key: fields[key] for key in fields if key != "batch"} if is_table else fields


class _Environment(BaseSettings, Settings):
    model_config = SettingsConfigDict(env_prefix="ANTIPHON_", env_nested_delimiter="__")


def _merged(base: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in over.items():
        nested = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = _merged(base[key], value) if nested else value
    return merged


def read_toml(path: Path | None) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig")) if path else {}
    except OSError as error:
        raise InvalidInputError(f"cannot read {path}: {error.strerror}") from error
    except ValueError as error:
        raise InvalidInputError(f"{path} is not valid UTF-8 TOML: {error}") from error


def validated(model: type[Model], *layers: dict[str, Any]) -> Model:
    """Build `model` from layers of values, later ones winning. A mistake names its key."""
    fields: dict[str, Any] = {}
    for layer in layers:
        fields = _merged(fields, layer)
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        reason = "no such setting" if first["type"] == "extra_forbidden" else first["msg"]
        key = ".".join(map(str, first["loc"]))
        raise InvalidInputError(f"{key}: {reason.removeprefix('Value error, ')}") from None


def load_settings(config: Path | None = None, **overrides: Any) -> Settings:
    """`overrides` that are None are left out, as for a flag that was not given."""
    try:
        environment = EnvSettingsSource(_Environment)()
    except SettingsError as error:
        raise InvalidInputError(f"an ANTIPHON_ variable is not valid JSON: {error}") from None
    given = {key: value for key, value in overrides.items() if value is not None}
    return validated(Settings, read_toml(config), environment, given)


def changed(settings: Settings, **over: Any) -> Settings:
    """A section that is given as a dictionary keeps its other keys."""
    return validated(Settings, settings.model_dump(), over)
