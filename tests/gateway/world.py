"""Whole calls, from the SDK to the gateway and back, on a virtual clock and with no model."""

import asyncio
import contextlib
import functools
import inspect
import json
from collections import Counter

import async_solipsism
from fakes import Pipe, Stages, Store, now

from antiphon import Alignment, Audio, Client, Paused, Resumed, TurnEnded
from antiphon.core.settings import Settings, validated
from antiphon.net.rpc import Rpc
from antiphon.runtime.streams import TENANT
from antiphon.services.gateway.switchboard import Switchboard
from antiphon.services.predictor.running.tool import RunnableTool
from antiphon.services.predictor.servicer import PredictorService
from antiphon.tools.specs import Signature
from antiphon.v1.asr_pb2 import RecognizeResponse, SpeechStarted
from antiphon.v1.common_pb2 import Transcript
from antiphon.v1.tools_pb2 import ToolSpec

TICK = 0.1  # between a caller's reports of what has played


def virtual(test):
    """Runs an async test that takes `world`. It may leave no task, and no unseen exception."""

    async def run(world, arguments):
        async with asyncio.timeout(3600):
            await world.start()
            await test(world=world, **arguments)
            await world.stop()
        # The others only close generators that were collected.
        left = {task for task in asyncio.all_tasks() if inspect.iscoroutine(task.get_coro())}
        assert left == {asyncio.current_task()}

    @functools.wraps(test)
    def wrapper(world, **arguments):
        failures = []
        loop = async_solipsism.EventLoop()
        loop.call_soon_threadsafe = loop.call_soon  # for those generators; there is one thread
        loop.set_exception_handler(lambda _, context: failures.append(context))
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.run(run(world, arguments))
        assert failures == []

    return wrapper


def said(history):
    """Each item as (role, its words or its tools' results)."""
    return [(item.role, item.content or [use.result for use in item.tools]) for item in history]


class World(Client):
    """A client, and the gateways and stages behind it."""

    def __init__(self, folder):
        self.folder, self.saved, self.tenant = folder, {}, "default"
        self.gateways, self.lines, self.reachable = [], [], True
        self._utterances = Counter()  # by asr stream

    async def start(self):
        self._predictor = PredictorService(Settings())
        await self._predictor.load()
        self.stages = Stages(self._predictor)
        self.new_gateway()

    def new_gateway(self, voice=None, **gateway):
        """Later calls go to it."""
        voice = voice or {"engine": "piper", "piper": ["any", "deep"]}
        self.settings = validated(
            Settings,
            {
                "data_dir": self.folder,
                "voice": voice,
                "gateway": gateway,
                "addresses": {"llm": "fake"},
            },
        )
        self.store = Store(self.saved, self.settings.gateway.resume_s)
        store = self.store if self.store.expiry_s else None
        self.gateways.append(Switchboard(self.stages, store, self.settings, now))

    async def stop(self):
        for line in self.lines:
            line.serving.cancel()
        await asyncio.sleep(1)
        for gateway in self.gateways:
            await gateway.close()
        await asyncio.sleep(1)

    def _call(self, method, config):
        async def handler(requests, responses):
            TENANT.set(self.tenant)
            await self.gateways[-1].converse(requests, responses)

        def dial(requests):
            self.lines.append(Pipe(handler, requests))
            if not self.reachable:
                self.lines[-1].cut()
            return self.lines[-1]

        return Rpc(dial, "the server", config)

    def drop_line(self, noticed=True):
        self.lines[-1].cut(noticed)

    def kill_gateway(self):
        self.store.down = True  # so it saves nothing more
        self.drop_line()
        self.new_gateway()

    def serve_tool(self, name, run, read_only=False, parameters=""):
        spec = ToolSpec(name=name, read_only=read_only, parameters=parameters)
        self._predictor._tools[name] = RunnableTool(Signature(spec), run, name)

    def llm_does(self, *steps):
        """One for each request: words, or (words, tool, arguments, ...). The last is repeated."""
        left = list(steps)

        def script(_):
            step = left.pop(0) if len(left) > 1 else left[0]
            words, *calls = [step] if isinstance(step, str) else step
            return words, list(zip(calls[::2], map(json.dumps, calls[1::2]), strict=True))

        self.stages.script = script

    async def hear(self, text, seconds=1.0, silence=0.5, language="en"):
        """As the asr service would report it."""
        await asyncio.sleep(0.001)
        post = self.stages.heard.post
        self._utterances[self.stages.heard] += 1
        number = self._utterances[self.stages.heard]
        words = Transcript(utterance_id=number, text=text, end=number)
        words.language = language if text else ""
        words.stable = text.rpartition(" ")[0]
        words.start = words.end - 0.5
        post(RecognizeResponse(speech_started=SpeechStarted(utterance_id=number)))
        await asyncio.sleep(seconds / 2)
        post(RecognizeResponse(transcript=words))
        await asyncio.sleep(seconds / 2)
        post(RecognizeResponse(pause=words, position=words.end + 0.2))
        post(RecognizeResponse(draft=words, position=words.end + 0.2))
        await asyncio.sleep(silence)
        words.final = True
        post(RecognizeResponse(transcript=words))

    @contextlib.asynccontextmanager
    async def dial(self, **options):
        async with self.converse(**options) as call:
            person = Person(self, call)
            jobs = [asyncio.create_task(job) for job in (person.listen(), person.play())]
            try:
                yield person
            finally:
                for job in jobs:
                    job.cancel()
                if jobs[0].done() and not jobs[0].cancelled():
                    jobs[0].result()


