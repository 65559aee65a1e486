"""What a stream yields. Times are seconds. New kinds of event may be added: ignore unknown ones."""

from dataclasses import dataclass, field
from typing import Any, Literal

from ..v1 import common_pb2, gateway_pb2, tools_pb2
from .history import Item, Usage, arguments_of, items_from, usage_from


@dataclass(frozen=True)
class Transcript:
    """What the user has said so far in one utterance. An empty final means it was only noise."""

    utterance_id: int
    text: str
    stable: str  # a prefix of `text` that later partials keep
    final: bool
    start: float
    end: float
    confidence: float = 0.0  # of a final, from 0 to 1
    language: str = ""  # what `text` was read as, such as "es"


@dataclass(frozen=True)
class TurnStarted:
    """A turn is confirmed. `transcript` is empty if the agent speaks unasked."""

    turn_id: int
    transcript: str
    trace_id: str
    speech_start: float
    speech_end: float
    continues_turn_id: int  # an unanswered turn whose words `transcript` includes, or 0
    confidence: float = 1.0  # in `transcript`, from 0 to 1
    language: str = ""  # the caller's, once it is known


@dataclass(frozen=True)
class ReplyText:
    turn_id: int
    text: str


@dataclass(frozen=True)
class Audio:
    """Whole mono samples, in the output encoding asked for."""

    turn_id: int
    data: bytes = field(repr=False)
    sample_rate: int


@dataclass(frozen=True)
class Word:
    text: str  # as written
    start: float
    end: float
    spoken: str  # as said
    offset: int  # of `text` in the whole text


@dataclass(frozen=True)
class Viseme:
    name: str
    start: float
    end: float


@dataclass(frozen=True)
class Alignment:
    """Words and mouth shapes, on the clock of the turn's audio."""

    turn_id: int
    words: tuple[Word, ...]
    visemes: tuple[Viseme, ...]


@dataclass(frozen=True)
class Latency:
    """Milliseconds in each stage, from when `input_position` reached the gateway to first audio."""

    turn_id: int
    input_position: float
    hops: dict[str, float]


@dataclass(frozen=True)
class Ducked:
    """The user has made a sound. Multiply the volume by `gain`, until `Resumed` or `TurnEnded`."""

    turn_id: int
    gain: float  # 1 without `client_ducks`, since the audio itself is then lowered


@dataclass(frozen=True)
class SpeechIgnored:
    reason: str  # "bystander", "backchannel", "echo" or "machine"
    start: float  # on the input's audio clock
    end: float
    text: str  # empty for a bystander, whose words are not transcribed


@dataclass(frozen=True)
class Paused:
    """Stop playing, and keep what is queued."""

    turn_id: int


@dataclass(frozen=True)
class Resumed:
    turn_id: int


@dataclass(frozen=True)
class AudioEnded:
    """All of the turn's audio has been sent."""

    turn_id: int


@dataclass(frozen=True)
class TurnEnded:
    """If `interrupted`, drop the audio that has not played; `reply` then holds the words heard."""

    turn_id: int
    reply: str
    interrupted: bool
    error: str
    code: str = ""  # with `error`: a gRPC status name, such as UNAVAILABLE


@dataclass(frozen=True)
class Fault:
    """A service failed outside any reply, and speech may be lost. The conversation goes on."""

    error: str
    code: str


@dataclass(frozen=True)
class Idle:
    """Neither side has spoken for `idle_s`."""

    count: int  # from 1, since the user's last turn


@dataclass(frozen=True)
class HistoryTrimmed:
    """The start of the call no longer fits the LLM's context. The history itself is whole."""

    messages: int  # left out so far


@dataclass(frozen=True)
class CallEnded:
    """The last event, if the call was hung up or was resumed elsewhere."""

    # "application", "agent" or "resumed"; on the phone also "caller", "transferred" or "lost"
    reason: str
    usage: Usage
    history: tuple[Item, ...] = field(repr=False)


@dataclass(frozen=True)
class Digit:
    """The caller pressed a key on their phone."""

    key: str  # 0 to 9, *, # or A to D


@dataclass(frozen=True)
class Hold:
    """The other end of a phone call has put it on hold, or taken it off."""

    held: bool


@dataclass(frozen=True)
class Answered:
    """Who has picked up a call that we placed. It comes again whenever another takes over."""

    by: str  # "person", "voicemail", "menu" or "screener"
    text: str  # what they have said so far
    at: float  # on the input's audio clock


@dataclass(frozen=True)
class KeysPressed:
    """The agent's choice in a menu. A phone line presses them by itself."""

    keys: str


@dataclass(frozen=True)
class Reconnected:
    """The line dropped, and the call goes on. The input's audio clock starts again."""

    error: str  # why it dropped


