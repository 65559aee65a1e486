"""Kokoro as any number of speakers, who are blends of its voices."""

import random
from collections.abc import Callable, Collection

import onnxruntime as ort

from ...audio.pcm import Resampler, Samples
from ...core.voice_settings import KokoroSettings
from ...models.kokoro import kokoro_files
from ...text.joining import spoken_text
from ...text.reader import Reader
from ...tts import kokoro_model
from ...tts.kokoro_english import from_espeak
from ...tts.kokoro_phonemes import phonemizer, require
from ...tts.kokoro_voices import LANGUAGES, is_kokoro_voice
from ...voice.cloning.frames import RATE
from .utterances import phonemized

VOICE_LETTERS = {"en": "a", "es": "e", "fr": "f", "it": "i", "ja": "j", "pt": "p", "zh": "z"}

_TIMBRE = slice(0, 128)  # of a style; the rest sets durations and pitch
_WHISPERER = "af_nicole"


def kokoro_symbols(text: str, language: str) -> str:
    """English is from our own phonemes, so that the teacher says just what the labels do."""
    if language == "en":
        return from_espeak("".join(phonemized(text, language)).replace("$", " ")).strip()
    theirs = LANGUAGES[VOICE_LETTERS[language]]
    require(theirs)
    reader = Reader(language=language)
    return phonemizer(theirs)(spoken_text(reader.push(text) + reader.finish(), language))


class KokoroTeacher:
    def __init__(self, device: str, held_out: Collection[str] = ()) -> None:
        files = kokoro_files(KokoroSettings(quantized=False))
        self._model = kokoro_model.KokoroModel(files.graph, files.tokenizer, 1, device)
        self._styles = {
            file.stem: kokoro_model.load_styles(file)
            for file in files.voices
            if is_kokoro_voice(file.stem) and file.stem not in (_WHISPERER, *held_out)
        }

    def speaker(
        self, language: str, rng: random.Random, british: bool = False
    ) -> Callable[[str], Samples]:
        """A native, with a timbre that is moved toward or away from another voice's."""
        letter = "b" if british else VOICE_LETTERS[language]
        native = rng.choice([name for name in self._styles if name[0] == letter])
        other = rng.choice([name for name in self._styles if name[1] == native[1]])
        share = rng.uniform(-0.2, 1.0 if language == "en" else 0.6)  # a timbre brings an accent
        speed = rng.uniform(0.92, 1.15)
        styles = self._styles[native].copy()
        styles[:, _TIMBRE] += share * (self._styles[other] - styles)[:, _TIMBRE]

        def say(symbols: str) -> Samples:
            audio, _ = self._model.say(self._model.known(symbols), styles, speed, ort.RunOptions())
            return Resampler(kokoro_model.RATE, RATE).push(audio, last=True)

        return say
