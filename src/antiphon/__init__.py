"""Antiphon's SDK. Importing it loads no model and no ML library."""

from .audio.files import read_pcm
from .audio.pcm import AudioFormat
from .core.errors import (
    AntiphonError,
    AuthenticationError,
    InternalError,
    InvalidInputError,
    LimitError,
    ModelError,
    UnavailableError,
)
from .recognition.expectation import Expect
from .sdk.blocking import ask, say, transcribe
from .sdk.client import Client, Conversation
from .sdk.events import (
    Alignment,
    Audio,
    AudioEnded,
    CallEnded,
    Candidate,
    Digit,
    Event,
    Fault,
    HistoryTrimmed,
    Hold,
    Idle,
    Latency,
    Paused,
    Reconnected,
    ReplyText,
    Resumed,
    ToolEvent,
    Transcript,
    TurnEnded,
    TurnStarted,
    Viseme,
    Word,
)
from .sdk.history import Item, ToolUse, Usage
from .sdk.phone import IncomingCall
from .sdk.pronunciations import Choice, Pronunciation, Taught
from .sdk.results import Answer, Speech
from .sdk.tools import Caller, Tool, tool
from .sdk.voices import ClonedVoice

__all__ = [
    "Alignment",
    "Answer",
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
    "Digit",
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
    "Latency",
    "LimitError",
    "ModelError",
    "Paused",
    "Pronunciation",
    "Reconnected",
    "ReplyText",
    "Resumed",
    "Speech",
    "Taught",
    "Tool",
    "ToolEvent",
    "ToolUse",
    "Transcript",
    "TurnEnded",
    "TurnStarted",
    "UnavailableError",
    "Usage",
    "Viseme",
    "Word",
    "ask",
    "read_pcm",
    "say",
    "tool",
    "transcribe",
]
