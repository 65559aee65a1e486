"""What the agent says when a turn fails."""

import contextlib
from dataclasses import dataclass, replace

from antiphon.audio.pcm import AudioFormat
from antiphon.core.errors import AntiphonError
from antiphon.core.settings import Settings
from antiphon.v1.common_pb2 import SpeechOptions, StreamContext

from .clip import Clip
from .stages import StageCalls
from .synthesis import Synthesizer, with_engine


@dataclass(frozen=True)
class Apology:
    text: str = ""
    recording: Clip | None = None  # in the server's own voice, for when speech is what has failed

    def clip(self, output: AudioFormat, last_rate: int) -> Clip | None:
        if not self.recording:
            return None
        rate = output.sample_rate or last_rate or self.recording.source.sample_rate
        return replace(self.recording, output=replace(output, sample_rate=rate))


async def recorded_apology(stages: StageCalls, settings: Settings) -> Apology:
    """A mesh with no speech stages gets only the text."""
    text = settings.gateway.apology.strip()
    options = with_engine(SpeechOptions(seed=0), settings.voice)
    with contextlib.suppress(AntiphonError):
        speech = Synthesizer(stages, options, AudioFormat(sample_rate=0))
        if text and (chunks := await speech.render(StreamContext(), text)):
            own = AudioFormat(chunks[0].sample_rate)
            return Apology(text, Clip(b"".join(chunk.data for chunk in chunks), own, own))
    return Apology(text)
