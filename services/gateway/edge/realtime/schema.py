"""What a client may send. It is OpenAI's schema, less what cannot be honoured."""

from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from antiphon.core.settings import MAX_TEXT_CHARS
from antiphon.core.voice_settings import MAX_SPEED, MIN_SPEED
from antiphon.tools.specs import MAX_TOOLS

from ...options import MAX_SILENCE_MS
from .wire import Json, RefusedError

Model = TypeVar("Model", bound=BaseModel)
_CODES = {"extra_forbidden": "unknown_parameter", "missing": "missing_required_parameter"}


def _unsupported(reason: str) -> BeforeValidator:
    def refuse(value: object) -> None:
        if value:
            raise ValueError(reason)

    return BeforeValidator(refuse)


Text = Annotated[str, Field(max_length=MAX_TEXT_CHARS)]
Id = Annotated[str, Field(min_length=1, max_length=64)]
Name = Annotated[str, Field(max_length=200)]
Voice = Annotated[Name, BeforeValidator(lambda v: v.get("id") if isinstance(v, dict) else v)]
Modalities = Annotated[list[Literal["audio", "text"]], Field(min_length=1)]
TokenLimit = Annotated[int, Field(ge=1, lt=2**31)] | Literal["inf"]
StoredPrompt = Annotated[None, _unsupported("there are no stored prompts: send instructions")]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Format(Strict):
    type: Literal["audio/pcm", "audio/pcmu", "audio/pcma"] = "audio/pcm"
    rate: Literal[24000, 8000] | None = None


class Transcription(Strict):
    model: Name | None = None
    language: Name | None = None
    languages: Annotated[list[Name], Field(max_length=100)] | None = None
    prompt: Text | None = None
    keywords: Annotated[list[Name], Field(max_length=100)] | None = None
    delay: Name | None = None


class TurnDetection(Strict):
    type: Literal["server_vad", "semantic_vad"] = "server_vad"
    create_response: bool | None = None
    interrupt_response: bool | None = None
    eagerness: Literal["low", "medium", "high", "auto"] | None = None
    silence_duration_ms: Annotated[int, Field(ge=0, le=MAX_SILENCE_MS)] | None = None
    idle_timeout_ms: Annotated[int, Field(ge=1000, le=3_600_000)] | None = None
    prefix_padding_ms: Annotated[int, Field(ge=0)] | None = None
    threshold: Annotated[float, Field(ge=0, le=1)] | None = None


class NoiseReduction(Strict):
    type: Literal["near_field", "far_field"] | None = None
    strength: float | None = None


class AudioIn(Strict):
    format: Format = Format()
    transcription: Transcription | None = None
    noise_reduction: NoiseReduction | None = None
    turn_detection: TurnDetection | None = TurnDetection()


class AudioOut(Strict):
    format: Format = Format()
    voice: Voice = "alloy"
    speed: Annotated[float, Field(ge=MIN_SPEED, le=MAX_SPEED)] | None = None


class AudioOptions(Strict):
    input: AudioIn = AudioIn()
    output: AudioOut = AudioOut()


class Function(Strict):
    type: Literal["function"] = "function"
    name: Name
    description: Text | None = None
    parameters: Json | None = None
    strict: bool | None = None
    # Our own two, as in ToolSpec.
    read_only: bool | None = None
    examples: list[Text] | None = None


class NamedFunction(Strict):
    type: Literal["function"]
    name: Name


Tools = Annotated[list[Function], Field(max_length=MAX_TOOLS)]
ToolChoice = Literal["auto", "none", "required"] | NamedFunction


class Tracing(Strict):
    workflow_name: Name | None = None
    group_id: Name | None = None
    metadata: Json | None = None


class TokenLimits(Strict):
    post_instructions: int | None = None


class Retention(Strict):
    type: Literal["retention_ratio"]
    retention_ratio: float
    token_limits: TokenLimits | None = None


