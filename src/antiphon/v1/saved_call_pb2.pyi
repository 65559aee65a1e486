from antiphon.v1 import gateway_pb2 as _gateway_pb2
from antiphon.v1 import pronunciation_pb2 as _pronunciation_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class SavedCall(_message.Message):
    __slots__ = ("version", "session_id", "config", "usage", "last_request_id", "unanswered", "announcements", "last_turn_id", "last_utterance_id", "language", "pronunciations", "keeping_paused")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    CONFIG_FIELD_NUMBER: _ClassVar[int]
    USAGE_FIELD_NUMBER: _ClassVar[int]
    LAST_REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    UNANSWERED_FIELD_NUMBER: _ClassVar[int]
    ANNOUNCEMENTS_FIELD_NUMBER: _ClassVar[int]
    LAST_TURN_ID_FIELD_NUMBER: _ClassVar[int]
    LAST_UTTERANCE_ID_FIELD_NUMBER: _ClassVar[int]
    LANGUAGE_FIELD_NUMBER: _ClassVar[int]
    PRONUNCIATIONS_FIELD_NUMBER: _ClassVar[int]
    KEEPING_PAUSED_FIELD_NUMBER: _ClassVar[int]
    version: int
    session_id: str
    config: _gateway_pb2.ConverseConfig
    usage: _gateway_pb2.Usage
    last_request_id: int
    unanswered: str
    announcements: _containers.RepeatedCompositeFieldContainer[_gateway_pb2.Announcement]
    last_turn_id: int
    last_utterance_id: int
    language: str
    pronunciations: _containers.RepeatedCompositeFieldContainer[_pronunciation_pb2.PronunciationEntry]
    keeping_paused: bool
    def __init__(self, version: _Optional[int] = ..., session_id: _Optional[str] = ..., config: _Optional[_Union[_gateway_pb2.ConverseConfig, _Mapping]] = ..., usage: _Optional[_Union[_gateway_pb2.Usage, _Mapping]] = ..., last_request_id: _Optional[int] = ..., unanswered: _Optional[str] = ..., announcements: _Optional[_Iterable[_Union[_gateway_pb2.Announcement, _Mapping]]] = ..., last_turn_id: _Optional[int] = ..., last_utterance_id: _Optional[int] = ..., language: _Optional[str] = ..., pronunciations: _Optional[_Iterable[_Union[_pronunciation_pb2.PronunciationEntry, _Mapping]]] = ..., keeping_paused: _Optional[bool] = ...) -> None: ...
