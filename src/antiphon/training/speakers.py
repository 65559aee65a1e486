"""Synthetic people who say any English text, for training and for the benchmarks."""

import functools
import json
import random
from collections.abc import Callable
from pathlib import Path

import numpy as np

from ..audio.pcm import ASR_RATE, Resampler, Samples
from ..core.errors import InvalidInputError
from ..models.onnx_runtime import Session, open_session
from ..models.store import hub_file, piper_voice
from ..text.espeak import phonemize_with_marks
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
_KOKORO_RATE = 24_000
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
def _kokoro() -> tuple[Session, dict[str, int]]:
    tokenizer = json.loads(hub_file(_KOKORO, "tokenizer.json").read_bytes())
    return open_session(hub_file(_KOKORO, "onnx/model.onnx")), tokenizer["model"]["vocab"]


def kokoro_speaker(voice: Path) -> Speaker:
    """`voice` is a file such as af_sarah.bin, from the kokoro-js package of Kokoro's makers."""
    if not voice.is_file():
        raise InvalidInputError(f"there is no Kokoro voice {voice}")
    styles = np.fromfile(voice, np.float32).reshape(-1, 256)  # by the number of phonemes
    accent = "en" if voice.name.startswith("b") else "en-us"

    def say(text: str, rng: random.Random) -> Samples:
        model, vocabulary = _kokoro()
        symbols = phonemize_with_marks(text, accent)
        for pair, single in _KOKORO_DIPHTHONGS.items():
            symbols = symbols.replace(pair, single)
        ids = [vocabulary[symbol] for symbol in symbols if symbol in vocabulary]
        inputs = {
            "input_ids": np.array([[0, *ids, 0]]),
            "style": styles[None, len(ids)],
            "speed": np.array([rng.uniform(0.85, 1.1)], np.float32),
        }
        return trimmed(model.run(None, inputs)[0].ravel(), _KOKORO_RATE)

    return say
