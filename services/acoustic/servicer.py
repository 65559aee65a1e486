from collections.abc import Callable
from functools import partial

from antiphon.core.arrays import Floats
from antiphon.net.rpc import Outbox
from antiphon.runtime.serving import Service
from antiphon.runtime.streams import Requests
from antiphon.runtime.telemetry import span
from antiphon.runtime.worker import PlayoutDeadline, Worker
from antiphon.v1 import acoustic_pb2
from antiphon.v1.common_pb2 import SpeechOptions
from antiphon.v1.lm_pb2 import SpeechToken
from antiphon.voice.library import VoiceLibrary, cloning_voice, seed_of, speed_of
from antiphon.voice.tracks import WINDOW

from .engine import AcousticModel, LatentStream, PromptedAcousticModel


class AcousticService(Service):
    name = "acoustic"
    contract = acoustic_pb2.DESCRIPTOR.services_by_name["AcousticService"]

    async def load(self) -> None:
        self._worker = Worker()
        self._voices = await self._worker.run(lambda: VoiceLibrary(self.settings, AcousticModel))
        cloning = cloning_voice(self.settings)
        load_cloning = partial(PromptedAcousticModel, cloning, self.settings.device)
        self._cloning = await self._worker.run(load_cloning)
        silence = [SpeechToken(window=bytes(WINDOW))] * 8
        await self._worker.run(partial(self._stream(SpeechOptions()).push, silence))

    def _stream(self, options: SpeechOptions, prompt: bytes = b"") -> LatentStream:
        voice = self.settings.voice
        model: AcousticModel
        if prompt:
            model = self._cloning.speaking_as(prompt, options.language)
        else:
            model = self._voices.choose(options)
        return LatentStream(model, options.steps or voice.steps, voice.noise, seed_of(options))

    async def decode(
        self,
        requests: Requests[acoustic_pb2.DecodeRequest],
        responses: Outbox[acoustic_pb2.DecodeResponse],
    ) -> None:
        config = requests.first.config
        is_prompted = self._voices.needs_prompt(config.options)
        speed = speed_of(config.options, self.settings.voice) if is_prompted else 1
        stream: LatentStream | None = None  # until the first tokens, which bring any prompt
        deadline = PlayoutDeadline()

        async def step(model: AcousticModel, job: Callable[[], Floats]) -> None:
            latents = await self._worker.run(job, deadline.next)
            if len(latents):
                deadline.produced(len(latents) * model.frame_seconds / speed)
                data = latents.astype("<f4").tobytes()
                weights = model.voice.fingerprint
                await responses.send(acoustic_pb2.DecodeResponse(latents=data, weights=weights))

        with span("acoustic", config.context.traceparent):
            async for request in requests:
                stream = stream or self._stream(config.options, request.speech.prompt)
                stream.model.voice.check_weights(request.speech.weights, "lm")
                for word in request.speech.words:
                    stream.perturb(word)
                await step(stream.model, partial(stream.push, request.speech.tokens))
            if stream:
                await step(stream.model, stream.finish)
