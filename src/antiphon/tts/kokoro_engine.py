"""Kokoro: 54 voices in 8 languages, with word times and visemes from its own durations."""

from dataclasses import dataclass

import numpy as np
import onnxruntime as ort
from numpy.typing import NDArray

from ..audio.pcm import Samples
from ..core.errors import InvalidInputError, ModelError
from ..core.settings import Device
from ..core.voice_settings import KokoroSettings
from ..models.kokoro import kokoro_files
from ..text.languages import primary_language
from ..text.reader import SENTENCE_MARKS
from ..v1.common_pb2 import SpeechOptions, Viseme
from .alignment import mouth_shapes, phonemes_by_reading, word_times
from .choice import best_for, cannot_speak, reading_tag
from .engine import Clause, Rendered, Speaker
from .kokoro_english import from_espeak
from .kokoro_model import RATE, KokoroModel, load_styles
from .kokoro_phonemes import PHRASE_ENDS, is_installed, phonemizer, require
from .kokoro_voices import LANGUAGES, SPOKEN, KokoroLanguage, is_kokoro_voice, language_of

_KOKORO = f"Kokoro, which has {', '.join(SPOKEN)},"
_SOUND = 0.004  # -48 dBFS: below a weak consonant, and above the model's own silence
_LEAD_SAMPLES, _TAIL_SAMPLES = RATE // 100, RATE // 25  # kept around the sound, and faded
_SENTENCE_PAUSE, _COMMA_PAUSE = 0.3, 0.15  # seconds


def _trimmed(audio: Samples) -> tuple[Samples, float]:
    """Without the model's silence, up to 0.5 s at each end; and the seconds cut from its start."""
    loud = np.flatnonzero(np.abs(audio) > _SOUND)
    if not len(loud):
        return audio[:0], 0
    start = max(0, loud[0] - _LEAD_SAMPLES)
    audio = audio[start : loud[-1] + _TAIL_SAMPLES]
    from_start = np.arange(len(audio), dtype=np.float32)
    gain = np.minimum(from_start / _LEAD_SAMPLES, from_start[::-1] / _TAIL_SAMPLES).clip(max=1)
    return audio * gain, start / RATE


@dataclass(frozen=True)
class _Reply:
    model: KokoroModel
    styles: NDArray[np.float32]
    language: KokoroLanguage
    speed: float
    run: ort.RunOptions

    def stop(self) -> None:
        self.run.terminate = True

    def say(self, clause: Clause) -> Rendered:
        tag = self.language.tag
        pieces = phonemes_by_reading(
            clause, tag, phonemizer(self.language), lambda ipa: from_espeak(ipa, tag == "en-GB")
        )
        pieces = [self.model.known(piece) for piece in pieces]
        symbols = "".join(pieces)
        if not any(map(str.isalpha, symbols)):
            return Rendered(np.zeros(0, np.float32))
        mark = clause[-1].mark
        # With no mark at all, the pitch falls as at the end of a sentence.
        audio, edges = self.model.say(symbols + "," * (not mark), self.styles, self.speed, self.run)
        audio, cut = _trimmed(audio)
        seconds = len(audio) / RATE
        times = [0.0, *(edges[1 : len(symbols)] - cut).clip(0, seconds).tolist(), seconds]
        shapes = mouth_shapes(symbols, times)
        if mark:
            pause = _SENTENCE_PAUSE if mark in SENTENCE_MARKS else _COMMA_PAUSE
            audio = np.pad(audio, (0, round(pause / self.speed * RATE)))
            if shapes and shapes[-1].name == "sil":
                seconds = shapes.pop().start
            shapes.append(Viseme(name="sil", start=seconds, end=len(audio) / RATE))
        return Rendered(audio, word_times(clause, tag, pieces, times), shapes)


class KokoroEngine:
    def __init__(self, settings: KokoroSettings, device: Device) -> None:
        for wanted in map(primary_language, settings.preload or ()):
            if wanted not in ("", *SPOKEN):  # before any download
                raise cannot_speak(_KOKORO, wanted)
        files = kokoro_files(settings)
        self._voices = {
            file.stem: load_styles(file) for file in files.voices if is_kokoro_voice(file.stem)
        }
        if not self._voices:
            raise ModelError("voice.kokoro.folder has no voice, such as voices/af_heart.bin")
        for name in settings.voices:
            require(language_of(self._voice(SpeechOptions(voice=name))))
        defaults = [language.voice for language in LANGUAGES.values()]
        self._preferred = [
            name for name in (*settings.voices, *defaults, *self._voices) if name in self._voices
        ]
        self._model = KokoroModel(files.graph, files.tokenizer, settings.threads, device)
        if settings.preload is None:
            languages = list(filter(is_installed, LANGUAGES.values()))
        else:
            voices = [self._voice(SpeechOptions(language=tag)) for tag in settings.preload]
            languages = list(map(language_of, voices))
        for language in languages:
            require(language)
            phonemizer(language)
        self._model.say("ə", self._voices[self._preferred[0]], 2, ort.RunOptions())  # a warm-up

    def _voice(self, options: SpeechOptions) -> str:
        if options.voice and options.voice not in self._voices:
            known = ", ".join(self._voices)
            raise InvalidInputError(f"Kokoro has no voice {options.voice[:80]!r}; it has {known}")
        names = [options.voice] if options.voice else self._preferred
        if name := best_for(options.language, ((language_of(n).tag, n) for n in names)):
            return name
        raise cannot_speak(options.voice or _KOKORO, primary_language(options.language))

    def speaker(self, options: SpeechOptions, speed: float) -> Speaker:
        name = self._voice(options)
        language = language_of(name)
        require(language)
        run = ort.RunOptions()
        run.log_severity_level = 4  # a run that is stopped is no error
        reply = _Reply(self._model, self._voices[name], language, speed, run)
        tag = reading_tag(options.language, language.tag)
        ends = PHRASE_ENDS.get(language.tag)
        return Speaker(RATE, tag, reply.say, is_slow=True, phrase_ends=ends, stop=reply.stop)
