"""Cuts one stream's audio into frames, and says which of them hold the caller's speech."""

from collections.abc import Iterator

import numpy as np

from antiphon.core.arrays import Floats
from antiphon.recognition.features import RATE
from antiphon.recognition.vad.bystanders import Bystanders, Stretch
from antiphon.recognition.vad.foreground import voiced_level
from antiphon.recognition.vad.silero import FRAME, VadStream, is_speech

from .cue import Cue
from .dips import Dips


class SpeechDetector:
    """It keeps the audio clock: a position is a count of frames since the stream began."""

    def __init__(self, vad: VadStream, conversation: bool, bystanders: Bystanders | None) -> None:
        """Only in a conversation are the dips followed."""
        self.position = 0
        self.padding = 0  # samples added by commits, which the caller's clock does not count
        self.dips = Dips()
        self._bystanders = bystanders
        self._vad = vad
        self._conversation = conversation

    def seconds(self, position: int) -> float:
        """On the caller's clock."""
        return max(0, position * FRAME - self.padding) / RATE

    def set_in_turn(self, in_turn: bool) -> None:
        if self._bystanders:
            self._bystanders.gate.in_turn = in_turn

    def follow(self, cue: Cue) -> None:
        if self._bystanders:
            self._bystanders.gate.agent_speaking = cue.agent_speaking
            self._bystanders.gate.dictation_due = bool(cue.listening_for.kind)
            self._bystanders.answer_due = cue.asked and not cue.agent_speaking

    def judge_now(self) -> Stretch | None:
        """Any quiet speech that has yet to be judged."""
        return self._bystanders.finish() if self._bystanders else None

    def pad(self) -> Floats:
        """The silence to push so that the frame in progress is complete."""
        self.padding += self._vad.missing
        return np.zeros(self._vad.missing, np.float32)

    def push(self, samples: Floats, gated: bool) -> Iterator[tuple[Floats, float, Stretch | None]]:
        """Each frame, its probability of being the caller's speech, and any quiet speech that has
        been judged with it. The clock and the dips move with the frame.
        """
        for frame, score in self._vad.push(samples):
            self.position += 1
            judged = None
            if self._conversation:
                level = voiced_level(frame)
                if self._bystanders and gated:
                    score, judged = self._bystanders.push((frame, score), level, self.position)
                self.dips.push(frame, level, is_speech(score, 0))
            yield frame, score, judged
