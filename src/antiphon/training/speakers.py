"""Synthetic people who say any text, for training and for the benchmarks."""

import functools
import io
import random
import subprocess
from collections.abc import Callable
from pathlib import Path

import numpy as np
import soundfile
from onnxruntime import RunOptions

from ..audio.pcm import ASR_RATE, Resampler, Samples
from ..core.errors import InvalidInputError
from ..models.store import hub_file, piper_voice
from ..text.phonemes.espeak import phonemize_with_marks
from ..tts.kokoro_model import RATE, KokoroModel, load_styles
from ..tts.kokoro_phonemes import phonemizer
from ..tts.kokoro_voices import LANGUAGES
from .teacher import Teacher

# (text, the source of its variation) -> 16 kHz speech with no silence around it
Speaker = Callable[[str, random.Random], Samples]

PIPER_VOICES = (
    "en_US-ljspeech-medium",
    "en_US-john-medium",
    "en_US-kristin-medium",
    "en_US-norman-medium",
    "en_US-bryce-medium",
    "en_GB-cori-high",
)
TEST_KOKORO_VOICES = ("af_jessica", "af_sarah", "am_eric", "am_michael", "bf_emma", "bm_george")

_KOKORO = "onnx-community/Kokoro-82M-v1.0-ONNX"
_KOKORO_DIPHTHONGS = {"eɪ": "A", "aɪ": "I", "aʊ": "W", "ɔɪ": "Y", "oʊ": "O", "əʊ": "Q"}
_ESPEAK_ACCENTS = {"es": ["es", "es-419"], "fr": ["fr-fr", "fr-be", "fr-ch"]}
_ESPEAK_VARIANTS = "m1 m2 m3 m4 m7 f1 f2 f3 f4 f5 klatt klatt2 klatt3 klatt4".split()
_PEAK = 0.5
_QUIET = 0.005


def trimmed(audio: Samples, rate: int) -> Samples:
    audio = Resampler(rate, ASR_RATE).push(audio, last=True)
    audio = audio * (_PEAK / np.abs(audio).max())
    loud = np.flatnonzero(np.abs(audio) > _QUIET)
    return audio[loud[0] : loud[-1] + 1]


def piper_speaker(name: str) -> Speaker:
    teacher = Teacher(piper_voice(name))

    def say(text: str, rng: random.Random) -> Samples:
        symbols = f"^{phonemize_with_marks(text, teacher.espeak_voice)}$"
        ids = [teacher.phoneme_ids[symbol] for symbol in symbols if symbol in teacher.phoneme_ids]
        noise = rng.uniform(0.3, 0.7), rng.uniform(0.3, 0.8)
        latents = teacher.say(ids, rng.uniform(0.9, 1.2), noise, 0)[0]
        return trimmed(teacher.vocode(latents), teacher.sample_rate)

    return say


@functools.cache
def _kokoro() -> KokoroModel:
    graph = hub_file(_KOKORO, "onnx/model.onnx")
    return KokoroModel(graph, hub_file(_KOKORO, "tokenizer.json"), 1, "cpu")


def _kokoro_symbols(text: str, voice: str, language: str) -> str:
    if language != "en":
        return phonemizer(next(known for known in LANGUAGES.values() if known.tag == language))(
            text
        )
    symbols = phonemize_with_marks(text, "en" if voice.startswith("b") else "en-us")
    for pair, single in _KOKORO_DIPHTHONGS.items():
        symbols = symbols.replace(pair, single)
    return symbols


def kokoro_speaker(voice: Path, language: str = "en") -> Speaker:
    """`voice` is a file such as af_sarah.bin, from the kokoro-js package of Kokoro's makers."""
    if not voice.is_file():
        raise InvalidInputError(f"there is no Kokoro voice {voice}")
    styles = load_styles(voice)[1:]  # one row on, as in the shipped models' training data

    def say(text: str, rng: random.Random) -> Samples:
        symbols = _kokoro_symbols(text, voice.name, language)
        model = _kokoro()
        audio, _ = model.say(model.known(symbols), styles, rng.uniform(0.85, 1.1), RunOptions())
        return trimmed(audio, RATE)

    return say


def espeak_speaker(language: str, number: int) -> Speaker:
    """By the espeak-ng program: a robot, but one that costs nothing and gets every sound right."""
    rng = random.Random(number)
    voice = f"{rng.choice(_ESPEAK_ACCENTS[language])}+{rng.choice(_ESPEAK_VARIANTS)}"

    def say(text: str, rng: random.Random) -> Samples:
        manner = "-s", str(rng.randrange(115, 175)), "-p", str(rng.randrange(30, 70))
        command = ["espeak-ng", "--stdout", "-v", voice, *manner]
        wav = subprocess.run(command, input=text.encode(), capture_output=True, check=True).stdout
        return trimmed(*soundfile.read(io.BytesIO(wav), dtype="float32"))

    return say
