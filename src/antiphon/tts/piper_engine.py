"""Any Piper voice that reads espeak-ng phonemes, with word times from its own durations."""

import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import onnx
from google.protobuf.message import DecodeError

from ..core.errors import InvalidInputError, ModelError
from ..core.settings import Device
from ..models.onnx_runtime import open_session, session_options
from ..models.store import piper_voice
from ..text.languages import primary_language
from ..text.phonemes.espeak import phonemize_with_marks
from ..v1.common_pb2 import SpeechOptions
from .alignment import mouth_shapes, phonemes_by_reading, word_times
from .choice import best_for, cannot_speak, reading_tag
from .engine import Clause, Rendered, Speaker

_BLANK = 0  # Piper puts this id after every phoneme


class PiperVoice:
    def __init__(self, name: str, threads: int, device: Device) -> None:
        path = piper_voice(name)
        try:
            config = json.loads(Path(f"{path}.json").read_bytes())
            self.sample_rate: int = config["audio"]["sample_rate"]
            self._espeak_voice: str = config["espeak"]["voice"]
            self._ids = {symbol: ids[0] for symbol, ids in config["phoneme_id_map"].items()}
            model = onnx.load(path)
            frames = next(node.output[0] for node in model.graph.node if node.op_type == "Ceil")
        except (ValueError, KeyError, TypeError, StopIteration, DecodeError):
            raise ModelError(f"{name} is not a Piper voice") from None
        if config.get("phoneme_type", "espeak") != "espeak":
            raise ModelError(f"{name} does not read espeak-ng phonemes")
        self.tag: str = config.get("language", {}).get("code", self._espeak_voice)
        self.language = primary_language(self.tag)
        defaults = {"noise_scale": 0.667, "length_scale": 1.0, "noise_w": 0.8}
        self._scales = np.array([config.get("inference", {}).get(*d) for d in defaults.items()])
        model.graph.output.append(onnx.ValueInfoProto(name=frames))
        self._session = open_session(model.SerializeToString(), session_options(threads), device)
        has_speakers = any(value.name == "sid" for value in self._session.get_inputs())
        self._speaker = {"sid": np.zeros(1, np.int64)} if has_speakers else {}

    def _known(self, ipa: str) -> str:
        return "".join(symbol for symbol in ipa if symbol in self._ids)

    def _phonemes(self, text: str) -> str:
        return self._known(phonemize_with_marks(text, self._espeak_voice))

    def say(self, speed: float, clause: Clause) -> Rendered:
        pieces = phonemes_by_reading(clause, self.tag, self._phonemes, self._known)
        symbols = f"^{''.join(pieces)}$"
        ids = np.full(2 * len(symbols) - 1, _BLANK)
        ids[::2] = [self._ids[symbol] for symbol in symbols]
        scales = (self._scales / [1, speed, 1]).astype(np.float32)
        inputs = {"input": ids[None], "input_lengths": np.array([len(ids)]), "scales": scales}
        audio, *_, frames = self._session.run(None, inputs | self._speaker)
        ends = np.append(frames.ravel(), 0).reshape(-1, 2).sum(1).cumsum()
        edges = [0.0, *(ends / ends[-1] * audio.size / self.sample_rate).tolist()]
        words = word_times(clause, self.tag, pieces, edges[1:])
        return Rendered(audio.ravel(), words, mouth_shapes(symbols, edges))


class PiperEngine:
    def __init__(self, names: Sequence[str], threads: int, device: Device) -> None:
        self._voices: dict[str, PiperVoice] = {}
        for name in names:
            voice = self._voices[name] = PiperVoice(name, threads, device)
            self._voices.setdefault(Path(name).name.removesuffix(".onnx"), voice)

    def speaker(self, options: SpeechOptions, speed: float) -> Speaker:
        loaded = ", ".join(name for name in self._voices if "/" not in name)
        if options.voice and options.voice not in self._voices:
            raise InvalidInputError(
                f"Piper voice {options.voice[:80]!r} is not loaded; the server has {loaded}"
            )
        voices = [self._voices[options.voice]] if options.voice else self._voices.values()
        voice = best_for(options.language, ((voice.tag, voice) for voice in voices))
        if voice is None:
            raise cannot_speak(options.voice or loaded, primary_language(options.language))
        tag = reading_tag(options.language, voice.tag)
        return Speaker(voice.sample_rate, tag, partial(voice.say, speed))
