"""Synthetic people who say any English text, for training and for the benchmarks."""

import functools
import random
from collections.abc import Callable
from pathlib import Path

import numpy as np
from onnxruntime import RunOptions

from ..audio.pcm import ASR_RATE, Resampler, Samples
from ..core.errors import InvalidInputError
from ..models.store import hub_file, piper_voice
from ..text.phonemes.espeak import phonemize_with_marks
from ..tts.kokoro_model import RATE, KokoroModel, load_styles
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


def kokoro_speaker(voice: Path) -> Speaker:
    """`voice` is a file such as af_sarah.bin, from the kokoro-js package of Kokoro's makers."""
    if not voice.is_file():
        raise InvalidInputError(f"there is no Kokoro voice {voice}")
    styles = load_styles(voice)[1:]  # one row on, as in the shipped models' training data
    accent = "en" if voice.name.startswith("b") else "en-us"

    def say(text: str, rng: random.Random) -> Samples:
        symbols = phonemize_with_marks(text, accent)
        for pair, single in _KOKORO_DIPHTHONGS.items():
            symbols = symbols.replace(pair, single)
        model = _kokoro()
        audio, _ = model.say(model.known(symbols), styles, rng.uniform(0.85, 1.1), RunOptions())
        return trimmed(audio, RATE)

    return say
