"""Options of sessions and responses: as the conversation takes them, and as a client sees them."""

import json
from collections.abc import Sequence

from antiphon.audio.pcm import AudioFormat
from antiphon.v1 import gateway_pb2 as pb
from antiphon.v1.common_pb2 import ListenOptions
from antiphon.v1.stepwise_pb2 import ReplyStyle, Respond, Stepwise
from antiphon.v1.tools_pb2 import ToolSpec

from ..openai_names import own_voice, vocabulary_of
from .schema import (
    Format,
    Function,
    NamedFunction,
    ResponseOptions,
    SessionOptions,
    Transcription,
    parsed,
)
from .wire import Json, RefusedError

FORMATS = {
    "audio/pcm": AudioFormat(24_000),
    "audio/pcmu": AudioFormat(8000, "mulaw"),
    "audio/pcma": AudioFormat(8000, "alaw"),
}
_PATIENCE = {"low": 2.0, "high": 0.5}
_MERGED = ("audio", "input", "output")  # every other object is replaced whole
_NULLABLE = ("turn_detection", "transcription", "noise_reduction", "tracing", "reasoning")
_READ_ONLY = ("id", "object", "expires_at")  # a client may send back the session that it was given


def merged(old: Json, new: Json) -> Json:
    fields = dict(old)
    for key, value in new.items():
        if key in _MERGED and isinstance(value, dict):
            fields[key] = merged(old.get(key, {}), value)
        elif value is not None or key in _NULLABLE:
            fields[key] = value
    return fields


def checked_format(given: Format, param: str) -> AudioFormat:
    known = FORMATS[given.type]
    if given.rate not in (None, known.sample_rate):
        raise RefusedError(f"{given.type} is at {known.sample_rate} Hz", f"{param}.rate")
    return known


def changed(session: SessionOptions, fields: Json) -> SessionOptions:
    given = {key: value for key, value in fields.items() if key not in _READ_ONLY}
    new = parsed(SessionOptions, merged(session.model_dump(), given), "session")
    checked_format(new.audio.input.format, "session.audio.input.format")
    checked_format(new.audio.output.format, "session.audio.output.format")
    return new


def _specs(functions: Sequence[Function]) -> list[ToolSpec]:
    return [
        ToolSpec(
            name=function.name,
            description=function.description,
            parameters=json.dumps(function.parameters) if function.parameters else "",
            examples=function.examples,
            read_only=function.read_only,
        )
        for function in functions
    ]


def _style(session: SessionOptions, own: ResponseOptions) -> ReplyStyle:
    limit = own.max_output_tokens or session.max_output_tokens
    choice = "none" if own.tools == [] else own.tool_choice or session.tool_choice
    parallel = own.parallel_tool_calls
    style = ReplyStyle(
        system_prompt=own.instructions,
        text_only="audio" not in (own.output_modalities or session.output_modalities),
        max_tokens=0 if limit == "inf" else limit,
        one_call=not (session.parallel_tool_calls if parallel is None else parallel),
    )
    if isinstance(choice, NamedFunction):
        style.tool_choice.tool = choice.name
    elif choice == "none":
        style.tool_choice.none = True
    elif choice == "required":
        style.tool_choice.required = True
    return style


def respond(session: SessionOptions, own: ResponseOptions) -> Respond:
    """All but its input."""
    asked = Respond(style=_style(session, own), tools=_specs(own.tools or []))
    asked.outside = own.conversation == "none"
    if own.audio and own.audio.output and own.audio.output.voice is not None:
        asked.voice = own_voice(own.audio.output.voice)
    return asked


def _stepwise(session: SessionOptions) -> Stepwise:
    detection = session.audio.input.turn_detection
    mode = Stepwise(style=_style(session, ResponseOptions()))
    if session.type == "transcription":
        mode.replies = Stepwise.REPLIES_NONE
    elif not detection or detection.create_response is False:
        mode.replies = Stepwise.REPLIES_ON_REQUEST
    if not detection or detection.interrupt_response is False:
        mode.barge_in = Stepwise.BARGE_IN_NEVER
    elif detection.type == "server_vad":
        mode.barge_in = Stepwise.BARGE_IN_ANY_SPEECH
    return mode


def listening(session: SessionOptions) -> ListenOptions:
    hints = session.audio.input.transcription or Transcription()
    detection = session.audio.input.turn_detection
    languages = [hints.language] if hints.language else hints.languages or []
    options = ListenOptions(
        language="auto" if len(languages) > 1 else "".join(languages),
        languages=languages if len(languages) > 1 else [],
        vocabulary=[*(hints.keywords or []), *vocabulary_of(hints.prompt or "")],
        push_to_talk=detection is None,
    )
    if detection and detection.silence_duration_ms is not None:
        options.silence_ms = max(1, detection.silence_duration_ms)
    if detection and detection.eagerness in _PATIENCE:
        options.patience = _PATIENCE[detection.eagerness]
    return options


def updates(session: SessionOptions, usual_speed: float) -> dict[str, pb.Update]:
    """By the field that a refusal of each would name."""
    output = session.audio.output
    detection = session.audio.input.turn_detection
    idle = pb.IdleOptions(after_s=((detection and detection.idle_timeout_ms) or 0) / 1000)
    return {
        "session.tools": pb.Update(tools=_specs(session.tools), no_tools=not session.tools),
        "session.audio.output.voice": pb.Update(voice=own_voice(output.voice)),
        "session.audio.output.speed": pb.Update(speed=output.speed or usual_speed),
        "session.audio.input.transcription": pb.Update(listen=listening(session)),
        "session.tool_choice": pb.Update(stepwise=_stepwise(session), idle=idle),
        "session.instructions": pb.Update(system_prompt=session.instructions),
    }


def opening(session: SessionOptions) -> pb.ConverseConfig:
    """For a session that has only its defaults. The conversation's two formats never change."""
    return pb.ConverseConfig(
        input=AudioFormat().to_proto(),
        output=FORMATS["audio/pcm"].to_proto(),
        greeting="",
        stepwise=_stepwise(session),
    )


def format_json(given: Format) -> Json:
    return {"type": given.type} | ({"rate": 24_000} if given.type == "audio/pcm" else {})


def session_json(session: SessionOptions, session_id: str) -> Json:
    """Some clients read a missing switch as off, so the defaults are written out."""
    fields = session.model_dump(exclude_none=True)
    heard = fields["audio"]["input"]
    heard["format"] = format_json(session.audio.input.format)
    fields["audio"]["output"]["format"] = format_json(session.audio.output.format)
    if "turn_detection" in heard:
        switches = {"create_response": True, "interrupt_response": True}
        heard["turn_detection"] = switches | heard["turn_detection"]
    if "transcription" in heard:
        unset = {"model": "antiphon", "language": None, "prompt": None}
        heard["transcription"] = unset | heard["transcription"]
    if "noise_reduction" in heard:
        heard["noise_reduction"].setdefault("type", None)
    for key in ("turn_detection", "transcription", "noise_reduction"):
        heard.setdefault(key, None)
    if session.type == "transcription":
        named = {"id": session_id, "object": "realtime.transcription_session"}
        return named | {"type": session.type, "audio": {"input": heard}}
    return {"id": session_id, "object": "realtime.session"} | fields
