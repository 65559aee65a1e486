"""What an engine is. Another package supplies one through an entry point in `antiphon.tts`."""

from collections.abc import AsyncGenerator, Callable, Collection
from dataclasses import dataclass, field
from typing import Protocol

from ..audio.pcm import Samples
from ..text.reader import Reading
from ..v1.common_pb2 import SpeechOptions, Viseme, WordTiming

ENTRY_POINTS = "antiphon.tts"

Clause = list[Reading]
PhraseEnds = Callable[[str], Collection[int]]  # the offsets at which a text may be cut


@dataclass
class Rendered:
    """A clause's speech, or a piece of it. Times are from the clause's start."""

    audio: Samples
    words: list[WordTiming] = field(default_factory=list)
    visemes: list[Viseme] = field(default_factory=list)


@dataclass(frozen=True)
class Speaker:
    """One reply's voice.

    `say` is a plain function, which runs on the engine's own thread, or an async generator of
    pieces, which is closed on a barge-in. If it raises UnavailableError, a local engine takes over.
    """

    sample_rate: int
    language: str  # a tag, with its region if known: it chooses the reading rules
    say: Callable[[Clause], Rendered | AsyncGenerator[Rendered, None]]
    is_slow: bool = False  # so its first clauses are cut short, even where no mark is
    phrase_ends: PhraseEnds | None = None  # for that, in a language with no spaces
    stop: Callable[[], None] = lambda: None  # as the reply ends: abandons a `say` that is running


class ClauseEngine(Protocol):
    def speaker(self, options: SpeechOptions, speed: float) -> Speaker:
        """Returns at once. Raises InvalidInputError if the engine cannot speak like this."""
