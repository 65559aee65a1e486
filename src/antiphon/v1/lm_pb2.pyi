from antiphon.v1 import common_pb2 as _common_pb2
from antiphon.v1 import pronunciation_pb2 as _pronunciation_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class GenerateRequest(_message.Message):
    __slots__ = ("config", "text", "end")
    CONFIG_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    config: GenerateConfig
    text: str
    end: _common_pb2.End
    def __init__(self, config: _Optional[_Union[GenerateConfig, _Mapping]] = ..., text: _Optional[str] = ..., end: _Optional[_Union[_common_pb2.End, _Mapping]] = ...) -> None: ...

class GenerateConfig(_message.Message):
    __slots__ = ("context", "options", "preview", "pronunciations")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    PREVIEW_FIELD_NUMBER: _ClassVar[int]
    PRONUNCIATIONS_FIELD_NUMBER: _ClassVar[int]
    context: _common_pb2.StreamContext
    options: _common_pb2.SpeechOptions
    preview: _pronunciation_pb2.PronunciationEntry
    pronunciations: _containers.RepeatedCompositeFieldContainer[_pronunciation_pb2.PronunciationEntry]
    def __init__(self, context: _Optional[_Union[_common_pb2.StreamContext, _Mapping]] = ..., options: _Optional[_Union[_common_pb2.SpeechOptions, _Mapping]] = ..., preview: _Optional[_Union[_pronunciation_pb2.PronunciationEntry, _Mapping]] = ..., pronunciations: _Optional[_Iterable[_Union[_pronunciation_pb2.PronunciationEntry, _Mapping]]] = ...) -> None: ...

class GenerateResponse(_message.Message):
    __slots__ = ("speech", "words", "visemes", "seconds", "text_read")
    SPEECH_FIELD_NUMBER: _ClassVar[int]
    WORDS_FIELD_NUMBER: _ClassVar[int]
    VISEMES_FIELD_NUMBER: _ClassVar[int]
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    TEXT_READ_FIELD_NUMBER: _ClassVar[int]
    speech: SpeechTokens
    words: _containers.RepeatedCompositeFieldContainer[_common_pb2.WordTiming]
    visemes: _containers.RepeatedCompositeFieldContainer[_common_pb2.Viseme]
    seconds: float
    text_read: int
    def __init__(self, speech: _Optional[_Union[SpeechTokens, _Mapping]] = ..., words: _Optional[_Iterable[_Union[_common_pb2.WordTiming, _Mapping]]] = ..., visemes: _Optional[_Iterable[_Union[_common_pb2.Viseme, _Mapping]]] = ..., seconds: _Optional[float] = ..., text_read: _Optional[int] = ...) -> None: ...

class SpeechTokens(_message.Message):
    __slots__ = ("words", "tokens", "weights", "prompt")
    WORDS_FIELD_NUMBER: _ClassVar[int]
    TOKENS_FIELD_NUMBER: _ClassVar[int]
    WEIGHTS_FIELD_NUMBER: _ClassVar[int]
    PROMPT_FIELD_NUMBER: _ClassVar[int]
    words: _containers.RepeatedCompositeFieldContainer[WordSpan]
    tokens: _containers.RepeatedCompositeFieldContainer[SpeechToken]
    weights: str
    prompt: bytes
    def __init__(self, words: _Optional[_Iterable[_Union[WordSpan, _Mapping]]] = ..., tokens: _Optional[_Iterable[_Union[SpeechToken, _Mapping]]] = ..., weights: _Optional[str] = ..., prompt: _Optional[bytes] = ...) -> None: ...

class SpeechToken(_message.Message):
    __slots__ = ("id", "phoneme", "held_frames", "window")
    ID_FIELD_NUMBER: _ClassVar[int]
    PHONEME_FIELD_NUMBER: _ClassVar[int]
    HELD_FRAMES_FIELD_NUMBER: _ClassVar[int]
    WINDOW_FIELD_NUMBER: _ClassVar[int]
    id: int
    phoneme: int
    held_frames: int
    window: bytes
    def __init__(self, id: _Optional[int] = ..., phoneme: _Optional[int] = ..., held_frames: _Optional[int] = ..., window: _Optional[bytes] = ...) -> None: ...

class WordSpan(_message.Message):
    __slots__ = ("text_offset", "text_length", "first_phoneme", "phoneme_count", "perturbation")
    TEXT_OFFSET_FIELD_NUMBER: _ClassVar[int]
    TEXT_LENGTH_FIELD_NUMBER: _ClassVar[int]
    FIRST_PHONEME_FIELD_NUMBER: _ClassVar[int]
    PHONEME_COUNT_FIELD_NUMBER: _ClassVar[int]
    PERTURBATION_FIELD_NUMBER: _ClassVar[int]
    text_offset: int
    text_length: int
    first_phoneme: int
    phoneme_count: int
    perturbation: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, text_offset: _Optional[int] = ..., text_length: _Optional[int] = ..., first_phoneme: _Optional[int] = ..., phoneme_count: _Optional[int] = ..., perturbation: _Optional[_Iterable[float]] = ...) -> None: ...
