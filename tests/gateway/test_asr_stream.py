"""What another replica of the asr service is given when it takes a call over."""

import asyncio

import numpy as np
from fakes import Pipe, now
from hypothesis import given
from support import cut, cut_sizes
from world import virtual

from antiphon.core.errors import UnavailableError
from antiphon.net.rpc import Rpc
from antiphon.services.gateway.clients.asr import AsrLost, AsrStream
from antiphon.services.gateway.clients.gathering import Gatherer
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


def gathered(audio, sizes=(320,)):
    gatherer = Gatherer()
    pieces = [gatherer.take() for packet in cut(audio, sizes) if gatherer.add(packet, False)]
    return [*pieces, gatherer.take()]


def hiss_with_a_sound(start=64_000):
    audio = np.random.default_rng(0).normal(0, 0.002, 96_000).astype(np.float32)
    audio[start : start + 3200] *= 10
    return audio


def test_silence_goes_in_few_messages_and_a_sound_a_frame_at_a_time():
    ends = np.cumsum([len(piece) for piece in gathered(hiss_with_a_sound())])
    assert (ends < 64_000).sum() == 12
    assert np.diff([64_000, *ends[(ends > 64_000) & (ends < 72_000)]]).max() <= 640


@given(cut_sizes(9000).filter(lambda sizes: sum(sizes) > 300 * len(sizes)))
def test_gathering_loses_no_audio(sizes):
    audio = hiss_with_a_sound()
    np.testing.assert_array_equal(np.concatenate(gathered(audio, sizes)), audio)
