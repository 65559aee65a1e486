"""Kokoro as any number of speakers, who are blends of its voices."""

import functools
import json
import random
from collections.abc import Callable, Collection

import numpy as np
import onnx
import onnxruntime as ort

from ...audio.pcm import Resampler, Samples
from ...core.arrays import Floats
from ...core.voice_settings import KokoroSettings
from ...models.kokoro import kokoro_files
from ...models.onnx_runtime import Session, open_session, session_options
from ...text.joining import spoken_text
from ...text.reader import Reader
from ...tts import kokoro_model
from ...tts.kokoro_english import from_espeak
from ...tts.kokoro_phonemes import phonemizer, require
from ...tts.kokoro_voices import LANGUAGES, is_kokoro_voice
from ...voice.cloning.frames import RATE
from ..teacher import subgraph
from .shortcut import VocoderInput
from .utterances import phonemized

VOICE_LETTERS = {"en": "a", "es": "e", "fr": "f", "it": "i", "ja": "j", "pt": "p", "zh": "z"}

_TIMBRE = slice(0, 128)  # of a style; the rest sets durations and pitch
_WHISPERER = "af_nicole"
_VOCODER_INPUTS = "/decoder/decoder/decode.3/Div_4_output_0", "/decoder/decoder/Unsqueeze_output_0"

Blend = tuple[Floats, float]  # styles, and a speed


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
        self._files = files = kokoro_files(KokoroSettings(quantized=False))
        self._device = device
        self._ids: dict[str, int] = json.loads(files.tokenizer.read_bytes())["model"]["vocab"]
        self._cut = functools.cache(self._open_cut)
        self._styles = {
            file.stem: kokoro_model.load_styles(file)
            for file in files.voices
            if is_kokoro_voice(file.stem) and file.stem not in (_WHISPERER, *held_out)
        }

    @functools.cached_property
    def _model(self) -> kokoro_model.KokoroModel:
        return kokoro_model.KokoroModel(self._files.graph, self._files.tokenizer, 1, self._device)

    def _open_cut(self, with_audio: bool) -> Session:
        model = onnx.load(self._files.graph)
        graph = model.graph
        for name in _VOCODER_INPUTS:
            tensor = onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [None] * 3)
            graph.value_info.append(tensor)
        outputs = [*_VOCODER_INPUTS, *[graph.output[0].name] * with_audio]
        cut = subgraph(model, [value.name for value in graph.input], outputs)
        return open_session(cut.SerializeToString(), session_options(1), self._device)

    def _run(
        self, symbols: str, blend: Blend, with_audio: bool
    ) -> tuple[VocoderInput, list[Floats]]:
        styles, speed = blend
        ids = [self._ids[symbol] for symbol in symbols if self._ids.get(symbol)]
        inputs = {
            "input_ids": np.array([[0, *ids, 0]]),
            "style": styles[None, len(ids) - 1],
            "speed": np.array([speed], np.float32),
        }
        features, hertz, *audio = self._cut(with_audio).run(None, inputs)
        return VocoderInput(features[0].T, hertz.ravel()), audio

    def vocoder_input(self, symbols: str, blend: Blend) -> VocoderInput:
        return self._run(symbols, blend, with_audio=False)[0]

    def example(self, symbols: str, blend: Blend) -> tuple[VocoderInput, Samples]:
        """The vocoder's input, and the 16 kHz audio that it makes."""
        given, (audio,) = self._run(symbols, blend, with_audio=True)
        return given, Resampler(kokoro_model.RATE, RATE).push(audio.ravel(), last=True)

    def blend(self, language: str, rng: random.Random, british: bool = False) -> Blend:
        """A native, with a timbre that is moved toward or away from another voice's."""
        letter = "b" if british else VOICE_LETTERS[language]
        native = rng.choice([name for name in self._styles if name[0] == letter])
        other = rng.choice([name for name in self._styles if name[1] == native[1]])
        share = rng.uniform(-0.2, 1.0 if language == "en" else 0.6)  # a timbre brings an accent
        speed = rng.uniform(0.92, 1.15)
        styles = self._styles[native].copy()
        styles[:, _TIMBRE] += share * (self._styles[other] - styles)[:, _TIMBRE]
        return styles, speed

    def speaker(
        self, language: str, rng: random.Random, british: bool = False
    ) -> Callable[[str], Samples]:
        styles, speed = self.blend(language, rng, british)

        def say(symbols: str) -> Samples:
            audio, _ = self._model.say(self._model.known(symbols), styles, speed, ort.RunOptions())
            return Resampler(kokoro_model.RATE, RATE).push(audio, last=True)

        return say
