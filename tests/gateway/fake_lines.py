"""Phone calls on the virtual clock: lines with no network, and whoever is at their far ends."""

import asyncio
import contextlib

import numpy as np
from fakes import Pipe, now
from world import Person

from antiphon import Client
from antiphon.audio.pcm import decode, encode
from antiphon.core.settings import Settings, validated
from antiphon.net.rpc import Rpc, meanwhile
from antiphon.runtime.streams import TENANT, Streams
from antiphon.services.gateway.admission import Tenants
from antiphon.services.gateway.edge.phone.exchange import Exchange
from antiphon.services.gateway.edge.phone.line import PhoneLine
from antiphon.services.gateway.switchboard import Switchboard
from antiphon.v1.asr_pb2 import RecognizeResponse, SpeechStarted
from antiphon.v1.common_pb2 import Transcript
from antiphon.v1.phone_pb2 import IncomingCall

FRIEND, DESK = "sip:friend@pbx.invalid", "sip:desk@pbx.invalid"
_PACKET_SECONDS = 0.1
_VOICE_LEVEL = 0.25  # of the fake stages' speech


class FarEnd(PhoneLine):
    def __init__(self, stages, rate=8000):
        super().__init__(IncomingCall(edge="sip", number="+15550100"), rate)
        self.played = []  # (time, samples)
        self.keys = ""
        self._stages = stages
        self._sound = np.zeros(0, np.float32)
        self._up = asyncio.Event()
        self._asr = None

    async def pick_up(self):
        await asyncio.sleep(0.001)
        self._asr = self._stages.heard
        self._began = now()
        self._up.set()

    async def transfer(self, destination):
        self.end("transferred")

    async def press(self, keys):
        self.keys += keys

    async def carry(self):
        await self._up.wait()
        size = round(_PACKET_SECONDS * self.rate)
        while not self.ended.is_set():
            await asyncio.sleep(_PACKET_SECONDS)
            packet, self._sound = self._sound[:size], self._sound[size:]
            self.hear(encode(np.pad(packet, (0, size - len(packet)))))
            if pcm := self.speaker.take(2 * size):
                self.played.append((now(), decode(pcm)))
                self.speaker.played(len(pcm))

    @property
    def spoken_to_at(self):
        """The times of the packets that held the agent's voice."""
        return [at for at, samples in self.played if np.median(samples) > _VOICE_LEVEL / 5]

    def heard_tone(self, hertz, since=0):
        for at, samples in self.played:
            peak = np.abs(np.fft.rfft(samples, self.rate)).argmax()
            if at >= since and abs(peak - hertz) < 10:
                return True
        return False

    async def sound(self, hertz, seconds):
        times = np.arange(round(seconds * self.rate)) / self.rate
        self._sound = (0.2 * np.sin(2 * np.pi * hertz * times)).astype(np.float32)
        await asyncio.sleep(seconds)

    async def say(self, text, then=0.0):
        """As the recogniser would report it, which takes 0.4 s of the silence that follows."""
        await self._up.wait()
        words = Transcript(text=text, start=now() - self._began, language="en")
        self._report(speech_started=SpeechStarted())
        for count in range(len(text.split())):
            await asyncio.sleep(0.3)
            self._report(transcript=Transcript(text=" ".join(text.split()[:count])))
        words.end = now() - self._began
        await asyncio.sleep(0.2)
        self._report(pause=words)
        self._report(draft=words)
        await asyncio.sleep(0.2)
        words.final = True
        self._report(transcript=words)
        await asyncio.sleep(max(0, then - 0.4))

    def _report(self, **event):
        self._asr.post(RecognizeResponse(position=now() - self._began, **event))


class Phones(Client):
    """An application's client, and a gateway whose calls out reach `FarEnd`s."""

    def __init__(self, world, log=None, **gateway):
        phone = {"destinations": [FRIEND], "transfers": {"desk": DESK}, "caller_ids": ["+15550177"]}
        given = {"gateway": gateway, "phone": phone}
        self.settings = validated(Settings, world.settings.model_dump(exclude_unset=True), given)
        self.world = world
        self.switchboard = Switchboard(world.stages, None, self.settings, now, log)
        world.gateways.append(self.switchboard)
        self.streams = Streams(lambda: True)
        tenants = Tenants(self.settings.gateway)
        self.exchange = Exchange(self.switchboard, self.streams, tenants, self.settings)
        self.exchange.dialler.dial = self._dial
        self.ring_seconds = 1
        self.refusal = None  # the error of the next call out
        self.rung = []  # (destination, caller id)
        self.picked_up = asyncio.Queue()
        self.lines_up = 0

    @contextlib.asynccontextmanager
    async def _dial(self, destination, caller_id):
        self.rung.append((destination, caller_id))
        line = FarEnd(self.world.stages, 16_000 if destination == DESK else 8000)
        async with self._running(line):
            await asyncio.sleep(self.ring_seconds)
            if self.refusal:
                raise self.refusal
            self.picked_up.put_nowait(line)
            yield line

    @contextlib.asynccontextmanager
    async def _running(self, line):
        self.lines_up += 1
        try:
            async with meanwhile(line.carry()):
                yield
        finally:
            self.lines_up -= 1
            line.end()

    def call_in(self, dialed=""):
        line = FarEnd(self.world.stages)
        line.details.dialed = dialed

        async def serve():
            async with self._running(line):
                await self.exchange.receive(line)

        line.serving = asyncio.create_task(serve())
        return line

    def _call(self, method, config):
        async def handler(requests, responses):
            TENANT.set("default")
            await self.exchange.converse(requests, responses)

        return Rpc(lambda requests: Pipe(handler, requests), "the server", config)

    @contextlib.asynccontextmanager
    async def calling(self, **options):
        """Yields the far end, and a `Person` that has the application's events."""
        async with self.dial(FRIEND, **options) as call:
            app = Person(self.world, call)
            app.listening = asyncio.create_task(app.listen())
            try:
                yield await self.picked_up.get(), app
            finally:
                app.listening.cancel()
