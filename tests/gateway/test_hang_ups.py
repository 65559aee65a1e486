"""Clients leave at any moment. The gateway, its sockets and Redis are real, and the stages fake."""

import asyncio
import contextlib
import functools
import inspect
import json
import random

import aiohttp
import pytest
from fakes import Stages
from redis import Redis
from support import eventually

from antiphon import Caller, Client, tool
from antiphon.core.settings import Settings, validated
from antiphon.mesh.data_dir import hold
from antiphon.mesh.redis_server import redis_url
from antiphon.runtime.serving import serve
from antiphon.services.gateway import service
from antiphon.services.predictor.servicer import PredictorService
from antiphon.testing.sip_phone import SipPhone
from antiphon.testing.twilio import twilio_call
from antiphon.v1.load_pb2 import LoadResponse

KEY, TWILIO_TOKEN = "a-key-for-tests", "a-token-for-tests"
HEADERS = {"Authorization": f"Bearer {KEY}"}
CALLS, AT_ONCE = 200, 10


class ServingStages(Stages):
    async def wait_until_serving(self):
        pass

    async def load(self, name):
        return LoadResponse()


class Gateway:
    def __init__(self, folder, redis):
        self.folder, self.redis, self.facts = folder, redis, {}
        limits = {"api_keys": {"shop": KEY}, "max_conversations": CALLS, "max_load": 0}
        fields = {
            "port": 0,
            "data_dir": folder,
            "redis": redis,
            "voice": {"engine": "piper", "piper": ["any"]},
            "speculation": {"model": "rules"},
            "addresses": {"llm": "fake"},
            "gateway": limits | {"resume_s": 1},
            "phone": {"sip_port": 0, "twilio": {"auth_token": TWILIO_TOKEN}},
        }
        self.service = service.GatewayService(validated(Settings, fields))

    def client(self):
        return Client(f"127.0.0.1:{self.facts['port']}", api_key=KEY)

    def keys(self):
        with Redis.from_url(self.redis) as client:
            return client.keys("*:call:*")

    def seats(self):
        return self.service._methods._switchboard._seats.taken


@pytest.fixture(scope="module")
async def gateway(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gateway")
    with (
        hold(folder) as lock,
        redis_url(Settings(data_dir=folder), lock) as redis,
        pytest.MonkeyPatch.context() as patch,
    ):
        running, stop = Gateway(folder, redis), asyncio.Event()
        predictor = PredictorService(running.service.settings)
        await predictor.load()
        running.stages = ServingStages(predictor)
        running.stages.first_word_seconds = 0.002
        patch.setattr(service, "Stages", lambda _: running.stages)
        patch.setattr("antiphon.runtime.serving.start_watchdog", lambda *_: None)
        serving = asyncio.create_task(serve(running.service, running.facts.update, stop, stop))
        await eventually(lambda: "ready" in running.facts or serving.done())
        yield running
        stop.set()
        await serving
        await predictor.cleanup.aclose()


async def some_moments(rng):
    """From one step of the loop to several round trips."""
    await asyncio.sleep(rng.choice([0, 0, 0.0005, 0.002, 0.01]))
    for _ in range(rng.randrange(20)):
        await asyncio.sleep(0)


async def by_grpc(gateway, rng):
    async def talk():
        async with client.converse() as call:
            opened.set()
            while True:
                await call.send_text("Hello.")
                await call.update(system_prompt=str(rng.random()))

    opened = asyncio.Event()
    async with gateway.client() as client:
        talking = asyncio.create_task(talk())
        if rng.random() < 0.8:
            await opened.wait()
        for _ in range(rng.randrange(4)):
            await some_moments(rng)
        talking.cancel()
        await asyncio.wait([talking])


async def over_a_socket(path, opening, messages, gateway, rng):
    async with aiohttp.ClientSession(gateway.facts["page"], headers=HEADERS) as http:
        socket = await http.ws_connect(path)
        await socket.send_json(opening)
        if rng.random() < 0.8:
            await socket.receive()
        for number in range(rng.randrange(30)):
            await socket.send_json(rng.choice(messages(str(number))))
            await asyncio.sleep(rng.choice([0, 0.0005]))
        await some_moments(rng)
        if rng.random() < 0.5:
            await socket.close()


def converse_messages(text):
    return [{"update": {"system_prompt": text}}] * 3 + [{"text": text}, {"interrupt": {}}]


def realtime_messages(text):
    item = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]}
    return [
        {"type": "session.update", "session": {"instructions": text}},
        {"type": "conversation.item.create", "item": item},
        {"type": "response.create"},
        {"type": "input_audio_buffer.append", "audio": "AAAA" * 320},
    ]


