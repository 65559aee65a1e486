from antiphon.v1 import llm_pb2 as _llm_pb2
from antiphon.v1 import tools_pb2 as _tools_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Stepwise(_message.Message):
    __slots__ = ("replies", "barge_in", "style")
    class Replies(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        REPLIES_UNSPECIFIED: _ClassVar[Stepwise.Replies]
        REPLIES_ON_REQUEST: _ClassVar[Stepwise.Replies]
        REPLIES_NONE: _ClassVar[Stepwise.Replies]
    REPLIES_UNSPECIFIED: Stepwise.Replies
    REPLIES_ON_REQUEST: Stepwise.Replies
    REPLIES_NONE: Stepwise.Replies
    class BargeIn(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        BARGE_IN_UNSPECIFIED: _ClassVar[Stepwise.BargeIn]
        BARGE_IN_ANY_SPEECH: _ClassVar[Stepwise.BargeIn]
        BARGE_IN_NEVER: _ClassVar[Stepwise.BargeIn]
    BARGE_IN_UNSPECIFIED: Stepwise.BargeIn
    BARGE_IN_ANY_SPEECH: Stepwise.BargeIn
    BARGE_IN_NEVER: Stepwise.BargeIn
    REPLIES_FIELD_NUMBER: _ClassVar[int]
    BARGE_IN_FIELD_NUMBER: _ClassVar[int]
    STYLE_FIELD_NUMBER: _ClassVar[int]
    replies: Stepwise.Replies
    barge_in: Stepwise.BargeIn
    style: ReplyStyle
    def __init__(self, replies: _Optional[_Union[Stepwise.Replies, str]] = ..., barge_in: _Optional[_Union[Stepwise.BargeIn, str]] = ..., style: _Optional[_Union[ReplyStyle, _Mapping]] = ...) -> None: ...

class ReplyStyle(_message.Message):
    __slots__ = ("system_prompt", "text_only", "max_tokens", "tool_choice", "one_call")
    SYSTEM_PROMPT_FIELD_NUMBER: _ClassVar[int]
    TEXT_ONLY_FIELD_NUMBER: _ClassVar[int]
    MAX_TOKENS_FIELD_NUMBER: _ClassVar[int]
    TOOL_CHOICE_FIELD_NUMBER: _ClassVar[int]
    ONE_CALL_FIELD_NUMBER: _ClassVar[int]
    system_prompt: str
    text_only: bool
    max_tokens: int
    tool_choice: _llm_pb2.ToolChoice
    one_call: bool
    def __init__(self, system_prompt: _Optional[str] = ..., text_only: _Optional[bool] = ..., max_tokens: _Optional[int] = ..., tool_choice: _Optional[_Union[_llm_pb2.ToolChoice, _Mapping]] = ..., one_call: _Optional[bool] = ...) -> None: ...

class Respond(_message.Message):
    __slots__ = ("style", "voice", "input", "tools", "outside")
    STYLE_FIELD_NUMBER: _ClassVar[int]
    VOICE_FIELD_NUMBER: _ClassVar[int]
    INPUT_FIELD_NUMBER: _ClassVar[int]
    TOOLS_FIELD_NUMBER: _ClassVar[int]
    OUTSIDE_FIELD_NUMBER: _ClassVar[int]
    style: ReplyStyle
    voice: str
    input: _llm_pb2.History
    tools: _containers.RepeatedCompositeFieldContainer[_tools_pb2.ToolSpec]
    outside: bool
    def __init__(self, style: _Optional[_Union[ReplyStyle, _Mapping]] = ..., voice: _Optional[str] = ..., input: _Optional[_Union[_llm_pb2.History, _Mapping]] = ..., tools: _Optional[_Iterable[_Union[_tools_pb2.ToolSpec, _Mapping]]] = ..., outside: _Optional[bool] = ...) -> None: ...

class CommitInput(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ClearInput(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Truncate(_message.Message):
    __slots__ = ("item_id", "seconds")
    ITEM_ID_FIELD_NUMBER: _ClassVar[int]
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    item_id: str
    seconds: float
    def __init__(self, item_id: _Optional[str] = ..., seconds: _Optional[float] = ...) -> None: ...

class UtteranceStarted(_message.Message):
    __slots__ = ("item_id", "position")
    ITEM_ID_FIELD_NUMBER: _ClassVar[int]
    POSITION_FIELD_NUMBER: _ClassVar[int]
    item_id: str
    position: float
    def __init__(self, item_id: _Optional[str] = ..., position: _Optional[float] = ...) -> None: ...
