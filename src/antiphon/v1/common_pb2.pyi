from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Encoding(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ENCODING_UNSPECIFIED: _ClassVar[Encoding]
    ENCODING_PCM16: _ClassVar[Encoding]
    ENCODING_MULAW: _ClassVar[Encoding]
    ENCODING_ALAW: _ClassVar[Encoding]
ENCODING_UNSPECIFIED: Encoding
ENCODING_PCM16: Encoding
ENCODING_MULAW: Encoding
ENCODING_ALAW: Encoding

class End(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class StreamContext(_message.Message):
    __slots__ = ("tenant", "session_id", "turn_id", "traceparent", "agent")
    TENANT_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    TURN_ID_FIELD_NUMBER: _ClassVar[int]
    TRACEPARENT_FIELD_NUMBER: _ClassVar[int]
    AGENT_FIELD_NUMBER: _ClassVar[int]
    tenant: str
    session_id: str
    turn_id: int
    traceparent: str
    agent: str
    def __init__(self, tenant: _Optional[str] = ..., session_id: _Optional[str] = ..., turn_id: _Optional[int] = ..., traceparent: _Optional[str] = ..., agent: _Optional[str] = ...) -> None: ...

class AudioFormat(_message.Message):
    __slots__ = ("encoding", "sample_rate", "channels")
    ENCODING_FIELD_NUMBER: _ClassVar[int]
    SAMPLE_RATE_FIELD_NUMBER: _ClassVar[int]
    CHANNELS_FIELD_NUMBER: _ClassVar[int]
    encoding: Encoding
    sample_rate: int
    channels: int
    def __init__(self, encoding: _Optional[_Union[Encoding, str]] = ..., sample_rate: _Optional[int] = ..., channels: _Optional[int] = ...) -> None: ...

class SpeechOptions(_message.Message):
    __slots__ = ("voice", "speed", "seed", "engine", "language", "steps")
    VOICE_FIELD_NUMBER: _ClassVar[int]
    SPEED_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    ENGINE_FIELD_NUMBER: _ClassVar[int]
    LANGUAGE_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    voice: str
    speed: float
    seed: int
    engine: str
    language: str
    steps: int
    def __init__(self, voice: _Optional[str] = ..., speed: _Optional[float] = ..., seed: _Optional[int] = ..., engine: _Optional[str] = ..., language: _Optional[str] = ..., steps: _Optional[int] = ...) -> None: ...

class ListenOptions(_message.Message):
    __slots__ = ("vocabulary", "push_to_talk", "language", "patience", "expect", "word_times", "languages", "silence_ms")
    VOCABULARY_FIELD_NUMBER: _ClassVar[int]
    PUSH_TO_TALK_FIELD_NUMBER: _ClassVar[int]
    LANGUAGE_FIELD_NUMBER: _ClassVar[int]
    PATIENCE_FIELD_NUMBER: _ClassVar[int]
    EXPECT_FIELD_NUMBER: _ClassVar[int]
    WORD_TIMES_FIELD_NUMBER: _ClassVar[int]
    LANGUAGES_FIELD_NUMBER: _ClassVar[int]
    SILENCE_MS_FIELD_NUMBER: _ClassVar[int]
    vocabulary: _containers.RepeatedScalarFieldContainer[str]
    push_to_talk: bool
    language: str
    patience: float
    expect: Expectation
    word_times: bool
    languages: _containers.RepeatedScalarFieldContainer[str]
    silence_ms: int
    def __init__(self, vocabulary: _Optional[_Iterable[str]] = ..., push_to_talk: _Optional[bool] = ..., language: _Optional[str] = ..., patience: _Optional[float] = ..., expect: _Optional[_Union[Expectation, _Mapping]] = ..., word_times: _Optional[bool] = ..., languages: _Optional[_Iterable[str]] = ..., silence_ms: _Optional[int] = ...) -> None: ...

class Expectation(_message.Message):
    __slots__ = ("kind", "length", "choices")
    KIND_FIELD_NUMBER: _ClassVar[int]
    LENGTH_FIELD_NUMBER: _ClassVar[int]
    CHOICES_FIELD_NUMBER: _ClassVar[int]
    kind: str
    length: int
    choices: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, kind: _Optional[str] = ..., length: _Optional[int] = ..., choices: _Optional[_Iterable[str]] = ...) -> None: ...

class Commit(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class WordTiming(_message.Message):
    __slots__ = ("text", "offset", "spoken", "start", "end")
    TEXT_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    SPOKEN_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    text: str
    offset: int
    spoken: str
    start: float
    end: float
    def __init__(self, text: _Optional[str] = ..., offset: _Optional[int] = ..., spoken: _Optional[str] = ..., start: _Optional[float] = ..., end: _Optional[float] = ...) -> None: ...

class Viseme(_message.Message):
    __slots__ = ("name", "start", "end")
    NAME_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    name: str
    start: float
    end: float
    def __init__(self, name: _Optional[str] = ..., start: _Optional[float] = ..., end: _Optional[float] = ...) -> None: ...

class Transcript(_message.Message):
    __slots__ = ("utterance_id", "text", "stable", "final", "start", "end", "confidence", "words", "language")
    UTTERANCE_ID_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    STABLE_FIELD_NUMBER: _ClassVar[int]
    FINAL_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    CONFIDENCE_FIELD_NUMBER: _ClassVar[int]
    WORDS_FIELD_NUMBER: _ClassVar[int]
    LANGUAGE_FIELD_NUMBER: _ClassVar[int]
    utterance_id: int
    text: str
    stable: str
    final: bool
    start: float
    end: float
    confidence: float
    words: _containers.RepeatedCompositeFieldContainer[WordTiming]
    language: str
    def __init__(self, utterance_id: _Optional[int] = ..., text: _Optional[str] = ..., stable: _Optional[str] = ..., final: _Optional[bool] = ..., start: _Optional[float] = ..., end: _Optional[float] = ..., confidence: _Optional[float] = ..., words: _Optional[_Iterable[_Union[WordTiming, _Mapping]]] = ..., language: _Optional[str] = ...) -> None: ...
