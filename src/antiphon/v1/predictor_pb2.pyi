from antiphon.v1 import common_pb2 as _common_pb2
from antiphon.v1 import tools_pb2 as _tools_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class PredictRequest(_message.Message):
    __slots__ = ("config", "heard", "end")
    CONFIG_FIELD_NUMBER: _ClassVar[int]
    HEARD_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    config: PredictConfig
    heard: Heard
    end: _common_pb2.End
    def __init__(self, config: _Optional[_Union[PredictConfig, _Mapping]] = ..., heard: _Optional[_Union[Heard, _Mapping]] = ..., end: _Optional[_Union[_common_pb2.End, _Mapping]] = ...) -> None: ...

class PredictConfig(_message.Message):
    __slots__ = ("context", "tools", "assume_search", "agent")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    TOOLS_FIELD_NUMBER: _ClassVar[int]
    ASSUME_SEARCH_FIELD_NUMBER: _ClassVar[int]
    AGENT_FIELD_NUMBER: _ClassVar[int]
    context: _common_pb2.StreamContext
    tools: _containers.RepeatedCompositeFieldContainer[_tools_pb2.ToolSpec]
    assume_search: bool
    agent: _tools_pb2.AgentTools
    def __init__(self, context: _Optional[_Union[_common_pb2.StreamContext, _Mapping]] = ..., tools: _Optional[_Iterable[_Union[_tools_pb2.ToolSpec, _Mapping]]] = ..., assume_search: _Optional[bool] = ..., agent: _Optional[_Union[_tools_pb2.AgentTools, _Mapping]] = ...) -> None: ...