async def by_sip(gateway, rng):
    async with SipPhone(("127.0.0.1", int(gateway.facts["sip"].rpartition(":")[2]))) as phone:
        assert (await phone.invite()).status_code == 200
        for _ in range(rng.randrange(4)):
            phone.press("#")
            await some_moments(rng)
        await phone.ask("BYE")


async def by_twilio(gateway, rng):
    async with twilio_call(f"{gateway.facts['page']}twilio/voice", TWILIO_TOKEN) as twilio:
        for _ in range(rng.randrange(4)):
            await twilio.press("#")
            await some_moments(rng)
        if rng.random() < 0.5:
            await twilio.hang_up()


EDGES = {
    "grpc": by_grpc,
    "websocket": functools.partial(
        over_a_socket, "/v1/converse", {"config": {}}, converse_messages
    ),
    "realtime": functools.partial(
        over_a_socket, "/v1/realtime", {"type": "response.create"}, realtime_messages
    ),
    "sip": by_sip,
    "twilio": by_twilio,
}


def tasks():
    return {task for task in asyncio.all_tasks() if inspect.iscoroutine(task.get_coro())}


@pytest.mark.parametrize("edge", EDGES)
async def test_seats_tasks_and_keys_return_after_hang_ups_at_any_moment(gateway, edge):
    before = len(tasks())
    for first in range(0, CALLS, AT_ONCE):
        seeds = range(first, first + AT_ONCE)
        await asyncio.gather(*(EDGES[edge](gateway, random.Random(seed)) for seed in seeds))
    with contextlib.suppress(TimeoutError):
        await eventually(lambda: len(tasks()) <= before and not gateway.keys())
    assert (gateway.seats(), gateway.keys()) == (0, [])
    assert len(tasks()) <= before, tasks()


async def test_no_word_of_a_call_is_in_the_data_folder_unless_it_was_recorded(gateway):
    @tool(read_only=True, expiry_s=60)
    def balance(account: str) -> str:
        """A balance."""
        return "Quokka"

    @tool
    def pay() -> str:
        """Pay."""
        return "Axolotl"

    def script(history):
        if history.messages[-1].role == "tool":
            return "Pangolin.", ()
        return "", [("balance", json.dumps({"account": "Okapi"})), ("pay", "{}")]

    def found():
        files = [path.read_bytes() for path in gateway.folder.rglob("*") if path.is_file()]
        words = (
            "Quokka",
            "Axolotl",
            "Pangolin",
            "Okapi",
            "Narwhal",
            "Ibex",
        )  # who called is logged
        return [word for word in words if any(word.encode() in data for data in files)]

    async def call_once(**options):
        options |= {"tools": [balance, pay], "caller": Caller("Tapir"), "system_prompt": "Ibex"}
        async with gateway.client() as client, client.converse(**options) as call:
            await call.send_text("Narwhal")
            await call.end()
            return [event async for event in call][-1].reply

    gateway.stages.script = script
    assert await call_once() == "Pangolin."
    assert found() == []
    with Redis.from_url(gateway.redis) as client:
        assert len(client.keys("*:tool:*")) == 2  # the result, and the tenant's epoch
        client.config_set("rdbcompression", "no")
        client.bgrewriteaof()
        await eventually(lambda: client.info("persistence")["aof_rewrites"])
        await eventually(lambda: not client.info("persistence")["aof_rewrite_in_progress"])
    assert found() == []
    await call_once(record=True)
    await eventually(lambda: len(found()) == 5)
