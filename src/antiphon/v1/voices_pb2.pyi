from antiphon.v1 import common_pb2 as _common_pb2
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class VoicesRequest(_message.Message):
    __slots__ = ("config", "clone", "list", "remove", "get", "put", "end", "check", "replace")
    CONFIG_FIELD_NUMBER: _ClassVar[int]
    CLONE_FIELD_NUMBER: _ClassVar[int]
    LIST_FIELD_NUMBER: _ClassVar[int]
    REMOVE_FIELD_NUMBER: _ClassVar[int]
    GET_FIELD_NUMBER: _ClassVar[int]
    PUT_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    CHECK_FIELD_NUMBER: _ClassVar[int]
    REPLACE_FIELD_NUMBER: _ClassVar[int]
    config: VoicesConfig
    clone: Clone
    list: ListVoices
    remove: str
    get: str
    put: ClonedVoice
    end: _common_pb2.End
    check: str
    replace: bool
    def __init__(self, config: _Optional[_Union[VoicesConfig, _Mapping]] = ..., clone: _Optional[_Union[Clone, _Mapping]] = ..., list: _Optional[_Union[ListVoices, _Mapping]] = ..., remove: _Optional[str] = ..., get: _Optional[str] = ..., put: _Optional[_Union[ClonedVoice, _Mapping]] = ..., end: _Optional[_Union[_common_pb2.End, _Mapping]] = ..., check: _Optional[str] = ..., replace: _Optional[bool] = ...) -> None: ...

class VoicesConfig(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Clone(_message.Message):
    __slots__ = ("name", "recording")
    NAME_FIELD_NUMBER: _ClassVar[int]
    RECORDING_FIELD_NUMBER: _ClassVar[int]
    name: str
    recording: bytes
    def __init__(self, name: _Optional[str] = ..., recording: _Optional[bytes] = ...) -> None: ...

class ListVoices(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ClonedVoice(_message.Message):
    __slots__ = ("version", "name", "seconds", "cloned_at", "prompt")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    CLONED_AT_FIELD_NUMBER: _ClassVar[int]
    PROMPT_FIELD_NUMBER: _ClassVar[int]
    version: int
    name: str
    seconds: float
    cloned_at: float
    prompt: bytes
    def __init__(self, version: _Optional[int] = ..., name: _Optional[str] = ..., seconds: _Optional[float] = ..., cloned_at: _Optional[float] = ..., prompt: _Optional[bytes] = ...) -> None: ...

class VoicesResponse(_message.Message):
    __slots__ = ("voice", "done")
    VOICE_FIELD_NUMBER: _ClassVar[int]
    DONE_FIELD_NUMBER: _ClassVar[int]
    voice: ClonedVoice
    done: _common_pb2.End
    def __init__(self, voice: _Optional[_Union[ClonedVoice, _Mapping]] = ..., done: _Optional[_Union[_common_pb2.End, _Mapping]] = ...) -> None: ...
