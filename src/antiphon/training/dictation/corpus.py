"""Dictation and ordinary words, by people and by synthetic voices, labelled for the head."""

import random
import zlib
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...audio.files import read_audio
from ...audio.pcm import ASR_RATE, Resampler, Samples
from ...core.errors import InvalidInputError
from ...recognition.dictation.symbols import WORD, spoken_in
from ...tools.intents import read_rows
from ..rooms import over_the_phone, roughened
from ..speakers import Speaker
from .scripts import ScriptWriter

_LONGEST_CLIP_SECONDS = 14
_HELD_OUT = 3  # one speaker in this many


class LabelledSpeech(NamedTuple):
    audio: Samples
    symbols: list[str]


class Recording(NamedTuple):
    file: Path
    transcript: str  # in words: "R U TWENTY ONE"

    @property
    def symbols(self) -> list[str]:
        names = spoken_in("en").names | {"O": ["O", "oh"], "100": ["hundred"]}
        by_name = {name.upper(): symbol for symbol, said in names.items() for name in said}
        return [by_name.get(word, WORD) for word in self.transcript.upper().split()]

    def labelled(self) -> LabelledSpeech:
        return LabelledSpeech(read_audio(self.file), self.symbols)


def recordings(table: Path, held_out: bool) -> dict[str, list[Recording]]:
    """By speaker. Those who are held out are for the benchmark, and no model trains on them."""
    by_speaker = defaultdict(list)
    for row in read_rows(table):
        if not {"file", "speaker", "transcript"} <= row.keys():
            raise InvalidInputError(f"{table} needs the columns file, speaker and transcript")
        if (zlib.crc32(row["speaker"].encode()) % _HELD_OUT == 0) == held_out:
            recording = Recording(table.parent / row["file"], row["transcript"])
            by_speaker[row["speaker"]].append(recording)
    return dict(by_speaker)


def piece(say: Speaker, writer: ScriptWriter, size: range, rng: random.Random) -> LabelledSpeech:
    """A breath's worth of speech, with a number of symbols or words from `size`."""
    text, symbols = writer.script(rng.choice(size))
    return LabelledSpeech(say(text, rng), symbols)


def clip(pieces: Sequence[LabelledSpeech], rng: np.random.Generator) -> LabelledSpeech:
    """A few of one speaker's pieces with pauses between, from another throat, room and line."""
    parts = [np.zeros(int(rng.uniform(0.1, 0.55) * ASR_RATE), np.float32)]
    symbols: list[str] = []
    for index in rng.integers(len(pieces), size=rng.choice([1, 1, 2, 2, 3, 5])):
        if symbols and sum(map(len, parts)) > _LONGEST_CLIP_SECONDS * ASR_RATE / 2:
            break
        pause = rng.uniform(0.05, 1.1 if rng.random() < 0.4 else 0.4)
        parts += [pieces[index].audio, np.zeros(int(pause * ASR_RATE), np.float32)]
        symbols += pieces[index].symbols
    parts[-1] = parts[-1][: ASR_RATE // 10]
    rate = round(ASR_RATE * rng.uniform(0.86, 1.16), -2) if rng.random() < 0.7 else ASR_RATE
    audio = Resampler(int(rate), ASR_RATE).push(np.concatenate(parts), last=True)
    if rng.random() < 0.7:
        audio = roughened(audio, rng)
    audio = audio * np.float32(rng.uniform(0.1, 0.9) / np.abs(audio).max())
    return LabelledSpeech(over_the_phone(audio) if rng.random() < 0.7 else audio, symbols)
