from antiphon.v1 import common_pb2 as _common_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class RecognizeRequest(_message.Message):
    __slots__ = ("config", "audio", "commit", "end", "situation", "options", "mark", "phrases")
    CONFIG_FIELD_NUMBER: _ClassVar[int]
    AUDIO_FIELD_NUMBER: _ClassVar[int]
    COMMIT_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    SITUATION_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    MARK_FIELD_NUMBER: _ClassVar[int]
    PHRASES_FIELD_NUMBER: _ClassVar[int]
    config: RecognizeConfig
    audio: bytes
    commit: _common_pb2.Commit
    end: _common_pb2.End
    situation: Situation
    options: _common_pb2.ListenOptions
    mark: int
    phrases: Phrases
    def __init__(self, config: _Optional[_Union[RecognizeConfig, _Mapping]] = ..., audio: _Optional[bytes] = ..., commit: _Optional[_Union[_common_pb2.Commit, _Mapping]] = ..., end: _Optional[_Union[_common_pb2.End, _Mapping]] = ..., situation: _Optional[_Union[Situation, _Mapping]] = ..., options: _Optional[_Union[_common_pb2.ListenOptions, _Mapping]] = ..., mark: _Optional[int] = ..., phrases: _Optional[_Union[Phrases, _Mapping]] = ...) -> None: ...

class Phrases(_message.Message):
    __slots__ = ("texts",)
    TEXTS_FIELD_NUMBER: _ClassVar[int]
    texts: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, texts: _Optional[_Iterable[str]] = ...) -> None: ...

class Situation(_message.Message):
    __slots__ = ("question", "expect", "agent_speaking", "cut_ins")
    QUESTION_FIELD_NUMBER: _ClassVar[int]
    EXPECT_FIELD_NUMBER: _ClassVar[int]
    AGENT_SPEAKING_FIELD_NUMBER: _ClassVar[int]
    CUT_INS_FIELD_NUMBER: _ClassVar[int]
    question: str
    expect: _common_pb2.Expectation
    agent_speaking: bool
    cut_ins: int
    def __init__(self, question: _Optional[str] = ..., expect: _Optional[_Union[_common_pb2.Expectation, _Mapping]] = ..., agent_speaking: _Optional[bool] = ..., cut_ins: _Optional[int] = ...) -> None: ...

class RecognizeConfig(_message.Message):
    __slots__ = ("context", "options", "eager", "trace_seed", "conversation", "held_language")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    EAGER_FIELD_NUMBER: _ClassVar[int]
    TRACE_SEED_FIELD_NUMBER: _ClassVar[int]
    CONVERSATION_FIELD_NUMBER: _ClassVar[int]
    HELD_LANGUAGE_FIELD_NUMBER: _ClassVar[int]
    context: _common_pb2.StreamContext
    options: _common_pb2.ListenOptions
    eager: bool
    trace_seed: str
    conversation: bool
    held_language: str
    def __init__(self, context: _Optional[_Union[_common_pb2.StreamContext, _Mapping]] = ..., options: _Optional[_Union[_common_pb2.ListenOptions, _Mapping]] = ..., eager: _Optional[bool] = ..., trace_seed: _Optional[str] = ..., conversation: _Optional[bool] = ..., held_language: _Optional[str] = ...) -> None: ...

class RecognizeResponse(_message.Message):
    __slots__ = ("position", "speech_started", "transcript", "pause", "draft", "mark", "reading", "fault", "sustained", "ignored")
    POSITION_FIELD_NUMBER: _ClassVar[int]
    SPEECH_STARTED_FIELD_NUMBER: _ClassVar[int]
    TRANSCRIPT_FIELD_NUMBER: _ClassVar[int]
    PAUSE_FIELD_NUMBER: _ClassVar[int]
    DRAFT_FIELD_NUMBER: _ClassVar[int]
    MARK_FIELD_NUMBER: _ClassVar[int]
    READING_FIELD_NUMBER: _ClassVar[int]
    FAULT_FIELD_NUMBER: _ClassVar[int]
    SUSTAINED_FIELD_NUMBER: _ClassVar[int]
    IGNORED_FIELD_NUMBER: _ClassVar[int]
    position: float
    speech_started: SpeechStarted
    transcript: _common_pb2.Transcript
    pause: _common_pb2.Transcript
    draft: _common_pb2.Transcript
    mark: int
    reading: str
    fault: str
    sustained: bool
    ignored: _common_pb2.SpeechIgnored
    def __init__(self, position: _Optional[float] = ..., speech_started: _Optional[_Union[SpeechStarted, _Mapping]] = ..., transcript: _Optional[_Union[_common_pb2.Transcript, _Mapping]] = ..., pause: _Optional[_Union[_common_pb2.Transcript, _Mapping]] = ..., draft: _Optional[_Union[_common_pb2.Transcript, _Mapping]] = ..., mark: _Optional[int] = ..., reading: _Optional[str] = ..., fault: _Optional[str] = ..., sustained: _Optional[bool] = ..., ignored: _Optional[_Union[_common_pb2.SpeechIgnored, _Mapping]] = ...) -> None: ...

class SpeechStarted(_message.Message):
    __slots__ = ("utterance_id",)
    UTTERANCE_ID_FIELD_NUMBER: _ClassVar[int]
    utterance_id: int
    def __init__(self, utterance_id: _Optional[int] = ...) -> None: ...
