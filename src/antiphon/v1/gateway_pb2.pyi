import datetime

from antiphon.v1 import common_pb2 as _common_pb2
from antiphon.v1 import llm_pb2 as _llm_pb2
from antiphon.v1 import phone_pb2 as _phone_pb2
from antiphon.v1 import predictor_pb2 as _predictor_pb2
from antiphon.v1 import pronunciation_pb2 as _pronunciation_pb2
from antiphon.v1 import stepwise_pb2 as _stepwise_pb2
from antiphon.v1 import tools_pb2 as _tools_pb2
from antiphon.v1 import voices_pb2 as _voices_pb2
from google.protobuf import struct_pb2 as _struct_pb2
from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ConverseRequest(_message.Message):
    __slots__ = ("config", "audio", "end", "commit", "text", "say", "played", "reply", "client_result", "received", "expect", "update", "announce", "interrupt", "hang_up", "add_items", "delete_items", "get_history", "get_usage", "run_tool", "phone", "respond", "commit_input", "clear_input", "truncate", "learn_name", "activity", "pause_keeping", "request_id")
    CONFIG_FIELD_NUMBER: _ClassVar[int]
    AUDIO_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    COMMIT_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    SAY_FIELD_NUMBER: _ClassVar[int]
    PLAYED_FIELD_NUMBER: _ClassVar[int]
    REPLY_FIELD_NUMBER: _ClassVar[int]
    CLIENT_RESULT_FIELD_NUMBER: _ClassVar[int]
    RECEIVED_FIELD_NUMBER: _ClassVar[int]
    EXPECT_FIELD_NUMBER: _ClassVar[int]
    UPDATE_FIELD_NUMBER: _ClassVar[int]
    ANNOUNCE_FIELD_NUMBER: _ClassVar[int]
    INTERRUPT_FIELD_NUMBER: _ClassVar[int]
    HANG_UP_FIELD_NUMBER: _ClassVar[int]
    ADD_ITEMS_FIELD_NUMBER: _ClassVar[int]
    DELETE_ITEMS_FIELD_NUMBER: _ClassVar[int]
    GET_HISTORY_FIELD_NUMBER: _ClassVar[int]
    GET_USAGE_FIELD_NUMBER: _ClassVar[int]
    RUN_TOOL_FIELD_NUMBER: _ClassVar[int]
    PHONE_FIELD_NUMBER: _ClassVar[int]
    RESPOND_FIELD_NUMBER: _ClassVar[int]
    COMMIT_INPUT_FIELD_NUMBER: _ClassVar[int]
    CLEAR_INPUT_FIELD_NUMBER: _ClassVar[int]
    TRUNCATE_FIELD_NUMBER: _ClassVar[int]
    LEARN_NAME_FIELD_NUMBER: _ClassVar[int]
    ACTIVITY_FIELD_NUMBER: _ClassVar[int]
    PAUSE_KEEPING_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    config: ConverseConfig
    audio: bytes
    end: _common_pb2.End
    commit: _common_pb2.Commit
    text: str
    say: str
    played: Played
    reply: ClientReply
    client_result: _tools_pb2.ClientResult
    received: int
    expect: _common_pb2.Expectation
    update: Update
    announce: Announcement
    interrupt: Interrupt
    hang_up: HangUp
    add_items: AddItems
    delete_items: DeleteItems
    get_history: GetHistory
    get_usage: GetUsage
    run_tool: _tools_pb2.ToolCall
    phone: _phone_pb2.PhoneRequest
    respond: _stepwise_pb2.Respond
    commit_input: _stepwise_pb2.CommitInput
    clear_input: _stepwise_pb2.ClearInput
    truncate: _stepwise_pb2.Truncate
    learn_name: LearnName
    activity: Activity
    pause_keeping: bool
    request_id: int
    def __init__(self, config: _Optional[_Union[ConverseConfig, _Mapping]] = ..., audio: _Optional[bytes] = ..., end: _Optional[_Union[_common_pb2.End, _Mapping]] = ..., commit: _Optional[_Union[_common_pb2.Commit, _Mapping]] = ..., text: _Optional[str] = ..., say: _Optional[str] = ..., played: _Optional[_Union[Played, _Mapping]] = ..., reply: _Optional[_Union[ClientReply, _Mapping]] = ..., client_result: _Optional[_Union[_tools_pb2.ClientResult, _Mapping]] = ..., received: _Optional[int] = ..., expect: _Optional[_Union[_common_pb2.Expectation, _Mapping]] = ..., update: _Optional[_Union[Update, _Mapping]] = ..., announce: _Optional[_Union[Announcement, _Mapping]] = ..., interrupt: _Optional[_Union[Interrupt, _Mapping]] = ..., hang_up: _Optional[_Union[HangUp, _Mapping]] = ..., add_items: _Optional[_Union[AddItems, _Mapping]] = ..., delete_items: _Optional[_Union[DeleteItems, _Mapping]] = ..., get_history: _Optional[_Union[GetHistory, _Mapping]] = ..., get_usage: _Optional[_Union[GetUsage, _Mapping]] = ..., run_tool: _Optional[_Union[_tools_pb2.ToolCall, _Mapping]] = ..., phone: _Optional[_Union[_phone_pb2.PhoneRequest, _Mapping]] = ..., respond: _Optional[_Union[_stepwise_pb2.Respond, _Mapping]] = ..., commit_input: _Optional[_Union[_stepwise_pb2.CommitInput, _Mapping]] = ..., clear_input: _Optional[_Union[_stepwise_pb2.ClearInput, _Mapping]] = ..., truncate: _Optional[_Union[_stepwise_pb2.Truncate, _Mapping]] = ..., learn_name: _Optional[_Union[LearnName, _Mapping]] = ..., activity: _Optional[_Union[Activity, _Mapping]] = ..., pause_keeping: _Optional[bool] = ..., request_id: _Optional[int] = ...) -> None: ...

