"""The whole gateway and the predictor in this process, over stages that have no model."""

import asyncio
import contextlib
from unittest import mock

import aiohttp
from aiohttp import web
from aiohttp.test_utils import TestServer
from gateway.fakes import Pipe, Stages

from antiphon import Client, TurnEnded
from antiphon.core.settings import Settings, validated
from antiphon.net.rpc import Rpc
from antiphon.sdk.calls import Calls
from antiphon.services.gateway import service
from antiphon.services.predictor.servicer import PredictorService
from antiphon.v1.load_pb2 import LoadResponse

KEYS = {"harbour": "harbour-key", "hillside": "hillside-key"}


class _Stages(Stages):
    relay = service.Stages.relay

    async def wait_until_serving(self):
        pass

    async def load(self, name):
        return LoadResponse()


class _Client(Client):
    def __init__(self, gateway, key):
        self._gateway, self._key = gateway, key
        self.calls = Calls(lambda config: self._call("Calls", config))

    def _call(self, method, config):
        async def handler(requests, responses):
            async def stream():
                yield requests.first
                async for request in requests._rest:
                    yield request

            handle = self._gateway.handler(method)
            await self._gateway.streams.serve(
                method, handle, stream(), responses.send, f"Bearer {self._key}"
            )

        return Rpc(lambda requests: Pipe(handler, requests), "the server", config)


class Server:
    """It has two tenants, and a backend that notes each request and gives the next `answers`."""

    def __init__(self, folder, stack):
        self.folder = folder
        self.agents = folder / "agents"
        self.data = folder / "data"
        self.requests = []  # that the backend got, each with its body
        self.answers = []
        self._stack = stack
        self._running = stack.push_async_exit(contextlib.AsyncExitStack())
        self.agents.mkdir()

    async def open_backend(self):
        async def answer(request):
            self.requests.append((request, await request.text()))
            answer = self.answers.pop(0) if self.answers else web.Response(text="Booked.")
            return await answer() if callable(answer) else answer

        application = web.Application()
        application.router.add_route("*", "/{path:.*}", answer)
        backend = await self._stack.enter_async_context(TestServer(application))
        self.backend = f"http://127.0.0.1:{backend.port}"
        self._http = await self._stack.enter_async_context(aiohttp.ClientSession())

    def write(self, name, text="", tenant="harbour"):
        text = f'tenant = "{tenant}"\n{text}'.replace("BACKEND", self.backend)
        (self.agents / f"{name}.toml").write_text(text)

    async def start(self, keys=KEYS, **over):
        """Or starts it again."""
        await self.stop()
        gateway = {"agents": self.agents, "api_keys": keys, "max_load": 0, "http_port": 0}
        usual = {"data_dir": self.data, "gateway": gateway, "speculation": {"model": "rules"}}
        usual["voice"] = {"engine": "piper", "piper": ["any", "deep"]}
        self.settings = validated(Settings, usual, over)
        predictor = PredictorService(self.settings)
        self.gateway = service.GatewayService(self.settings)
        self.stages = _Stages(predictor)
        self.stages.first_word_seconds = 0
        for each in (predictor, self.gateway):
            self._running.push_async_callback(each.cleanup.aclose)
            with mock.patch.object(service, "Stages", return_value=self.stages):
                await each.load()
            each.warm.set()
        self.url = self.gateway.links["page"]

    async def stop(self):
        await asyncio.sleep(0.01)  # for a call that has just been left to end
        await self._running.aclose()

    def client(self, tenant="harbour", key=None):
        return _Client(self.gateway, key or KEYS[tenant])

    async def call(self, agent, *texts, tenant="harbour", **options):
        """Types each turn, and hangs up. Returns the session id."""
        async with self.client(tenant).converse(agent=agent, barge_in=False, **options) as call:
            events = aiter(call)
            for text in texts:
                await call.send_text(text)
                while not isinstance(await anext(events), TurnEnded):
                    pass
            await call.end()
            async for _ in events:
                pass
        return call.session_id

    def llm_calls(self, tool, arguments, then="Done."):
        """For each turn."""

        def script(history):
            is_answered = history.messages[-1].role == "tool"
            return (then, ()) if is_answered else ("", [(tool, arguments)])

        self.stages.script = script

    def last_result(self):
        return self.stages.asked[-1].messages[-1].tools[-1].result

    async def http(self, method, path, tenant="harbour", headers=None):
        """Returns the status and the JSON."""
        headers = headers or {"Authorization": f"Bearer {KEYS[tenant]}"}
        async with self._http.request(method, self.url + path, headers=headers) as response:
            is_json = response.content_type == "application/json"
            return response.status, await response.json() if is_json else None

    def files_with(self, text):
        files = (path for path in self.data.rglob("*") if path.is_file())
        return [path.name for path in files if text.encode() in path.read_bytes()]


@contextlib.asynccontextmanager
async def serving(folder):
    async with contextlib.AsyncExitStack() as stack:
        server = Server(folder, stack)
        stack.push_async_callback(server.stop)
        await server.open_backend()
        yield server
