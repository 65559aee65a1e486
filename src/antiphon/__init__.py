"""Antiphon's SDK. Importing it loads no model and no ML library."""

import os

from .audio.files import read_pcm
from .audio.pcm import AudioFormat
from .core.errors import (
    AntiphonError,
    AuthenticationError,
    DeclinedError,
    DialError,
    InternalError,
    InvalidInputError,
    LimitError,
    ModelError,
    NoAnswerError,
    NumberBusyError,
    UnavailableError,
    UnknownNumberError,
)
from .recognition.expectation import Expect
from .sdk.blocking import ask, say, transcribe
from .sdk.client import Client
from .sdk.conversation import Conversation
from .sdk.events import (
    Alignment,
    Answered,
    Audio,
    AudioEnded,
    CallEnded,
    Candidate,
    Digit,
    Ducked,
    Event,
    Fault,
    HistoryTrimmed,
    Hold,
    Idle,
    KeysPressed,
    Latency,
    Paused,
    Reconnected,
    ReplyText,
    Resumed,
    SpeechIgnored,
    ToolEvent,
    Transcript,
    TurnEnded,
    TurnStarted,
    Viseme,
    Word,
)
from .sdk.history import Item, ToolUse, Usage
from .sdk.phone import IncomingCall, Outgoing
from .sdk.pronunciations import Choice, Pronunciation, Taught
from .sdk.results import Answer, Speech
from .sdk.tools import Caller, Tool, tool
from .sdk.voices import ClonedVoice

# Or they report their use to their makers. ONNX Runtime reads this once, as it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

__all__ = [
    "Alignment",
    "Answer",
    "Answered",
    "AntiphonError",
    "Audio",
    "AudioEnded",
    "AudioFormat",
    "AuthenticationError",
    "CallEnded",
    "Caller",
    "Candidate",
    "Choice",
    "Client",
    "ClonedVoice",
    "Conversation",
    "DeclinedError",
    "DialError",
    "Digit",
    "Ducked",
    "Event",
    "Expect",
    "Fault",
    "HistoryTrimmed",
    "Hold",
    "Idle",
    "IncomingCall",
    "InternalError",
    "InvalidInputError",
    "Item",
    "KeysPressed",
    "Latency",
    "LimitError",
    "ModelError",
    "NoAnswerError",
    "NumberBusyError",
    "Outgoing",
    "Paused",
    "Pronunciation",
    "Reconnected",
    "ReplyText",
    "Resumed",
    "Speech",
    "SpeechIgnored",
    "Taught",
    "Tool",
    "ToolEvent",
    "ToolUse",
    "Transcript",
    "TurnEnded",
    "TurnStarted",
    "UnavailableError",
    "UnknownNumberError",
    "Usage",
    "Viseme",
    "Word",
    "ask",
    "read_pcm",
    "say",
    "tool",
    "transcribe",
]
