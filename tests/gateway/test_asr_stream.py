"""What another replica of the asr service is given when it takes a call over."""

import asyncio

from fakes import Pipe, now
from world import virtual

from antiphon.core.errors import UnavailableError
from antiphon.net.rpc import Rpc
from antiphon.services.gateway.clients.asr import AsrLost, AsrStream
from antiphon.services.gateway.scope import Scope
from antiphon.v1.asr_pb2 import RecognizeRequest, RecognizeResponse
from antiphon.v1.common_pb2 import Commit, ListenOptions, StreamContext, Transcript


class Replicas:
    """The first answers `heard`, and fails once the audio has come."""

    def __init__(self, heard=()):
        self.heard, self.configs, self.requests = heard, [], []

    def call(self, name, config):
        return Rpc(lambda requests: Pipe(self._recognize, requests), name, config)

    async def _recognize(self, requests, responses):
        self.configs.append(requests.first.config)
        if len(self.configs) == 1:
            for words in self.heard:
                await responses.send(RecognizeResponse(transcript=words))
            await asyncio.sleep(1)
            raise UnavailableError("gone")
        async for request in requests:
            self.requests.append(request.WhichOneof("kind"))

    async def take_over(self, world, requests=()):
        scope = Scope(self, StreamContext(), world.settings, now)
        asr = AsrStream(scope, ListenOptions())
        asr.open(held_language="", eager=False)
        for request in requests:
            await asr.send(request)
        while not isinstance(await scope.inbox.take(), AsrLost):
            pass
        await asyncio.sleep(1)
        scope.close()


@virtual
async def test_it_is_told_the_language_of_the_last_words(world):
    spanish = Transcript(text="Hola, buenos días.", language="es", final=True)
    replicas = Replicas(
        [spanish, Transcript(final=True), Transcript(text="A guess", language="en")]
    )
    await replicas.take_over(world)
    assert [config.held_language for config in replicas.configs] == ["", "es"]


@virtual
async def test_commits_with_no_audio_between_them_are_kept_once(world):
    replicas = Replicas()
    commits = [RecognizeRequest(commit=Commit())] * 20
    await replicas.take_over(world, [RecognizeRequest(audio=bytes(640)), *commits])
    assert replicas.requests == ["audio", "commit"]
