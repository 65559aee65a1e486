from antiphon.v1 import common_pb2 as _common_pb2
from antiphon.v1 import tools_pb2 as _tools_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ChatRequest(_message.Message):
    __slots__ = ("turn_id", "traceparent", "config", "prefill", "generate", "cancel", "end")
    TURN_ID_FIELD_NUMBER: _ClassVar[int]
    TRACEPARENT_FIELD_NUMBER: _ClassVar[int]
    CONFIG_FIELD_NUMBER: _ClassVar[int]
    PREFILL_FIELD_NUMBER: _ClassVar[int]
    GENERATE_FIELD_NUMBER: _ClassVar[int]
    CANCEL_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    turn_id: int
    traceparent: str
    config: ChatConfig
    prefill: History
    generate: History
    cancel: Cancel
    end: _common_pb2.End
    def __init__(self, turn_id: _Optional[int] = ..., traceparent: _Optional[str] = ..., config: _Optional[_Union[ChatConfig, _Mapping]] = ..., prefill: _Optional[_Union[History, _Mapping]] = ..., generate: _Optional[_Union[History, _Mapping]] = ..., cancel: _Optional[_Union[Cancel, _Mapping]] = ..., end: _Optional[_Union[_common_pb2.End, _Mapping]] = ...) -> None: ...

class ChatConfig(_message.Message):
    __slots__ = ("context", "system_prompt")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    SYSTEM_PROMPT_FIELD_NUMBER: _ClassVar[int]
    context: _common_pb2.StreamContext
    system_prompt: str
    def __init__(self, context: _Optional[_Union[_common_pb2.StreamContext, _Mapping]] = ..., system_prompt: _Optional[str] = ...) -> None: ...

class History(_message.Message):
    __slots__ = ("messages", "tools", "system_prompt", "max_tokens", "tool_choice", "language", "may_be_empty")
    MESSAGES_FIELD_NUMBER: _ClassVar[int]
    TOOLS_FIELD_NUMBER: _ClassVar[int]
    SYSTEM_PROMPT_FIELD_NUMBER: _ClassVar[int]
    MAX_TOKENS_FIELD_NUMBER: _ClassVar[int]
    TOOL_CHOICE_FIELD_NUMBER: _ClassVar[int]
    LANGUAGE_FIELD_NUMBER: _ClassVar[int]
    MAY_BE_EMPTY_FIELD_NUMBER: _ClassVar[int]
    messages: _containers.RepeatedCompositeFieldContainer[ChatMessage]
    tools: _containers.RepeatedCompositeFieldContainer[_tools_pb2.ToolSpec]
    system_prompt: str
    max_tokens: int
    tool_choice: ToolChoice
    language: str
    may_be_empty: bool
    def __init__(self, messages: _Optional[_Iterable[_Union[ChatMessage, _Mapping]]] = ..., tools: _Optional[_Iterable[_Union[_tools_pb2.ToolSpec, _Mapping]]] = ..., system_prompt: _Optional[str] = ..., max_tokens: _Optional[int] = ..., tool_choice: _Optional[_Union[ToolChoice, _Mapping]] = ..., language: _Optional[str] = ..., may_be_empty: _Optional[bool] = ...) -> None: ...

class ToolChoice(_message.Message):
    __slots__ = ("none", "required", "tool")
    NONE_FIELD_NUMBER: _ClassVar[int]
    REQUIRED_FIELD_NUMBER: _ClassVar[int]
    TOOL_FIELD_NUMBER: _ClassVar[int]
    none: bool
    required: bool
    tool: str
    def __init__(self, none: _Optional[bool] = ..., required: _Optional[bool] = ..., tool: _Optional[str] = ...) -> None: ...

class ChatMessage(_message.Message):
    __slots__ = ("role", "content", "tools", "id", "turn_id", "interrupted")
    ROLE_FIELD_NUMBER: _ClassVar[int]
    CONTENT_FIELD_NUMBER: _ClassVar[int]
    TOOLS_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    TURN_ID_FIELD_NUMBER: _ClassVar[int]
    INTERRUPTED_FIELD_NUMBER: _ClassVar[int]
    role: str
    content: str
    tools: _containers.RepeatedCompositeFieldContainer[_tools_pb2.ToolUse]
    id: str
    turn_id: int
    interrupted: bool
    def __init__(self, role: _Optional[str] = ..., content: _Optional[str] = ..., tools: _Optional[_Iterable[_Union[_tools_pb2.ToolUse, _Mapping]]] = ..., id: _Optional[str] = ..., turn_id: _Optional[int] = ..., interrupted: _Optional[bool] = ...) -> None: ...

class Cancel(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ChatResponse(_message.Message):
    __slots__ = ("turn_id", "text", "finished", "failure", "abilities", "tool_call", "tokens", "trimmed")
    TURN_ID_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    FINISHED_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    ABILITIES_FIELD_NUMBER: _ClassVar[int]
    TOOL_CALL_FIELD_NUMBER: _ClassVar[int]
    TOKENS_FIELD_NUMBER: _ClassVar[int]
    TRIMMED_FIELD_NUMBER: _ClassVar[int]
    turn_id: int
    text: str
    finished: str
    failure: str
    abilities: Abilities
    tool_call: _tools_pb2.ToolUse
    tokens: Tokens
    trimmed: int
    def __init__(self, turn_id: _Optional[int] = ..., text: _Optional[str] = ..., finished: _Optional[str] = ..., failure: _Optional[str] = ..., abilities: _Optional[_Union[Abilities, _Mapping]] = ..., tool_call: _Optional[_Union[_tools_pb2.ToolUse, _Mapping]] = ..., tokens: _Optional[_Union[Tokens, _Mapping]] = ..., trimmed: _Optional[int] = ...) -> None: ...

class Tokens(_message.Message):
    __slots__ = ("prompt", "completion", "estimated")
    PROMPT_FIELD_NUMBER: _ClassVar[int]
    COMPLETION_FIELD_NUMBER: _ClassVar[int]
    ESTIMATED_FIELD_NUMBER: _ClassVar[int]
    prompt: int
    completion: int
    estimated: bool
    def __init__(self, prompt: _Optional[int] = ..., completion: _Optional[int] = ..., estimated: _Optional[bool] = ...) -> None: ...

class Abilities(_message.Message):
    __slots__ = ("calls_tools", "small")
    CALLS_TOOLS_FIELD_NUMBER: _ClassVar[int]
    SMALL_FIELD_NUMBER: _ClassVar[int]
    calls_tools: bool
    small: bool
    def __init__(self, calls_tools: _Optional[bool] = ..., small: _Optional[bool] = ...) -> None: ...
