"""What a conversation's replies share."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from antiphon.net.rpc import Outbox
from antiphon.v1.common_pb2 import StreamContext
from antiphon.v1.gateway_pb2 import ConverseResponse

from .clients.synthesis import Synthesizer
from .clock import Clock
from .input.echo import EchoSuppressor
from .input.situation import Situations
from .reply.apology import Apology


@dataclass
class Line:
    context: StreamContext
    synthesizer: Synthesizer
    responses: Outbox[ConverseResponse]
    echo: EchoSuppressor
    tasks: asyncio.TaskGroup
    interruptible: bool  # if not, there is no reason to pace the audio or to wait while it plays
    cushion: Callable[[], float]  # seconds of audio to have ready before a reply starts
    client_reports: bool = False
    record_transcripts: bool = False
    situations: Situations = field(default_factory=lambda: Situations(lambda _: None))
    has_microphone: bool = True
    clock: Clock = time.monotonic
    quiet_at: float = 0.0  # when audio that was sent without pacing will have played
    sample_rate: int = 0  # of the last audio
    apology: Apology = field(default_factory=Apology)
    language: str = ""  # the caller's; empty until it has been detected
    stepwise: bool = False  # a turn then ends once its audio is sent
