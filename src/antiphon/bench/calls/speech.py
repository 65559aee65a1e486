"""What the benchmark's callers say, and who says it."""

import hashlib
import random
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...audio.files import read_audio, write_wav
from ...audio.pcm import ASR_RATE, Samples, encode
from ...training.dictation.scripts import number_symbols
from ...training.speakers import (
    PIPER_VOICES,
    TEST_KOKORO_VOICES,
    Speaker,
    kokoro_speaker,
    piper_speaker,
    trimmed,
)


def recorded(folder: Path, number: int, parts: Sequence[str]) -> Samples:
    """A person's letters and numbers, from Asterisk's prompts: `letters/a.wav`, `digits/7.wav`."""
    rng = random.Random(number)
    pieces = []
    for part in parts:
        names = [f"letters/{part.lower()}"]
        if part.isdecimal():  # only French is said in twos
            names = [f"digits/{said}" for said in number_symbols(int(part), "fr") or "0"]
        pieces += [trimmed(read_audio(folder / f"{name}.wav"), ASR_RATE) for name in names]
        pieces.append(np.zeros(int(rng.uniform(0.05, 0.25) * ASR_RATE), np.float32))
    return np.concatenate(pieces[:-1])


class Cast:
    """Synthetic callers. Each line is recorded once, so that every run hears the same."""

    def __init__(self, kokoro: Path | None, work: Path) -> None:
        self.voices = TEST_KOKORO_VOICES if kokoro else PIPER_VOICES[1:5]
        self._kokoro, self._work = kokoro, work
        self._speakers: dict[str, Speaker] = {}

    def _speaker(self, voice: str) -> Speaker:
        if voice not in self._speakers:
            file = self._kokoro and self._kokoro / f"{voice}.bin"
            self._speakers[voice] = kokoro_speaker(file) if file else piper_speaker(voice)
        return self._speakers[voice]

    def say(self, number: int, text: str) -> Samples:
        """Voices take turns by `number`."""
        voice = self.voices[number % len(self.voices)]
        file = self._work / f"{voice}-{hashlib.sha256(text.encode()).hexdigest()[:12]}.wav"
        if not file.exists():
            audio = self._speaker(voice)(text, random.Random(text))
            write_wav(file, encode(audio), ASR_RATE)
        return read_audio(file)
