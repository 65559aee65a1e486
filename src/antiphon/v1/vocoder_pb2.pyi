from antiphon.v1 import common_pb2 as _common_pb2
from antiphon.v1 import pronunciation_pb2 as _pronunciation_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class AnalyseRequest(_message.Message):
    __slots__ = ("config",)
    CONFIG_FIELD_NUMBER: _ClassVar[int]
    config: AnalyseConfig
    def __init__(self, config: _Optional[_Union[AnalyseConfig, _Mapping]] = ...) -> None: ...

class AnalyseConfig(_message.Message):
    __slots__ = ("context", "recording")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    RECORDING_FIELD_NUMBER: _ClassVar[int]
    context: _common_pb2.StreamContext
    recording: bytes
    def __init__(self, context: _Optional[_Union[_common_pb2.StreamContext, _Mapping]] = ..., recording: _Optional[bytes] = ...) -> None: ...

class AnalyseResponse(_message.Message):
    __slots__ = ("prompt", "seconds")
    PROMPT_FIELD_NUMBER: _ClassVar[int]
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    prompt: bytes
    seconds: float
    def __init__(self, prompt: _Optional[bytes] = ..., seconds: _Optional[float] = ...) -> None: ...

class VocodeRequest(_message.Message):
    __slots__ = ("config", "latents", "end", "weights")
    CONFIG_FIELD_NUMBER: _ClassVar[int]
    LATENTS_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    WEIGHTS_FIELD_NUMBER: _ClassVar[int]
    config: VocodeConfig
    latents: bytes
    end: _common_pb2.End
    weights: str
    def __init__(self, config: _Optional[_Union[VocodeConfig, _Mapping]] = ..., latents: _Optional[bytes] = ..., end: _Optional[_Union[_common_pb2.End, _Mapping]] = ..., weights: _Optional[str] = ...) -> None: ...

class VocodeConfig(_message.Message):
    __slots__ = ("context", "options", "format", "pronunciations")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    PRONUNCIATIONS_FIELD_NUMBER: _ClassVar[int]
    context: _common_pb2.StreamContext
    options: _common_pb2.SpeechOptions
    format: _common_pb2.AudioFormat
    pronunciations: _containers.RepeatedCompositeFieldContainer[_pronunciation_pb2.PronunciationEntry]
    def __init__(self, context: _Optional[_Union[_common_pb2.StreamContext, _Mapping]] = ..., options: _Optional[_Union[_common_pb2.SpeechOptions, _Mapping]] = ..., format: _Optional[_Union[_common_pb2.AudioFormat, _Mapping]] = ..., pronunciations: _Optional[_Iterable[_Union[_pronunciation_pb2.PronunciationEntry, _Mapping]]] = ...) -> None: ...

class VocodeResponse(_message.Message):
    __slots__ = ("audio", "sample_rate")
    AUDIO_FIELD_NUMBER: _ClassVar[int]
    SAMPLE_RATE_FIELD_NUMBER: _ClassVar[int]
    audio: bytes
    sample_rate: int
    def __init__(self, audio: _Optional[bytes] = ..., sample_rate: _Optional[int] = ...) -> None: ...

class RenderRequest(_message.Message):
    __slots__ = ("config", "text", "end")
    CONFIG_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    config: VocodeConfig
    text: str
    end: _common_pb2.End
    def __init__(self, config: _Optional[_Union[VocodeConfig, _Mapping]] = ..., text: _Optional[str] = ..., end: _Optional[_Union[_common_pb2.End, _Mapping]] = ...) -> None: ...

class RenderResponse(_message.Message):
    __slots__ = ("audio", "sample_rate", "words", "visemes", "text_read", "clause_offset")
    AUDIO_FIELD_NUMBER: _ClassVar[int]
    SAMPLE_RATE_FIELD_NUMBER: _ClassVar[int]
    WORDS_FIELD_NUMBER: _ClassVar[int]
    VISEMES_FIELD_NUMBER: _ClassVar[int]
    TEXT_READ_FIELD_NUMBER: _ClassVar[int]
    CLAUSE_OFFSET_FIELD_NUMBER: _ClassVar[int]
    audio: bytes
    sample_rate: int
    words: _containers.RepeatedCompositeFieldContainer[_common_pb2.WordTiming]
    visemes: _containers.RepeatedCompositeFieldContainer[_common_pb2.Viseme]
    text_read: int
    clause_offset: int
    def __init__(self, audio: _Optional[bytes] = ..., sample_rate: _Optional[int] = ..., words: _Optional[_Iterable[_Union[_common_pb2.WordTiming, _Mapping]]] = ..., visemes: _Optional[_Iterable[_Union[_common_pb2.Viseme, _Mapping]]] = ..., text_read: _Optional[int] = ..., clause_offset: _Optional[int] = ...) -> None: ...
