"""A recording that the agent plays where it would otherwise speak."""

import re
from collections.abc import AsyncIterable
from dataclasses import dataclass, field

from antiphon.audio.pcm import AudioFormat, Resampler, decode, encode
from antiphon.core.errors import InvalidInputError, LimitError
from antiphon.core.settings import MAX_CLIP_SECONDS
from antiphon.v1.common_pb2 import StreamContext, WordTiming
from antiphon.v1.gateway_pb2 import Alignment, AudioChunk

from ..clients.speech_listener import SpeechListener

_CHUNKS_A_SECOND = 5


@dataclass(frozen=True)
class Clip:
    """It speaks as a `Synthesizer` does."""

    data: bytes = field(repr=False)
    source: AudioFormat
    output: AudioFormat

    def __post_init__(self) -> None:
        if not self.source.sample_rate:
            raise InvalidInputError("announce.format must give the sample_rate of its audio")
        if len(self.data) % self.source.frame_bytes:
            raise InvalidInputError("announce.audio ends inside a sample")
        if self.seconds > MAX_CLIP_SECONDS:
            raise LimitError(f"a recording to play is longer than {MAX_CLIP_SECONDS} s")

    @property
    def seconds(self) -> float:
        return len(self.data) / self.source.frame_bytes / self.source.sample_rate

    def _words(self, text: str) -> list[WordTiming]:
        """Spread evenly, which is near enough to tell how much was heard."""
        return [
            WordTiming(
                text=word[0],
                spoken=word[0],
                offset=word.start(),
                start=self.seconds * word.start() / len(text),
                end=self.seconds * word.end() / len(text),
            )
            for word in re.finditer(r"\S+", text)
        ]

    async def speak(
        self, context: StreamContext, text: AsyncIterable[str], to: SpeechListener
    ) -> None:
        said = "".join([delta async for delta in text])
        await to.tokens(0, Alignment(words=self._words(said)))
        rate = self.output.sample_rate
        resampler = Resampler(self.source.sample_rate, rate)
        step = self.source.sample_rate // _CHUNKS_A_SECOND * self.source.frame_bytes
        for start in range(0, len(self.data), step):
            samples = decode(self.data[start : start + step], self.source.encoding)
            mono = samples.reshape(-1, self.source.channels).mean(1)
            resampled = resampler.push(mono, last=start + step >= len(self.data))
            await to.tokens(len(resampled) / rate, Alignment())
            await to.audio(
                AudioChunk(data=encode(resampled, self.output.encoding), sample_rate=rate)
            )
