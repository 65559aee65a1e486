"""Any Piper voice that reads espeak-ng phonemes, with word times from its own durations."""

import itertools
import json
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import onnx
from google.protobuf.message import DecodeError

from antiphon.core.errors import InvalidInputError, ModelError
from antiphon.core.settings import Device
from antiphon.models.onnx_runtime import open_session, session_options
from antiphon.models.store import piper_voice
from antiphon.text.espeak import phonemize_with_marks
from antiphon.text.languages import primary_language
from antiphon.text.visemes import STRESS_MARKS, VISEMES
from antiphon.v1.common_pb2 import SpeechOptions, Viseme, WordTiming

from .clauses import Clause, Rendered, Speaker, text_of, timed

_BLANK = 0  # Piper puts this id after every phoneme
_SILENT = " ^$.,;:!?"


def _visemes(symbols: str, edges: Sequence[float]) -> Iterator[Viseme]:
    """`edges` has each symbol's start, and then the end."""
    names, name = [], "sil"
    for at, symbol in enumerate(symbols):
        name = VISEMES.get(symbols[at + 1] if symbol in STRESS_MARKS else symbol, name)
        names.append(name)
    start = 0
    for name, run in itertools.groupby(names):
        end = start + len(list(run))
        yield Viseme(name=name, start=edges[start], end=edges[end])
        start = end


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
        self.language = primary_language(config.get("language", {}).get("code", self._espeak_voice))
        defaults = {"noise_scale": 0.667, "length_scale": 1.0, "noise_w": 0.8}
        self._scales = np.array([config.get("inference", {}).get(*d) for d in defaults.items()])
        model.graph.output.append(onnx.ValueInfoProto(name=frames))
        self._session = open_session(model.SerializeToString(), session_options(threads), device)
        has_speakers = any(value.name == "sid" for value in self._session.get_inputs())
        self._speaker = {"sid": np.zeros(1, np.int64)} if has_speakers else {}

    def _symbols(self, clause: Clause) -> str:
        ipa = phonemize_with_marks(text_of(clause), self._espeak_voice)
        return "^" + "".join(symbol for symbol in ipa if symbol in self._ids)

    def _words(self, clause: Clause, symbols: str, edges: Sequence[float]) -> Iterator[WordTiming]:
        """A word ends where the phonemes of the clause up to it do. Context moves that a little."""
        first = 0
        for count, reading in enumerate(clause, 1):
            end = len(self._symbols(clause[:count]).rstrip(_SILENT))
            breaks = [at for at in range(end - 2, end + 3) if symbols[at : at + 1] in _SILENT]
            end = min(breaks, key=lambda at: abs(at - end), default=end)
            end = min(max(end, first), len(symbols))
            while first < end and symbols[first] in _SILENT:
                first += 1
            if reading.text:
                yield timed(reading, edges[first], edges[end])
            first = end

    def say(self, speed: float, clause: Clause) -> Rendered:
        symbols = self._symbols(clause) + "$"
        ids = np.full(2 * len(symbols) - 1, _BLANK)
        ids[::2] = [self._ids[symbol] for symbol in symbols]
        scales = (self._scales / [1, speed, 1]).astype(np.float32)
        inputs = {"input": ids[None], "input_lengths": np.array([len(ids)]), "scales": scales}
        audio, *_, frames = self._session.run(None, inputs | self._speaker)
        ends = np.append(frames.ravel(), 0).reshape(-1, 2).sum(1).cumsum()
        edges = [0.0, *(ends / ends[-1] * audio.size / self.sample_rate).tolist()]
        words = list(self._words(clause, symbols, edges))
        return Rendered(audio.ravel(), words, list(_visemes(symbols, edges)))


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
        language = primary_language(options.language)
        for voice in [self._voices[options.voice]] if options.voice else self._voices.values():
            if language in ("", voice.language):
                return Speaker(voice.sample_rate, voice.language, partial(voice.say, speed))
        raise InvalidInputError(f"{options.voice or loaded} cannot speak language {language!r}")
