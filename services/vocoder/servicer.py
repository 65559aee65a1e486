from functools import partial

import numpy as np

from antiphon.audio.pcm import AudioFormat, Resampler, decode, encode
from antiphon.core.arrays import Floats
from antiphon.core.errors import InvalidInputError, ModelError
from antiphon.net.rpc import Outbox
from antiphon.runtime.serving import Service
from antiphon.runtime.streams import Requests
from antiphon.runtime.telemetry import span
from antiphon.runtime.worker import PlayoutDeadline, Worker
from antiphon.v1 import vocoder_pb2
from antiphon.v1.common_pb2 import SpeechOptions
from antiphon.voice.cloning import frames
from antiphon.voice.cloning.clones import check_recording, packed
from antiphon.voice.cloning.recording import measure
from antiphon.voice.cloning.source_filter import SourceFilter
from antiphon.voice.library import VoiceLibrary, seed_of, speed_of
from antiphon.voice.metrics import AUDIO_SECONDS
from antiphon.voice.vocoding import AudioStream, VocoderModel

from .engine import FadeIn

_STEP_FRAMES = 48  # one step's work: fits the CPU's cache, and lets another stream's first chunk in


class VocoderService(Service):
    name = "vocoder"
    contract = vocoder_pb2.DESCRIPTOR.services_by_name["VocoderService"]

    async def load(self) -> None:
        self._worker = Worker()
        self._analyst = Worker()  # so that no reply waits behind a recording
        load = partial(VocoderModel, light=self.settings.voice.light_vocoder)
        self._voices = await self._worker.run(lambda: VoiceLibrary(self.settings, load))
        model = self._voices.choose(SpeechOptions())
        silence = np.zeros((_STEP_FRAMES, model.channels), np.float32)
        await self._worker.run(partial(AudioStream(model).push, silence, last=True))
        await self._worker.run(partial(SourceFilter().push, np.zeros((4, frames.CHANNELS), "f4")))

    async def vocode(
        self,
        requests: Requests[vocoder_pb2.VocodeRequest],
        responses: Outbox[vocoder_pb2.VocodeResponse],
    ) -> None:
        config = requests.first.config
        options = config.options
        output = AudioFormat.from_proto(config.format)
        model = None if self._voices.needs_prompt(options) else self._voices.choose(options)
        stream: AudioStream | SourceFilter
        if model:
            stream = AudioStream(model)
            own_rate, channels = model.sample_rate, model.channels
        else:
            stream = SourceFilter(speed_of(options, self.settings.voice), seed_of(options))
            own_rate, channels = frames.RATE, frames.CHANNELS
        rate = output.sample_rate or own_rate
        resampler = Resampler(own_rate, rate)
        deadline = PlayoutDeadline()
        fade = FadeIn(own_rate)

        def render(latents: Floats, last: bool) -> bytes:
            samples = fade.apply(stream.push(latents, last))
            return encode(resampler.push(samples, last), output.encoding)

        async def step(latents: Floats, last: bool = False) -> None:
            if audio := await self._worker.run(partial(render, latents, last), deadline.next):
                deadline.produced(seconds := len(audio) / output.frame_bytes / rate)
                AUDIO_SECONDS.inc(seconds)
                await responses.send(vocoder_pb2.VocodeResponse(audio=audio, sample_rate=rate))

        with span("vocoder", config.context.traceparent):
            async for request in requests:
                if model:
                    model.voice.check_weights(request.weights, "acoustic")
                if len(request.latents) % (4 * channels):
                    raise InvalidInputError(f"latents must be whole frames of {channels}")
                latents = np.frombuffer(request.latents, "<f4").reshape(-1, channels)
                for start in range(0, len(latents), _STEP_FRAMES):
                    await step(latents[start : start + _STEP_FRAMES])
            await step(np.zeros((0, channels), np.float32), last=True)

    async def analyse(
        self,
        requests: Requests[vocoder_pb2.AnalyseRequest],
        responses: Outbox[vocoder_pb2.AnalyseResponse],
    ) -> None:
        config = requests.first.config
        check_recording(config.recording)
        with span("analyse", config.context.traceparent):
            prompt, seconds = await self._analyst.run(partial(measure, decode(config.recording)))
        responses.post(vocoder_pb2.AnalyseResponse(prompt=packed(prompt), seconds=seconds))

    async def render(
        self,
        requests: Requests[vocoder_pb2.RenderRequest],
        responses: Outbox[vocoder_pb2.RenderResponse],
    ) -> None:
        """The contract still declares it, so its callers are told where to go."""
        engine = requests.first.config.options.engine[:80]
        raise ModelError(f"{engine} needs the tts service: run it, and set addresses.tts")
