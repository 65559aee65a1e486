"""What is heard when a call is picked up: people and machines, as a phone line carries them."""

import hashlib
import random
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...audio.files import read_audio, write_wav
from ...audio.pcm import ASR_RATE, Resampler, Samples, encode
from ...core.errors import InvalidInputError
from ...tools.intents import read_rows
from ...training.speakers import (
    kokoro_speaker,
    trimmed,
)

# Model-written. Nothing is tuned on them: once they have been, write others.
HELD_OUT = Path(__file__).with_name("greetings.tsv")
LINE_RATE = 8000
# In a script, <0.5> is a pause, <beep HZ SECONDS> a tone and <ast NAME> one of Asterisk's prompts.
_MARK = re.compile(r"<([^>]*)>")
_VOICES = {
    "en": ("af_bella", "am_adam", "bf_alice", "bm_lewis", "af_nova", "am_onyx", "af_kore"),
    "es": ("ef_dora", "em_alex"),
    "fr": ("ff_siwis",),
    "it": ("if_sara", "im_nicola"),
    "pt": ("pf_dora", "pm_alex"),
}
_TAGS = {"pt": "pt-BR"}
_FIRST_SOUND_SECONDS = 0.3, 0.9
_NOISE_LEVEL, _BEEP_LEVEL = 0.002, 0.2


@dataclass(frozen=True)
class Greeting:
    by: str
    language: str
    script: str
    audio: bytes  # 8 kHz mu-law, up to its last sound

    @property
    def seconds(self) -> float:
        return len(self.audio) / LINE_RATE

    @property
    def beeps(self) -> bool:
        return "beep" in " ".join(_MARK.findall(self.script))


def _silence(seconds: float) -> Samples:
    return np.zeros(round(seconds * ASR_RATE), np.float32)


def hiss(seconds: float, seed: int = 0) -> Samples:
    """Of an open line, at its rate."""
    noise = np.random.default_rng(seed).normal(0, _NOISE_LEVEL, round(seconds * LINE_RATE))
    return noise.astype(np.float32)


class GreetingCast:
    """Each phrase is synthesised once, so that every run hears the same."""

    def __init__(self, kokoro: Path, sounds: Path, work: Path) -> None:
        """`sounds` holds Asterisk's folders, such as en_US_f_Allison."""
        self._kokoro = kokoro
        self._sounds = sounds
        self._work = work

    def read(self, table: Path) -> list[Greeting]:
        self._work.mkdir(parents=True, exist_ok=True)
        return [self._greeting(number, **row) for number, row in enumerate(read_rows(table))]

    def _greeting(self, number: int, by: str, language: str, script: str) -> Greeting:
        voices = _VOICES[language]
        pieces = [_silence(random.Random(number).uniform(*_FIRST_SOUND_SECONDS))]
        for place, part in enumerate(_MARK.split(script)):
            if place % 2:
                pieces.append(self._marked(part.split(), language))
            elif part.strip():
                pieces.append(self._said(part.strip(), voices[number % len(voices)], language))
        narrow = Resampler(ASR_RATE, LINE_RATE).push(np.concatenate(pieces), last=True)
        noisy = narrow + hiss(len(narrow) / LINE_RATE, number)
        return Greeting(by, language, script, encode(noisy, "mulaw"))

    def _marked(self, mark: list[str], language: str) -> Samples:
        match mark:
            case ["beep", hertz, seconds]:
                times = np.arange(round(float(seconds) * ASR_RATE)) / ASR_RATE
                return (_BEEP_LEVEL * np.sin(2 * np.pi * float(hertz) * times)).astype(np.float32)
            case ["ast", name]:
                if not (files := sorted(self._sounds.glob(f"{language}_*/{name}.wav"))):
                    raise InvalidInputError(f"{self._sounds} has no {language}_*/{name}.wav")
                return trimmed(read_audio(files[0]), ASR_RATE)
        return _silence(float(mark[0]))

    def _said(self, text: str, voice: str, language: str) -> Samples:
        file = self._work / f"{voice}-{hashlib.sha256(text.encode()).hexdigest()[:12]}.wav"
        if not file.exists():
            say = kokoro_speaker(self._kokoro / f"{voice}.bin", _TAGS.get(language, language))
            write_wav(file, encode(say(text, random.Random(text))), ASR_RATE)
        return read_audio(file)
