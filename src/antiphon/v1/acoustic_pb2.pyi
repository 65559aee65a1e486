from antiphon.v1 import common_pb2 as _common_pb2
from antiphon.v1 import lm_pb2 as _lm_pb2
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class DecodeRequest(_message.Message):
    __slots__ = ("config", "speech", "end")
    CONFIG_FIELD_NUMBER: _ClassVar[int]
    SPEECH_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    config: DecodeConfig
    speech: _lm_pb2.SpeechTokens
    end: _common_pb2.End
    def __init__(self, config: _Optional[_Union[DecodeConfig, _Mapping]] = ..., speech: _Optional[_Union[_lm_pb2.SpeechTokens, _Mapping]] = ..., end: _Optional[_Union[_common_pb2.End, _Mapping]] = ...) -> None: ...

class DecodeConfig(_message.Message):
    __slots__ = ("context", "options")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    context: _common_pb2.StreamContext
    options: _common_pb2.SpeechOptions
    def __init__(self, context: _Optional[_Union[_common_pb2.StreamContext, _Mapping]] = ..., options: _Optional[_Union[_common_pb2.SpeechOptions, _Mapping]] = ...) -> None: ...

class DecodeResponse(_message.Message):
    __slots__ = ("latents", "weights")
    LATENTS_FIELD_NUMBER: _ClassVar[int]
    WEIGHTS_FIELD_NUMBER: _ClassVar[int]
    latents: bytes
    weights: str
    def __init__(self, latents: _Optional[bytes] = ..., weights: _Optional[str] = ...) -> None: ...
