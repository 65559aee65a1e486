"""The phone edges on real sockets and in real time, over the stages that `world` fakes."""

import asyncio
import contextlib

import numpy as np
from aiohttp import web
from aiohttp.test_utils import TestServer
from fakes import Pipe, Stages
from support import eventually
from world import Person, World

from antiphon.audio.pcm import decode
from antiphon.core.settings import Settings, validated
from antiphon.net.rpc import Rpc
from antiphon.runtime.streams import TENANT, Streams
from antiphon.services.gateway.admission import Tenants
from antiphon.services.gateway.edge.phone.exchange import Exchange
from antiphon.services.gateway.edge.phone.sip.server import serving_sip
from antiphon.services.gateway.edge.phone.twilio.routes import twilio_routes
from antiphon.services.gateway.switchboard import Switchboard
from antiphon.services.predictor.servicer import PredictorService
from antiphon.testing.sip_phone import SipPhone
from antiphon.v1.asr_pb2 import RecognizeResponse


def loud_seconds(audio, encoding="mulaw"):
    return np.count_nonzero(decode(bytes(audio), encoding) > 0.05) / 8000  # ducked too


def heard_by(phone, encoding="mulaw"):
    """Seconds of the fake voice."""
    audio = (p.payload for p in phone.packets if p.payload_type == phone.payload_type)
    return loud_seconds(b"".join(audio), encoding)


class ListeningStages(Stages):
    """Keeps what the recogniser is sent."""

    def __init__(self, predictor):
        super().__init__(predictor)
        self.first_word_seconds = 0
        self.audio = bytearray()

    async def _recognize(self, requests, responses):
        self.heard = responses
        async for request in requests:
            self.audio += request.audio
            if request.HasField("mark"):
                position = len(self.audio) / 32_000
                responses.post(RecognizeResponse(mark=request.mark, position=position))


class Rig(World):
    """Also an application's client, which uses `key`."""

    def __init__(self, folder, stack, predictor):
        super().__init__(folder)
        self.stages = ListeningStages(predictor)
        self.key = ""
        self._stack = stack

    async def serve(self, gateway=None, **phone):
        voice = {"engine": "piper", "piper": ["any"]}
        gateway = {"greeting": "..."} | (gateway or {})  # which makes no sound
        given = {"voice": voice, "gateway": gateway, "phone": {"sip_port": 0, **phone}}
        self.settings = validated(Settings, {"data_dir": self.folder}, given)
        self.tenants = Tenants(self.settings.gateway)
        self.streams = Streams(lambda: True)
        self.streams.admit = self.tenants.admit
        self.switchboard = Switchboard(self.stages, None, self.settings)
        self._stack.push_async_callback(self.switchboard.close)
        self.exchange = Exchange(self.switchboard, self.streams, self.tenants, self.settings)
        uri = await self._stack.enter_async_context(serving_sip(self.exchange, self.settings))
        self.address = "127.0.0.1", int(uri.rpartition(":")[2])
        if routes := twilio_routes(self.exchange, self.settings.phone):
            self.webhook = f"{await self.http(routes)}/twilio/voice"

    async def http(self, routes):
        application = web.Application()
        application.add_routes(routes)
        server = await self._stack.enter_async_context(TestServer(application))
        return f"http://127.0.0.1:{server.port}"

    def _call(self, method, config):
        async def handler(requests, responses):
            TENANT.set(self.tenants.admit(f"Bearer {self.key}"))
            await self.exchange.converse(requests, responses)

        return Rpc(lambda requests: Pipe(handler, requests), "the server", config)

    def place_call(self, destination, **options):
        return super(World, self).dial(destination, **{"greeting": ""} | options)

    async def phone(self, **options):
        address = getattr(self, "address", ("127.0.0.1", 0))
        return await self._stack.enter_async_context(SipPhone(address, **options))

    async def ringing(self):
        """Starts to wait for calls. Returns a queue of them."""
        calls, waiting = asyncio.Queue(), asyncio.Event()

        async def wait():
            async with contextlib.aclosing(self.incoming_calls(on_waiting=waiting.set)) as incoming:
                async for call in incoming:
                    calls.put_nowait(call)

        self._stack.callback(asyncio.create_task(wait()).cancel)
        await waiting.wait()
        return calls

    @contextlib.asynccontextmanager
    async def answered(self, connect, calls=None, **options):
        """An application answers the call that `connect` makes. Yields a `Person` to watch it."""
        calls = calls or await self.ringing()
        connecting = asyncio.ensure_future(connect)
        self.incoming = await calls.get()
        async with self.answer(self.incoming, **{"greeting": ""} | options) as call:
            self.connected = await connecting
            person = Person(self, call)
            listening = asyncio.create_task(person.listen())
            yield person
            listening.cancel()

    async def say(self, text):
        """As the recogniser would report it, once it has had some audio."""

        await eventually(lambda: self.stages.audio)
        await self.hear(text, seconds=0.4, silence=0.1)

    def user_turns(self):
        return [request.messages[-1].content for request in self.stages.asked]

    async def is_empty(self):
        await eventually(lambda: not self.switchboard._seats.taken)


@contextlib.asynccontextmanager
async def rigged(folder):
    predictor = PredictorService(validated(Settings, {"speculation": {"model": "rules"}}))
    await predictor.load()
    async with contextlib.AsyncExitStack() as stack:
        yield Rig(folder, stack, predictor)
