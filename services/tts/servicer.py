from antiphon.net.rpc import Outbox
from antiphon.pronunciation.memories import Memories
from antiphon.runtime.serving import Service
from antiphon.runtime.streams import Requests
from antiphon.runtime.telemetry import span
from antiphon.v1 import tts_pb2
from antiphon.v1.vocoder_pb2 import RenderRequest, RenderResponse

from .renderer import Renderer


class TtsService(Service):
    name = "tts"
    contract = tts_pb2.DESCRIPTOR.services_by_name["TtsService"]

    async def load(self) -> None:
        engines = self.settings.voice.tts_engines
        memories = Memories(self.settings.redis if engines else None)
        self._renderer = Renderer(self.settings, memories)
        await self._renderer.load(engines)
        await memories.first_copy()

    async def render(
        self, requests: Requests[RenderRequest], responses: Outbox[RenderResponse]
    ) -> None:
        with span("tts", requests.first.config.context.traceparent):
            await self._renderer.render(requests, responses)
