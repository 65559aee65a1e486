from antiphon.v1 import common_pb2 as _common_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class PronounceRequest(_message.Message):
    __slots__ = ("config", "teach", "list", "remove", "stage", "commit", "end", "choose")
    CONFIG_FIELD_NUMBER: _ClassVar[int]
    TEACH_FIELD_NUMBER: _ClassVar[int]
    LIST_FIELD_NUMBER: _ClassVar[int]
    REMOVE_FIELD_NUMBER: _ClassVar[int]
    STAGE_FIELD_NUMBER: _ClassVar[int]
    COMMIT_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    CHOOSE_FIELD_NUMBER: _ClassVar[int]
    config: PronounceConfig
    teach: Teach
    list: ListEntries
    remove: RemoveEntries
    stage: PronunciationEntry
    commit: _common_pb2.Commit
    end: _common_pb2.End
    choose: Choose
    def __init__(self, config: _Optional[_Union[PronounceConfig, _Mapping]] = ..., teach: _Optional[_Union[Teach, _Mapping]] = ..., list: _Optional[_Union[ListEntries, _Mapping]] = ..., remove: _Optional[_Union[RemoveEntries, _Mapping]] = ..., stage: _Optional[_Union[PronunciationEntry, _Mapping]] = ..., commit: _Optional[_Union[_common_pb2.Commit, _Mapping]] = ..., end: _Optional[_Union[_common_pb2.End, _Mapping]] = ..., choose: _Optional[_Union[Choose, _Mapping]] = ...) -> None: ...

class PronounceConfig(_message.Message):
    __slots__ = ("context",)
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    context: _common_pb2.StreamContext
    def __init__(self, context: _Optional[_Union[_common_pb2.StreamContext, _Mapping]] = ...) -> None: ...

class Teach(_message.Message):
    __slots__ = ("lesson", "voice", "quick", "trial", "earlier")
    LESSON_FIELD_NUMBER: _ClassVar[int]
    VOICE_FIELD_NUMBER: _ClassVar[int]
    QUICK_FIELD_NUMBER: _ClassVar[int]
    TRIAL_FIELD_NUMBER: _ClassVar[int]
    EARLIER_FIELD_NUMBER: _ClassVar[int]
    lesson: Lesson
    voice: str
    quick: bool
    trial: bool
    earlier: Lesson
    def __init__(self, lesson: _Optional[_Union[Lesson, _Mapping]] = ..., voice: _Optional[str] = ..., quick: _Optional[bool] = ..., trial: _Optional[bool] = ..., earlier: _Optional[_Union[Lesson, _Mapping]] = ...) -> None: ...

class Choose(_message.Message):
    __slots__ = ("word", "context", "number", "voice")
    WORD_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    VOICE_FIELD_NUMBER: _ClassVar[int]
    word: str
    context: str
    number: int
    voice: str
    def __init__(self, word: _Optional[str] = ..., context: _Optional[str] = ..., number: _Optional[int] = ..., voice: _Optional[str] = ...) -> None: ...

class Lesson(_message.Message):
    __slots__ = ("word", "recording", "respelling", "ipa", "sentence", "context")
    WORD_FIELD_NUMBER: _ClassVar[int]
    RECORDING_FIELD_NUMBER: _ClassVar[int]
    RESPELLING_FIELD_NUMBER: _ClassVar[int]
    IPA_FIELD_NUMBER: _ClassVar[int]
    SENTENCE_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    word: str
    recording: bytes
    respelling: str
    ipa: str
    sentence: str
    context: str
    def __init__(self, word: _Optional[str] = ..., recording: _Optional[bytes] = ..., respelling: _Optional[str] = ..., ipa: _Optional[str] = ..., sentence: _Optional[str] = ..., context: _Optional[str] = ...) -> None: ...

class ListEntries(_message.Message):
    __slots__ = ("whole",)
    WHOLE_FIELD_NUMBER: _ClassVar[int]
    whole: bool
    def __init__(self, whole: _Optional[bool] = ...) -> None: ...

