from functools import partial

import numpy as np
from prometheus_client import Counter

from antiphon.audio.pcm import AudioFormat, Resampler, encode
from antiphon.core.errors import InvalidInputError, LimitError
from antiphon.core.settings import MAX_TEXT_CHARS
from antiphon.net.rpc import Outbox
from antiphon.runtime.serving import Service
from antiphon.runtime.streams import Requests
from antiphon.runtime.telemetry import span
from antiphon.runtime.worker import PlayoutDeadline, Worker
from antiphon.v1 import vocoder_pb2
from antiphon.v1.common_pb2 import SpeechOptions
from antiphon.voice.library import VoiceLibrary, speed_of
from antiphon.voice.timing import delay

from .clauses import ClauseCutter, ClauseEngine
from .engine import AudioStream, FadeIn, Floats, VocoderModel

_STEP_FRAMES = 48  # one step's work: fits the CPU's cache, and lets another stream's first chunk in
_PACKET_SECONDS = 0.25  # of a clause's audio, so that the gateway can pace it
_READ_CHARS = 64  # text is read as it is needed, so a long one starts as soon as a short one

_AUDIO_SECONDS = Counter("antiphon_audio_seconds", "Speech rendered")


class VocoderService(Service):
    name = "vocoder"
    contract = vocoder_pb2.DESCRIPTOR.services_by_name["VocoderService"]

    async def load(self) -> None:
        self._worker = Worker()
        self._voices = await self._worker.run(lambda: VoiceLibrary(self.settings, VocoderModel))
        model = self._voices.choose(SpeechOptions())
        silence = np.zeros((_STEP_FRAMES, model.channels), np.float32)
        await self._worker.run(partial(AudioStream(model).push, silence, last=True))
        self._clause_worker = Worker()  # a clause takes long enough to starve streaming voices
        self._engines = await self._clause_worker.run(self._load_engines)

    def _load_engines(self) -> dict[str, ClauseEngine]:
        voice, engines = self.settings.voice, dict[str, ClauseEngine]()
        if voice.piper:
            from .piper_engine import PiperEngine

            engines["piper"] = PiperEngine(voice.piper, voice.threads, self.settings.device)
        if voice.supertonic:
            from .supertonic_engine import SupertonicEngine

            engines["supertonic"] = SupertonicEngine(voice.supertonic, voice.threads)
        for engine in engines.values():
            speaker = engine.speaker(SpeechOptions(), 1)
            speaker.say(*ClauseCutter(speaker.language).push("Warm up. "))
        return engines

    async def vocode(
        self,
        requests: Requests[vocoder_pb2.VocodeRequest],
        responses: Outbox[vocoder_pb2.VocodeResponse],
    ) -> None:
        config = requests.first.config
        model, output = self._voices.choose(config.options), AudioFormat.from_proto(config.format)
        rate = output.sample_rate or model.sample_rate
        stream, resampler = AudioStream(model), Resampler(model.sample_rate, rate)
        deadline, fade = PlayoutDeadline(), FadeIn(model.sample_rate)

        def render(latents: Floats, last: bool) -> bytes:
            samples = fade.apply(stream.push(latents, last))
            return encode(resampler.push(samples, last), output.encoding)

        async def step(latents: Floats, last: bool = False) -> None:
            if audio := await self._worker.run(partial(render, latents, last), deadline.next):
                deadline.produced(seconds := len(audio) / output.frame_bytes / rate)
                _AUDIO_SECONDS.inc(seconds)
                await responses.send(vocoder_pb2.VocodeResponse(audio=audio, sample_rate=rate))

        with span("vocoder", config.context.traceparent):
            async for request in requests:
                if len(request.latents) % (4 * model.channels):
                    raise InvalidInputError(f"latents must be whole frames of {model.channels}")
                latents = np.frombuffer(request.latents, "<f4").reshape(-1, model.channels)
                for start in range(0, len(latents), _STEP_FRAMES):
                    await step(latents[start : start + _STEP_FRAMES])
            await step(np.zeros((0, model.channels), np.float32), last=True)

    async def render(
        self,
        requests: Requests[vocoder_pb2.RenderRequest],
        responses: Outbox[vocoder_pb2.RenderResponse],
    ) -> None:
        config = requests.first.config
        options, output = config.options, AudioFormat.from_proto(config.format)
        if (engine := self._engines.get(options.engine)) is None:
            raise InvalidInputError(f"the server has no voice.{options.engine} in its settings")
        speaker = engine.speaker(options, speed_of(options, self.settings.voice))
        rate = output.sample_rate or speaker.sample_rate
        cutter, resampler = ClauseCutter(speaker.language), Resampler(speaker.sample_rate, rate)
        deadline, seconds, length = PlayoutDeadline(), 0.0, 0

        async def send(samples: Floats, last: bool = False) -> None:
            if audio := encode(resampler.push(samples, last), output.encoding):
                await responses.send(vocoder_pb2.RenderResponse(audio=audio, sample_rate=rate))

        async def say(delta: str | None) -> None:
            nonlocal seconds
            for clause in cutter.push(delta):
                await responses.send(vocoder_pb2.RenderResponse(text_read=length + (delta is None)))
                made = await self._clause_worker.run(partial(speaker.say, clause), deadline.next)
                delay(made.words, made.visemes, seconds)
                responses.post(vocoder_pb2.RenderResponse(words=made.words, visemes=made.visemes))
                deadline.produced(len(made.audio) / speaker.sample_rate)
                seconds += len(made.audio) / speaker.sample_rate
                _AUDIO_SECONDS.inc(len(made.audio) / speaker.sample_rate)
                step = round(_PACKET_SECONDS * speaker.sample_rate)
                for start in range(0, len(made.audio), step):
                    await send(made.audio[start : start + step])

        with span("vocoder", config.context.traceparent):
            async for request in requests:
                if (length := length + len(request.text)) > MAX_TEXT_CHARS:
                    raise LimitError(f"text is longer than {MAX_TEXT_CHARS} characters")
                for start in range(0, len(request.text), _READ_CHARS):
                    await say(request.text[start : start + _READ_CHARS])
            await say(None)
            await send(np.zeros(0, np.float32), last=True)
