import asyncio
import contextlib
import time
from functools import partial

from prometheus_client import Counter

from antiphon.core.errors import LimitError
from antiphon.core.settings import MAX_TEXT_CHARS
from antiphon.net.rpc import Outbox, together
from antiphon.pronunciation.corrector import Corrector
from antiphon.pronunciation.memories import Memories
from antiphon.pronunciation.memory import Memory, Pattern
from antiphon.runtime.serving import Service
from antiphon.runtime.streams import Requests
from antiphon.runtime.telemetry import span
from antiphon.runtime.worker import PlayoutDeadline, Worker
from antiphon.text.languages import primary_language
from antiphon.text.phonemes.multilingual import load_language
from antiphon.v1 import lm_pb2
from antiphon.voice.folder import VoiceFolder
from antiphon.voice.library import VoiceLibrary, cloning_voice, seed_of, speed_of

from .chunks import Chunker
from .engine import TokenStream
from .model import PromptedSpeechModel, SpeechModel
from .prompts import Prompts

_RENDER_SECONDS = 0.25  # allowed for the later stages, on a busy machine

TOKENS = Counter("antiphon_speech_tokens", "Speech tokens generated")
PASSES = Counter("antiphon_backbone_passes", "Passes of the speech LM's backbone")
CHECKED = Counter("antiphon_drafts_checked", "Drafted tokens that the backbone judged")
ACCEPTED = Counter("antiphon_drafts_accepted", "Drafted tokens that it kept")
UNKNOWN = Counter("antiphon_unknown_phonemes", "Phonemes skipped because the voice lacks them")


class LmService(Service):
    name = "lm"
    contract = lm_pb2.DESCRIPTOR.services_by_name["LmService"]

    async def load(self) -> None:
        self._worker = Worker()
        self._taught = Memories(self.settings.redis)
        self._voices = await self._worker.run(lambda: VoiceLibrary(self.settings, SpeechModel))
        cloning = cloning_voice(self.settings)
        self._cloning = await self._worker.run(
            partial(PromptedSpeechModel, cloning, self.settings.device)
        )
        for model in (*self._voices.all(), self._cloning):
            await self._worker.run(partial(model.prepare, self.settings.voice.draft_modules))
        self._prompts = Prompts(self.settings)
        chunker = self._chunker(lm_pb2.GenerateConfig())
        await self._worker.run(partial(chunker.next, ["Warm up, 1.", None]))
        await self._taught.first_copy()

    def _corrector(self, config: lm_pb2.GenerateConfig, voice: VoiceFolder) -> Corrector | None:
        """For the taught pronunciations that a reply is spoken with."""
        english = primary_language(config.options.language) in ("", "en")
        if config.HasField("preview"):
            return Corrector(Memory([Pattern.of(config.preview)]), voice, english=english)
        tenant = config.context.tenant
        return self._taught.tenants_corrector(tenant, voice, english, config.pronunciations)

    def _chunker(self, config: lm_pb2.GenerateConfig, prompt: bytes = b"") -> Chunker:
        voice = self.settings.voice
        language = config.options.language or "en"
        model: SpeechModel
        if prompt:
            model = self._cloning.speaking_as(prompt, language)
        else:
            model = self._voices.choose(config.options)
        speed = speed_of(config.options, voice)
        seed = seed_of(config.options)
        taught = self._corrector(config, model.voice)
        stream = TokenStream(
            model, speed, voice.temperature, voice.draft_modules, seed, taught, language
        )
        return Chunker(stream, model.voice, voice.first_chunk_ms / 1000, speed if prompt else 1)

    async def _prompt(self, config: lm_pb2.GenerateConfig) -> bytes:
        """Empty for a small voice."""
        if not self._voices.needs_prompt(config.options):
            return b""
        language = primary_language(config.options.language)
        if language in self._cloning.voice.manifest.languages:
            await asyncio.to_thread(load_language, language)
        return await self._prompts.of(config)

    async def generate(
        self, requests: Requests[lm_pb2.GenerateRequest], responses: Outbox[lm_pb2.GenerateResponse]
    ) -> None:
        config = requests.first.config
        prompt = await self._prompt(config)
        chunker = self._chunker(config, prompt)
        deadline = PlayoutDeadline()
        deltas: Outbox[str | None] = Outbox(capacity=MAX_TEXT_CHARS)
        ended = asyncio.Event()

        async def read() -> None:
            length = 0
            async for request in requests:
                if (length := length + len(request.text)) > MAX_TEXT_CHARS:
                    raise LimitError(f"text is longer than {MAX_TEXT_CHARS} characters")
                await deltas.send(request.text)
            deltas.post(None)
            deltas.close()
            ended.set()

        async def gather_text() -> None:
            """Many small chunks cost CPU in every stage, so wait while there is audio to play."""
            slack = deadline.next - time.monotonic() - chunker.lookahead_seconds - _RENDER_SECONDS
            if slack > 0:
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(slack):
                        await ended.wait()

        async def speak() -> None:
            unsent_prompt = prompt
            while await deltas.news():
                await gather_text()
                while chunk := await self._worker.run(
                    partial(chunker.next, deltas.take_all()), deadline.next
                ):
                    deadline.produced(chunk.seconds)
                    TOKENS.inc(len(chunk.speech.tokens))
                    chunk.speech.prompt, unsent_prompt = unsent_prompt, b""
                    await responses.send(chunk)

        with span("lm", config.context.traceparent):
            try:
                await together(read(), speak())
            finally:
                PASSES.inc(chunker.stream.passes)
                CHECKED.inc(chunker.stream.checked)
                ACCEPTED.inc(chunker.stream.accepted)
                UNKNOWN.inc(chunker.stream.front_end.unknown_phonemes)
