"""Offline Whisper on CTranslate2, with full 30-second windows: independent of our own ASR."""

from collections.abc import Sequence
from pathlib import Path

import jiwer
import numpy as np
import regex
from faster_whisper import WhisperModel
from transformers.models.whisper.english_normalizer import EnglishTextNormalizer

from ..audio.pcm import ASR_RATE, Samples
from ..models.store import cached
from ..text.joining import spoken_text
from ..text.languages import primary_language
from ..text.reader import Reader

_PROMPTS = {"zh": "以下是普通话的句子。"}  # or it writes traditional characters as often as not
_UNSPACED = ("zh", "ja", "th")


def _convert(source: Path, target: Path) -> None:
    from ctranslate2.converters import TransformersConverter

    converter = TransformersConverter(str(source), copy_files=["tokenizer.json"])
    converter.convert(str(target), quantization="int8", force=True)


class Judge:
    def __init__(self, model: str, beams: int) -> None:
        self._model = WhisperModel(
            str(cached("ct2", model, _convert)), "cpu", compute_type="int8", cpu_threads=2
        )
        self._beams = beams

    def hear(self, samples: Samples, language: str = "en") -> str:
        segments, _ = self._model.transcribe(
            np.pad(samples, ASR_RATE // 4),
            language=language,
            initial_prompt=_PROMPTS.get(language),
            beam_size=self._beams,
            temperature=0,
            without_timestamps=True,
        )
        return " ".join(segment.text.strip() for segment in segments)


def wer_percent(references: Sequence[str], hypotheses: Sequence[str]) -> float:
    """After Whisper's English normalisation, so that "4" and "four" agree."""
    normalise = EnglishTextNormalizer({})
    errors = jiwer.wer(list(map(normalise, references)), list(map(normalise, hypotheses)))
    return round(100 * errors, 2)


def counts_characters(language: str) -> bool:
    return primary_language(language) in _UNSPACED


def error_percent(references: Sequence[str], hypotheses: Sequence[str], language: str) -> float:
    """Of words, or of characters. Both sides go through the reading rules, so "4" is "cuatro"."""
    if primary_language(language) == "en":
        return wer_percent(references, hypotheses)
    gap = "" if counts_characters(language) else " "

    def normalise(text: str) -> str:
        reader = Reader(language=language)
        said = spoken_text(reader.push(text) + reader.finish(), language)
        return gap.join(regex.findall(r"[\p{L}\p{M}\p{N}]+", said.lower()))

    rate = jiwer.wer if gap else jiwer.cer
    return round(100 * rate(list(map(normalise, references)), list(map(normalise, hypotheses))), 2)
