from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ToolSpec(_message.Message):
    __slots__ = ("name", "description", "parameters", "examples", "read_only", "shared", "expiry_s", "timeout_s")
    NAME_FIELD_NUMBER: _ClassVar[int]
    DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    PARAMETERS_FIELD_NUMBER: _ClassVar[int]
    EXAMPLES_FIELD_NUMBER: _ClassVar[int]
    READ_ONLY_FIELD_NUMBER: _ClassVar[int]
    SHARED_FIELD_NUMBER: _ClassVar[int]
    EXPIRY_S_FIELD_NUMBER: _ClassVar[int]
    TIMEOUT_S_FIELD_NUMBER: _ClassVar[int]
    name: str
    description: str
    parameters: str
    examples: _containers.RepeatedScalarFieldContainer[str]
    read_only: bool
    shared: bool
    expiry_s: float
    timeout_s: float
    def __init__(self, name: _Optional[str] = ..., description: _Optional[str] = ..., parameters: _Optional[str] = ..., examples: _Optional[_Iterable[str]] = ..., read_only: _Optional[bool] = ..., shared: _Optional[bool] = ..., expiry_s: _Optional[float] = ..., timeout_s: _Optional[float] = ...) -> None: ...

class HttpTool(_message.Message):
    __slots__ = ("spec", "method", "url", "headers", "context")
    class HeadersEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class ContextEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    SPEC_FIELD_NUMBER: _ClassVar[int]
    METHOD_FIELD_NUMBER: _ClassVar[int]
    URL_FIELD_NUMBER: _ClassVar[int]
    HEADERS_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    spec: ToolSpec
    method: str
    url: str
    headers: _containers.ScalarMap[str, str]
    context: _containers.ScalarMap[str, str]
    def __init__(self, spec: _Optional[_Union[ToolSpec, _Mapping]] = ..., method: _Optional[str] = ..., url: _Optional[str] = ..., headers: _Optional[_Mapping[str, str]] = ..., context: _Optional[_Mapping[str, str]] = ...) -> None: ...

class AgentTools(_message.Message):
    __slots__ = ("http", "documents", "server_tools")
    HTTP_FIELD_NUMBER: _ClassVar[int]
    DOCUMENTS_FIELD_NUMBER: _ClassVar[int]
    SERVER_TOOLS_FIELD_NUMBER: _ClassVar[int]
    http: _containers.RepeatedCompositeFieldContainer[HttpTool]
    documents: str
    server_tools: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, http: _Optional[_Iterable[_Union[HttpTool, _Mapping]]] = ..., documents: _Optional[str] = ..., server_tools: _Optional[_Iterable[str]] = ...) -> None: ...

class Caller(_message.Message):
    __slots__ = ("id", "context")
    class ContextEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    ID_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    id: str
    context: _containers.ScalarMap[str, str]
    def __init__(self, id: _Optional[str] = ..., context: _Optional[_Mapping[str, str]] = ...) -> None: ...

class ToolCall(_message.Message):
    __slots__ = ("tool", "arguments", "topic", "query", "confidence")
    TOOL_FIELD_NUMBER: _ClassVar[int]
    ARGUMENTS_FIELD_NUMBER: _ClassVar[int]
    TOPIC_FIELD_NUMBER: _ClassVar[int]
    QUERY_FIELD_NUMBER: _ClassVar[int]
    CONFIDENCE_FIELD_NUMBER: _ClassVar[int]
    tool: str
    arguments: str
    topic: str
    query: str
    confidence: float
    def __init__(self, tool: _Optional[str] = ..., arguments: _Optional[str] = ..., topic: _Optional[str] = ..., query: _Optional[str] = ..., confidence: _Optional[float] = ...) -> None: ...

class ToolResult(_message.Message):
    __slots__ = ("text", "error", "cached", "timed_out", "pending")
    TEXT_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    CACHED_FIELD_NUMBER: _ClassVar[int]
    TIMED_OUT_FIELD_NUMBER: _ClassVar[int]
    PENDING_FIELD_NUMBER: _ClassVar[int]
    text: str
    error: str
    cached: bool
    timed_out: bool
    pending: bool
    def __init__(self, text: _Optional[str] = ..., error: _Optional[str] = ..., cached: _Optional[bool] = ..., timed_out: _Optional[bool] = ..., pending: _Optional[bool] = ...) -> None: ...

class ToolUse(_message.Message):
    __slots__ = ("id", "call", "result", "llm_data")
    ID_FIELD_NUMBER: _ClassVar[int]
    CALL_FIELD_NUMBER: _ClassVar[int]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    LLM_DATA_FIELD_NUMBER: _ClassVar[int]
    id: str
    call: ToolCall
    result: ToolResult
    llm_data: str
    def __init__(self, id: _Optional[str] = ..., call: _Optional[_Union[ToolCall, _Mapping]] = ..., result: _Optional[_Union[ToolResult, _Mapping]] = ..., llm_data: _Optional[str] = ...) -> None: ...

class ClientCall(_message.Message):
    __slots__ = ("id", "call")
    ID_FIELD_NUMBER: _ClassVar[int]
    CALL_FIELD_NUMBER: _ClassVar[int]
    id: str
    call: ToolCall
    def __init__(self, id: _Optional[str] = ..., call: _Optional[_Union[ToolCall, _Mapping]] = ...) -> None: ...

class ClientResult(_message.Message):
    __slots__ = ("id", "result")
    ID_FIELD_NUMBER: _ClassVar[int]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    id: str
    result: ToolResult
    def __init__(self, id: _Optional[str] = ..., result: _Optional[_Union[ToolResult, _Mapping]] = ...) -> None: ...
