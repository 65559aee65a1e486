"""Text to audio: through lm, acoustic and vocoder, all running at once, or by another engine."""

from collections.abc import AsyncIterable, AsyncIterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

from antiphon.audio.pcm import ASR_RATE, AudioFormat
from antiphon.core.errors import InvalidInputError
from antiphon.core.settings import ENGINES, MAX_STEPS, VoiceSettings
from antiphon.net.rpc import Call, together
from antiphon.text.languages import primary_language
from antiphon.v1 import common_pb2
from antiphon.v1.acoustic_pb2 import DecodeConfig, DecodeRequest
from antiphon.v1.common_pb2 import End, SpeechOptions, StreamContext
from antiphon.v1.gateway_pb2 import Alignment, AudioChunk
from antiphon.v1.lm_pb2 import GenerateConfig, GenerateRequest
from antiphon.v1.pronunciation_pb2 import PronunciationEntry
from antiphon.v1.vocoder_pb2 import RenderRequest, RenderResponse, VocodeConfig, VocodeRequest

from .stages import StageCalls


def output_format(wire: common_pb2.AudioFormat) -> AudioFormat:
    if wire.channels > 1:
        raise InvalidInputError("output.channels must be 1: speech is mono")
    return AudioFormat.from_proto(wire)


def _engine_for(options: SpeechOptions, settings: VoiceSettings) -> str:
    """Piper's voices are named by their language: de_DE-thorsten-medium."""
    piper = {*settings.piper, *(Path(name).name.removesuffix(".onnx") for name in settings.piper)}
    own = {name for at in (settings.default, *settings.others) for name in (at, Path(at).name)}
    language = primary_language(options.language)
    if options.voice in piper or options.voice in own:
        return "piper" if options.voice in piper else "antiphon"
    if not options.voice and language not in ("", "en") and settings.engine == "antiphon":
        if any(primary_language(name) == language for name in piper):
            return "piper"
        if settings.supertonic:
            return "supertonic"
    return settings.engine


def with_engine(options: SpeechOptions, settings: VoiceSettings) -> SpeechOptions:
    if options.engine not in ("", *ENGINES):
        raise InvalidInputError(
            f"no engine {options.engine[:80]!r}: choose from {', '.join(ENGINES)}"
        )
    if options.steps > MAX_STEPS:
        raise InvalidInputError(f"steps must be from 1 to {MAX_STEPS}")
    chosen = SpeechOptions(engine=_engine_for(options, settings), seed=settings.seed)
    chosen.MergeFrom(options)
    return chosen


class Listener(Protocol):
    """Takes a synthesis's output. Waiting in any of these holds the stages back."""

    async def tokens(self, seconds: float, alignment: Alignment, text_read: int = 0) -> None:
        """`seconds` more speech is about to be rendered, from `text_read` code points so far."""

    def latents(self) -> None: ...

    async def audio(self, chunk: AudioChunk) -> None: ...


class Collector:
    """A listener that keeps the audio."""

    def __init__(self) -> None:
        self.chunks: list[AudioChunk] = []

    async def tokens(self, seconds: float, alignment: Alignment, text_read: int = 0) -> None:
        pass

    def latents(self) -> None:
        pass

    async def audio(self, chunk: AudioChunk) -> None:
        self.chunks.append(chunk)


@dataclass(frozen=True)
class Synthesizer:
    stages: StageCalls
    options: SpeechOptions  # from `with_engine`
    output: AudioFormat
    preview: PronunciationEntry | None = None  # in place of the tenant's memory

    def _render(self, context: StreamContext) -> Call[RenderRequest, RenderResponse]:
        config = VocodeConfig(context=context, options=self.options, format=self.output.to_proto())
        return self.stages.call("vocoder", RenderRequest(config=config), "Render")

    async def check(self, context: StreamContext) -> None:
        """Raise now whatever error the options would cause in the first reply."""
        stream: Call[Any, Any]
        if self.options.engine == "antiphon":
            config = GenerateConfig(context=context, options=self.options)
            stream = self.stages.call("lm", GenerateRequest(config=config))
        else:
            stream = self._render(context)
        await stream.try_config()

    async def render(self, context: StreamContext, text: str) -> list[AudioChunk]:
        async def whole() -> AsyncIterator[str]:
            yield text

        collector = Collector()
        await self.speak(context, whole(), collector)
        return collector.chunks

    async def exact_output(self, context: StreamContext) -> AudioFormat:
        """With its rate. The voice's own shows only when it speaks."""
        if self.output.sample_rate:
            return self.output
        chunks = await self.render(context, "1")
        return replace(self.output, sample_rate=chunks[0].sample_rate if chunks else ASR_RATE)

    async def _by_clause(
        self, context: StreamContext, text: AsyncIterable[str], to: Listener
    ) -> None:
        with self._render(context) as engine:

            async def send() -> None:
                async for delta in text:
                    await engine.requests.send(RenderRequest(text=delta))
                await engine.finish(RenderRequest(end=End()))

            async def receive() -> None:
                async for made in engine:
                    seconds = len(made.audio) / self.output.frame_bytes / (made.sample_rate or 1)
                    alignment = Alignment(words=made.words, visemes=made.visemes)
                    await to.tokens(seconds, alignment, made.text_read)
                    if made.audio:
                        await to.audio(AudioChunk(data=made.audio, sample_rate=made.sample_rate))

            await together(send(), receive())

    async def speak(self, context: StreamContext, text: AsyncIterable[str], to: Listener) -> None:
        """Cancelling this cancels every stage."""
        if self.options.engine != "antiphon":
            await self._by_clause(context, text, to)
            return
        common: dict[str, Any] = {"context": context, "options": self.options}
        vocode = VocodeRequest(config=VocodeConfig(format=self.output.to_proto(), **common))
        generate = GenerateRequest(config=GenerateConfig(preview=self.preview, **common))
        with (
            self.stages.call("lm", generate) as lm,
            self.stages.call("acoustic", DecodeRequest(config=DecodeConfig(**common))) as acoustic,
            self.stages.call("vocoder", vocode) as vocoder,
        ):

            async def text_to_lm() -> None:
                async for delta in text:
                    await lm.requests.send(GenerateRequest(text=delta))
                await lm.finish(GenerateRequest(end=End()))

            async def lm_to_acoustic() -> None:
                async for made in lm:
                    alignment = Alignment(words=made.words, visemes=made.visemes)
                    await to.tokens(made.seconds, alignment, made.text_read)
                    await acoustic.requests.send(DecodeRequest(speech=made.speech))
                await acoustic.finish(DecodeRequest(end=End()))

            async def acoustic_to_vocoder() -> None:
                async for made in acoustic:
                    to.latents()
                    await vocoder.requests.send(VocodeRequest(latents=made.latents))
                await vocoder.finish(VocodeRequest(end=End()))

            async def vocoder_to_listener() -> None:
                async for made in vocoder:
                    await to.audio(AudioChunk(data=made.audio, sample_rate=made.sample_rate))

            await together(
                text_to_lm(), lm_to_acoustic(), acoustic_to_vocoder(), vocoder_to_listener()
            )
