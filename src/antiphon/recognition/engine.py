"""What a recogniser other than the built-in Whisper must do.

A package supplies one through the entry-point group `antiphon.asr`. The entry point is called once
with the `[asr]` settings, on the service's event loop, and returns an `Engine`.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from ..core.arrays import Floats

ENTRY_POINTS = "antiphon.asr"


@dataclass(frozen=True)
class Speech:
    samples: Floats  # 16 kHz mono, from -1 to 1; at most 30 seconds
    language: str  # a code such as "es"
    prompt: str = ""  # words to expect, written as what was said just before


class Engine(ABC):
    """One serves all streams at once."""

    @abstractmethod
    async def transcribe(self, speech: Speech) -> str:
        """It is cancelled if the speaker goes on. If it raises, Whisper's hypothesis stands."""

    def keep_warm(self) -> None:  # noqa: B027
        """Someone has started to speak. It must not block."""

    async def close(self) -> None:  # noqa: B027
        """The service is stopping."""
