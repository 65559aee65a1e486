"""Cuts one stream's audio into frames, and says which of them hold the caller's speech."""

from collections.abc import Iterator

import numpy as np

from antiphon.core.arrays import Floats
from antiphon.recognition.features import RATE
from antiphon.recognition.vad.foreground import Foreground, voiced_level
from antiphon.recognition.vad.silero import FRAME, VadStream, is_speech

from .dips import Dips


class SpeechDetector:
    """It keeps the audio clock: a position is a count of frames since the stream began."""

    def __init__(self, vad: VadStream, conversation: bool, gate: Foreground | None) -> None:
        """Only in a conversation are the dips followed, and distant talk left out by `gate`."""
        self.position = 0
        self.padding = 0  # samples added by commits, which the caller's clock does not count
        self.dips = Dips()
        self._vad = vad
        self._conversation = conversation
        self._gate = gate

    def seconds(self, position: int) -> float:
        """On the caller's clock."""
        return max(0, position * FRAME - self.padding) / RATE

    def pad(self) -> Floats:
        """The silence to push so that the frame in progress is complete."""
        self.padding += self._vad.missing
        return np.zeros(self._vad.missing, np.float32)

    def push(self, samples: Floats, gated: bool) -> Iterator[tuple[Floats, float]]:
        """Each frame with its probability of speech. The clock and the dips move with it."""
        for frame, score in self._vad.push(samples):
            if self._conversation:
                level = voiced_level(frame)
                if self._gate and gated:
                    score = self._gate.score(level, score)
                self.dips.push(frame, level, is_speech(score, 0))
            self.position += 1
            yield frame, score
