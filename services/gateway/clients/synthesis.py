"""Text to audio: through lm, acoustic and vocoder, all running at once, or by another engine."""

import asyncio
import copy
import logging
from collections.abc import AsyncIterable, AsyncIterator
from dataclasses import dataclass, field, replace
from typing import Any

from prometheus_client import Counter

from antiphon.audio.pcm import ASR_RATE, AudioFormat
from antiphon.core.errors import AntiphonError, InvalidInputError, LimitError, UnavailableError
from antiphon.core.settings import MAX_TEXT_CHARS
from antiphon.core.voice_settings import ENGINES, MAX_STEPS, VoiceSettings
from antiphon.net.rpc import Outbox, Rpc, together
from antiphon.text.language_runs import LanguageSplitter, Run
from antiphon.text.languages import primary_language
from antiphon.text.scripts import is_readable_in
from antiphon.tts.choice import can_speak, engine_for, own_language, stand_in
from antiphon.v1 import common_pb2
from antiphon.v1.acoustic_pb2 import DecodeConfig, DecodeRequest
from antiphon.v1.common_pb2 import End, SpeechOptions, StreamContext
from antiphon.v1.gateway_pb2 import Alignment, AudioChunk
from antiphon.v1.lm_pb2 import GenerateConfig, GenerateRequest
from antiphon.v1.pronunciation_pb2 import PronunciationEntry
from antiphon.v1.vocoder_pb2 import RenderRequest, RenderResponse, VocodeConfig, VocodeRequest

from .fallback import Handover, SharedText
from .speech_listener import SpeechListener
from .stages import StageCalls

_FALLBACKS = Counter("antiphon_tts_fallbacks", "Passages that a local engine had to take over")
_SPLIT_CHARS = 1000  # of a long text at a time, so that other calls do not wait

log = logging.getLogger(__name__)


def output_format(wire: common_pb2.AudioFormat) -> AudioFormat:
    if wire.channels > 1:
        raise InvalidInputError("output.channels must be 1: speech is mono")
    return AudioFormat.from_proto(wire)


def with_engine(options: SpeechOptions, settings: VoiceSettings) -> SpeechOptions:
    """Raises InvalidInputError if only a language is named, and no engine speaks it."""
    engines = (*ENGINES, *settings.plugins)
    if options.engine not in ("", *engines):
        raise InvalidInputError(
            f"no engine {options.engine[:80]!r}: choose from {', '.join(engines)}"
        )
    if options.steps > MAX_STEPS:
        raise InvalidInputError(f"steps must be from 1 to {MAX_STEPS}")
    chosen = SpeechOptions(seed=settings.seed)
    chosen.MergeFrom(options)
    if primary_language(chosen.language) == "auto":  # not detected yet
        chosen.ClearField("language")
    chosen.engine = options.engine or engine_for(chosen.voice, chosen.language, settings)
    if chosen.engine == "antiphon":
        chosen.voice = chosen.voice or settings.default_clone
    return chosen


def in_language(asked: SpeechOptions, language: str, settings: VoiceSettings) -> SpeechOptions:
    """The voice that was asked for if it speaks the language, or else one that does."""
    options = copy.copy(asked)
    options.language = language
    if not can_speak(options.voice, options.engine, language, settings):
        options.ClearField("voice")
        options.ClearField("engine")
    return with_engine(options, settings)


async def _runs(splitter: LanguageSplitter, text: AsyncIterable[str]) -> AsyncIterator[Run]:
    length = 0
    async for delta in text:
        length += len(delta)
        if length > MAX_TEXT_CHARS:
            raise LimitError(f"text is longer than {MAX_TEXT_CHARS} characters")
        for start in range(0, len(delta), _SPLIT_CHARS):
            if start:
                await asyncio.sleep(0)
            for run in splitter.push(delta[start : start + _SPLIT_CHARS]):
                yield run
    for run in splitter.finish():
        yield run


