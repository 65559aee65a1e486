"""Supertonic, through its makers' package. It gives no timing, so word times are estimates."""

import itertools
from typing import Any

import numpy as np

from ..core.errors import InvalidInputError, ModelError
from ..core.voice_settings import SupertonicSettings
from ..models.store import cache_dir
from ..text.languages import primary_language
from ..v1.common_pb2 import SpeechOptions
from .choice import reading_tag
from .clauses import text_of, timed
from .engine import Clause, Rendered, Speaker

_GAP_SECONDS = 0.1  # after each clause


class SupertonicEngine:
    def __init__(self, settings: SupertonicSettings, threads: int) -> None:
        try:
            import supertonic
        except ImportError:
            raise ModelError("Supertonic needs Antiphon's [supertonic] extra") from None
        self._settings = settings
        self._limits = supertonic.config
        try:
            # Its download replaces the folder, so a user's own is only ever read.
            self._tts = supertonic.TTS(
                settings.model,
                settings.folder or cache_dir() / settings.model,
                auto_download=settings.folder is None,
                intra_op_num_threads=threads,
                inter_op_num_threads=1,
            )
        except Exception as error:  # the package raises whatever its loaders do
            reason = " ".join(str(error).split())[:200]
            raise ModelError(f"Supertonic did not load: {reason}") from None
        self._styles = {n: self._tts.get_voice_style(n) for n in self._tts.voice_style_names}
        self.speaker(SpeechOptions(), 1)

    def speaker(self, options: SpeechOptions, speed: float) -> Speaker:
        voice, limits = options.voice or self._settings.voice, self._limits
        language = primary_language(options.language) or "en"
        steps = options.steps or self._settings.steps
        if voice not in self._styles:
            names = ", ".join(self._styles)
            raise InvalidInputError(f"Supertonic has no voice {voice[:80]!r}; it has {names}")
        if language not in (limits.SUPPORTED_LANGUAGES if self._tts.is_multilingual else ["en"]):
            raise InvalidInputError(f"{self._settings.model} cannot speak language {language!r}")
        if speed < limits.MIN_SPEED:
            raise InvalidInputError(f"Supertonic's speed is at least {limits.MIN_SPEED}")
        how = {"voice_style": self._styles[voice], "total_steps": steps, "speed": speed}
        how["lang"] = language
        tag = reading_tag(options.language, language)
        return Speaker(self._tts.sample_rate, tag, lambda clause: self._say(clause, how))

    def _say(self, clause: Clause, how: dict[str, Any]) -> Rendered:
        text = text_of(clause, how["lang"])
        rate = self._tts.sample_rate
        _, unknown = self._tts.model.text_processor.validate_text(text)
        text = " ".join("".join(" " if char in unknown else char for char in text).split())
        if not any(char.isalnum() for char in text):
            return Rendered(np.zeros(0, np.float32), [])
        padded, durations = self._tts.synthesize(text, silence_duration=_GAP_SECONDS, **how)
        audio = padded[0, : round(float(durations[0]) * rate)]
        ends = np.cumsum([0, *(len(reading.spoken) + 1 for reading in clause)])
        spans = itertools.pairwise((ends / ends[-1] * len(audio) / rate).tolist())
        words = [
            timed(r, *span, how["lang"]) for r, span in zip(clause, spans, strict=True) if r.text
        ]
        return Rendered(np.pad(audio, (0, round(_GAP_SECONDS * rate))), words)
