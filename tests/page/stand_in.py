"""A gateway that serves the real page, and says only what a test tells it to."""

import base64
import json
import re
from pathlib import Path

from aiohttp import WSMsgType, web
from google.protobuf.json_format import ParseDict
from support import eventually

from antiphon.net.proto_json import as_json
from antiphon.services import gateway
from antiphon.services.gateway.edge.credentials import authorization
from antiphon.v1.gateway_pb2 import ConverseRequest, ConverseResponse
from antiphon.v1.pronunciation_pb2 import PronounceRequest, PronounceResponse
from antiphon.v1.voices_pb2 import VoicesRequest, VoicesResponse

PAGE = Path(gateway.__file__).with_name("page")
WORD_SECONDS = 0.1
HEADERS = {"Content-Security-Policy": "default-src 'self'"}


class Socket:
    """Every message, either way, has to fit the protos."""

    def __init__(self, socket, response_kind):
        self.socket = socket
        self.requests = []
        self._response_kind = response_kind

    def of(self, kind):
        return [getattr(r, kind) for r in self.requests if r.WhichOneof("kind") == kind]

    async def send(self, **fields):
        await self.socket.send_json(as_json(ParseDict(fields, self._response_kind())))

    async def fail(self, code, message):
        await self.socket.send_json({"error": {"code": code, "message": message}})
        await self.socket.close()


class Line(Socket):
    """One stream of a call. A typed turn starts at once, and the test gives its reply."""

    turn_id = 0

    @property
    def config(self):
        return self.requests[0].config

    @property
    def seconds(self):
        return sum(map(len, self.of("audio"))) / 2 / self.config.input.sample_rate

    async def start(self, transcript, **fields):
        self.turn_id += 1
        await self.event(turn_started={"transcript": transcript, **fields})

    async def event(self, **fields):
        await self.send(turn_id=self.turn_id, **fields)

    async def say(self, heard, unsaid=""):
        """Returns once the page has played `heard`. It gets no audio for `unsaid`."""
        found = list(re.finditer(r"\S+", heard))
        words = [
            {"text": word[0], "offset": word.start(), "start": at * WORD_SECONDS}
            | {"end": (at + 1) * WORD_SECONDS}
            for at, word in enumerate(found)
        ]
        await self.event(reply_text=heard + unsaid)
        await self.event(alignment={"words": words})
        await self.play(len(words) * WORD_SECONDS)

    async def play(self, seconds, until=None):
        """`until` is where the turn's audio then ends, if it had some before."""
        until = until or seconds
        rate, before = self.config.output.sample_rate, len(self.of("played"))
        data = base64.b64encode(bytes(2 * round(seconds * rate))).decode()
        await self.event(audio={"data": data, "sample_rate": rate})
        await eventually(
            lambda: any(abs(p.seconds - until) < 0.01 for p in self.of("played")[before:])
        )

    async def settle(self):
        """Returns once the page has answered all that came before: it echoes a latency's id."""
        mark = 10_000 + len(self.requests)
        await self.send(turn_id=mark, latency={})
        await eventually(lambda: mark in self.of("received"))

    async def end(self, reply, **fields):
        await self.event(turn_ended={"reply": reply, **fields})