@dataclass
class SpeechMemory:
    """What a call's voices share from one reply to the next."""

    sample_rate: int = 0  # of the last audio, for which a client may have set its speaker up
    voiceless: set[str] = field(default_factory=set)  # languages that it has been told of


@dataclass(frozen=True)
class _Part:
    """A stretch of a text that one voice says."""

    options: SpeechOptions
    start: int  # in the text, in code points
    deltas: Outbox[str] = field(default_factory=Outbox)


class Collector(SpeechListener):
    """A listener that keeps the audio."""

    def __init__(self) -> None:
        self.chunks: list[AudioChunk] = []

    async def audio(self, chunk: AudioChunk) -> None:
        self.chunks.append(chunk)


@dataclass(frozen=True)
class Synthesizer:
    stages: StageCalls
    options: SpeechOptions  # from `with_engine`
    output: AudioFormat
    preview: PronunciationEntry | None = None  # in place of the tenant's memory
    voices: VoiceSettings = field(default_factory=VoiceSettings)  # to stand in for a remote one
    pronunciations: tuple[PronunciationEntry, ...] = ()  # the call's own
    asked: SpeechOptions | None = None  # before an engine and the caller's language were filled in
    detects: bool = False  # the voice follows the text's words, as it always does its script
    memory: SpeechMemory = field(default_factory=SpeechMemory)

    def _render(self, context: StreamContext) -> Rpc[RenderRequest, RenderResponse]:
        config = VocodeConfig(context=context, options=self.options, format=self.output.to_proto())
        config.pronunciations.extend(self.pronunciations)
        return self.stages.call("tts", RenderRequest(config=config))

    def _stand_in(self) -> SpeechOptions | None:
        engine = stand_in(self.options.engine, self.options.language, self.voices)
        if engine is None:
            return None
        options = copy.copy(self.options)
        options.ClearField("voice")
        options.engine = engine
        if self.options.engine == "remote" and self.voices.remote:
            options.language = options.language or self.voices.remote.language
        return options

    async def check(self, context: StreamContext) -> None:
        """Raise now whatever error the options would cause in the first reply."""
        stream: Rpc[Any, Any]
        if self.options.engine == "antiphon":
            config = GenerateConfig(context=context, options=self.options)
            stream = self.stages.call("lm", GenerateRequest(config=config))
        else:
            stream = self._render(context)
        try:
            await stream.try_config()
        except UnavailableError:
            if not self._stand_in():
                raise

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
        self, context: StreamContext, text: AsyncIterable[str], to: Handover
    ) -> None:
        with self._render(context) as engine:

            async def send() -> None:
                async for delta in text:
                    await engine.requests.send(RenderRequest(text=delta))
                await engine.finish(RenderRequest(end=End()))

            async def receive() -> None:
                async for made in engine:
                    to.clause_offset = max(to.clause_offset, made.clause_offset)
                    seconds = len(made.audio) / self.output.frame_bytes / (made.sample_rate or 1)
                    alignment = Alignment(words=made.words, visemes=made.visemes)
                    await to.tokens(seconds, alignment, made.text_read)
                    if made.audio:
                        await to.audio(AudioChunk(data=made.audio, sample_rate=made.sample_rate))

            await together(send(), receive())

    async def speak(
        self, context: StreamContext, text: AsyncIterable[str], to: SpeechListener
    ) -> None:
        """Each language is said by a voice that has it. Cancelling this cancels every stage."""
        parts: Outbox[_Part] = Outbox()
        handover = Handover(to, self.output)
        unsaid: list[AntiphonError] = []

        async def say_parts() -> None:
            async for part in parts:
                handover.clause_offset = part.start
                handover.change_engine()
                rate = self.output.sample_rate or handover.sample_rate or self.memory.sample_rate
                output = replace(self.output, sample_rate=rate)
                voice = replace(self, options=part.options, output=output)
                await voice._in_one_voice(context, part.deltas, handover)

        try:
            await together(self._share_out(text, parts, to, unsaid), say_parts())
        finally:
            self.memory.sample_rate = handover.sample_rate or self.memory.sample_rate
        if unsaid and not handover.sample_rate:
            raise unsaid[0]

    async def _share_out(
        self,
        text: AsyncIterable[str],
        parts: Outbox[_Part],
        to: SpeechListener,
        unsaid: list[AntiphonError],
    ) -> None:
        """The first part is posted at once, so that its streams open while the LLM thinks."""
        options = self.options
        own = options.language or own_language(options.voice, options.engine, self.voices)
        own = primary_language(own)
        parts.post(part := _Part(options, 0))
        language, offset = own, 0
        refused: set[str] = set()
        async for run in _runs(LanguageSplitter(own, self.detects), text):
            if run.language != language and run.language not in refused:
                try:
                    options = self.options if run.language == own else self._for(run.language)
                except InvalidInputError as error:
                    refused.add(run.language)
                    is_lost = not is_readable_in(run.language, part.options.language or own)
                    if is_lost:
                        error = InvalidInputError(f"some text cannot be said: {error}")
                        unsaid.append(error)
                    if is_lost or run.language not in self.memory.voiceless:
                        self.memory.voiceless.add(run.language)
                        to.fell_back(error)
            if options != part.options:
                part.deltas.close()
                parts.post(part := _Part(options, offset))
            part.deltas.post(run.text)
            language = run.language
            offset += len(run.text)
        part.deltas.close()
        parts.close()

    def _for(self, language: str) -> SpeechOptions:
        asked = copy.copy(self.options if self.asked is None else self.asked)
        if self.asked is None and asked.engine == engine_for(asked.voice, "", self.voices):
            asked.ClearField("engine")
        if self.asked is not None and self.options.engine == "antiphon":
            asked.engine = "antiphon"  # a caller is waiting, and the others start much later
        return in_language(asked, language, self.voices)

    async def _in_one_voice(
        self, context: StreamContext, text: AsyncIterable[str], to: SpeechListener
    ) -> None:
        if self.options.engine == "antiphon":
            await self._by_stages(context, text, to)
        elif options := self._stand_in():
            shared = SharedText(text)
            await together(shared.fill(), self._with_stand_in(context, shared, to, options))
        else:
            await self._by_clause(context, text, Handover(to, self.output))

    async def _with_stand_in(
        self, context: StreamContext, text: SharedText, to: SpeechListener, options: SpeechOptions
    ) -> None:
        """The stand-in says again the clause that was broken off, at the rate already in use."""
        handover = Handover(to, self.output)
        try:
            await self._by_clause(context, text.since(0), handover)
        except UnavailableError as error:
            _FALLBACKS.inc()
            log.warning("%s; the %s engine takes over", error, options.engine)
            to.fell_back(UnavailableError(f"{error}; the {options.engine} engine takes over"))
            rate = self.output.sample_rate or handover.sample_rate or self._remote_rate()
            local = replace(self, options=options, output=replace(self.output, sample_rate=rate))
            await local._in_one_voice(context, text.since(handover.change_engine()), handover)

    def _remote_rate(self) -> int:
        """That of the call's other passages, if they came from the remote engine."""
        remote = self.voices.remote
        return remote.sample_rate if remote and self.options.engine == "remote" else 0

    async def _by_stages(
        self, context: StreamContext, text: AsyncIterable[str], to: SpeechListener
    ) -> None:
        common: dict[str, Any] = {"context": context, "options": self.options}
        vocode = VocodeRequest(config=VocodeConfig(format=self.output.to_proto(), **common))
        generate = GenerateRequest(config=GenerateConfig(preview=self.preview, **common))
        generate.config.pronunciations.extend(self.pronunciations)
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
                    await vocoder.requests.send(
                        VocodeRequest(latents=made.latents, weights=made.weights)
                    )
                await vocoder.finish(VocodeRequest(end=End()))

            async def vocoder_to_listener() -> None:
                async for made in vocoder:
                    await to.audio(AudioChunk(data=made.audio, sample_rate=made.sample_rate))

            await together(
                text_to_lm(), lm_to_acoustic(), acoustic_to_vocoder(), vocoder_to_listener()
            )