@dataclass(frozen=True)
class Candidate:
    """A tool call. `query` is the request in words, and is empty if the LLM made the call."""

    tool: str
    topic: str
    query: str
    arguments: dict[str, Any]
    confidence: float


@dataclass(frozen=True)
class ToolEvent(Candidate):
    """A call is started, may finish, and in the end is either used or discarded."""

    id: str
    state: Literal["started", "finished", "used", "discarded"]
    early: bool  # it started before its turn was confirmed
    ready: bool  # when used: it had finished by the time the turn was confirmed
    waited_ms: float  # when used: how long the confirmed turn waited for it
    started: float  # on the input's audio clock
    finished: float | None
    cached: bool
    result: str
    error: str


Event = (
    Transcript
    | TurnStarted
    | ReplyText
    | Audio
    | Alignment
    | Latency
    | Ducked
    | SpeechIgnored
    | Paused
    | Resumed
    | AudioEnded
    | TurnEnded
    | ToolEvent
    | Fault
    | Idle
    | HistoryTrimmed
    | CallEnded
    | Reconnected
    | Digit
    | Hold
    | Answered
    | KeysPressed
)


def transcript_from(wire: common_pb2.Transcript) -> Transcript:
    confidence = round(wire.confidence, 2)
    return Transcript(
        wire.utterance_id,
        wire.text,
        wire.stable,
        wire.final,
        wire.start,
        wire.end,
        confidence,
        wire.language,
    )


def audio_from(wire: gateway_pb2.AudioChunk, turn_id: int = 0) -> Audio:
    return Audio(turn_id, wire.data, wire.sample_rate)


def alignment_from(wire: gateway_pb2.Alignment, turn_id: int = 0) -> Alignment:
    words = tuple(Word(w.text, w.start, w.end, w.spoken, w.offset) for w in wire.words)
    return Alignment(turn_id, words, tuple(Viseme(v.name, v.start, v.end) for v in wire.visemes))


def candidate_from(wire: tools_pb2.ToolCall) -> Candidate:
    arguments = arguments_of(wire)
    return Candidate(wire.tool, wire.topic, wire.query, arguments, round(wire.confidence, 3))


def _tool_event_from(wire: gateway_pb2.ToolEvent) -> ToolEvent:
    state: Any = wire.State.Name(wire.state).removeprefix("STATE_").lower()
    return ToolEvent(
        **vars(candidate_from(wire.call)),
        id=wire.id,
        state=state,
        early=wire.early,
        ready=wire.ready,
        waited_ms=round(wire.waited_ms, 1),
        started=wire.started,
        finished=wire.finished if wire.HasField("finished") else None,
        cached=wire.result.cached,
        result=wire.result.text,
        error=wire.result.error,
    )


def event_from(wire: gateway_pb2.ConverseResponse) -> Event | None:
    turn = wire.turn_id
    match wire.WhichOneof("kind"):
        case "transcript":
            return transcript_from(wire.transcript)
        case "turn_started":
            started = wire.turn_started
            speech = started.speech_start, started.speech_end
            return TurnStarted(
                turn,
                started.transcript,
                started.trace_id,
                *speech,
                started.continues_turn_id,
                round(started.confidence, 2),
                started.language,
            )
        case "reply_text":
            return ReplyText(turn, wire.reply_text)
        case "audio":
            return audio_from(wire.audio, turn)
        case "alignment":
            return alignment_from(wire.alignment, turn)
        case "latency":
            hops = {hop.name: hop.milliseconds for hop in wire.latency.hops}
            return Latency(turn, wire.latency.input_position, hops)
        case "tool":
            return _tool_event_from(wire.tool)
        case "ducked":
            return Ducked(turn, round(wire.ducked.gain, 2))
        case "speech_ignored":
            ignored = wire.speech_ignored
            return SpeechIgnored(ignored.reason, ignored.start, ignored.end, ignored.text)
        case "paused":
            return Paused(turn)
        case "resumed":
            return Resumed(turn)
        case "audio_ended":
            return AudioEnded(turn)
        case "turn_ended":
            ended = wire.turn_ended
            return TurnEnded(turn, ended.reply, ended.interrupted, ended.error, ended.code)
        case "fault":
            return Fault(wire.fault.error, wire.fault.code)
        case "history_trimmed":
            return HistoryTrimmed(wire.history_trimmed.messages)
        case "idle":
            return Idle(wire.idle.count)
        case "phone" if wire.phone.HasField("digit"):
            return Digit(wire.phone.digit)
        case "phone" if wire.phone.HasField("held"):
            return Hold(wire.phone.held)
        case "answered":
            return Answered(wire.answered.by, wire.answered.text, wire.answered.at)
        case "keys_pressed":
            return KeysPressed(wire.keys_pressed)
        case "call_ended":
            over = wire.call_ended
            return CallEnded(over.reason, usage_from(over.usage), tuple(items_from(over.history)))
    return None