class Heard(_message.Message):
    __slots__ = ("id", "text", "moment", "silence_ms", "turn", "previous", "traceparent", "language")
    class Moment(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        MOMENT_UNSPECIFIED: _ClassVar[Heard.Moment]
        MOMENT_PARTIAL: _ClassVar[Heard.Moment]
        MOMENT_PAUSE: _ClassVar[Heard.Moment]
        MOMENT_FINAL: _ClassVar[Heard.Moment]
    MOMENT_UNSPECIFIED: Heard.Moment
    MOMENT_PARTIAL: Heard.Moment
    MOMENT_PAUSE: Heard.Moment
    MOMENT_FINAL: Heard.Moment
    ID_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    MOMENT_FIELD_NUMBER: _ClassVar[int]
    SILENCE_MS_FIELD_NUMBER: _ClassVar[int]
    TURN_FIELD_NUMBER: _ClassVar[int]
    PREVIOUS_FIELD_NUMBER: _ClassVar[int]
    TRACEPARENT_FIELD_NUMBER: _ClassVar[int]
    LANGUAGE_FIELD_NUMBER: _ClassVar[int]
    id: int
    text: str
    moment: Heard.Moment
    silence_ms: float
    turn: int
    previous: _tools_pb2.ToolCall
    traceparent: str
    language: str
    def __init__(self, id: _Optional[int] = ..., text: _Optional[str] = ..., moment: _Optional[_Union[Heard.Moment, str]] = ..., silence_ms: _Optional[float] = ..., turn: _Optional[int] = ..., previous: _Optional[_Union[_tools_pb2.ToolCall, _Mapping]] = ..., traceparent: _Optional[str] = ..., language: _Optional[str] = ...) -> None: ...

class PredictResponse(_message.Message):
    __slots__ = ("catalog", "plan", "guesses")
    CATALOG_FIELD_NUMBER: _ClassVar[int]
    PLAN_FIELD_NUMBER: _ClassVar[int]
    GUESSES_FIELD_NUMBER: _ClassVar[int]
    catalog: Catalog
    plan: Plan
    guesses: Guesses
    def __init__(self, catalog: _Optional[_Union[Catalog, _Mapping]] = ..., plan: _Optional[_Union[Plan, _Mapping]] = ..., guesses: _Optional[_Union[Guesses, _Mapping]] = ...) -> None: ...

class Catalog(_message.Message):
    __slots__ = ("tools",)
    TOOLS_FIELD_NUMBER: _ClassVar[int]
    tools: _containers.RepeatedCompositeFieldContainer[_tools_pb2.ToolSpec]
    def __init__(self, tools: _Optional[_Iterable[_Union[_tools_pb2.ToolSpec, _Mapping]]] = ...) -> None: ...

class Plan(_message.Message):
    __slots__ = ("id", "parts")
    ID_FIELD_NUMBER: _ClassVar[int]
    PARTS_FIELD_NUMBER: _ClassVar[int]
    id: int
    parts: _containers.RepeatedCompositeFieldContainer[Part]
    def __init__(self, id: _Optional[int] = ..., parts: _Optional[_Iterable[_Union[Part, _Mapping]]] = ...) -> None: ...

class Part(_message.Message):
    __slots__ = ("text", "call", "request", "rest")
    TEXT_FIELD_NUMBER: _ClassVar[int]
    CALL_FIELD_NUMBER: _ClassVar[int]
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    REST_FIELD_NUMBER: _ClassVar[int]
    text: str
    call: _tools_pb2.ToolCall
    request: str
    rest: str
    def __init__(self, text: _Optional[str] = ..., call: _Optional[_Union[_tools_pb2.ToolCall, _Mapping]] = ..., request: _Optional[str] = ..., rest: _Optional[str] = ...) -> None: ...

class Guesses(_message.Message):
    __slots__ = ("turn", "calls")
    TURN_FIELD_NUMBER: _ClassVar[int]
    CALLS_FIELD_NUMBER: _ClassVar[int]
    turn: int
    calls: _containers.RepeatedCompositeFieldContainer[_tools_pb2.ToolCall]
    def __init__(self, turn: _Optional[int] = ..., calls: _Optional[_Iterable[_Union[_tools_pb2.ToolCall, _Mapping]]] = ...) -> None: ...

class RunRequest(_message.Message):
    __slots__ = ("config", "client_result", "end")
    CONFIG_FIELD_NUMBER: _ClassVar[int]
    CLIENT_RESULT_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    config: RunConfig
    client_result: _tools_pb2.ToolResult
    end: _common_pb2.End
    def __init__(self, config: _Optional[_Union[RunConfig, _Mapping]] = ..., client_result: _Optional[_Union[_tools_pb2.ToolResult, _Mapping]] = ..., end: _Optional[_Union[_common_pb2.End, _Mapping]] = ...) -> None: ...

class RunConfig(_message.Message):
    __slots__ = ("context", "caller", "call", "client_tool", "early", "fresh", "agent", "idempotency_key")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    CALLER_FIELD_NUMBER: _ClassVar[int]
    CALL_FIELD_NUMBER: _ClassVar[int]
    CLIENT_TOOL_FIELD_NUMBER: _ClassVar[int]
    EARLY_FIELD_NUMBER: _ClassVar[int]
    FRESH_FIELD_NUMBER: _ClassVar[int]
    AGENT_FIELD_NUMBER: _ClassVar[int]
    IDEMPOTENCY_KEY_FIELD_NUMBER: _ClassVar[int]
    context: _common_pb2.StreamContext
    caller: _tools_pb2.Caller
    call: _tools_pb2.ToolCall
    client_tool: _tools_pb2.ToolSpec
    early: bool
    fresh: bool
    agent: _tools_pb2.AgentTools
    idempotency_key: str
    def __init__(self, context: _Optional[_Union[_common_pb2.StreamContext, _Mapping]] = ..., caller: _Optional[_Union[_tools_pb2.Caller, _Mapping]] = ..., call: _Optional[_Union[_tools_pb2.ToolCall, _Mapping]] = ..., client_tool: _Optional[_Union[_tools_pb2.ToolSpec, _Mapping]] = ..., early: _Optional[bool] = ..., fresh: _Optional[bool] = ..., agent: _Optional[_Union[_tools_pb2.AgentTools, _Mapping]] = ..., idempotency_key: _Optional[str] = ...) -> None: ...

class RunResponse(_message.Message):
    __slots__ = ("run_on_client", "result")
    RUN_ON_CLIENT_FIELD_NUMBER: _ClassVar[int]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    run_on_client: _tools_pb2.ToolCall
    result: _tools_pb2.ToolResult
    def __init__(self, run_on_client: _Optional[_Union[_tools_pb2.ToolCall, _Mapping]] = ..., result: _Optional[_Union[_tools_pb2.ToolResult, _Mapping]] = ...) -> None: ...
