"""What the benchmark's callers say, and who says it."""

import hashlib
import itertools
import random
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...audio.files import read_audio, write_wav
from ...audio.pcm import ASR_RATE, Samples, encode
from ...core.errors import InvalidInputError
from ...tools.intents import read_rows
from ...training.dictation.scripts import number_symbols
from ...training.speakers import (
    PIPER_VOICES,
    TEST_KOKORO_VOICES,
    Speaker,
    kokoro_speaker,
    piper_speaker,
    trimmed,
)

# Picovoice's coffee orders by speaker. The speakers are model-labelled: clusters of Resemblyzer's.
_SPEAKERS = Path(__file__).with_name("speakers.tsv")
_TURNS_A_CALL = 3


def calls_of(files: Sequence[Path], split: str) -> list[list[Path]]:
    """Each is one speaker's clips. Every speaker calls once before any calls again.

    A clip that is not listed was never used in development, and is a speaker of its own.
    """
    listed = {row["clip"]: row for row in read_rows(_SPEAKERS)}
    by_speaker: defaultdict[str, list[Path]] = defaultdict(list)
    for file in files:
        row = listed.get(file.stem[:8], {"speaker": str(file), "split": "test"})
        if row["split"] == split:
            by_speaker[row["speaker"]].append(file)
    if not by_speaker:
        raise InvalidInputError(f"none of the clips is in the {split} set")
    calls = [
        [clips[start : start + _TURNS_A_CALL] for start in range(0, len(clips), _TURNS_A_CALL)]
        for clips in by_speaker.values()
    ]
    return [call for turn in itertools.zip_longest(*calls) for call in turn if call]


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