class Update(_message.Message):
    __slots__ = ("system_prompt", "tools", "no_tools", "voice", "engine", "speed", "language", "vocabulary", "no_vocabulary", "patience", "idle", "can_hang_up", "stepwise", "listen")
    SYSTEM_PROMPT_FIELD_NUMBER: _ClassVar[int]
    TOOLS_FIELD_NUMBER: _ClassVar[int]
    NO_TOOLS_FIELD_NUMBER: _ClassVar[int]
    VOICE_FIELD_NUMBER: _ClassVar[int]
    ENGINE_FIELD_NUMBER: _ClassVar[int]
    SPEED_FIELD_NUMBER: _ClassVar[int]
    LANGUAGE_FIELD_NUMBER: _ClassVar[int]
    VOCABULARY_FIELD_NUMBER: _ClassVar[int]
    NO_VOCABULARY_FIELD_NUMBER: _ClassVar[int]
    PATIENCE_FIELD_NUMBER: _ClassVar[int]
    IDLE_FIELD_NUMBER: _ClassVar[int]
    CAN_HANG_UP_FIELD_NUMBER: _ClassVar[int]
    STEPWISE_FIELD_NUMBER: _ClassVar[int]
    LISTEN_FIELD_NUMBER: _ClassVar[int]
    system_prompt: str
    tools: _containers.RepeatedCompositeFieldContainer[_tools_pb2.ToolSpec]
    no_tools: bool
    voice: str
    engine: str
    speed: float
    language: str
    vocabulary: _containers.RepeatedScalarFieldContainer[str]
    no_vocabulary: bool
    patience: float
    idle: IdleOptions
    can_hang_up: bool
    stepwise: _stepwise_pb2.Stepwise
    listen: _common_pb2.ListenOptions
    def __init__(self, system_prompt: _Optional[str] = ..., tools: _Optional[_Iterable[_Union[_tools_pb2.ToolSpec, _Mapping]]] = ..., no_tools: _Optional[bool] = ..., voice: _Optional[str] = ..., engine: _Optional[str] = ..., speed: _Optional[float] = ..., language: _Optional[str] = ..., vocabulary: _Optional[_Iterable[str]] = ..., no_vocabulary: _Optional[bool] = ..., patience: _Optional[float] = ..., idle: _Optional[_Union[IdleOptions, _Mapping]] = ..., can_hang_up: _Optional[bool] = ..., stepwise: _Optional[_Union[_stepwise_pb2.Stepwise, _Mapping]] = ..., listen: _Optional[_Union[_common_pb2.ListenOptions, _Mapping]] = ...) -> None: ...

class LearnName(_message.Message):
    __slots__ = ("word", "heard_as", "keep")
    WORD_FIELD_NUMBER: _ClassVar[int]
    HEARD_AS_FIELD_NUMBER: _ClassVar[int]
    KEEP_FIELD_NUMBER: _ClassVar[int]
    word: str
    heard_as: str
    keep: bool
    def __init__(self, word: _Optional[str] = ..., heard_as: _Optional[str] = ..., keep: _Optional[bool] = ...) -> None: ...

class Activity(_message.Message):
    __slots__ = ("on_hold", "transferring", "key_pressed")
    ON_HOLD_FIELD_NUMBER: _ClassVar[int]
    TRANSFERRING_FIELD_NUMBER: _ClassVar[int]
    KEY_PRESSED_FIELD_NUMBER: _ClassVar[int]
    on_hold: bool
    transferring: bool
    key_pressed: bool
    def __init__(self, on_hold: _Optional[bool] = ..., transferring: _Optional[bool] = ..., key_pressed: _Optional[bool] = ...) -> None: ...

class IdleOptions(_message.Message):
    __slots__ = ("after_s", "prompt")
    AFTER_S_FIELD_NUMBER: _ClassVar[int]
    PROMPT_FIELD_NUMBER: _ClassVar[int]
    after_s: float
    prompt: str
    def __init__(self, after_s: _Optional[float] = ..., prompt: _Optional[str] = ...) -> None: ...

class Announcement(_message.Message):
    __slots__ = ("text", "uninterruptible", "at_once", "audio", "format")
    TEXT_FIELD_NUMBER: _ClassVar[int]
    UNINTERRUPTIBLE_FIELD_NUMBER: _ClassVar[int]
    AT_ONCE_FIELD_NUMBER: _ClassVar[int]
    AUDIO_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    text: str
    uninterruptible: bool
    at_once: bool
    audio: bytes
    format: _common_pb2.AudioFormat
    def __init__(self, text: _Optional[str] = ..., uninterruptible: _Optional[bool] = ..., at_once: _Optional[bool] = ..., audio: _Optional[bytes] = ..., format: _Optional[_Union[_common_pb2.AudioFormat, _Mapping]] = ...) -> None: ...

class Interrupt(_message.Message):
    __slots__ = ("turn_id",)
    TURN_ID_FIELD_NUMBER: _ClassVar[int]
    turn_id: int
    def __init__(self, turn_id: _Optional[int] = ...) -> None: ...

class HangUp(_message.Message):
    __slots__ = ("goodbye", "now")
    GOODBYE_FIELD_NUMBER: _ClassVar[int]
    NOW_FIELD_NUMBER: _ClassVar[int]
    goodbye: str
    now: bool
    def __init__(self, goodbye: _Optional[str] = ..., now: _Optional[bool] = ...) -> None: ...

class AddItems(_message.Message):
    __slots__ = ("items", "before_id")
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    BEFORE_ID_FIELD_NUMBER: _ClassVar[int]
    items: _containers.RepeatedCompositeFieldContainer[_llm_pb2.ChatMessage]
    before_id: str
    def __init__(self, items: _Optional[_Iterable[_Union[_llm_pb2.ChatMessage, _Mapping]]] = ..., before_id: _Optional[str] = ...) -> None: ...

class DeleteItems(_message.Message):
    __slots__ = ("ids",)
    IDS_FIELD_NUMBER: _ClassVar[int]
    ids: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, ids: _Optional[_Iterable[str]] = ...) -> None: ...

