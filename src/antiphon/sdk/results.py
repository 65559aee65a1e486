"""Whole results, collected from a stream's events and timed as a listener would hear them."""

import time
from collections.abc import AsyncIterable
from dataclasses import dataclass, field
from pathlib import Path

from ..audio.files import write_wav
from ..audio.levels import first_audible
from ..audio.pcm import decode
from .events import Alignment, Audio, ToolEvent, Viseme, Word

_SILENCE_RATE = 22_050  # for the header of a file with no samples


@dataclass
class Speech:
    """16-bit mono audio with its words. Times ending in `_at` are on the monotonic clock."""

    pcm: bytearray = field(default_factory=bytearray, repr=False)
    sample_rate: int = _SILENCE_RATE
    words: list[Word] = field(default_factory=list, repr=False)
    visemes: list[Viseme] = field(default_factory=list, repr=False)
    first_packet_at: float | None = None
    last_packet_at: float | None = None
    audible_at: float | None = None  # when the first sample above -40 dBFS would play
    dry_seconds: float = 0.0  # for which a player with no buffer would have had nothing to play
    _played_out_at: float = field(default=0.0, repr=False)

    @property
    def seconds(self) -> float:
        return len(self.pcm) / 2 / self.sample_rate

    @property
    def spoken(self) -> str:
        """The text as it was said, with numbers and symbols written out."""
        return " ".join(word.spoken for word in self.words)

    def add(self, event: Audio | Alignment, arrived: float | None = None) -> None:
        if isinstance(event, Alignment):
            self.words += event.words
            self.visemes += event.visemes
            return
        self.last_packet_at = now = arrived or time.monotonic()
        if self.first_packet_at is None:
            self.first_packet_at = self._played_out_at = now
        self.dry_seconds += max(0, now - self._played_out_at)
        starts_at = max(now, self._played_out_at)
        if self.audible_at is None and (loud := first_audible(decode(event.data))) is not None:
            self.audible_at = starts_at + loud / event.sample_rate
        self._played_out_at = starts_at + len(event.data) / 2 / event.sample_rate
        self.pcm += event.data
        self.sample_rate = event.sample_rate

    @classmethod
    async def collect(cls, events: AsyncIterable[Audio | Alignment]) -> "Speech":
        """Gather a PCM16 `Client.speak` stream."""
        speech = cls()
        async for event in events:
            speech.add(event)
        return speech

    def save(self, path: str | Path) -> None:
        write_wav(path, bytes(self.pcm), self.sample_rate)


@dataclass
class Answer:
    """One turn of a recorded conversation."""

    transcript: str
    trace_id: str
    reply: str = ""
    speech: Speech = field(default_factory=Speech, repr=False)
    ttfa_ms: float | None = None  # None if the reply made no sound
    hops: dict[str, float] = field(default_factory=dict)  # milliseconds; they sum to `ttfa_ms`
    interrupted: bool = False
    error: str = ""
    tools: list[ToolEvent] = field(default_factory=list)  # the last event of each call
    speech_end: float = 0.0  # of the request, on the clock of the tools' times
    confidence: float = 1.0  # in the transcript, from 0 to 1
    language: str = ""  # the caller's