class RemoveEntries(_message.Message):
    __slots__ = ("word", "context")
    WORD_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    word: str
    context: str
    def __init__(self, word: _Optional[str] = ..., context: _Optional[str] = ...) -> None: ...

class PronunciationEntry(_message.Message):
    __slots__ = ("version", "lesson", "phonemes", "voices", "taught_at", "choices")
    class VoicesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Perturbation
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Perturbation, _Mapping]] = ...) -> None: ...
    VERSION_FIELD_NUMBER: _ClassVar[int]
    LESSON_FIELD_NUMBER: _ClassVar[int]
    PHONEMES_FIELD_NUMBER: _ClassVar[int]
    VOICES_FIELD_NUMBER: _ClassVar[int]
    TAUGHT_AT_FIELD_NUMBER: _ClassVar[int]
    CHOICES_FIELD_NUMBER: _ClassVar[int]
    version: int
    lesson: Lesson
    phonemes: str
    voices: _containers.MessageMap[str, Perturbation]
    taught_at: float
    choices: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, version: _Optional[int] = ..., lesson: _Optional[_Union[Lesson, _Mapping]] = ..., phonemes: _Optional[str] = ..., voices: _Optional[_Mapping[str, Perturbation]] = ..., taught_at: _Optional[float] = ..., choices: _Optional[_Iterable[str]] = ...) -> None: ...

class Perturbation(_message.Message):
    __slots__ = ("phonemes", "lm", "acoustic")
    PHONEMES_FIELD_NUMBER: _ClassVar[int]
    LM_FIELD_NUMBER: _ClassVar[int]
    ACOUSTIC_FIELD_NUMBER: _ClassVar[int]
    phonemes: str
    lm: bytes
    acoustic: bytes
    def __init__(self, phonemes: _Optional[str] = ..., lm: _Optional[bytes] = ..., acoustic: _Optional[bytes] = ...) -> None: ...

class PronounceResponse(_message.Message):
    __slots__ = ("progress", "taught", "entry", "done")
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    TAUGHT_FIELD_NUMBER: _ClassVar[int]
    ENTRY_FIELD_NUMBER: _ClassVar[int]
    DONE_FIELD_NUMBER: _ClassVar[int]
    progress: LearningProgress
    taught: Taught
    entry: PronunciationEntry
    done: _common_pb2.End
    def __init__(self, progress: _Optional[_Union[LearningProgress, _Mapping]] = ..., taught: _Optional[_Union[Taught, _Mapping]] = ..., entry: _Optional[_Union[PronunciationEntry, _Mapping]] = ..., done: _Optional[_Union[_common_pb2.End, _Mapping]] = ...) -> None: ...

class LearningProgress(_message.Message):
    __slots__ = ("stage", "share")
    STAGE_FIELD_NUMBER: _ClassVar[int]
    SHARE_FIELD_NUMBER: _ClassVar[int]
    stage: str
    share: float
    def __init__(self, stage: _Optional[str] = ..., share: _Optional[float] = ...) -> None: ...

class Taught(_message.Message):
    __slots__ = ("entry", "before", "after", "sample_rate", "choices")
    ENTRY_FIELD_NUMBER: _ClassVar[int]
    BEFORE_FIELD_NUMBER: _ClassVar[int]
    AFTER_FIELD_NUMBER: _ClassVar[int]
    SAMPLE_RATE_FIELD_NUMBER: _ClassVar[int]
    CHOICES_FIELD_NUMBER: _ClassVar[int]
    entry: PronunciationEntry
    before: bytes
    after: bytes
    sample_rate: int
    choices: _containers.RepeatedScalarFieldContainer[bytes]
    def __init__(self, entry: _Optional[_Union[PronunciationEntry, _Mapping]] = ..., before: _Optional[bytes] = ..., after: _Optional[bytes] = ..., sample_rate: _Optional[int] = ..., choices: _Optional[_Iterable[bytes]] = ...) -> None: ...
