"""The audio and text of one utterance. Only its last stretch is kept as audio."""

from collections.abc import Iterable
from difflib import SequenceMatcher

import numpy as np

from antiphon.core.arrays import Floats
from antiphon.core.sequences import shared_prefix
from antiphon.core.spacing import joined, pieces
from antiphon.recognition.end_of_turn.decision import Pause
from antiphon.recognition.features import RATE
from antiphon.recognition.vad.silero import FRAME, PAUSE_FRAMES
from antiphon.recognition.whisper.encoder import BlockCache
from antiphon.recognition.whisper.languages import longest_segment_seconds
from antiphon.recognition.whisper.model import Hypothesis
from antiphon.recognition.whisper.word_times import TimedWord

from .decoding import Earlier
from .skipped import quietest

_CUT_SEARCH = 0.6  # of a segment, at its end
_MOST_DRIFT = 6  # words that a new hypothesis may gain or lose before the stable ones end
_LETTERS_COMPARED = 30


def _ending(words: list[str]) -> str:
    letters = "".join(words[-_LETTERS_COMPARED:]).lower()
    return "".join(filter(str.isalnum, letters))[-_LETTERS_COMPARED:]


def _after(kept: list[str], later: list[str]) -> list[str]:
    """The words that follow `kept` in a later text, which may respell, join or split them."""
    if later[: len(kept)] == kept:
        return later[len(kept) :]
    matcher = SequenceMatcher(b=_ending(kept))

    def fit(count: int) -> tuple[float, int]:
        matcher.set_seq1(_ending(later[:count]))
        return matcher.ratio(), -abs(count - len(kept))

    counts = range(max(0, len(kept) - _MOST_DRIFT), len(kept) + _MOST_DRIFT + 1)
    return later[max(counts, key=fit) :]


class UtteranceBuffer:
    """Positions are frame counts since the stream began."""

    def __init__(
        self,
        number: int,
        start: int,
        position: int,
        frames: Iterable[tuple[Floats, float]],
        language: str,
    ) -> None:
        """`language` is the code of the one that is expected."""
        self.number = number
        self.start = start
        self.speech_end = position
        self.hesitation_ms = 0  # the longest pause that the speaker went on from
        self.early_drafts = 0
        self.least_wait_ms = 0.0  # by their earlier turns
        self.hypothesis = Hypothesis()  # the latest, for the open segment
        self.stable = ""
        self._blocks = BlockCache()  # of the open segment
        self._stable_language = language
        self._language = language  # of the settled text, once there is any
        self._frames = list(frames)  # the open segment: (samples, probability of speech)
        self._first = position - len(self._frames)
        self._settled = ""  # the text of earlier segments
        self._settled_words: list[TimedWord] = []
        self._settled_confidence = 1.0

    def append(self, samples: Floats, score: float) -> None:
        self._frames.append((samples, score))

    @property
    def seconds(self) -> float:
        """Of the open segment."""
        return len(self._frames) * FRAME / RATE

    @property
    def language(self) -> str:
        return (self.hypothesis.text and self.hypothesis.language) or self._language

    @property
    def earlier(self) -> Earlier:
        return Earlier(self.hypothesis.tokens, self._blocks)

    def audio(self, until: int) -> Floats:
        frames = self._frames[: max(0, until - self._first)]
        return np.concatenate([np.zeros(0, np.float32), *(samples for samples, _ in frames)])

    def speech(self, until: int) -> Floats:
        """The open segment, up to `until` or just after its speech."""
        return self.audio(min(until, self.speech_end + PAUSE_FRAMES))

    def scores(self) -> Floats:
        """The probability of speech for each frame of the open segment."""
        return np.array([score for _, score in self._frames], np.float32)

    def has_open_speech(self) -> bool:
        return self.speech_end > self._first

    def text(self, open_segment: str) -> str:
        return joined([self._settled, open_segment])

    @property
    def latest_text(self) -> str:
        """By the latest hypothesis, which may differ even in the stable words."""
        return self.text(self.hypothesis.text)

    def up_to_pause(self, text: str) -> Pause:
        return Pause(text, self.hesitation_ms, self.least_wait_ms)

    def words(self) -> list[TimedWord]:
        """Of the segments that were timed, in seconds since the stream began."""
        seconds = self._first * FRAME / RATE
        return self._settled_words + [word.later(seconds) for word in self.hypothesis.words]

    @property
    def confidence(self) -> float:
        """Of its least certain segment."""
        return min(
            self._settled_confidence, self.hypothesis.confidence if self.hypothesis.text else 1.0
        )

    def due_cut(self) -> int | None:
        """Once the segment is too long for one pass: the quietest recent place to end it."""
        longest = int(longest_segment_seconds(self.language) * RATE) // FRAME
        if len(self._frames) < longest:
            return None
        search = round(_CUT_SEARCH * longest)
        end = self._first + len(self._frames)
        audio = self.audio(end)[-search * FRAME :]
        return end - search + quietest(audio, self.scores()[-search:])

    def settle(self, cut: int, text: str) -> None:
        self.stable = self._settled = self.text(text)
        self._settled_words = self.words()
        self._settled_confidence = self.confidence
        self._language = self.language
        del self._frames[: cut - self._first]
        self._first = cut
        self._blocks = BlockCache()
        self.hypothesis = Hypothesis()

    def revise(self, hypothesis: Hypothesis) -> str:
        """Takes a partial, and gives its text. Words that two in a row agree on become stable."""
        if hypothesis.text and hypothesis.language not in ("", self._stable_language):
            self._stable_language = hypothesis.language
            self.stable = self._settled
        kept = pieces(self.stable)
        old, rest = (_after(kept, pieces(self.text(h.text))) for h in (self.hypothesis, hypothesis))
        self.hypothesis = hypothesis
        agreed = shared_prefix(old, rest[:-1])  # the last word may be half said
        if not kept and hypothesis.language_guessed:
            agreed = 0
        self.stable = "".join(kept + rest[:agreed]).lstrip()
        return "".join(kept + rest).lstrip()
