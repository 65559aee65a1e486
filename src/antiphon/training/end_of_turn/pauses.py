"""The pauses in recordings of people's turns, as the asr service would meet them."""

from dataclasses import dataclass

import numpy as np

from ... import samples
from ...audio.files import read_audio
from ...audio.pcm import ASR_RATE, Samples
from ...core.asr_settings import AsrSettings
from ...models.store import converted
from ...recognition.end_of_turn.decision import Pause
from ...recognition.end_of_turn.prosody import Prosody
from ...recognition.vad.silero import FRAME, FRAME_MS, PAUSE_FRAMES, VadStream, is_speech, load_vad
from ...recognition.whisper.model import Hypothesis, Whisper

_LONGEST_SECONDS = 28


@dataclass(frozen=True)
class RealPause:
    pause: Pause
    sound: float  # log odds that the turn is over
    length_ms: float  # infinite at the end of the turn


class PauseFinder:
    def __init__(self, asr: AsrSettings, shortest_ms: float = 0) -> None:
        """Shorter pauses count as hesitation, but are not transcribed."""
        model = asr.model_for(asr.language)
        sample = read_audio(samples.QUESTION)
        self._whisper = Whisper(converted("whisper", model), sample, asr.language, asr.threads)
        self._vad = load_vad()
        self._prosody = Prosody(asr.threads)
        self._shortest_ms = max(shortest_ms, PAUSE_FRAMES * FRAME_MS)

    def pauses(self, clip: Samples) -> list[RealPause]:
        audio = np.pad(clip[: _LONGEST_SECONDS * ASR_RATE], ASR_RATE // 2)
        spoken: list[int] = []
        for frame, (_, score) in enumerate(VadStream(self._vad).push(audio)):
            if is_speech(score, frame - spoken[-1] if spoken else len(audio)):
                spoken.append(frame)
        found = []
        hypothesis = Hypothesis()
        longest_ms = 0.0
        for last, silent in zip(spoken, np.diff([*spoken, np.inf]) - 1, strict=True):
            if (length_ms := silent * FRAME_MS) >= self._shortest_ms:
                so_far = audio[max(0, spoken[0] - 16) * FRAME : (last + 1 + PAUSE_FRAMES) * FRAME]
                hypothesis = self._whisper.transcribe(so_far, guess=hypothesis.tokens)
                pause = Pause(hypothesis.text, longest_ms)
                if pause.text:
                    found.append(RealPause(pause, self._prosody(so_far), length_ms))
            longest_ms = max(longest_ms, length_ms)
        return found
