from collections.abc import Callable
from functools import partial

from antiphon.net.rpc import Outbox
from antiphon.runtime.serving import Service
from antiphon.runtime.streams import Requests
from antiphon.runtime.telemetry import span
from antiphon.runtime.worker import PlayoutDeadline, Worker
from antiphon.v1 import acoustic_pb2
from antiphon.v1.common_pb2 import SpeechOptions
from antiphon.v1.lm_pb2 import SpeechToken
from antiphon.voice.library import VoiceLibrary, seed_of
from antiphon.voice.tracks import WINDOW

from .engine import AcousticModel, Floats, LatentStream


class AcousticService(Service):
    name = "acoustic"
    contract = acoustic_pb2.DESCRIPTOR.services_by_name["AcousticService"]

    async def load(self) -> None:
        self._worker = Worker()
        self._voices = await self._worker.run(lambda: VoiceLibrary(self.settings, AcousticModel))
        silence = [SpeechToken(window=bytes(WINDOW))] * 8
        await self._worker.run(partial(self._stream(SpeechOptions()).push, silence))

    def _stream(self, options: SpeechOptions) -> LatentStream:
        voice = self.settings.voice
        return LatentStream(
            self._voices.choose(options),
            options.steps or voice.steps,
            voice.noise,
            seed_of(options),
        )

    async def decode(
        self,
        requests: Requests[acoustic_pb2.DecodeRequest],
        responses: Outbox[acoustic_pb2.DecodeResponse],
    ) -> None:
        config = requests.first.config
        stream, deadline = self._stream(config.options), PlayoutDeadline()

        async def step(job: Callable[[], Floats]) -> None:
            latents = await self._worker.run(job, deadline.next)
            if len(latents):
                deadline.produced(len(latents) * stream.model.frame_seconds)
                data = latents.astype("<f4").tobytes()
                await responses.send(acoustic_pb2.DecodeResponse(latents=data))

        with span("acoustic", config.context.traceparent):
            async for request in requests:
                for word in request.speech.words:
                    stream.perturb(word)
                await step(partial(stream.push, request.speech.tokens))
            await step(stream.finish)