class StandIn:
    def __init__(self):
        self.key = ""
        self.tenant = "default"
        self.up = True
        self.stalled = False  # a call's requests get no answer
        self.takes_history = True
        self.voices = ["Ana"]
        self.clones = []  # the sockets that asked to clone or import
        self.token = ""  # the one that it gives, and the only one that it takes
        self.saved = {}  # for `ready` on a resume
        self.lines = []
        self.lessons = []  # the sockets that asked to teach
        self.entries = {}  # by folded word

    def application(self):
        @web.middleware
        async def guard(request, handler):
            if request.path.startswith("/v1/"):
                if not self.up:
                    raise web.HTTPBadGateway
                if self.key and authorization(request) != f"Bearer {self.key}":
                    raise web.HTTPUnauthorized
            return await handler(request)

        async def index(_):
            return web.FileResponse(PAGE / "index.html", headers=HEADERS)

        async def tenant(_):
            return web.json_response({"tenant": self.tenant})

        application = web.Application(middlewares=[guard])
        application.router.add_get("/", index)
        application.router.add_get("/v1/tenant", tenant)
        application.router.add_get("/v1/converse", self._converse)
        application.router.add_get("/v1/pronounce", self._pronounce)
        application.router.add_get("/v1/voices", self._voices)
        application.router.add_static("/page", PAGE)
        return application

    async def line(self, number=0, turns=0):
        """Once it is open, and has had that many turns."""
        await eventually(lambda: len(self.lines) > number and self.lines[number].turn_id >= turns)
        return self.lines[number]

    async def lesson(self, number=0):
        await eventually(lambda: len(self.lessons) > number)
        return self.lessons[number]

    async def clone(self, number=0):
        await eventually(lambda: len(self.clones) > number)
        return self.clones[number]

    async def store(self, socket, name):
        self.voices.append(name)
        await self._name(socket, [name])

    async def learn(self, socket, phonemes):
        lesson = socket.of("teach")[0].lesson
        entry = {"version": 1, "lesson": as_json(lesson), "phonemes": phonemes}
        self.entries[lesson.word.casefold()] = entry
        await socket.send(taught={"entry": entry, "sample_rate": 16000})
        await socket.send(done={})

    async def _requests(self, request, peer, kind):
        await peer.socket.prepare(request)
        async for message in peer.socket:
            if message.type is WSMsgType.BINARY:
                peer.requests.append(kind(audio=message.data))
            else:
                peer.requests.append(ParseDict(json.loads(message.data), kind()))
            yield peer.requests[-1]

    async def _converse(self, request):
        line = Line(web.WebSocketResponse(protocols=["antiphon"]), ConverseResponse)
        async for asked in self._requests(request, line, ConverseRequest):
            if self.stalled:
                continue
            if asked.HasField("config"):
                await self._open(line, asked.config.resume_token)
            if asked.HasField("text"):
                await line.start(asked.text)
            if asked.HasField("request_id"):
                await line.send(done={}, request_id=asked.request_id)
        return line.socket

    async def _open(self, line, token):
        if token and token != self.token:
            await line.fail("INVALID_ARGUMENT", "the resume_token is unknown")
            return
        if line.config.history and not self.takes_history:
            await line.fail("PERMISSION_DENIED", "this token allows no history")
            return
        saved = dict(self.saved) if token else {}
        unanswered = saved.pop("unanswered", "")
        await line.send(ready={"resume_token": self.token, **saved})
        if token:
            line.turn_id = 100
        if unanswered:
            await line.start(unanswered)
        self.lines.append(line)

    async def _pronounce(self, request):
        peer = Socket(web.WebSocketResponse(protocols=["antiphon"]), PronounceResponse)
        async for asked in self._requests(request, peer, PronounceRequest):
            match asked.WhichOneof("kind"):
                case "teach" | "choose":
                    self.lessons.append(peer)
                case "list":
                    await self._list(peer, asked.list.whole)
                case "remove":
                    del self.entries[asked.remove.word.casefold()]
                case "stage":
                    self.entries[asked.stage.lesson.word.casefold()] = as_json(asked.stage)
            if asked.WhichOneof("kind") in ("list", "remove", "commit"):
                await peer.send(done={})
        return peer.socket

    async def _voices(self, request):
        peer = Socket(web.WebSocketResponse(protocols=["antiphon"]), VoicesResponse)
        async for asked in self._requests(request, peer, VoicesRequest):
            match asked.WhichOneof("kind"):
                case "list":
                    await self._name(peer, self.voices)
                case "check" if asked.check == "alloy":
                    await peer.fail("INVALID_ARGUMENT", "'alloy' is the name of another voice")
                case "check":
                    folded = asked.check.casefold()
                    await self._name(peer, [v for v in self.voices if v.casefold() == folded])
                case "remove":
                    self.voices.remove(asked.remove)
                    await self._name(peer, [asked.remove])
                case "clone" | "put":
                    self.clones.append(peer)
        return peer.socket

    async def _name(self, peer, voices):
        for name in list(voices):
            await peer.send(voice={"name": name})
        await peer.send(done={})

    async def _list(self, peer, whole):
        for entry in list(self.entries.values()):
            light = {"recording": ""} if "recording" in entry["lesson"] and not whole else {}
            await peer.send(entry=entry | {"lesson": entry["lesson"] | light})


async def give_key(page, key):
    await page.fill("#key", key)
    await page.press("#key", "Enter")


async def type_turn(page, text):
    await page.fill("#text", text)
    await page.press("#text", "Enter")