class GetHistory(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class GetUsage(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ConverseConfig(_message.Message):
    __slots__ = ("input", "output", "speech", "listen", "system_prompt", "greeting", "client_llm", "no_barge_in", "tools", "caller", "history", "resume_token", "idle", "can_hang_up", "record", "phone", "stepwise", "agent", "client_ducks", "outgoing", "can_stay_silent")
    INPUT_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    SPEECH_FIELD_NUMBER: _ClassVar[int]
    LISTEN_FIELD_NUMBER: _ClassVar[int]
    SYSTEM_PROMPT_FIELD_NUMBER: _ClassVar[int]
    GREETING_FIELD_NUMBER: _ClassVar[int]
    CLIENT_LLM_FIELD_NUMBER: _ClassVar[int]
    NO_BARGE_IN_FIELD_NUMBER: _ClassVar[int]
    TOOLS_FIELD_NUMBER: _ClassVar[int]
    CALLER_FIELD_NUMBER: _ClassVar[int]
    HISTORY_FIELD_NUMBER: _ClassVar[int]
    RESUME_TOKEN_FIELD_NUMBER: _ClassVar[int]
    IDLE_FIELD_NUMBER: _ClassVar[int]
    CAN_HANG_UP_FIELD_NUMBER: _ClassVar[int]
    RECORD_FIELD_NUMBER: _ClassVar[int]
    PHONE_FIELD_NUMBER: _ClassVar[int]
    STEPWISE_FIELD_NUMBER: _ClassVar[int]
    AGENT_FIELD_NUMBER: _ClassVar[int]
    CLIENT_DUCKS_FIELD_NUMBER: _ClassVar[int]
    OUTGOING_FIELD_NUMBER: _ClassVar[int]
    CAN_STAY_SILENT_FIELD_NUMBER: _ClassVar[int]
    input: _common_pb2.AudioFormat
    output: _common_pb2.AudioFormat
    speech: _common_pb2.SpeechOptions
    listen: _common_pb2.ListenOptions
    system_prompt: str
    greeting: str
    client_llm: bool
    no_barge_in: bool
    tools: _containers.RepeatedCompositeFieldContainer[_tools_pb2.ToolSpec]
    caller: _tools_pb2.Caller
    history: _containers.RepeatedCompositeFieldContainer[_llm_pb2.ChatMessage]
    resume_token: str
    idle: IdleOptions
    can_hang_up: bool
    record: bool
    phone: _phone_pb2.PhoneConfig
    stepwise: _stepwise_pb2.Stepwise
    agent: str
    client_ducks: bool
    outgoing: Outgoing
    can_stay_silent: bool
    def __init__(self, input: _Optional[_Union[_common_pb2.AudioFormat, _Mapping]] = ..., output: _Optional[_Union[_common_pb2.AudioFormat, _Mapping]] = ..., speech: _Optional[_Union[_common_pb2.SpeechOptions, _Mapping]] = ..., listen: _Optional[_Union[_common_pb2.ListenOptions, _Mapping]] = ..., system_prompt: _Optional[str] = ..., greeting: _Optional[str] = ..., client_llm: _Optional[bool] = ..., no_barge_in: _Optional[bool] = ..., tools: _Optional[_Iterable[_Union[_tools_pb2.ToolSpec, _Mapping]]] = ..., caller: _Optional[_Union[_tools_pb2.Caller, _Mapping]] = ..., history: _Optional[_Iterable[_Union[_llm_pb2.ChatMessage, _Mapping]]] = ..., resume_token: _Optional[str] = ..., idle: _Optional[_Union[IdleOptions, _Mapping]] = ..., can_hang_up: _Optional[bool] = ..., record: _Optional[bool] = ..., phone: _Optional[_Union[_phone_pb2.PhoneConfig, _Mapping]] = ..., stepwise: _Optional[_Union[_stepwise_pb2.Stepwise, _Mapping]] = ..., agent: _Optional[str] = ..., client_ducks: _Optional[bool] = ..., outgoing: _Optional[_Union[Outgoing, _Mapping]] = ..., can_stay_silent: _Optional[bool] = ...) -> None: ...

class Outgoing(_message.Message):
    __slots__ = ("voicemail", "introduction", "reach", "wait_s", "assume_person")
    VOICEMAIL_FIELD_NUMBER: _ClassVar[int]
    INTRODUCTION_FIELD_NUMBER: _ClassVar[int]
    REACH_FIELD_NUMBER: _ClassVar[int]
    WAIT_S_FIELD_NUMBER: _ClassVar[int]
    ASSUME_PERSON_FIELD_NUMBER: _ClassVar[int]
    voicemail: str
    introduction: str
    reach: str
    wait_s: float
    assume_person: bool
    def __init__(self, voicemail: _Optional[str] = ..., introduction: _Optional[str] = ..., reach: _Optional[str] = ..., wait_s: _Optional[float] = ..., assume_person: _Optional[bool] = ...) -> None: ...

class Answered(_message.Message):
    __slots__ = ("by", "text", "at")
    BY_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    AT_FIELD_NUMBER: _ClassVar[int]
    by: str
    text: str
    at: float
    def __init__(self, by: _Optional[str] = ..., text: _Optional[str] = ..., at: _Optional[float] = ...) -> None: ...

class Played(_message.Message):
    __slots__ = ("turn_id", "seconds")
    TURN_ID_FIELD_NUMBER: _ClassVar[int]
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    turn_id: int
    seconds: float
    def __init__(self, turn_id: _Optional[int] = ..., seconds: _Optional[float] = ...) -> None: ...

class ClientReply(_message.Message):
    __slots__ = ("turn_id", "text", "last")
    TURN_ID_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    LAST_FIELD_NUMBER: _ClassVar[int]
    turn_id: int
    text: str
    last: bool
    def __init__(self, turn_id: _Optional[int] = ..., text: _Optional[str] = ..., last: _Optional[bool] = ...) -> None: ...

class ConverseResponse(_message.Message):
    __slots__ = ("turn_id", "ready", "transcript", "turn_started", "reply_text", "audio", "alignment", "latency", "ducked", "paused", "resumed", "turn_ended", "audio_ended", "tool", "client_call", "fault", "done", "idle", "call_ended", "tool_results", "history_trimmed", "phone", "utterance_started", "committed", "speech_ignored", "answered", "keys_pressed", "request_id")
    TURN_ID_FIELD_NUMBER: _ClassVar[int]
    READY_FIELD_NUMBER: _ClassVar[int]
    TRANSCRIPT_FIELD_NUMBER: _ClassVar[int]
    TURN_STARTED_FIELD_NUMBER: _ClassVar[int]
    REPLY_TEXT_FIELD_NUMBER: _ClassVar[int]
    AUDIO_FIELD_NUMBER: _ClassVar[int]
    ALIGNMENT_FIELD_NUMBER: _ClassVar[int]
    LATENCY_FIELD_NUMBER: _ClassVar[int]
    DUCKED_FIELD_NUMBER: _ClassVar[int]
    PAUSED_FIELD_NUMBER: _ClassVar[int]
    RESUMED_FIELD_NUMBER: _ClassVar[int]
    TURN_ENDED_FIELD_NUMBER: _ClassVar[int]
    AUDIO_ENDED_FIELD_NUMBER: _ClassVar[int]
    TOOL_FIELD_NUMBER: _ClassVar[int]
    CLIENT_CALL_FIELD_NUMBER: _ClassVar[int]
    FAULT_FIELD_NUMBER: _ClassVar[int]
    DONE_FIELD_NUMBER: _ClassVar[int]
    IDLE_FIELD_NUMBER: _ClassVar[int]
    CALL_ENDED_FIELD_NUMBER: _ClassVar[int]
    TOOL_RESULTS_FIELD_NUMBER: _ClassVar[int]
    HISTORY_TRIMMED_FIELD_NUMBER: _ClassVar[int]
    PHONE_FIELD_NUMBER: _ClassVar[int]
    UTTERANCE_STARTED_FIELD_NUMBER: _ClassVar[int]
    COMMITTED_FIELD_NUMBER: _ClassVar[int]
    SPEECH_IGNORED_FIELD_NUMBER: _ClassVar[int]
    ANSWERED_FIELD_NUMBER: _ClassVar[int]
    KEYS_PRESSED_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    turn_id: int
    ready: Ready
    transcript: _common_pb2.Transcript
    turn_started: TurnStarted
    reply_text: str
    audio: AudioChunk
    alignment: Alignment
    latency: Latency
    ducked: Ducked
    paused: Paused
    resumed: Resumed
    turn_ended: TurnEnded
    audio_ended: AudioEnded
    tool: ToolEvent
    client_call: _tools_pb2.ClientCall
    fault: Fault
    done: Done
    idle: Idle
    call_ended: CallEnded
    tool_results: ToolResults
    history_trimmed: HistoryTrimmed
    phone: _phone_pb2.PhoneEvent
    utterance_started: _stepwise_pb2.UtteranceStarted
    committed: _llm_pb2.ChatMessage
    speech_ignored: _common_pb2.SpeechIgnored
    answered: Answered
    keys_pressed: str
    request_id: int
    def __init__(self, turn_id: _Optional[int] = ..., ready: _Optional[_Union[Ready, _Mapping]] = ..., transcript: _Optional[_Union[_common_pb2.Transcript, _Mapping]] = ..., turn_started: _Optional[_Union[TurnStarted, _Mapping]] = ..., reply_text: _Optional[str] = ..., audio: _Optional[_Union[AudioChunk, _Mapping]] = ..., alignment: _Optional[_Union[Alignment, _Mapping]] = ..., latency: _Optional[_Union[Latency, _Mapping]] = ..., ducked: _Optional[_Union[Ducked, _Mapping]] = ..., paused: _Optional[_Union[Paused, _Mapping]] = ..., resumed: _Optional[_Union[Resumed, _Mapping]] = ..., turn_ended: _Optional[_Union[TurnEnded, _Mapping]] = ..., audio_ended: _Optional[_Union[AudioEnded, _Mapping]] = ..., tool: _Optional[_Union[ToolEvent, _Mapping]] = ..., client_call: _Optional[_Union[_tools_pb2.ClientCall, _Mapping]] = ..., fault: _Optional[_Union[Fault, _Mapping]] = ..., done: _Optional[_Union[Done, _Mapping]] = ..., idle: _Optional[_Union[Idle, _Mapping]] = ..., call_ended: _Optional[_Union[CallEnded, _Mapping]] = ..., tool_results: _Optional[_Union[ToolResults, _Mapping]] = ..., history_trimmed: _Optional[_Union[HistoryTrimmed, _Mapping]] = ..., phone: _Optional[_Union[_phone_pb2.PhoneEvent, _Mapping]] = ..., utterance_started: _Optional[_Union[_stepwise_pb2.UtteranceStarted, _Mapping]] = ..., committed: _Optional[_Union[_llm_pb2.ChatMessage, _Mapping]] = ..., speech_ignored: _Optional[_Union[_common_pb2.SpeechIgnored, _Mapping]] = ..., answered: _Optional[_Union[Answered, _Mapping]] = ..., keys_pressed: _Optional[str] = ..., request_id: _Optional[int] = ...) -> None: ...

class Done(_message.Message):
    __slots__ = ("items", "usage", "tool", "pronunciation")
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    USAGE_FIELD_NUMBER: _ClassVar[int]
    TOOL_FIELD_NUMBER: _ClassVar[int]
    PRONUNCIATION_FIELD_NUMBER: _ClassVar[int]
    items: _containers.RepeatedCompositeFieldContainer[_llm_pb2.ChatMessage]
    usage: Usage
    tool: _tools_pb2.ToolUse
    pronunciation: _pronunciation_pb2.PronunciationEntry
    def __init__(self, items: _Optional[_Iterable[_Union[_llm_pb2.ChatMessage, _Mapping]]] = ..., usage: _Optional[_Union[Usage, _Mapping]] = ..., tool: _Optional[_Union[_tools_pb2.ToolUse, _Mapping]] = ..., pronunciation: _Optional[_Union[_pronunciation_pb2.PronunciationEntry, _Mapping]] = ...) -> None: ...

class Idle(_message.Message):
    __slots__ = ("count",)
    COUNT_FIELD_NUMBER: _ClassVar[int]
    count: int
    def __init__(self, count: _Optional[int] = ...) -> None: ...

class HistoryTrimmed(_message.Message):
    __slots__ = ("messages",)
    MESSAGES_FIELD_NUMBER: _ClassVar[int]
    messages: int
    def __init__(self, messages: _Optional[int] = ...) -> None: ...

class CallEnded(_message.Message):
    __slots__ = ("reason", "usage", "history")
    REASON_FIELD_NUMBER: _ClassVar[int]
    USAGE_FIELD_NUMBER: _ClassVar[int]
    HISTORY_FIELD_NUMBER: _ClassVar[int]
    reason: str
    usage: Usage
    history: _containers.RepeatedCompositeFieldContainer[_llm_pb2.ChatMessage]
    def __init__(self, reason: _Optional[str] = ..., usage: _Optional[_Union[Usage, _Mapping]] = ..., history: _Optional[_Iterable[_Union[_llm_pb2.ChatMessage, _Mapping]]] = ...) -> None: ...

class ToolResults(_message.Message):
    __slots__ = ("uses",)
    USES_FIELD_NUMBER: _ClassVar[int]
    uses: _containers.RepeatedCompositeFieldContainer[_tools_pb2.ToolUse]
    def __init__(self, uses: _Optional[_Iterable[_Union[_tools_pb2.ToolUse, _Mapping]]] = ...) -> None: ...

class Usage(_message.Message):
    __slots__ = ("seconds", "spoken_seconds", "llm_requests", "prompt_tokens", "completion_tokens", "tokens_estimated", "tool_calls")
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    SPOKEN_SECONDS_FIELD_NUMBER: _ClassVar[int]
    LLM_REQUESTS_FIELD_NUMBER: _ClassVar[int]
    PROMPT_TOKENS_FIELD_NUMBER: _ClassVar[int]
    COMPLETION_TOKENS_FIELD_NUMBER: _ClassVar[int]
    TOKENS_ESTIMATED_FIELD_NUMBER: _ClassVar[int]
    TOOL_CALLS_FIELD_NUMBER: _ClassVar[int]
    seconds: float
    spoken_seconds: float
    llm_requests: int
    prompt_tokens: int
    completion_tokens: int
    tokens_estimated: bool
    tool_calls: int
    def __init__(self, seconds: _Optional[float] = ..., spoken_seconds: _Optional[float] = ..., llm_requests: _Optional[int] = ..., prompt_tokens: _Optional[int] = ..., completion_tokens: _Optional[int] = ..., tokens_estimated: _Optional[bool] = ..., tool_calls: _Optional[int] = ...) -> None: ...

class Fault(_message.Message):
    __slots__ = ("error", "code")
    ERROR_FIELD_NUMBER: _ClassVar[int]
    CODE_FIELD_NUMBER: _ClassVar[int]
    error: str
    code: str
    def __init__(self, error: _Optional[str] = ..., code: _Optional[str] = ...) -> None: ...

class ToolEvent(_message.Message):
    __slots__ = ("id", "state", "call", "early", "result", "ready", "waited_ms", "started", "finished")
    class State(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        STATE_UNSPECIFIED: _ClassVar[ToolEvent.State]
        STATE_STARTED: _ClassVar[ToolEvent.State]
        STATE_FINISHED: _ClassVar[ToolEvent.State]
        STATE_USED: _ClassVar[ToolEvent.State]
        STATE_DISCARDED: _ClassVar[ToolEvent.State]
    STATE_UNSPECIFIED: ToolEvent.State
    STATE_STARTED: ToolEvent.State
    STATE_FINISHED: ToolEvent.State
    STATE_USED: ToolEvent.State
    STATE_DISCARDED: ToolEvent.State
    ID_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    CALL_FIELD_NUMBER: _ClassVar[int]
    EARLY_FIELD_NUMBER: _ClassVar[int]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    READY_FIELD_NUMBER: _ClassVar[int]
    WAITED_MS_FIELD_NUMBER: _ClassVar[int]
    STARTED_FIELD_NUMBER: _ClassVar[int]
    FINISHED_FIELD_NUMBER: _ClassVar[int]
    id: str
    state: ToolEvent.State
    call: _tools_pb2.ToolCall
    early: bool
    result: _tools_pb2.ToolResult
    ready: bool
    waited_ms: float
    started: float
    finished: float
    def __init__(self, id: _Optional[str] = ..., state: _Optional[_Union[ToolEvent.State, str]] = ..., call: _Optional[_Union[_tools_pb2.ToolCall, _Mapping]] = ..., early: _Optional[bool] = ..., result: _Optional[_Union[_tools_pb2.ToolResult, _Mapping]] = ..., ready: _Optional[bool] = ..., waited_ms: _Optional[float] = ..., started: _Optional[float] = ..., finished: _Optional[float] = ...) -> None: ...

class Ready(_message.Message):
    __slots__ = ("session_id", "resume_token", "history", "last_request_id")
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    RESUME_TOKEN_FIELD_NUMBER: _ClassVar[int]
    HISTORY_FIELD_NUMBER: _ClassVar[int]
    LAST_REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    session_id: str
    resume_token: str
    history: _containers.RepeatedCompositeFieldContainer[_llm_pb2.ChatMessage]
    last_request_id: int
    def __init__(self, session_id: _Optional[str] = ..., resume_token: _Optional[str] = ..., history: _Optional[_Iterable[_Union[_llm_pb2.ChatMessage, _Mapping]]] = ..., last_request_id: _Optional[int] = ...) -> None: ...

class TurnStarted(_message.Message):
    __slots__ = ("transcript", "trace_id", "speech_start", "speech_end", "continues_turn_id", "confidence", "reply_id", "request_id", "text_only", "language")
    TRANSCRIPT_FIELD_NUMBER: _ClassVar[int]
    TRACE_ID_FIELD_NUMBER: _ClassVar[int]
    SPEECH_START_FIELD_NUMBER: _ClassVar[int]
    SPEECH_END_FIELD_NUMBER: _ClassVar[int]
    CONTINUES_TURN_ID_FIELD_NUMBER: _ClassVar[int]
    CONFIDENCE_FIELD_NUMBER: _ClassVar[int]
    REPLY_ID_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    TEXT_ONLY_FIELD_NUMBER: _ClassVar[int]
    LANGUAGE_FIELD_NUMBER: _ClassVar[int]
    transcript: str
    trace_id: str
    speech_start: float
    speech_end: float
    continues_turn_id: int
    confidence: float
    reply_id: str
    request_id: int
    text_only: bool
    language: str
    def __init__(self, transcript: _Optional[str] = ..., trace_id: _Optional[str] = ..., speech_start: _Optional[float] = ..., speech_end: _Optional[float] = ..., continues_turn_id: _Optional[int] = ..., confidence: _Optional[float] = ..., reply_id: _Optional[str] = ..., request_id: _Optional[int] = ..., text_only: _Optional[bool] = ..., language: _Optional[str] = ...) -> None: ...

class AudioChunk(_message.Message):
    __slots__ = ("data", "sample_rate")
    DATA_FIELD_NUMBER: _ClassVar[int]
    SAMPLE_RATE_FIELD_NUMBER: _ClassVar[int]
    data: bytes
    sample_rate: int
    def __init__(self, data: _Optional[bytes] = ..., sample_rate: _Optional[int] = ...) -> None: ...

class Alignment(_message.Message):
    __slots__ = ("words", "visemes")
    WORDS_FIELD_NUMBER: _ClassVar[int]
    VISEMES_FIELD_NUMBER: _ClassVar[int]
    words: _containers.RepeatedCompositeFieldContainer[_common_pb2.WordTiming]
    visemes: _containers.RepeatedCompositeFieldContainer[_common_pb2.Viseme]
    def __init__(self, words: _Optional[_Iterable[_Union[_common_pb2.WordTiming, _Mapping]]] = ..., visemes: _Optional[_Iterable[_Union[_common_pb2.Viseme, _Mapping]]] = ...) -> None: ...

class Latency(_message.Message):
    __slots__ = ("input_position", "hops")
    INPUT_POSITION_FIELD_NUMBER: _ClassVar[int]
    HOPS_FIELD_NUMBER: _ClassVar[int]
    input_position: float
    hops: _containers.RepeatedCompositeFieldContainer[Hop]
    def __init__(self, input_position: _Optional[float] = ..., hops: _Optional[_Iterable[_Union[Hop, _Mapping]]] = ...) -> None: ...

class Hop(_message.Message):
    __slots__ = ("name", "milliseconds")
    NAME_FIELD_NUMBER: _ClassVar[int]
    MILLISECONDS_FIELD_NUMBER: _ClassVar[int]
    name: str
    milliseconds: float
    def __init__(self, name: _Optional[str] = ..., milliseconds: _Optional[float] = ...) -> None: ...

class Ducked(_message.Message):
    __slots__ = ("gain",)
    GAIN_FIELD_NUMBER: _ClassVar[int]
    gain: float
    def __init__(self, gain: _Optional[float] = ...) -> None: ...

class Paused(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Resumed(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class AudioEnded(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class TurnEnded(_message.Message):
    __slots__ = ("reply", "interrupted", "error", "code", "usage", "cut_short", "calls")
    REPLY_FIELD_NUMBER: _ClassVar[int]
    INTERRUPTED_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    CODE_FIELD_NUMBER: _ClassVar[int]
    USAGE_FIELD_NUMBER: _ClassVar[int]
    CUT_SHORT_FIELD_NUMBER: _ClassVar[int]
    CALLS_FIELD_NUMBER: _ClassVar[int]
    reply: str
    interrupted: bool
    error: str
    code: str
    usage: Usage
    cut_short: bool
    calls: _containers.RepeatedCompositeFieldContainer[_tools_pb2.ToolUse]
    def __init__(self, reply: _Optional[str] = ..., interrupted: _Optional[bool] = ..., error: _Optional[str] = ..., code: _Optional[str] = ..., usage: _Optional[_Union[Usage, _Mapping]] = ..., cut_short: _Optional[bool] = ..., calls: _Optional[_Iterable[_Union[_tools_pb2.ToolUse, _Mapping]]] = ...) -> None: ...

class TranscribeRequest(_message.Message):
    __slots__ = ("config", "audio", "end", "commit")
    CONFIG_FIELD_NUMBER: _ClassVar[int]
    AUDIO_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    COMMIT_FIELD_NUMBER: _ClassVar[int]
    config: TranscribeConfig
    audio: bytes
    end: _common_pb2.End
    commit: _common_pb2.Commit
    def __init__(self, config: _Optional[_Union[TranscribeConfig, _Mapping]] = ..., audio: _Optional[bytes] = ..., end: _Optional[_Union[_common_pb2.End, _Mapping]] = ..., commit: _Optional[_Union[_common_pb2.Commit, _Mapping]] = ...) -> None: ...

class TranscribeConfig(_message.Message):
    __slots__ = ("input", "listen")
    INPUT_FIELD_NUMBER: _ClassVar[int]
    LISTEN_FIELD_NUMBER: _ClassVar[int]
    input: _common_pb2.AudioFormat
    listen: _common_pb2.ListenOptions
    def __init__(self, input: _Optional[_Union[_common_pb2.AudioFormat, _Mapping]] = ..., listen: _Optional[_Union[_common_pb2.ListenOptions, _Mapping]] = ...) -> None: ...

class TranscribeResponse(_message.Message):
    __slots__ = ("transcript", "fault")
    TRANSCRIPT_FIELD_NUMBER: _ClassVar[int]
    FAULT_FIELD_NUMBER: _ClassVar[int]
    transcript: _common_pb2.Transcript
    fault: Fault
    def __init__(self, transcript: _Optional[_Union[_common_pb2.Transcript, _Mapping]] = ..., fault: _Optional[_Union[Fault, _Mapping]] = ...) -> None: ...

class SpeakRequest(_message.Message):
    __slots__ = ("config", "text", "end")
    CONFIG_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    config: SpeakConfig
    text: str
    end: _common_pb2.End
    def __init__(self, config: _Optional[_Union[SpeakConfig, _Mapping]] = ..., text: _Optional[str] = ..., end: _Optional[_Union[_common_pb2.End, _Mapping]] = ...) -> None: ...

class SpeakConfig(_message.Message):
    __slots__ = ("output", "speech")
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    SPEECH_FIELD_NUMBER: _ClassVar[int]
    output: _common_pb2.AudioFormat
    speech: _common_pb2.SpeechOptions
    def __init__(self, output: _Optional[_Union[_common_pb2.AudioFormat, _Mapping]] = ..., speech: _Optional[_Union[_common_pb2.SpeechOptions, _Mapping]] = ...) -> None: ...

class SpeakResponse(_message.Message):
    __slots__ = ("audio", "alignment", "fault")
    AUDIO_FIELD_NUMBER: _ClassVar[int]
    ALIGNMENT_FIELD_NUMBER: _ClassVar[int]
    FAULT_FIELD_NUMBER: _ClassVar[int]
    audio: AudioChunk
    alignment: Alignment
    fault: Fault
    def __init__(self, audio: _Optional[_Union[AudioChunk, _Mapping]] = ..., alignment: _Optional[_Union[Alignment, _Mapping]] = ..., fault: _Optional[_Union[Fault, _Mapping]] = ...) -> None: ...

class TokenRequest(_message.Message):
    __slots__ = ("config",)
    CONFIG_FIELD_NUMBER: _ClassVar[int]
    config: TokenConfig
    def __init__(self, config: _Optional[_Union[TokenConfig, _Mapping]] = ...) -> None: ...

class TokenConfig(_message.Message):
    __slots__ = ("seconds", "system_prompt", "greeting", "caller", "record", "allow", "agent")
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    SYSTEM_PROMPT_FIELD_NUMBER: _ClassVar[int]
    GREETING_FIELD_NUMBER: _ClassVar[int]
    CALLER_FIELD_NUMBER: _ClassVar[int]
    RECORD_FIELD_NUMBER: _ClassVar[int]
    ALLOW_FIELD_NUMBER: _ClassVar[int]
    AGENT_FIELD_NUMBER: _ClassVar[int]
    seconds: int
    system_prompt: str
    greeting: str
    caller: _tools_pb2.Caller
    record: bool
    allow: _containers.RepeatedScalarFieldContainer[str]
    agent: str
    def __init__(self, seconds: _Optional[int] = ..., system_prompt: _Optional[str] = ..., greeting: _Optional[str] = ..., caller: _Optional[_Union[_tools_pb2.Caller, _Mapping]] = ..., record: _Optional[bool] = ..., allow: _Optional[_Iterable[str]] = ..., agent: _Optional[str] = ...) -> None: ...

class TokenResponse(_message.Message):
    __slots__ = ("token", "expires_at")
    TOKEN_FIELD_NUMBER: _ClassVar[int]
    EXPIRES_AT_FIELD_NUMBER: _ClassVar[int]
    token: str
    expires_at: float
    def __init__(self, token: _Optional[str] = ..., expires_at: _Optional[float] = ...) -> None: ...

class RecordingRequest(_message.Message):
    __slots__ = ("config",)
    CONFIG_FIELD_NUMBER: _ClassVar[int]
    config: RecordingConfig
    def __init__(self, config: _Optional[_Union[RecordingConfig, _Mapping]] = ...) -> None: ...

class RecordingConfig(_message.Message):
    __slots__ = ("session_id", "transcript")
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    TRANSCRIPT_FIELD_NUMBER: _ClassVar[int]
    session_id: str
    transcript: bool
    def __init__(self, session_id: _Optional[str] = ..., transcript: _Optional[bool] = ...) -> None: ...

class RecordingResponse(_message.Message):
    __slots__ = ("data",)
    DATA_FIELD_NUMBER: _ClassVar[int]
    data: bytes
    def __init__(self, data: _Optional[bytes] = ...) -> None: ...

class CallsRequest(_message.Message):
    __slots__ = ("config",)
    CONFIG_FIELD_NUMBER: _ClassVar[int]
    config: CallsConfig
    def __init__(self, config: _Optional[_Union[CallsConfig, _Mapping]] = ...) -> None: ...

class CallsConfig(_message.Message):
    __slots__ = ("list", "get", "delete", "delete_caller", "place")
    LIST_FIELD_NUMBER: _ClassVar[int]
    GET_FIELD_NUMBER: _ClassVar[int]
    DELETE_FIELD_NUMBER: _ClassVar[int]
    DELETE_CALLER_FIELD_NUMBER: _ClassVar[int]
    PLACE_FIELD_NUMBER: _ClassVar[int]
    list: CallFilter
    get: str
    delete: str
    delete_caller: str
    place: Placement
    def __init__(self, list: _Optional[_Union[CallFilter, _Mapping]] = ..., get: _Optional[str] = ..., delete: _Optional[str] = ..., delete_caller: _Optional[str] = ..., place: _Optional[_Union[Placement, _Mapping]] = ...) -> None: ...

class Placement(_message.Message):
    __slots__ = ("agent", "to", "caller_id", "context")
    class ContextEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    AGENT_FIELD_NUMBER: _ClassVar[int]
    TO_FIELD_NUMBER: _ClassVar[int]
    CALLER_ID_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    agent: str
    to: str
    caller_id: str
    context: _containers.ScalarMap[str, str]
    def __init__(self, agent: _Optional[str] = ..., to: _Optional[str] = ..., caller_id: _Optional[str] = ..., context: _Optional[_Mapping[str, str]] = ...) -> None: ...

class CallFilter(_message.Message):
    __slots__ = ("agent", "caller", "search", "ended", "since", "until", "limit", "cursor")
    AGENT_FIELD_NUMBER: _ClassVar[int]
    CALLER_FIELD_NUMBER: _ClassVar[int]
    SEARCH_FIELD_NUMBER: _ClassVar[int]
    ENDED_FIELD_NUMBER: _ClassVar[int]
    SINCE_FIELD_NUMBER: _ClassVar[int]
    UNTIL_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    CURSOR_FIELD_NUMBER: _ClassVar[int]
    agent: str
    caller: str
    search: str
    ended: str
    since: _timestamp_pb2.Timestamp
    until: _timestamp_pb2.Timestamp
    limit: int
    cursor: str
    def __init__(self, agent: _Optional[str] = ..., caller: _Optional[str] = ..., search: _Optional[str] = ..., ended: _Optional[str] = ..., since: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., until: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., limit: _Optional[int] = ..., cursor: _Optional[str] = ...) -> None: ...

class CallsResponse(_message.Message):
    __slots__ = ("calls", "next", "deleted")
    CALLS_FIELD_NUMBER: _ClassVar[int]
    NEXT_FIELD_NUMBER: _ClassVar[int]
    DELETED_FIELD_NUMBER: _ClassVar[int]
    calls: _containers.RepeatedCompositeFieldContainer[CallRecord]
    next: str
    deleted: int
    def __init__(self, calls: _Optional[_Iterable[_Union[CallRecord, _Mapping]]] = ..., next: _Optional[str] = ..., deleted: _Optional[int] = ...) -> None: ...

class CallRecord(_message.Message):
    __slots__ = ("session_id", "agent", "edge", "caller", "number", "dialed", "started_at", "expires_at", "ended", "error", "kept", "usage", "turns", "tools", "transcript", "fields", "fields_error", "webhook", "truncated", "outgoing", "answered_by", "left_message")
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    AGENT_FIELD_NUMBER: _ClassVar[int]
    EDGE_FIELD_NUMBER: _ClassVar[int]
    CALLER_FIELD_NUMBER: _ClassVar[int]
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    DIALED_FIELD_NUMBER: _ClassVar[int]
    STARTED_AT_FIELD_NUMBER: _ClassVar[int]
    EXPIRES_AT_FIELD_NUMBER: _ClassVar[int]
    ENDED_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    KEPT_FIELD_NUMBER: _ClassVar[int]
    USAGE_FIELD_NUMBER: _ClassVar[int]
    TURNS_FIELD_NUMBER: _ClassVar[int]
    TOOLS_FIELD_NUMBER: _ClassVar[int]
    TRANSCRIPT_FIELD_NUMBER: _ClassVar[int]
    FIELDS_FIELD_NUMBER: _ClassVar[int]
    FIELDS_ERROR_FIELD_NUMBER: _ClassVar[int]
    WEBHOOK_FIELD_NUMBER: _ClassVar[int]
    TRUNCATED_FIELD_NUMBER: _ClassVar[int]
    OUTGOING_FIELD_NUMBER: _ClassVar[int]
    ANSWERED_BY_FIELD_NUMBER: _ClassVar[int]
    LEFT_MESSAGE_FIELD_NUMBER: _ClassVar[int]
    session_id: str
    agent: str
    edge: str
    caller: str
    number: str
    dialed: str
    started_at: _timestamp_pb2.Timestamp
    expires_at: _timestamp_pb2.Timestamp
    ended: str
    error: str
    kept: str
    usage: Usage
    turns: _containers.RepeatedCompositeFieldContainer[LoggedTurn]
    tools: _containers.RepeatedCompositeFieldContainer[LoggedTool]
    transcript: _containers.RepeatedCompositeFieldContainer[LoggedLine]
    fields: _struct_pb2.Struct
    fields_error: str
    webhook: str
    truncated: bool
    outgoing: bool
    answered_by: str
    left_message: bool
    def __init__(self, session_id: _Optional[str] = ..., agent: _Optional[str] = ..., edge: _Optional[str] = ..., caller: _Optional[str] = ..., number: _Optional[str] = ..., dialed: _Optional[str] = ..., started_at: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., expires_at: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., ended: _Optional[str] = ..., error: _Optional[str] = ..., kept: _Optional[str] = ..., usage: _Optional[_Union[Usage, _Mapping]] = ..., turns: _Optional[_Iterable[_Union[LoggedTurn, _Mapping]]] = ..., tools: _Optional[_Iterable[_Union[LoggedTool, _Mapping]]] = ..., transcript: _Optional[_Iterable[_Union[LoggedLine, _Mapping]]] = ..., fields: _Optional[_Union[_struct_pb2.Struct, _Mapping]] = ..., fields_error: _Optional[str] = ..., webhook: _Optional[str] = ..., truncated: _Optional[bool] = ..., outgoing: _Optional[bool] = ..., answered_by: _Optional[str] = ..., left_message: _Optional[bool] = ...) -> None: ...

class LoggedTurn(_message.Message):
    __slots__ = ("at", "hops")
    AT_FIELD_NUMBER: _ClassVar[int]
    HOPS_FIELD_NUMBER: _ClassVar[int]
    at: float
    hops: _containers.RepeatedCompositeFieldContainer[Hop]
    def __init__(self, at: _Optional[float] = ..., hops: _Optional[_Iterable[_Union[Hop, _Mapping]]] = ...) -> None: ...

class LoggedTool(_message.Message):
    __slots__ = ("at", "tool", "failed", "early", "waited_ms", "arguments", "result")
    AT_FIELD_NUMBER: _ClassVar[int]
    TOOL_FIELD_NUMBER: _ClassVar[int]
    FAILED_FIELD_NUMBER: _ClassVar[int]
    EARLY_FIELD_NUMBER: _ClassVar[int]
    WAITED_MS_FIELD_NUMBER: _ClassVar[int]
    ARGUMENTS_FIELD_NUMBER: _ClassVar[int]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    at: float
    tool: str
    failed: bool
    early: bool
    waited_ms: float
    arguments: str
    result: str
    def __init__(self, at: _Optional[float] = ..., tool: _Optional[str] = ..., failed: _Optional[bool] = ..., early: _Optional[bool] = ..., waited_ms: _Optional[float] = ..., arguments: _Optional[str] = ..., result: _Optional[str] = ...) -> None: ...

class LoggedLine(_message.Message):
    __slots__ = ("at", "role", "text", "interrupted")
    AT_FIELD_NUMBER: _ClassVar[int]
    ROLE_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    INTERRUPTED_FIELD_NUMBER: _ClassVar[int]
    at: float
    role: str
    text: str
    interrupted: bool
    def __init__(self, at: _Optional[float] = ..., role: _Optional[str] = ..., text: _Optional[str] = ..., interrupted: _Optional[bool] = ...) -> None: ...
