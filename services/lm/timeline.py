"""Word times and visemes, read off the tokens' timing patterns."""

from collections import deque
from collections.abc import Iterable, Iterator

from antiphon.text.phonemes.frontend import PhonemizedWord
from antiphon.text.phonemes.visemes import STRESS_MARKS, VISEMES
from antiphon.v1.common_pb2 import Viseme, WordTiming
from antiphon.voice.folder import VoiceFolder
from antiphon.voice.tracks import TIMINGS


class Timeline:
    def __init__(self, voice: VoiceFolder, speed: float = 1) -> None:
        self._symbols = {index: symbol for symbol, index in voice.manifest.phoneme_ids.items()}
        self._codes = voice.manifest.shape.codes
        self._frame_seconds = voice.frame_seconds / speed
        self._phonemes: deque[tuple[str, PhonemizedWord, bool]] = (
            deque()
        )  # (symbol, its word, is last sound)
        self._frames = -voice.skipped_frames
        self._word_start: float | None = None
        self._phoneme_start = 0.0
        self._shape = Viseme(name="sil")  # still open

    def add(self, words: Iterable[PhonemizedWord]) -> None:
        for word in words:
            symbols = [self._symbols[index] for index in word.phonemes]
            sounds = [i for i, symbol in enumerate(symbols) if VISEMES.get(symbol) != "sil"]
            last = sounds[-1] if sounds else len(symbols) - 1
            self._phonemes.extend((symbol, word, i == last) for i, symbol in enumerate(symbols))

    def advance(self, tokens: Iterable[int]) -> Iterator[WordTiming | Viseme]:
        for token in tokens:
            for ends_phoneme in TIMINGS[token // self._codes].tolist():
                self._frames += 1
                if ends_phoneme:
                    yield from self._end_phoneme(max(0, self._frames) * self._frame_seconds)

    def _end_phoneme(self, now: float) -> Iterator[WordTiming | Viseme]:
        symbol, word, is_last = self._phonemes.popleft()
        name = VISEMES.get(symbol, self._shape.name)
        if self._word_start is None and symbol != " " and VISEMES.get(symbol) != "sil":
            self._word_start = self._phoneme_start
        if is_last:
            start = self._phoneme_start if self._word_start is None else self._word_start
            self._word_start = None
            if word.text:
                yield WordTiming(
                    text=word.text, offset=word.start, spoken=word.spoken, start=start, end=now
                )
        if symbol in STRESS_MARKS:
            return
        if name != self._shape.name:
            yield from self._close_shape(name)
        self._shape.end = self._phoneme_start = now
        if symbol == "$":
            yield from self._close_shape("sil")

    def _close_shape(self, following: str) -> Iterator[Viseme]:
        closed = self._shape
        self._shape = Viseme(name=following, start=closed.end, end=closed.end)
        if closed.end > closed.start:
            yield closed
