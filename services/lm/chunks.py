"""Groups tokens into responses: a small first one for latency, then larger ones for efficiency."""

import math
from collections import deque
from collections.abc import Iterable

import numpy as np

from antiphon.v1.common_pb2 import WordTiming
from antiphon.v1.lm_pb2 import GenerateResponse, WordSpan
from antiphon.voice.folder import VoiceFolder
from antiphon.voice.tracks import ADVANCE, AHEAD, FRAMES_PER_TOKEN

from .engine import SpeechToken, TokenStream
from .timeline import Timeline

_READ_CHARS = 64  # text is phonemized as it is needed, so a long one starts as soon as a short one
_LATER_CHUNKS = (4, 8, 12, 24)  # tokens; each is made while the ones before it play


class Chunker:
    def __init__(
        self, stream: TokenStream, voice: VoiceFolder, first_seconds: float, speed: float = 1
    ) -> None:
        """The first chunk is just long enough for `first_seconds` to leave the vocoder.

        `speed` is that at which the vocoder will play the frames.
        """
        manifest = voice.manifest
        frame_seconds = voice.frame_seconds / speed
        frames = manifest.vocoder_lookahead + first_seconds / frame_seconds
        self.stream = stream
        self._codes = manifest.shape.codes
        self._first = manifest.shape.acoustic_lookahead + math.ceil(frames / FRAMES_PER_TOKEN)
        self._token_seconds = FRAMES_PER_TOKEN * frame_seconds
        delay = manifest.shape.acoustic_lookahead * FRAMES_PER_TOKEN + manifest.vocoder_lookahead
        self.lookahead_seconds = delay * frame_seconds  # of the later stages
        self._skipped_seconds = voice.skipped_frames * frame_seconds
        self._timeline = Timeline(voice, speed)
        self._weights = voice.fingerprint
        self._unread: deque[str | None] = deque()
        self._tokens: list[SpeechToken] = []
        self._spans: deque[WordSpan] = deque()
        self._phonemes = self._sent = self._read = 0
        self._ended = False

    def _add_text(self, delta: str | None) -> None:
        words = self.stream.add_text(delta)
        self._timeline.add(words)
        self._ended = delta is None
        self._read += 1 if delta is None else len(delta)
        for word in words:
            span = WordSpan(text_offset=word.start, text_length=len(word.text))
            span.first_phoneme = self._phonemes
            span.phoneme_count = len(word.phonemes)
            self._phonemes += len(word.phonemes)
            if word.perturbation is not None:
                span.perturbation.extend(word.perturbation[:, 1].ravel().tolist())
            self._spans.append(span)

    def _fill(self, size: int) -> None:
        """Tokens that hold only the silence before a reply's first word are left out."""
        while made := self.stream.generate(size - len(self._tokens)):
            self._tokens += (t for t in made if t.phoneme or ADVANCE[t.id // self._codes])

    def next(self, deltas: Iterable[str | None]) -> GenerateResponse | None:
        """Add text (None ends it) and return the next chunk, if the text allows one."""
        for delta in deltas:
            starts = range(0, len(delta or ""), _READ_CHARS)
            self._unread += (
                [None] if delta is None else [delta[i : i + _READ_CHARS] for i in starts]
            )
        size = _LATER_CHUNKS[min(self._sent, len(_LATER_CHUNKS)) - 1] if self._sent else self._first
        self._fill(size)
        while len(self._tokens) < size and self._unread:
            self._add_text(self._unread.popleft())
            self._fill(size)
        # Starting with less than the first chunk would leave playback nothing to go on with.
        if len(self._tokens) < (1 if self._sent or self._ended else size):
            return None
        tokens, self._tokens = self._tokens[:size], self._tokens[size:]
        self._sent += 1
        return self._response(tokens)

    def _response(self, tokens: list[SpeechToken]) -> GenerateResponse:
        seconds = len(tokens) * self._token_seconds - self._skipped_seconds * (self._sent == 1)
        response = GenerateResponse(seconds=seconds, text_read=self._read)
        response.speech.weights = self._weights
        while self._spans and self._spans[0].first_phoneme <= tokens[-1].phoneme + AHEAD:
            response.speech.words.append(self._spans.popleft())
        for token in tokens:
            window = token.step.window.astype(np.uint8).tobytes()
            response.speech.tokens.add(
                id=token.id, phoneme=token.phoneme, held_frames=token.step.held, window=window
            )
        for mark in self._timeline.advance(token.id for token in tokens):
            if isinstance(mark, WordTiming):
                response.words.append(mark)
            else:
                response.visemes.append(mark)
        return response
