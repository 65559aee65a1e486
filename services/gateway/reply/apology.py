"""The apology as a recording, made at start-up, for when speech is what has failed."""

import contextlib
from dataclasses import dataclass, replace

from antiphon.audio.pcm import AudioFormat
from antiphon.core.errors import AntiphonError
from antiphon.core.settings import Settings
from antiphon.recognition.whisper.languages import AUTO
from antiphon.text.languages import primary_language
from antiphon.v1.common_pb2 import SpeechOptions, StreamContext

from ..clients.stages import StageCalls
from ..clients.synthesis import Synthesizer, with_engine
from .clip import Clip
from .fixed_lines import apology_in


@dataclass(frozen=True)
class Apology:
    text: str = ""
    recording: Clip | None = None  # in the server's own voice

    def clip(self, output: AudioFormat, last_rate: int) -> Clip | None:
        if not self.recording:
            return None
        rate = output.sample_rate or last_rate or self.recording.source.sample_rate
        return replace(self.recording, output=replace(output, sample_rate=rate))


async def recorded_apology(stages: StageCalls, settings: Settings) -> Apology:
    """A mesh with no speech stages gets only the text."""
    language = primary_language(settings.asr.language)
    if language not in ("en", AUTO):
        apology = await _recorded(stages, settings, language)
        if apology.recording:
            return apology
    return await _recorded(stages, settings, "")


async def _recorded(stages: StageCalls, settings: Settings, language: str) -> Apology:
    """No `language` is the default voice's, with the English text."""
    text = apology_in(settings.gateway, language or "en")
    with contextlib.suppress(AntiphonError):
        options = with_engine(SpeechOptions(seed=0, language=language), settings.voice)
        speech = Synthesizer(stages, options, AudioFormat(sample_rate=0))
        if text and (chunks := await speech.render(StreamContext(), text)):
            own = AudioFormat(chunks[0].sample_rate)
            clip = Clip(b"".join(chunk.data for chunk in chunks), own, own)
            return Apology(text, clip)
    return Apology(text)
