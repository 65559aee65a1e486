from antiphon.v1 import common_pb2 as _common_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class PhoneConfig(_message.Message):
    __slots__ = ("wait", "answer", "decline", "dial", "no_keypad_turns", "caller_id")
    WAIT_FIELD_NUMBER: _ClassVar[int]
    ANSWER_FIELD_NUMBER: _ClassVar[int]
    DECLINE_FIELD_NUMBER: _ClassVar[int]
    DIAL_FIELD_NUMBER: _ClassVar[int]
    NO_KEYPAD_TURNS_FIELD_NUMBER: _ClassVar[int]
    CALLER_ID_FIELD_NUMBER: _ClassVar[int]
    wait: Waiting
    answer: str
    decline: str
    dial: str
    no_keypad_turns: bool
    caller_id: str
    def __init__(self, wait: _Optional[_Union[Waiting, _Mapping]] = ..., answer: _Optional[str] = ..., decline: _Optional[str] = ..., dial: _Optional[str] = ..., no_keypad_turns: _Optional[bool] = ..., caller_id: _Optional[str] = ...) -> None: ...

class PhoneRequest(_message.Message):
    __slots__ = ("digits", "transfer", "warm_transfer")
    DIGITS_FIELD_NUMBER: _ClassVar[int]
    TRANSFER_FIELD_NUMBER: _ClassVar[int]
    WARM_TRANSFER_FIELD_NUMBER: _ClassVar[int]
    digits: str
    transfer: str
    warm_transfer: WarmTransfer
    def __init__(self, digits: _Optional[str] = ..., transfer: _Optional[str] = ..., warm_transfer: _Optional[_Union[WarmTransfer, _Mapping]] = ...) -> None: ...

class WarmTransfer(_message.Message):
    __slots__ = ("destination", "briefing", "hold_message", "hold_music", "format")
    DESTINATION_FIELD_NUMBER: _ClassVar[int]
    BRIEFING_FIELD_NUMBER: _ClassVar[int]
    HOLD_MESSAGE_FIELD_NUMBER: _ClassVar[int]
    HOLD_MUSIC_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    destination: str
    briefing: str
    hold_message: str
    hold_music: bytes
    format: _common_pb2.AudioFormat
    def __init__(self, destination: _Optional[str] = ..., briefing: _Optional[str] = ..., hold_message: _Optional[str] = ..., hold_music: _Optional[bytes] = ..., format: _Optional[_Union[_common_pb2.AudioFormat, _Mapping]] = ...) -> None: ...

class PhoneEvent(_message.Message):
    __slots__ = ("waiting", "ringing", "digit", "held")
    WAITING_FIELD_NUMBER: _ClassVar[int]
    RINGING_FIELD_NUMBER: _ClassVar[int]
    DIGIT_FIELD_NUMBER: _ClassVar[int]
    HELD_FIELD_NUMBER: _ClassVar[int]
    waiting: Waiting
    ringing: IncomingCall
    digit: str
    held: bool
    def __init__(self, waiting: _Optional[_Union[Waiting, _Mapping]] = ..., ringing: _Optional[_Union[IncomingCall, _Mapping]] = ..., digit: _Optional[str] = ..., held: _Optional[bool] = ...) -> None: ...

class Waiting(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class IncomingCall(_message.Message):
    __slots__ = ("id", "number", "name", "dialed", "edge", "headers")
    class HeadersEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    ID_FIELD_NUMBER: _ClassVar[int]
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    DIALED_FIELD_NUMBER: _ClassVar[int]
    EDGE_FIELD_NUMBER: _ClassVar[int]
    HEADERS_FIELD_NUMBER: _ClassVar[int]
    id: str
    number: str
    name: str
    dialed: str
    edge: str
    headers: _containers.ScalarMap[str, str]
    def __init__(self, id: _Optional[str] = ..., number: _Optional[str] = ..., name: _Optional[str] = ..., dialed: _Optional[str] = ..., edge: _Optional[str] = ..., headers: _Optional[_Mapping[str, str]] = ...) -> None: ...