class Person:
    """Speaks, and has a speaker that plays a tick at a time."""

    def __init__(self, world, call):
        self.world, self.call = world, call
        self.events, self.heard = [], {}  # (time, event); the words by turn
        self._looked_at, self._news = 0, asyncio.Event()
        self._new_turn(0)

    def _new_turn(self, turn_id):
        self._turn, self._words, self._paused = turn_id, [], False
        self._queued = self._played = 0.0

    async def listen(self):
        async for event in self.call:
            self.events.append((now(), event))
            self._news.set()
            if isinstance(event, Audio | Alignment) and event.turn_id != self._turn:
                self._new_turn(event.turn_id)
            if isinstance(event, Audio):
                self._queued += len(event.data) / 2 / event.sample_rate
            elif isinstance(event, Alignment):
                self._words += event.words
            elif isinstance(event, Paused | Resumed):
                self._paused = isinstance(event, Paused)
            elif isinstance(event, TurnEnded):
                self._new_turn(0)

    async def play(self):
        await self.call.played(0, 0)
        while True:
            await asyncio.sleep(TICK - now() % TICK + 1e-4)
            if self._played < self._queued and not self._paused:
                self._played = min(self._queued, self._played + TICK)
                half_played = (w for w in self._words if w.start + w.end <= 2 * self._played)
                self.heard[self._turn] = [word.text for word in half_played]
                await self.call.played(self._turn, self._played)

    def of(self, kind):
        return [event for _, event in self.events if isinstance(event, kind)]

    def time_of(self, kind, number=0):
        return [at for at, event in self.events if isinstance(event, kind)][number]

    async def next(self, kind):
        async with asyncio.timeout(120):
            while True:
                while self._looked_at == len(self.events):
                    self._news.clear()
                    await self._news.wait()
                self._looked_at += 1
                if isinstance(event := self.events[self._looked_at - 1][1], kind):
                    return event

    async def ask(self, text):
        await self.call.send_text(text)
        return await self.next(TurnEnded)

    async def speak(self, text, seconds=1.0, silence=0.5, language="en"):
        await self.call.send_audio(bytes(640))
        await self.world.hear(text, seconds, silence, language)