class Reasoning(Strict):
    effort: Literal["minimal", "low", "medium", "high", "xhigh"] | None = None


class SessionOptions(Strict):
    type: Literal["realtime", "transcription"] = "realtime"
    model: Name = "antiphon"
    instructions: Text = ""
    output_modalities: Modalities = ["audio"]
    audio: AudioOptions = AudioOptions()
    tools: Tools = []
    tool_choice: ToolChoice = "auto"
    parallel_tool_calls: bool = True
    max_output_tokens: TokenLimit = "inf"
    truncation: Literal["auto"] | Retention = "auto"
    tracing: Literal["auto"] | Tracing | None = None
    reasoning: Reasoning | None = None
    prompt: StoredPrompt = None
    include: Annotated[None, _unsupported("transcripts have no log probabilities")] = None


class ContentPart(Strict):
    type: Literal["input_text", "output_text", "text", "input_audio", "output_audio", "audio"]
    text: Text | None = None
    transcript: Text | None = None
    audio: str | None = None


class ConversationItem(Strict):
    type: Literal["message", "function_call", "function_call_output", "item_reference"]
    id: Id | None = None
    object: Name | None = None
    status: Name | None = None
    role: Literal["user", "assistant", "system"] | None = None
    content: Annotated[list[ContentPart], Field(max_length=64)] = []
    call_id: Id | None = None
    name: Name | None = None
    arguments: Text | None = None
    output: Text | None = None


class ResponseAudioOut(Strict):
    format: Format | None = None
    voice: Voice | None = None


class ResponseAudio(Strict):
    output: ResponseAudioOut | None = None


class ResponseOptions(Strict):
    conversation: Literal["auto", "none"] | None = None
    input: Annotated[list[ConversationItem], Field(max_length=1000)] | None = None
    instructions: Text | None = None
    output_modalities: Modalities | None = None
    audio: ResponseAudio | None = None
    tools: Tools | None = None
    tool_choice: ToolChoice | None = None
    parallel_tool_calls: bool | None = None
    max_output_tokens: TokenLimit | None = None
    metadata: Annotated[dict[Id, Text], Field(max_length=16)] | None = None
    reasoning: Reasoning | None = None
    prompt: StoredPrompt = None


class Event(Strict):
    type: str
    event_id: Annotated[str, Field(max_length=512)] | None = None


class SessionUpdate(Event):
    session: Json


class Append(Event):
    audio: str


class ItemCreate(Event):
    item: ConversationItem
    previous_item_id: Id | None = None


class OfItem(Event):
    item_id: Id


class ItemTruncate(OfItem):
    content_index: Literal[0]
    audio_end_ms: Annotated[int, Field(ge=0, lt=2**31)]


class ResponseCreate(Event):
    response: ResponseOptions | None = None


class ResponseCancel(Event):
    response_id: Id | None = None


class Expiry(Strict):
    anchor: Literal["created_at"] = "created_at"
    seconds: Annotated[int, Field(ge=10, le=7200)] = 600


class SecretRequest(Strict):
    expires_after: Expiry = Expiry()
    session: Json = {}


def _path(location: tuple[int | str, ...], fields: Any, missing: bool) -> str:
    """As the client wrote it. pydantic adds the names of a union's members."""
    path = ""
    for step in location:
        if isinstance(fields, list) and isinstance(step, int):
            path += f"[{step}]"
        elif isinstance(fields, dict) and step in fields:
            path += f".{str(step)[:80]}"
        else:
            continue
        fields = fields[step]
    return f"{path}.{location[-1]}" if missing else path


def parsed(model: type[Model], fields: Any, prefix: str = "") -> Model:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        param = prefix + _path(first["loc"], fields, first["type"] == "missing")
        unknown = first["type"] == "extra_forbidden"
        reason = "no such field" if unknown else first["msg"].removeprefix("Value error, ")
        code = _CODES.get(first["type"], "invalid_value")
        raise RefusedError(reason, param.lstrip(".") or None, code) from None
